"""The paper's table of tests, and the tests' rates of false alarms and of detection."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from faultline.auditing.tables import TableFile, write_result
from faultline.stats.proportions import proportion_interval
from studies.common.results import Row, read_rows, write_summary, write_verdicts

_PAIR = ["data", "reference", "candidate"]
_TEST = ["test", "distance", "calibration"]
_PAPER_COLUMNS = [
    *_PAIR,
    *_TEST,
    "seconds",
    *("d_xx_low", "d_xx_high", "d_xy_low", "d_xy_high", "p_low", "p_high"),
    *("boundary", "fit_score", "yes", "no", "shifted"),
    *("reference_score", "candidate_score", "gap"),
]
_MAX_SCATTERED = 50


class _Test(NamedTuple):
    summary: Row
    distances_between: list[float]  # from a subsample of the reference to one of the candidate


def _read_test(path: Path, audit: str, reference: str) -> _Test:
    content = json.loads(path.read_bytes())
    summary = {
        "data": audit,
        "reference": reference,
        "seconds": content["seconds"],
        **content["test"],
        **content["summary"],
    }
    return _Test(summary, [row["value"] for row in content["distances"] if row["pair"] == "xy"])


def _paper_table(tests: list[_Test], accuracies: dict[tuple[str, str], float]) -> pd.DataFrame:
    """`accuracies` are by audit and dataset."""
    table = pd.DataFrame(test.summary for test in tests)
    for side in ("reference", "candidate"):
        keys = zip(table["data"], table[side], strict=True)
        table[f"{side}_score"] = [accuracies.get(key, np.nan) for key in keys]
    table["gap"] = table["reference_score"] - table["candidate_score"]
    first_seen = [pd.factorize(table[column])[0] for column in (*_PAIR, *_TEST)]
    return table.iloc[np.lexsort(first_seen[::-1])][_PAPER_COLUMNS]


def _as_in_the_paper(table: pd.DataFrame) -> pd.DataFrame:
    """Narrow enough for a page. Ranges run from the 5th to the 95th percentile."""

    def spans(name: str) -> list[str]:
        pairs = zip(table[f"{name}_low"], table[f"{name}_high"], strict=True)
        return ["" if pd.isna(low) else f"{low:.3g}--{high:.3g}" for low, high in pairs]

    scores = zip(table["reference_score"], table["candidate_score"], strict=True)
    return pd.DataFrame(
        {
            "Candidate": table["candidate"],
            "Test": table["test"],
            "Distance": table["distance"].str.replace("_", " "),
            "Calibration": table["calibration"],
            "$D_{xx}$": spans("d_xx"),
            "$D_{xy}$": spans("d_xy"),
            "Fit Score": table["fit_score"].astype(float),
            "Shifted": table["shifted"].map({True: "yes", False: "no"}),
            "Accuracy": ["" if pd.isna(new) else f"{old:.1%} to {new:.1%}" for old, new in scores],
        }
    )


def _scatter_table(tests: list[_Test]) -> pd.DataFrame:
    """One seed serves all of a candidate's tests, so each distance saw the same subsamples."""
    points: dict[tuple[object, ...], Row] = {}
    for summary, distances in tests:
        if (summary["test"], summary["calibration"]) != ("subsample", "published"):
            continue
        pair = {column: summary[column] for column in _PAIR}
        for draw, value in enumerate(distances[:_MAX_SCATTERED]):
            point = points.setdefault((*pair.values(), draw), pair | {"draw": draw})
            point[str(summary["distance"])] = value
    return pd.DataFrame(list(points.values()), columns=[*_PAIR, "draw", "energy", "local_energy"])


def rates_table(trials: pd.DataFrame) -> pd.DataFrame:
    """The share of trials called shifted. Between `halves` of the reference, those are false."""
    trials = trials.assign(halves=trials["reference"] == trials["candidate"])
    pooled = trials[trials["halves"]].assign(data="all", reference="", candidate="")
    keys = [*_PAIR, "halves", *_TEST]
    rows = []
    for values, group in pd.concat([pooled, trials]).groupby(keys, sort=False):
        shifted = group["shifted"].to_numpy()
        row = dict(zip(keys, values, strict=True))
        row |= {"trials": len(shifted), "flagged": shifted.sum()}
        row["share"], row["low"], row["high"] = proportion_interval(
            shifted, np.arange(len(shifted))
        )
        rows.append(row)
    return pd.DataFrame(rows)


def _verdicts(rates: pd.DataFrame) -> list[str]:
    names = {"permutation": "With relabelling", "published": "As published"}
    return [
        f"{names[calibration]}, the tests call {rows['share'].min():.0%} to "
        f"{rows['share'].max():.0%} of {rows['trials'].iloc[0]} unshifted pairs shifted."
        for calibration, rows in rates.query("data == 'all'").groupby("calibration")
    ]


def score_shift(
    audit_of_result: list[str],
    references: dict[str, str],
    audits_with_model: list[str],
    results: list[Path],
    performance: list[TableFile],
    trials: list[Path],
    tests: list[Path],
    rates: list[Path],
    scatter: Path,
    verdicts: Path,
) -> None:
    """`references` are by audit, and `performance` has a file for each audit with a model."""
    outcomes = [
        _read_test(path, audit, references[audit])
        for path, audit in zip(results, audit_of_result, strict=True)
    ]
    accuracies = {}
    for audit, table in zip(audits_with_model, performance, strict=True):
        overall = table.read().query("subgroup == 'all'")
        for row in overall.itertuples():
            accuracies[audit, row.dataset] = row.accuracy

    shares = rates_table(read_rows(trials))
    table = _paper_table(outcomes, accuracies)
    write_summary(table, tests, typeset=_as_in_the_paper(table))
    write_summary(shares, rates)
    write_result(_scatter_table(outcomes), scatter)
    write_verdicts(_verdicts(shares), verdicts)
