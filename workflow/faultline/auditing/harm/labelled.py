"""What labels say about harm: those in a candidate's table, and those chosen for labelling."""

import pandas as pd

from faultline.auditing import grading, performance_text
from faultline.auditing.findings import SEVERITIES, Chart
from faultline.auditing.harm.evidence import Assessment, CandidateEvidence, Status, effect_in
from faultline.errors import counted, joined

_MAX_CLASSES_NAMED = 4
_REMEDY = "Before you use it there, match the preprocessing or train on such data."
_NO_REMEDY = "Nothing for now. Test again as new data arrives."
_NO_HARM = "its labels show no clear harm"
_TOO_FEW = "its labels are too few to rule out harm"


def assess_labels(evidence: CandidateEvidence) -> list[Assessment]:
    """The chosen labels come first. The table's count too where they show harm that stands."""
    by_table = _assess_table_labels(evidence)
    if evidence.chosen_labels is None:
        return [by_table] if by_table else []
    by_chosen = _assess_chosen_labels(evidence.chosen_labels)
    if by_table is None or by_table.severity == "low" or _is_refuted(by_table, evidence):
        return [by_chosen]
    return [by_chosen, by_table]


def labels_show_drop(evidence: CandidateEvidence) -> bool:
    if evidence.chosen_labels is not None:
        return evidence.chosen_labels["verdict"] == "lower"
    return evidence.table_labels is not None and evidence.table_labels["verdict"] != "not_found"


def labels_rule_out_large_harm(evidence: CandidateEvidence) -> bool:
    if evidence.chosen_labels is not None:
        return bool(evidence.chosen_labels["gap_high"] < grading.HARM)
    gap = evidence.table_labels
    return gap is not None and bool(gap["most_harm"] < grading.HARM)


def labels_overrule_estimate(evidence: CandidateEvidence) -> bool:
    """Whether they rule out a large drop, and either put it near zero or have measured it."""
    row = evidence.table_labels if evidence.chosen_labels is None else evidence.chosen_labels
    if row is None or not labels_rule_out_large_harm(evidence):
        return False
    return row["verdict"] in ("lower", "class_mix") or row["gap"] < grading.NOTABLE_DROP


def _is_refuted(by_table: Assessment, evidence: CandidateEvidence) -> bool:
    """Whether the chosen labels put the measure surely above what the table's labels gave."""
    if by_table.chart is None:
        return False
    _, table_value = by_table.chart.bars[0]
    measures = evidence.rows("labelled_measures")
    measures = measures[measures["class"] == (by_table.missed_class or "")]
    lower_bounds = measures["recall_low" if by_table.missed_class else "accuracy_low"]
    return bool((lower_bounds > table_value).any())


def _assess_chosen_labels(row: pd.Series) -> Assessment:
    status: Status
    if row["verdict"] == "lower":
        status = "harmed"
        title = f"the model {performance_text.describe_errors(row['measure'], row['class'])}"
        next_step = _REMEDY
    elif row["verdict"] == "no_harm":
        status = "not harmed"
        title = _NO_HARM
        next_step = _NO_REMEDY
    else:
        status = "undecided"
        title = _TOO_FEW
        next_step = performance_text.advise_more_labels(row)
    return Assessment(
        status=status,
        severity=row["severity"],
        basis="chosen labels",
        title=title,
        effect=performance_text.gap_effect(row, "fall"),
        sentences=[performance_text.describe_labelled_accuracy(row)],
        next_step=next_step,
        chart=performance_text.gap_chart(row, row["candidate"], "the reference"),
        missed_class=row["class"],
        cost=row["gap"] if status == "harmed" else 0,
    )


def _assess_table_labels(evidence: CandidateEvidence) -> Assessment | None:
    gap = evidence.table_labels
    if gap is None:
        return None
    if gap["verdict"] == "lower":
        return _clear_drop(evidence, gap)
    if gap["verdict"] == "class_mix":
        return _harder_class_mix(evidence.name, gap)
    if gap["verdict"] == "unclear":
        return _unexplained_drop(evidence.name, gap)
    return _no_clear_drop(evidence, gap)


def _accuracy_chart(name: str, gap: pd.Series) -> Chart:
    return Chart("accuracy", [(name, gap["accuracy"]), ("the reference", gap["others_accuracy"])])


