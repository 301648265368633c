"""A finding for each family of probes that failed. Each `row` here is one of results.csv."""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing.findings import Chart, Finding, NotChecked, evidence
from faultline.auditing.harm.evidence import effect_in
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.stages.probes.pairs import PAIRS_FAMILY
from faultline.stages.probes.pull import N_LEADING
from faultline.stages.probes.stage import BEHAVIOUR

_NOTABLE_SHARE = 0.25  # of the failures, that go to one class
_TITLES = {
    "same": "The prediction changes with {change}",
    "changes": "The model misses {change}",
    "rises": "The probability of “{class}” falls with {change}, and should rise",
    "falls": "The probability of “{class}” rises with {change}, and should fall",
    "class": "The model does not say “{class}” where the probe “{probe}” expects it",
}
_FAILURES = {
    "same": "With {change}, {failure_rate:.0%} of {n:,} predictions change",
    "changes": "The model misses {change} in {failure_rate:.0%} of {n:,} cases",
    "rises": "With {change}, it falls in {failure_rate:.0%} of {n:,} cases",
    "falls": "With {change}, it rises in {failure_rate:.0%} of {n:,} cases",
    "class": "It predicts another class in {failure_rate:.0%} of {n:,} cases",
}
_IF_BUILTIN = (
    "If such inputs can occur, train on samples with these edits, or keep them from the model. If "
    "they cannot, or the change is right, take the probe out of `probes.builtin`."
)
_IF_USERS = "Train on samples with this edit, and run the probe again."


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    outcomes = results.table("probes/results")
    failed = outcomes.query("verdict == 'failed'").sort_values("excess", ascending=False)
    for _, rows in failed.groupby("family", sort=False):
        yield _family_finding(results, rows)
    if outcomes.empty:
        yield NotChecked("Probes: no built-in one suits this model. Add yours to `probes.files`.")
    if untested := list(outcomes["probe"][outcomes["verdict"] == "untested"]):
        yield NotChecked(
            f"Probing with {joined(untested, 5)}: no sample suits the edit. Writing needs images "
            "of 64 pixels a side."
        )


def _is_on_pairs(row: pd.Series) -> bool:
    return bool(row["family"].startswith(PAIRS_FAMILY))


def _control(row: pd.Series) -> str:
    """What follows the rate of failures in its sentence."""
    if _is_on_pairs(row):
        return f" whose original it gets right. It errs on {row['sham_rate']:.0%} of the originals"
    if row["expect"] in ("changes", "class"):
        return ""
    return f", against {row['sham_rate']:.0%} with a sham edit"


def describe_outcome(row: pd.Series, *, with_words: bool) -> str:
    sentences = [_FAILURES[row["expect"]].format_map(row) + _control(row) + "."]
    towards = f"“{row['towards']}”"
    if pd.notna(row["rank_after"]):
        sentences.append(
            f"It brings {towards} among the {N_LEADING} likeliest classes in {row['pulled']:.0%} "
            f"of the cases, and the sham in {row['sham_pulled']:.0%}. That class's median rank "
            f"goes from {row['rank_before']:.0f} to {row['rank_after']:.0f}."
        )
    elif row["strongest"] and with_words:
        sentences.append(
            f"“{row['strongest']}” pulls most towards {towards}, and “{row['weakest']}” least."
        )
    elif row["towards_share"] >= _NOTABLE_SHARE:
        sentences.append(f"{row['towards_share']:.0%} of those go to {towards}.")
    return " ".join(sentences)


def _chart(row: pd.Series) -> Chart:
    if pd.notna(row["pulled"]):
        bars = [("with the edit", row["pulled"]), ("with a sham", row["sham_pulled"])]
        return Chart(f"“{row['towards']}” joins the {N_LEADING} likeliest classes", bars)
    bars = [("with the edit", row["failure_rate"])]
    if _control(row):
        bars.append(("on the originals" if _is_on_pairs(row) else "with a sham", row["sham_rate"]))
    return Chart("cases that fail", bars)


def _family_finding(results: Results, rows: pd.DataFrame) -> Finding:
    """About the worst of the probes. Its title names all that fail as that one does."""
    row = rows.iloc[0]
    is_alike = rows["expect"] == row["expect"]
    if pd.notna(row["pulled"]):
        is_alike &= rows["towards"] == row["towards"]
    *others, last = rows["change"][is_alike]
    changes = f"{', '.join(others)} or {last}" if others else last
    title = _TITLES[row["expect"]].format_map({**row, "change": changes})
    if pd.notna(row["rank_after"]):
        title += f", which pulls towards “{row['towards']}”"
    with_words = not results.is_anonymous
    return Finding(
        kind=BEHAVIOUR.name,
        severity=BEHAVIOUR.grade(row["excess_low"], is_users=not row["builtin"]),
        title=title,
        subject=row["probe"],
        summary=" ".join(
            describe_outcome(each, with_words=with_words) for _, each in rows.iterrows()
        ),
        effect=effect_in(row, "excess", "excess share of failures"),
        chart=_chart(row),
        evidence=[
            evidence("See the failed cases", "probes/cases.csv", "probes", probe=row["probe"])
        ],
        next_step=_IF_BUILTIN if row["builtin"] else _IF_USERS,
        covers=[
            effect_in(each, "excess", f"excess failures of the probe {each['probe']}")
            for _, each in rows.iterrows()
        ],
    )
