"""Findings on the model's wiring, weak classes, calibration and weak subgroups."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from faultline.auditing import grading
from faultline.auditing.blocks import probability
from faultline.auditing.findings import (
    SEVERITIES,
    Chart,
    Effect,
    Evidence,
    Finding,
    NotChecked,
    evidence,
)
from faultline.auditing.performance_text import (
    describe_accuracy_gap,
    describe_errors,
    describe_lower_recall,
    describe_recall,
    gap_chart,
    gap_effect,
    mix_chart,
)
from faultline.auditing.results import Results
from faultline.config.models import ThresholdRule
from faultline.errors import joined
from faultline.stages.performance.stage import (
    MISCALIBRATED,
    PREPROCESSING,
    THRESHOLD,
    WEAK_CLASS,
    WEAK_SUBGROUP,
)
from faultline.stages.performance.wiring import WiringNote, load_note

_MAX_WEAK_CLASSES = 5  # that get a finding each
_MAX_NAMES = 8  # of further classes or datasets in a summary
_MAX_FURTHER_GAPS = 2  # that a summary gives in numbers, after the worst
_MAX_SUBGROUP_NAMES = 5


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
    if not faults:
        yield from _miscalibration(results)
    yield from _weak_subgroups(results)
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
    elif logged and logged.confidence and results.table("thresholds").empty:
        yield NotChecked("AUC and curves: these need a score for every class.")
    elif results.table("calibration").empty and performance["n"].any():
        yield NotChecked(
            "AUC, curves, calibration and accuracy without labels: these need scores, and not "
            "only predicted classes."
        )
    if unlabelled := unlabelled_datasets(results):
        yield NotChecked(f"Accuracy on {', '.join(unlabelled)}: it has no labels.")
    labelled = performance.query("subgroup == 'all' and n > 0")["dataset"]
    with_subgroups = set(performance.query("subgroup != 'all'")["dataset"])
    if undivided := [dataset for dataset in labelled if dataset not in with_subgroups]:
        yield NotChecked(f"Subgroups of {', '.join(undivided)}: set `columns.subgroups`.")


def _effect(measure: str, row: pd.Series, column: str) -> Effect:
    return Effect(measure, row[column], row[f"{column}_low"], row[f"{column}_high"])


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
    return _effect("balanced accuracy", row, "balanced_accuracy")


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
        evidence=[evidence("See its predictions", "performance.csv", "matrix", dataset=reference)],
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
        evidence=[evidence("See the curves", "curves.csv", "stages", to="performance")],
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
    left_out = [f"“{rows['class'].iloc[0]}”" for rows in by_class[_MAX_WEAK_CLASSES:]]
    for position, rows in enumerate(by_class[:_MAX_WEAK_CLASSES], start=1):
        other_classes = left_out if position == _MAX_WEAK_CLASSES else []
        yield _weak_class(results, rows, other_classes, is_miswired=is_miswired)


def _weak_class(
    results: Results, rows: pd.DataFrame, other_classes: list[str], *, is_miswired: bool
) -> Finding:
    row = rows.iloc[0]
    class_name = row["class"]
    dataset = row["dataset"]
    is_negative = row["measure"] == "specificity"
    recall = _effect(row["measure"], row, "recall")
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
    if other_classes:
        sentences.append(f"It also mostly misses {joined(other_classes, _MAX_NAMES)}.")

    errors = evidence(
        "See its errors",
        "predictions.csv",
        "images",
        dataset=dataset,
        outcome="wrong",
        truth=results.class_filter(class_name),
    )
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
    )


def _threshold_of(results: Results, positive_class: str) -> float | None:
    thresholds = results.table("thresholds").dropna().set_index("class")["threshold"]
    return thresholds.iloc[0] if len(thresholds) == 1 else thresholds.get(positive_class)


def _diagnose(row: pd.Series, *, is_traded: bool) -> _Diagnosis:
    """Whether the scores fail to rank the class, or only the decision is at fault."""
    retrain = "Check this class's labels. If they are right, train on more of it."
    if pd.isna(row["auc"]):
        return _Diagnosis("", retrain)
    auc = f"Its AUC is {_effect('AUC', row, 'auc').in_decimals()}"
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


# Calibration


def _miscalibration(results: Results) -> Iterator[Finding]:
    """At most one finding, on the first of the datasets where it is most severe."""
    tests = results.table("calibration_error")
    clear = tests[tests["clear"].astype(bool)]
    if clear.empty:
        return
    grades = [
        MISCALIBRATED.grade(test.error_low, test.error_at_own_mix_low)
        for test in clear.itertuples()
    ]
    severity = grading.worst(grades)
    row = clear.iloc[grades.index(severity)]
    dataset = row["dataset"]
    error = _effect("calibration error", row, "error")

    overconfidence = row["confidence"] - row["accuracy"]
    if abs(overconfidence) < error.value / 2:
        adjective = "miscalibrated"
    else:
        adjective = "overconfident" if overconfidence > 0 else "underconfident"
    summary = (
        f"On {dataset}, the model gives its likeliest class {row['confidence']:.1%} on average, "
        f"and that class is right {row['accuracy']:.1%} of the time. Its confidence is off by "
        f"{error.in_points()}, where chance would give a calibrated model "
        f"{100 * row['expected_error']:.1f}."
    )
    next_step = "Do not read its scores as probabilities before you have recalibrated them."
    if pd.notna(row["temperature"]):
        summary += f" The best temperature is {row['temperature']:.2f}."
        next_step = (
            "Before you read its scores as probabilities, divide the logits by "
            f"{row['temperature']:.2f}, and check the result on other data."
        )
    if row["error_at_own_mix_low"] < min(error.low / 2, grading.CALIBRATION_ERROR):
        summary += (
            " Most of that goes once the probabilities allow for this dataset's mix of classes, "
            "which is not the reference's."
        )
    if other_datasets := [name for name in clear["dataset"] if name != dataset]:
        summary += f" It is also off on {joined(other_datasets, _MAX_NAMES)}."

    bars = [("as the model states it", row["confidence"]), ("as observed", row["accuracy"])]
    yield Finding(
        kind=MISCALIBRATED.name,
        severity=severity,
        title=f"The model is {adjective} on {dataset}",
        subject=dataset,
        summary=summary,
        effect=error,
        chart=Chart("chance of being right", bars),
        evidence=[
            evidence("See the reliability diagram", "calibration.csv", "stages", to="performance")
        ],
        next_step=next_step,
        dataset=dataset,
    )


# Weak subgroups


def _weak_subgroups(results: Results) -> Iterator[Finding]:
    """One finding an attribute and dataset, since an attribute's values are not separate faults."""
    keys = ["dataset", "attribute"]
    gaps = _subgroup_rows(results.table("gaps"))
    class_gaps = _subgroup_rows(results.table("class_gaps")).groupby(keys)
    n_subgroups = gaps.groupby(keys).size()
    for key, rows in gaps[gaps["verdict"] != "not_found"].groupby(keys, sort=False):
        if (rows["verdict"] == "lower").any():
            yield _lower_recall(results, class_gaps.get_group(key), n_subgroups[key])
        else:
            yield _lower_accuracy(rows.loc[rows["gap_low"].idxmax()])


