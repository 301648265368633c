"""Findings on new data: is it shifted, does that hurt, and which way will the model fail?"""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from faultline.core import grading, wording
from faultline.core.errors import joined
from faultline.core.findings import (
    SEVERITIES,
    Chart,
    Effect,
    Finding,
    NotChecked,
    Severity,
    evidence,
)
from faultline.core.report.blocks import counted
from faultline.core.results import Results
from faultline.stages.shift.verdicts import SIZE
from faultline.stages.shift.wording import columns_that_moved

_NAMED = 4
_APART = Effect("share that lies apart from the reference", 1, 1, 1)  # where a shift has no size


@dataclass(frozen=True)
class _Verdict:
    severity: Severity
    title: str  # it follows the candidate's name
    effect: Effect
    said: str
    step: str
    chart: Chart | None = None
    missed: str | None = None  # the class whose errors show it, or blank for all


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    shifted = {}
    if results.has("shift/verdicts"):
        rows = results.table("shift/verdicts").set_index("candidate")
        for name in rows.index[rows["verdict"] == "undecided"]:
            yield NotChecked(f"Shift in {name}: it has too few ids.")
        if results.audit["shift"]["calibration"] == "published":
            yield NotChecked(
                "Shift: `calibration: published` raises too many false alarms for findings."
            )
        else:
            sizes = rows[SIZE][rows["verdict"] == "shifted"].iterrows()
            shifted = {
                name: _APART if size.isna().any() else Effect("effect size", *size)
                for name, size in sizes
            }
    gaps = results.table("gaps").query("subgroup == 'all'").set_index("dataset")
    for name in dict.fromkeys([*shifted, *gaps.index[gaps["verdict"] != "not_found"]]):
        yield _finding(
            results, name, shifted.get(name), gaps.loc[name] if name in gaps.index else None
        )


def _finding(results: Results, name: str, size: Effect | None, gap: pd.Series | None) -> Finding:
    """Of the labels' and the embeddings' verdicts the worse stands, unless labels rule out harm."""
    source, moved = _source(results, name)
    verdicts = [] if gap is None else [_with_labels(results, name, gap)]
    if size and (gap is None or gap["most_harm"] >= grading.HARM):
        verdicts.append(_without_labels(results, name, size, moved))
    main = min(verdicts, key=lambda one: SEVERITIES.index(one.severity))
    start, links = "", []
    if main.missed is not None:
        where = {"dataset": name, "outcome": "wrong", "truth": results.class_filter(main.missed)}
        links.append(evidence("See its errors", "class_gaps.csv", "images", **where))
    if size:
        how = (
            "Neither set varies, so the shift has no size."
            if size is _APART
            else f"Its effect size is {size.in_decimals()}."
        )
        start = f"{name} is shifted. {how}"
        links.append(
            evidence("See what accounts for it", "shift_samples.csv", "shift", dataset=name)
        )
    if results.has("performance") and name in set(results.table("performance")["dataset"]):
        links.append(evidence("See its predictions", "classes.csv", "matrix", dataset=name))
    said = verdicts[0].said + (main.said if main is not verdicts[0] else "")
    return Finding(
        kind="shift",
        severity=main.severity,
        title=f"{name} is shifted, and {main.title}" if size else f"On {name}, {main.title}",
        subject=name,
        summary=(
            start + said + source * bool(size) + _columns(results, name) + _direction(results, name)
        ).strip(),
        effect=size if size and gap is not None and gap["verdict"] == "not_found" else main.effect,
        evidence=links,
        chart=main.chart,
        next_step=main.step,
        dataset=name,
    )


