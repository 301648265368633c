"""The stage's findings, and what it could not check."""

import json
from collections.abc import Iterator

from faultline.auditing import grading
from faultline.auditing.findings import Chart, Effect, Finding, NotChecked, evidence
from faultline.auditing.results import Results
from faultline.stages.performance.class_findings import miscalibrated, weak_classes
from faultline.stages.performance.gap_findings import weak_subgroups
from faultline.stages.performance.sanity import WiringNote
from faultline.stages.performance.unlabelled import unmeasured


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    if not results.has("performance"):
        yield NotChecked("Accuracy, subgroups and preprocessing: these need a model.")
        return
    files = filter(None, map(results.cache_file, ("sanity.json", "preprocessing.json")))
    notes = [WiringNote(*note) for path in files if (note := json.loads(path.read_bytes()))]
    yield from (NotChecked(note.text) for note in notes if note.doubt)
    # A rule that chose the threshold is the owner's own trade between the two kinds of error.
    is_chosen = isinstance(results.model.get("threshold"), dict)
    yield from (_threshold(results, note) for note in notes if note.threshold and not is_chosen)
    notes = [note for note in notes if not note.threshold]
    if faults := [note for note in notes if not note.doubt]:
        yield _preprocessing(results, faults)
    # A known fault in the wiring is the cause of missed classes, and any fault that of bad scores.
    if all(note.doubt or note.vague for note in notes):
        yield from weak_classes(results, miswired=bool(faults))
    yield from () if faults else miscalibrated(results)
    yield from weak_subgroups(results)
    if results.table("calibration").empty and results.table("performance")["n"].any():
        yield NotChecked(
            "AUC, curves, calibration and accuracy without labels: these need scores, and not "
            "only predicted classes."
        )
    rows = results.table("performance")
    whole = rows.query("subgroup == 'all'")
    undivided = ~whole["dataset"].isin(rows.query("subgroup != 'all'")["dataset"])
    for text, own in (
        ("Accuracy on {}: it has no labels.", whole["dataset"].isin(unmeasured(results))),
        ("Subgroups of {}: set `columns.subgroups`.", (whole["n"] > 0) & undivided),
    ):
        if own.any():
            yield NotChecked(text.format(", ".join(whole["dataset"][own])))


def _preprocessing(results: Results, faults: list[WiringNote]) -> Finding:
    name = results.reference
    row = results.table("performance").set_index(["dataset", "subgroup"]).loc[name, "all"]
    return Finding(
        kind="preprocessing",
        severity=grading.WRONG_WIRING,
        title="The model is near chance: it is set up wrongly, or has learnt nothing"
        if all(note.vague for note in faults)
        else "The model's input or its classes seem to be set up wrongly",
        subject=name,
        summary=" ".join(note.text for note in faults),
        effect=Effect("balanced accuracy", *row.filter(like="balanced_accuracy")),
        evidence=[evidence("See its predictions", "performance.csv", "matrix", dataset=name)],
        chart=Chart("balanced accuracy", [(name, row["balanced_accuracy"])]),
        next_step=(
            "Correct the config first, as the details say. Every other result may be about a "
            "wrongly fed model."
        ),
        dataset=name,
    )


def _threshold(results: Results, note: WiringNote) -> Finding:
    name = results.reference
    row = results.table("performance").set_index(["dataset", "subgroup"]).loc[name, "all"]
    return Finding(
        kind="threshold",
        severity=grading.POOR_THRESHOLD,
        title="The threshold does not suit the model's scores",
        subject=name,
        summary=note.text,
        effect=Effect("balanced accuracy", *row.filter(like="balanced_accuracy")),
        evidence=[evidence("See the curves", "curves.csv", "stages", to="performance")],
        chart=Chart("balanced accuracy", [(name, row["balanced_accuracy"])]),
        next_step="Choose the threshold on separate data, as in `threshold: {recall: 0.9, dataset: "
        "tuning}`. If it suited the scores in development, check `preprocess` instead.",
        dataset=name,
    )