def _subgroup_rows(table: pd.DataFrame) -> pd.DataFrame:
    rows = table[table["subgroup"] != "all"]
    return rows.assign(attribute=rows["subgroup"].map(lambda name: name.partition("=")[0]))


def _confusions_link(row: pd.Series) -> Evidence:
    return evidence(
        "See what it confuses",
        "classes.csv",
        "matrix",
        dataset=row["dataset"],
        subgroup=row["subgroup"],
    )


def _lower_recall(results: Results, class_gaps: pd.DataFrame, n_subgroups: int) -> Finding:
    clear = class_gaps[class_gaps["clear"].astype(bool)]
    grades = [WEAK_SUBGROUP.grade(row.gap, row.sure_gap, n_subgroups) for row in clear.itertuples()]
    clear = clear.assign(
        severity_rank=[SEVERITIES.index(grade) for grade in grades],
        is_accuracy=clear["measure"] == "accuracy",
    )
    clear = clear.sort_values(
        ["severity_rank", "is_accuracy", "gap_low"], ascending=[True, True, False]
    )
    worst = clear.iloc[0]
    subgroup = worst["subgroup"]
    dataset = worst["dataset"]
    fault = describe_errors(worst["measure"], worst["class"])
    errors = evidence(
        "See its errors",
        "class_gaps.csv",
        "images",
        outcome="wrong",
        truth=results.class_filter(worst["class"]),
        dataset=dataset,
        subgroup=subgroup,
    )
    return Finding(
        kind=WEAK_SUBGROUP.name,
        severity=grading.worst(grades),
        title=f"The model {fault} for {subgroup} in {dataset}",
        subject=subgroup,
        summary=" ".join(_describe_gaps(clear, class_gaps)),
        effect=gap_effect(worst, "gap"),
        evidence=[errors, _confusions_link(worst)],
        chart=gap_chart(worst, subgroup, "the rest"),
        next_step="Check this subgroup's labels. If they are right, train on more of it.",
        dataset=dataset,
    )