def _with_labels(results: Results, name: str, gap: pd.Series) -> _Verdict:
    fall = Effect("fall in accuracy", *gap[["gap", "gap_low", "gap_high"]])
    both = Chart("accuracy", [(name, gap["accuracy"]), ("the reference", gap["others_accuracy"])])
    if gap["verdict"] == "lower":
        return _lower(
            results.table("class_gaps").query("dataset == @name and subgroup == 'all'"), name, gap
        )
    if gap["verdict"] == "class_mix":
        said = f" {wording.explained_by_mix(gap, f'On {name}', 'the reference')}"
        return _Verdict(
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
        return _Verdict(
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
        return _Verdict(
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
    return _Verdict(
        "low",
        "its labels show no clear harm",
        fall,
        said,
        "Nothing for now. Test again as new data arrives.",
        both,
    )


def _lower(rows: pd.DataFrame, name: str, gap: pd.Series) -> _Verdict:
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
    step = "Before you use it there, match the preprocessing or train on such data."
    return _Verdict(
        grading.worst(grades),
        title,
        wording.gap_effect(worst, "fall"),
        said,
        step,
        wording.gap_chart(worst, name, "the reference"),
        worst["class"],
    )


def _without_labels(results: Results, name: str, size: Effect, moved: float) -> _Verdict:
    mix = results.table("shift/class_mix").query("candidate == @name")
    if len(mix) and mix["explained"].all():
        row = mix.loc[(mix["candidate_share"] - mix["reference_share"]).idxmax()]
        left = Effect(
            "effect size beyond the mix of classes",
            *row[["remaining", "remaining_low", "remaining_high"]],
        )
        said = (
            " A new mix of classes explains most of that: it looks like "
            f"{row['candidate_share']:.0%} “{row['class']}”, against {row['reference_share']:.0%} "
            f"in the reference. At that mix, the effect size is {left.in_decimals()}."
        )
        step = (
            "If you did not expect that mix, label a sample: a failing model can also make one "
            "class look like another."
        )
        return _Verdict(
            grading.unlabelled_shift(left, moved),
            "a new mix of classes seems to be the cause",
            left,
            said,
            step,
            Chart(
                f"share of “{row['class']}”",
                [
                    (f"{name}, estimated", row["candidate_share"]),
                    ("the reference", row["reference_share"]),
                ],
            ),
        )
    said = ""
    for guess in (
        results.table("estimates")
        .query("candidate == @name")
        .dropna(subset="estimate")
        .itertuples()
    ):
        doubt = "" if guess.trusted else ", but it lies too far off to trust that"
        said = f" Its confidence suggests an accuracy of {guess.estimate:.0%}{doubt}."
    step = "Label a sample of it, since accuracy on the reference may not carry over."
    return _Verdict(
        grading.unlabelled_shift(size, moved),
        "the model may do worse there",
        size,
        said,
        step,
        None
        if size is _APART
        else Chart(
            "effect size",
            [(name, size.value), ("a large shift", grading.LARGE_SHIFT)],
            shares=False,
        ),
    )


def _columns(results: Results, name: str) -> str:
    if not results.has("shift/columns"):
        return ""
    rows = results.table("shift/columns").query("candidate == @name and moved")
    return f" {columns_that_moved(rows)}" if len(rows) else ""


def _direction(results: Results, name: str) -> str:
    if not results.has("regions/over_prediction"):
        return ""
    rows = results.table("regions/over_prediction").query("candidate == @name")
    over = rows[rows["over_predicted"].isin([True])].sort_values(["preferred", "excess"])
    favourites = rows["class"][rows["preferred"]]
    falls = "".join(f" The model falls back on “{one}” between samples" for one in favourites)
    if over.empty:
        labelled = rows["true_share"].notna().any()
        ending = (
            ", but does not clearly over-predict it there."
            if labelled
            else ". It is more likely than not to over-predict that class there."
        )
        return falls and falls + ending
    top = over.iloc[-1]
    start = (
        f"{falls}, {'and' if top['preferred'] else 'but'} there it" if falls else " There the model"
    )
    return (
        f"{start} over-predicts “{top['class']}”: {top['predicted_share']:.0%} predicted against "
        f"{top['true_share']:.0%} true."
    )


def _source(results: Results, name: str) -> tuple[str, float]:
    """A sentence, and the share of the candidate that has moved."""
    rows = results.table("shift_subgroups").query("candidate == @name")
    rows = rows.assign(excess=rows["shift_share"] - rows["candidate_share"])
    if len(rows := rows.query("excess >= 0.2 and shift_share >= 0.5")):
        top = rows.nlargest(1, "excess").iloc[0]
        usual = (
            ""
            if pd.isna(top["reference_share"])
            else f" and {top['reference_share']:.0%} of the reference"
        )
        share = f"{top['candidate_share']:.0%} of it{usual}"
        # A subgroup that has only grown has not moved.
        moved = not top["candidate_share"] > 1.5 * top["reference_share"] > 0
        said = f" Most of the shift comes from {top['subgroup']}, which is {share}."
        return said, top["candidate_share"] if moved else 1
    return "", 1