def _clear_drop(evidence: CandidateEvidence, gap: pd.Series) -> Assessment:
    measures = evidence.rows("class_gaps")
    measures = measures.assign(is_overall=measures["measure"] == "accuracy")
    clear = measures[measures["clear"].astype(bool)]
    grades = [
        grading.labelled_shift(row.gap, row.sure_gap, one_class=not row.is_overall)
        for row in clear.itertuples()
    ]
    clear = clear.assign(rank=[SEVERITIES.index(grade) for grade in grades])
    clear = clear.sort_values(["rank", "is_overall", "gap_low"], ascending=[True, True, False])
    worst = clear.iloc[0]
    other_classes = clear.iloc[1:].query("not is_overall")

    sentences = [
        f"On {evidence.name}, {performance_text.describe_lower_recall(worst, 'the reference')}."
    ]
    if len(other_classes):
        recalls = [
            f"{_name_recall(row)}, at {row['value']:.1%} against {row['others_value']:.1%}"
            for _, row in other_classes.iterrows()
        ]
        sentences.append(f"Also lower: {joined(recalls, _MAX_CLASSES_NAMED, '; ')}.")
    elif worst["is_overall"]:
        clearest = measures.loc[measures.query("not is_overall")["gap_low"].idxmax()]
        sentences.append(f"The clearest part of that is {_name_recall(clearest)}.")
    sentences.append(f"Accuracy goes from {gap['others_accuracy']:.1%} to {gap['accuracy']:.1%}.")
    covered = clear[(clear["rank"] < SEVERITIES.index("low")) | (clear.index == worst.name)]
    errors = performance_text.describe_errors(worst["measure"], worst["class"])
    if {"sensitivity", "specificity"} <= set(covered["measure"]):
        other = "misses more" if worst["measure"] == "specificity" else "raises more false alarms"
        errors += f", and also {other}"
    return Assessment(
        status="harmed",
        severity=grading.worst(grades),
        basis="labels",
        title=f"the model {errors}",
        effect=performance_text.gap_effect(worst, "fall"),
        sentences=sentences,
        next_step=_REMEDY,
        chart=performance_text.gap_chart(worst, evidence.name, "the reference"),
        missed_class=worst["class"],
        cost=worst["gap"],
        covers=[performance_text.lasting_gap(row, "fall") for _, row in covered.iterrows()],
    )


def _name_recall(row: pd.Series) -> str:
    return f"the {performance_text.describe_recall(row['measure'], row['class'])}"


def _harder_class_mix(name: str, gap: pd.Series) -> Assessment:
    return Assessment(
        status="not harmed",
        severity=grading.CLASS_MIX,
        basis="labels",
        title="the mix of classes is harder",
        effect=effect_in(gap, "gap", "fall in accuracy"),
        sentences=[performance_text.describe_accuracy_gap(gap, f"On {name}", "the reference")],
        next_step="Check that the precision there is enough for its use.",
        chart=performance_text.mix_chart(gap, name, "the reference"),
        missed_class="",
    )


def _unexplained_drop(name: str, gap: pd.Series) -> Assessment:
    drop = effect_in(gap, "gap", "fall in accuracy")
    severity = grading.unexplained_drop(drop)
    return Assessment(
        status="undecided" if severity == "low" else "probably harmed",
        severity=severity,
        basis="labels",
        title="accuracy is lower, which the classes there may explain",
        effect=drop,
        sentences=[performance_text.describe_accuracy_gap(gap, f"On {name}", "the reference")],
        next_step="Label more samples of the classes that both sets have.",
        chart=_accuracy_chart(name, gap),
        missed_class="",
    )


def _no_clear_drop(evidence: CandidateEvidence, gap: pd.Series) -> Assessment:
    sentences = [
        f"On its {counted(gap['n'], 'labelled sample')}, accuracy is {gap['accuracy']:.1%}, "
        f"against {gap['others_accuracy']:.1%} in the reference."
    ]
    are_too_few = gap["most_harm"] >= grading.HARM
    if are_too_few:
        sentences.append("That is too few to rule out harm.")
    else:
        sentences.append("No class's recall is clearly lower.")
        if abs(gap["share"] - gap["others_share"]) >= grading.NEW_MIX:
            sentences.append(performance_text.describe_class_mix(gap, "the reference"))
    return Assessment(
        status="undecided" if are_too_few else "not harmed",
        severity="low",
        basis="labels",
        title=_TOO_FEW if are_too_few else _NO_HARM,
        # With no drop to report, the shift is what there is to measure.
        effect=evidence.shift or effect_in(gap, "gap", "fall in accuracy"),
        sentences=sentences,
        next_step="Label more of it." if are_too_few else _NO_REMEDY,
        chart=_accuracy_chart(evidence.name, gap),
    )
