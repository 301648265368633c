"""What labels say of the harm on a candidate: those in its table, or those drawn for labelling."""

from dataclasses import dataclass

import pandas as pd

from faultline.auditing import grading, wording
from faultline.auditing.blocks import counted
from faultline.auditing.findings import SEVERITIES, Chart, Effect, Severity
from faultline.auditing.results import Results
from faultline.errors import joined

_NAMED = 4
_REMEDY = "Before you use it there, match the preprocessing or train on such data."


@dataclass(frozen=True)
class Harm:
    severity: Severity
    title: str  # it follows the candidate's name
    effect: Effect
    said: str
    step: str
    chart: Chart | None = None
    missed: str | None = None  # the class whose errors show it, or blank for all
    is_cause: bool = False  # of whatever else is found on the candidate


def with_labels(results: Results, name: str, gap: pd.Series) -> Harm:
    fall = Effect("fall in accuracy", *gap[["gap", "gap_low", "gap_high"]])
    both = Chart("accuracy", [(name, gap["accuracy"]), ("the reference", gap["others_accuracy"])])
    if gap["verdict"] == "lower":
        return _lower(
            results.table("class_gaps").query("dataset == @name and subgroup == 'all'"), name, gap
        )
    if gap["verdict"] == "class_mix":
        said = f" {wording.explained_by_mix(gap, f'On {name}', 'the reference')}"
        return Harm(
            grading.CLASS_MIX,
            "the mix of classes is harder",
            fall,
            said,
            "Check that the precision there is enough for its use.",
            wording.mix_chart(gap, name, "the reference"),
        )
    if gap["verdict"] == "unclear":
        said = f" {wording.explained_by_mix(gap, f'On {name}', 'the reference')}"
        title = "accuracy is lower, which the classes there may explain"
        return Harm(
            grading.unexplained_fall(fall),
            title,
            fall,
            said,
            "Label more samples of the classes that both sets have.",
            both,
        )
    said = (
        f" On its {counted(gap['n'], 'labelled sample')}, accuracy is {gap['accuracy']:.1%}, "
        f"against {gap['others_accuracy']:.1%} in the reference."
    )
    if gap["most_harm"] >= grading.HARM:
        return Harm(
            "low",
            "its labels are too few to rule out harm",
            fall,
            f"{said} That is too few to rule out harm.",
            "Label more of it.",
            both,
        )
    said += " No class's recall is clearly lower."
    if abs(gap["share"] - gap["others_share"]) >= grading.NEW_MIX:
        said += f" {wording.new_mix(gap, 'the reference')}"
    return Harm(
        "low",
        "its labels show no clear harm",
        fall,
        said,
        "Nothing for now. Test again as new data arrives.",
        both,
    )


def _lower(rows: pd.DataFrame, name: str, gap: pd.Series) -> Harm:
    clear = rows[rows["clear"].astype(bool)].assign(overall=rows["measure"] == "accuracy")
    grades = [
        grading.labelled_shift(row.gap, row.sure_gap, one_class=not row.overall)
        for row in clear.itertuples()
    ]
    clear = clear.assign(rank=list(map(SEVERITIES.index, grades))).sort_values(
        ["rank", "overall", "gap_low"], ascending=[True, True, False]
    )
    worst, others = clear.iloc[0], clear.iloc[1:].query("not overall")
    said = f" On {name}, {wording.lower_recall(worst, 'the reference')}."
    if len(others):
        named = [
            f"the {wording.recall_of(row['measure'], row['class'])}" for _, row in others.iterrows()
        ]
        said += f" Also lower: {joined(named, _NAMED)}."
    elif worst["overall"]:
        most = rows.loc[rows.query("measure != 'accuracy'")["gap_low"].idxmax()]
        said += (
            " The clearest part of that is the "
            f"{wording.recall_of(most['measure'], most['class'])}."
        )
    said += f" Accuracy goes from {gap['others_accuracy']:.1%} to {gap['accuracy']:.1%}."
    title = f"the model {wording.more_errors(worst['measure'], worst['class'])}"
    return Harm(
        grading.worst(grades),
        title,
        wording.gap_effect(worst, "fall"),
        said,
        _REMEDY,
        wording.gap_chart(worst, name, "the reference"),
        worst["class"],
    )


def with_drawn_labels(row: pd.Series) -> Harm:
    """Of a row of labelled_verdicts.csv."""
    said, fall = f" {wording.drawn_labels(row)}", wording.gap_effect(row, "fall")
    chart = wording.gap_chart(row, row["candidate"], "the reference")
    title, step = {
        "lower": (f"the model {wording.more_errors(row['measure'], row['class'])}", _REMEDY),
        "no_harm": (
            "its labels show no clear harm",
            "Nothing for now. Test again as new data arrives.",
        ),
        "undecided": ("its labels are too few to rule out harm", wording.more_labels(row)),
    }[row["verdict"]]
    return Harm(row["severity"], title, fall, said, step, chart)
