"""The performance stage's findings. Those on the wiring and on weak classes are made here."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from faultline.auditing.blocks import probability
from faultline.auditing.findings import (
    Chart,
    Effect,
    Finding,
    NotChecked,
    evidence,
)
from faultline.auditing.harm.evidence import effect_in
from faultline.auditing.links import errors_link
from faultline.auditing.results import Results
from faultline.auditing.tracking import problem_name
from faultline.config.models import ThresholdRule
from faultline.errors import joined
from faultline.stages.performance.by_id import weak_classes_by_id
from faultline.stages.performance.calibration_findings import miscalibration
from faultline.stages.performance.stage import (
    PREPROCESSING,
    THRESHOLD,
    WEAK_CLASS,
)
from faultline.stages.performance.subgroup_findings import subgroup_findings
from faultline.stages.performance.wiring import WiringNote, load_note

_MAX_WEAK_CLASSES = 5  # that get a finding each
_MAX_NAMES = 8  # of further classes or datasets in a summary


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    if not results.has("performance"):
        yield NotChecked("Accuracy, subgroups and preprocessing: these need a model.")
        return
    notes = _wiring_notes(results)
    yield from (NotChecked(note.text) for note in notes if note.is_inconclusive)
    # A rule that chose the threshold is the owner's own trade between the two kinds of error.
    if not threshold_rule(results):
        yield from (_poor_threshold(results, note) for note in notes if note.blames_threshold)
    faults = [note for note in notes if not (note.is_inconclusive or note.blames_threshold)]
    if faults:
        yield _wrong_wiring(results, faults)
    # A known fault in the wiring is the cause of missed classes, and any fault that of bad scores.
    if all(note.is_unexplained for note in faults):
        yield from _weak_classes(results, is_miswired=bool(faults))
        yield from weak_classes_by_id(results)
    if not faults:
        yield from miscalibration(results)
    yield from subgroup_findings(results)
    yield from _not_checked(results)


def threshold_rule(results: Results) -> ThresholdRule | None:
    """The rule by which the threshold was chosen from data, if it was."""
    scope = results.scope
    if scope.audit.model and isinstance(scope.model.threshold, ThresholdRule):
        return scope.model.threshold
    return None


def has_logged_decisions(results: Results) -> bool:
    """Beside its scores."""
    logged = results.scope.log
    return bool(logged and logged.label and logged.scores)


def unlabelled_datasets(results: Results) -> list[str]:
    """Those with no labels, neither in their table nor from `labelling`."""
    datasets = results.table("performance").query("subgroup == 'all' and n == 0")["dataset"]
    if results.has("labelled_measures"):
        datasets = datasets[~datasets.isin(results.table("labelled_measures")["dataset"])]
    return list(datasets)


def _not_checked(results: Results) -> Iterator[NotChecked]:
    performance = results.table("performance")
    logged = results.scope.log
    if logged and logged.positive_from is not None:
        yield NotChecked("Calibration: the scores are no probabilities.")
    elif logged and logged.confidence and results.table("operating_points").empty:
        yield NotChecked("AUC and curves: these need a score for every class.")
    elif results.table("calibration").empty and performance["n"].any():
        yield NotChecked(
            "AUC, curves, calibration and accuracy without labels: these need scores, and not "
            "only predicted classes."
        )
    if unlabelled := unlabelled_datasets(results):
        yield NotChecked(f"Accuracy on {joined(unlabelled)}: there are no labels.")
    labelled = performance.query("subgroup == 'all' and n > 0")["dataset"]
    with_subgroups = set(performance.query("subgroup != 'all'")["dataset"])
    if undivided := [dataset for dataset in labelled if dataset not in with_subgroups]:
        yield NotChecked(f"Subgroups of {joined(undivided)}: set `columns.subgroups`.")


# Wiring


def _wiring_notes(results: Results) -> list[WiringNote]:
    notes = []
    for name in ("sanity.json", "preprocessing.json"):
        path = results.cache_file(name)
        note = load_note(path) if path else None
        if note:
            notes.append(note)
    return notes


def _reference_score(results: Results) -> Effect:
    performance = results.table("performance").set_index(["dataset", "subgroup"])
    row = performance.loc[results.reference, "all"]
    return effect_in(row, "balanced_accuracy", "balanced accuracy")


def _wrong_wiring(results: Results, faults: list[WiringNote]) -> Finding:
    reference = results.reference
    score = _reference_score(results)
    if all(note.is_unexplained for note in faults):
        title = "The model is near chance: it is set up wrongly, or has learnt nothing"
    else:
        title = "The model's input or its classes seem to be set up wrongly"
    return Finding(
        kind=PREPROCESSING.name,
        severity=PREPROCESSING.grade(),
        title=title,
        subject=reference,
        summary=" ".join(note.text for note in faults),
        effect=score,
        evidence=[
            errors_link(results, "predictions.csv", reference),
            evidence("See its predictions", "performance.csv", "matrix", dataset=reference),
        ],
        covers=[score.subtracted_from(1, problem_name("balanced error rate", "", reference))],
        chart=Chart(score.measure, [(reference, score.value)]),
        next_step=(
            "Correct the config first, as the details say. Every other result may be about a "
            "wrongly fed model."
        ),
        dataset=reference,
    )


def _poor_threshold(results: Results, note: WiringNote) -> Finding:
    reference = results.reference
    score = _reference_score(results)
    return Finding(
        kind=THRESHOLD.name,
        severity=THRESHOLD.grade(),
        title="The threshold does not suit the model's scores",
        subject=reference,
        summary=note.text,
        effect=score,
        evidence=[
            errors_link(results, "predictions.csv", reference),
            evidence("See the curves", "curves.csv", "stages", to="performance"),
        ],
        covers=[score.subtracted_from(1, problem_name("balanced error rate", "", reference))],
        chart=Chart(score.measure, [(reference, score.value)]),
        next_step=(
            "Choose the threshold on separate data, as in `threshold: {recall: 0.9, dataset: "
            "tuning}`. If it suited the scores in development, check `preprocess` instead."
        ),
        dataset=reference,
    )


# Weak classes


class _Diagnosis(NamedTuple):
    cause: str  # sentences for the summary, if the cause is known
    next_step: str


def _weak_classes(results: Results, *, is_miswired: bool) -> Iterator[Finding]:
    """One finding a class, on the first dataset that shows it. The last names any other classes."""
    tests = results.table("weak_classes")
    clear = tests[tests["clear"].astype(bool)]
    by_class = [rows for _, rows in clear.groupby("class", sort=False)]
    by_class.sort(key=lambda rows: rows["recall_high"].iloc[0])
    for position, rows in enumerate(by_class[:_MAX_WEAK_CLASSES], start=1):
        left_out = by_class[_MAX_WEAK_CLASSES:] if position == _MAX_WEAK_CLASSES else []
        yield _weak_class(results, rows, left_out, is_miswired=is_miswired)


def _miss_rate(row: pd.Series) -> Effect:
    name = problem_name("share missed", f"“{row['class']}”", row["dataset"])
    return effect_in(row, "recall", "recall").subtracted_from(1, name)


def _weak_class(
    results: Results, rows: pd.DataFrame, left_out: list[pd.DataFrame], *, is_miswired: bool
) -> Finding:
    row = rows.iloc[0]
    class_name = row["class"]
    dataset = row["dataset"]
    is_negative = row["measure"] == "specificity"
    recall = effect_in(row, "recall", row["measure"])
    count = f"{row['found']:,} of {row['n']:,}"

    # A rule that aims at one class's recall gives up the other's.
    rule = threshold_rule(results)
    is_traded = rule is not None and bool(rule.recall if is_negative else rule.specificity)
    diagnosis = _diagnose(row, is_traded=is_traded)
    if is_miswired:
        next_step = "Correct the config first, since a wrongly fed model misses classes too."
        diagnosis = _Diagnosis("", next_step)

    if is_negative:
        title = f"Most samples that are truly “{class_name}” get a false alarm in {dataset}"
        verb = "clears"
        threshold = _threshold_of(results, class_name.removeprefix("not "))
    else:
        title = f"The model misses most “{class_name}” in {dataset}"
        verb = "finds"
        threshold = _threshold_of(results, class_name)
    at_threshold = "" if threshold is None else f" at its threshold of {probability(threshold)}"
    sentences = [
        f"On {dataset}, the model {verb} {count} “{class_name}”{at_threshold}: a {recall.measure} "
        f"of {recall.value:.1%} ({recall.low:.1%} to {recall.high:.1%})."
    ]
    if other_datasets := list(rows["dataset"].iloc[1:]):
        sentences.append(f"It is the same on {joined(other_datasets, _MAX_NAMES)}.")
    if diagnosis.cause:
        sentences.append(diagnosis.cause)
    if other_classes := [f"“{other['class'].iloc[0]}”" for other in left_out]:
        sentences.append(f"It also mostly misses {joined(other_classes, _MAX_NAMES)}.")

    errors = errors_link(results, "weak_classes.csv", dataset, missed=class_name)
    confusions = evidence("See what it confuses", "classes.csv", "matrix", dataset=dataset)
    return Finding(
        kind=WEAK_CLASS.name,
        severity=WEAK_CLASS.grade(traded=is_traded),
        title=title,
        subject=class_name,
        summary=" ".join(sentences),
        effect=recall,
        evidence=[errors, confusions],
        chart=Chart(recall.measure, [(f"{count} in {dataset}", recall.value)]),
        next_step=diagnosis.next_step,
        dataset=dataset,
        cost=1 - recall.value,
        covers=[_miss_rate(each) for _, each in pd.concat([rows, *left_out]).iterrows()],
    )


def _threshold_of(results: Results, positive_class: str) -> float | None:
    thresholds = results.table("operating_points").dropna().set_index("class")["threshold"]
    return thresholds.iloc[0] if len(thresholds) == 1 else thresholds.get(positive_class)


def _diagnose(row: pd.Series, *, is_traded: bool) -> _Diagnosis:
    """Whether the scores fail to rank the class, or only the decision is at fault."""
    retrain = "Check this class's labels. If they are right, train on more of it."
    if pd.isna(row["auc"]):
        return _Diagnosis("", retrain)
    auc = f"Its AUC is {effect_in(row, 'auc', 'AUC').in_decimals()}"
    if row["auc_low"] <= 0.5:
        return _Diagnosis(
            f"{auc}, which is not clearly above chance, so another threshold may not help.", retrain
        )
    if pd.isna(row["threshold"]):
        return _Diagnosis(
            f"{auc}, so the scores tell this class apart, but other classes outscore it.",
            "Raise this class's score, or give it more weight in training.",
        )
    balance = (
        f"A threshold of {probability(row['threshold'])} would balance the errors here, at a "
        f"sensitivity of {row['sensitivity']:.0%} and a specificity of {row['specificity']:.0%}."
    )
    if is_traded:
        return _Diagnosis(
            f"That is the price of the rule that chose the threshold. {balance}",
            "Decide whether that price is acceptable. Only a better model lowers both errors.",
        )
    return _Diagnosis(
        f"{auc}, above chance, so the cause is the threshold, not the ranking. {balance}",
        "The scores do tell the classes apart, so change the threshold. Choose it on separate "
        "data, as in `threshold: {recall: 0.9, dataset: tuning}`.",
    )