def _describe_gaps(clear: pd.DataFrame, class_gaps: pd.DataFrame) -> Iterator[str]:
    """Sentences on the `clear` ones of an attribute's gaps, which are sorted worst first."""
    worst = clear.iloc[0]
    subgroup = worst["subgroup"]
    yield f"For {subgroup} in {worst['dataset']}, {describe_lower_recall(worst, 'the rest')}."

    further = clear.iloc[1:].query("not is_accuracy")
    if worst["is_accuracy"] and subgroup not in set(further["subgroup"]):
        is_recall = class_gaps["measure"] != "accuracy"
        recalls = class_gaps[is_recall & (class_gaps["subgroup"] == subgroup)]
        clearest = recalls.loc[recalls["gap_low"].idxmax()]
        recall = describe_recall(clearest["measure"], clearest["class"])
        yield f"The clearest part of that is the {recall}."

    further = further.head(_MAX_FURTHER_GAPS)
    for _, row in further.iterrows():
        yield (
            f"For {row['subgroup']}, {describe_recall(row['measure'], row['class'])} is "
            f"{row['value']:.1%} against {row['others_value']:.1%}."
        )
    described = {subgroup, *further["subgroup"]}
    if remaining := [name for name in clear["subgroup"].unique() if name not in described]:
        yield f"It is also weak on {joined(remaining, _MAX_SUBGROUP_NAMES)}."


def _lower_accuracy(row: pd.Series) -> Finding:
    """For a row of gaps.csv where accuracy is lower, though no class's recall clearly is."""
    where = f"{row['subgroup']} in {row['dataset']}"
    if row["verdict"] == "class_mix":
        title = f"{where} has a harder mix of classes"
        next_step = "Compare subgroups by each class's recall, and not by their accuracy."
    else:
        title = f"{where} has a lower accuracy, which its classes may explain"
        next_step = "Label more samples of the classes that both sides have."
    return Finding(
        kind=WEAK_SUBGROUP.name,
        severity="low",
        title=title,
        subject=row["subgroup"],
        summary=describe_accuracy_gap(row, f"For {where}", "the rest"),
        effect=_effect("gap in accuracy", row, "gap"),
        evidence=[_confusions_link(row)],
        chart=mix_chart(row, row["subgroup"], "the rest"),
        next_step=next_step,
        dataset=row["dataset"],
    )
