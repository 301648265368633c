"""The findings on test sets that the model fails, and the report's section on them."""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing.blocks import Block, Cell, Section, table
from faultline.auditing.findings import Chart, Effect, Finding, evidence
from faultline.auditing.results import Results
from faultline.errors import counted

_EXPLANATION = (
    "A test set holds samples on which an earlier model failed. It is judged on those very "
    "samples, with no interval, and says nothing of others."
)
_EXPECTATIONS = {
    "class": "“{}”",
    "same": "what the original gets",
    "changes": "another class than the original's",
    "rises": "a probability of “{}” no lower than the original's",
    "falls": "a probability of “{}” no higher than the original's",
}


def _describe(row: pd.Series) -> str:
    required = "all" if row["at_least"] == 1 else f"at least {100 * row['at_least']:g}%"
    return (
        f"The test set {row['test_set']}: the model passes {row['passed']:,} of "
        f"{counted(row['n'], 'case')}, and must pass {required}"
    )


def findings(results: Results) -> Iterator[Finding]:
    for _, row in results.table("test_sets").query("verdict == 'unmet'").iterrows():
        name = row["test_set"]
        share = row["passed"] / row["n"]
        effect = Effect("share of cases passed", share, share, share)
        yield Finding(
            kind="requirement",
            severity="high",
            title=(
                f"The model fails {counted(row['n'] - row['passed'], 'case')} of the test set "
                f"{name}"
            ),
            subject=name,
            summary=f"{_describe(row)}. {_EXPLANATION}",
            effect=effect,
            chart=Chart("cases passed", [("measured", share), ("required", row["at_least"])]),
            evidence=[evidence("See the failed cases", "test_cases.csv", "stages", to="test_sets")],
            next_step="Do not release the model as it is, unless these cases no longer matter.",
            about=f"test set {name}",
            covers=[effect.subtracted_from(1, f"share failed of the test set {name}")],
        )


def section(results: Results) -> Section:
    sets = results.table("test_sets")
    checks = [(row["verdict"], _describe(row)) for _, row in sets.iterrows()]
    failed = results.table("test_cases").query("passed == False")
    columns: dict[str, str | Cell] = {
        "Row": "row",
        "Expected": lambda row: _EXPECTATIONS[row["expect"]].format(row["class"]),
        "Predicted": "predicted",
    }
    blocks = [
        Block(
            f"Which cases of {name} fail?",
            [f"{_EXPLANATION} The rows are those of its samples.csv."],
            table=table("test_cases.csv", rows, columns),
        )
        for name, rows in failed.groupby("test_set", sort=False)
    ]
    return Section("Test sets", [], blocks, checks=checks)
