"""How the trials of faults that arise in practice are counted."""

from collections.abc import Iterator

import pandas as pd

from studies.common.results import Row, Verdict


def outcome(case: str, *, is_fault: bool, is_named: bool, **details: object) -> Row:
    """`is_named` is whether the audit has a high or medium finding of that fault."""
    return {"case": case, "fault": is_fault, "named": is_named, **details}


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    by_case = runs.groupby(["case", "fault", "domain"])["named"]
    return by_case.agg(audits="size", named="sum").reset_index()


def judge(runs: pd.DataFrame) -> Iterator[Verdict]:
    for (is_fault, case), rows in runs.groupby(["fault", "case"]):
        measure = f"{'Named' if is_fault else 'Accused'} where {case}"
        yield Verdict.of_share(measure, rows["named"], 0.9 if is_fault else 0.05)
