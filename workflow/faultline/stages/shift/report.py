"""The report's section on shift, and the data of its view of the embedding map."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.auditing.blocks import (
    Block,
    Cell,
    Section,
    decimals,
    linked,
    number,
    percent,
    ranged,
    shown,
    table,
    yes_no,
)
from faultline.auditing.explorer import Explorer, records
from faultline.auditing.harm.verdict import judge_harm
from faultline.auditing.links import Link, Selected
from faultline.auditing.results import Results
from faultline.errors import counted, joined
from faultline.models.predictions import PredictionFiles
from faultline.stages.shift.attribution import spread_if_flat
from faultline.stages.shift.findings import describe_moved_columns, is_published

_N_PICTURED = 24
_EFFECT = ranged("effect_size", "effect_low", "effect_high", decimals)
_SUMMARY_LINES = {  # for what no finding tells
    "not_found": "No shift was found in {}.",
    "weak": "The evidence of shift is weak in {}.",
    "undecided": "Whether there is a shift is undecided in {}.",
}
_VERDICTS = {
    "shifted": "{name} is shifted ({votes}).",
    "not_found": "No shift was found in {name} ({votes}).",
    "weak": "The evidence of shift in {name} is weak ({votes}), and chance could explain it among "
    "this many tests.",
}
_PUBLISHED_WARNING = (
    "`calibration: published` often calls identical data shifted. Use its verdicts only to "
    "reproduce the paper."
)


def section(results: Results) -> Section | None:
    if not results.has("shift/tests"):
        return None
    tests = results.table("shift/tests")
    verdicts = results.table("shift/verdicts")
    blocks = [_tests_block(results, tests)]
    if results.has("shift/columns"):
        blocks.append(_columns_block(results.table("shift/columns")))
    perturbation_tests = tests[tests["test"] == "perturbation"]
    if len(perturbation_tests):
        blocks.append(_noise_block(results, perturbation_tests))
    blocks.append(_map_block(results))
    return Section(
        "Shift",
        [_describe_verdict(row, tests) for _, row in verdicts.iterrows()],
        blocks,
        [_PUBLISHED_WARNING] if is_published(results) else [],
        lead=_summary_lines(results, verdicts),
    )


def _summary_lines(results: Results, verdicts: pd.DataFrame) -> list[str]:
    def shows_harm(name: str) -> bool:
        harm = judge_harm(results, name)
        return harm.is_harmed or bool(harm.ended_on)

    templates = dict(_SUMMARY_LINES)
    if is_published(results):
        templates["shifted"] = "The published test calls {} shifted."
    lines = []
    for verdict, template in templates.items():
        names = list(verdicts["candidate"][verdicts["verdict"] == verdict])
        if verdict != "shifted":
            # That the embeddings look the same must not reassure where there is harm.
            names = [name for name in names if not shows_harm(name)]
        if names:
            lines.append(template.format(joined(names, 4)))
    return lines


def _describe_verdict(row: pd.Series, tests: pd.DataFrame) -> str:
    name = row["candidate"]
    tests = tests[tests["candidate"] == name]
    if row["verdict"] == "undecided":
        return f"Whether {name} is shifted is undecided. {tests['note'].iloc[0]}"
    votes = f"{tests['shifted'].isin([True]).sum()} of {counted(tests['shifted'].count(), 'test')}"
    effect = "not known" if pd.isna(row["effect_size"]) else f"{_EFFECT(row)} standard deviations"
    verdict = _VERDICTS[row["verdict"]].format(name=name, votes=votes)
    return f"{verdict} The effect size is {effect}."


def _fit_score(row: pd.Series) -> str:
    return f"{decimals(row['fit_score'])} ({row['yes']}:{row['no']})"


def _tests_block(results: Results, tests: pd.DataFrame) -> Block:
    columns: dict[str, str | Cell] = {
        "Candidate": "candidate",
        "Test": "test",
        "Distance": "distance",
        "Shifted": shown("shifted", yes_no),
        "p": shown("p_value", number),
        "Fit Score (yes:no)": _fit_score,
        "D_xx (5–95 %)": ranged("d_xx_median", "d_xx_low", "d_xx_high", number),
        "D_xy (5–95 %)": ranged("d_xy_median", "d_xy_low", "d_xy_high", number),
    }
    listing = table("shift/tests.csv", tests, columns)
    return Block(
        "Is the new data different?",
        [],
        results.figure("shift/distances"),
        "Each dot is the distance between two subsamples of standardised embeddings. An effect "
        "size of d is as far as moving every dimension by d standard deviations. Size is not "
        "harm: a shift of 0.4 can ruin one model and spare another. The Fit Score is the "
        "share of repeats, on subsamples, that agree with the verdict.",
        linked(listing, tests, 3, lambda row: {"view": "shift", "dataset": row["candidate"]}),
    )


def _columns_block(rows: pd.DataFrame) -> Block:
    sentences = []
    for name, candidate_rows in rows.groupby("candidate", sort=False):
        moved = candidate_rows.query("moved")
        text = describe_moved_columns(moved) if len(moved) else "No column has clearly moved."
        sentences.append(f"{name}: {text}")
    columns: dict[str, str | Cell] = {
        "Candidate": "candidate",
        "Column": "column",
        "Moved": shown("moved", yes_no),
        "Rows that would have to change": shown("distance", percent),
        "Value that gained most": "value",
        "Its share of the reference": shown("reference_share", percent),
        "Its share of the candidate": shown("candidate_share", percent),
    }
    rows = rows.sort_values(["moved", "distance"], ascending=False)
    return Block("Which columns moved?", sentences, table=table("shift/columns.csv", rows, columns))


def _describe_boundary(candidate: str, tests: pd.DataFrame) -> str:
    decided = tests.dropna(subset="shifted")
    notes = " ".join(tests["note"].unique())
    if decided.empty:
        return f"For {candidate} this test is undecided. {notes}"
    beyond = list(decided["distance"][decided["shifted"].astype(bool)])
    where = f"beyond the boundary by {' and '.join(beyond)}" if beyond else "within the boundary"
    return f"{candidate} lies {where}. {notes}".strip()


def _noise_block(results: Results, tests: pd.DataFrame) -> Block:
    columns: dict[str, str | Cell] = {
        "Candidate": "candidate",
        "Distance": "distance",
        "Boundary": shown("boundary", number),
        "Median D_xy": shown("d_xy_median", number),
    }
    by_candidate = tests.groupby("candidate", sort=False)
    return Block(
        "Is the difference more than harmless noise?",
        [_describe_boundary(str(name), rows) for name, rows in by_candidate],
        results.figure("shift/noise"),
        "Noise is added to the reference until the criterion falls below its threshold. "
        "The distance reached by then is the boundary, unless chance alone gives more.",
        table("shift/tests.csv", tests, columns),
    )


def _map_block(results: Results) -> Block:
    points = results.table("shift/map")
    explained = points["x_explained"] + points["y_explained"]
    lowest = f"{explained.min():.0%}"
    highest = f"{explained.max():.0%}"
    share = lowest if lowest == highest else f"{lowest} to {highest}"
    return Block(
        "Where does the new data lie?",
        [f"This view holds {share} of the variance. Sets that overlap here can still differ."],
        results.figure("shift/map"),
        "Up to 1,000 samples of each set.",
    )


def select(results: Results, _: PredictionFiles, link: Link) -> Selected | None:
    if link["view"] != "shift":
        return None
    rows = results.table("shift_samples")
    return Selected(link["dataset"], rows["row"][rows["candidate"] == link["dataset"]].tolist())


def view(results: Results, explorer: Explorer) -> dict[str, dict[str, object]] | None:
    if not results.has("shift/map"):
        return None
    tests = results.table("shift/tests")
    subgroups = results.table("shift_subgroups")
    rankings = json.loads(Path(str(results.cache_file("shift_strangest.json"))).read_bytes())
    # Not in the rows' order, which an anonymous report hides.
    points = spread_if_flat(results.table("shift/map")).sort_values("y")
    points["is_candidate"] = points["set"] == "candidate"
    datasets = points["candidate"].where(points["is_candidate"], results.reference)
    points["index"] = explorer.indices(points["row"], datasets)

    views: dict[str, dict[str, object]] = {}
    for _, row in results.table("shift/verdicts").iterrows():
        name = row["candidate"]
        is_shifted = row["verdict"] == "shifted"
        mapped = points[points["candidate"] == name][["x", "y", "is_candidate", "index"]]
        strangest = rankings.get(name, [])  # none where the reference is its own candidate
        explorer.show(strangest[:_N_PICTURED] if is_shifted else [], name)
        views[name] = {
            "verdict": _describe_verdict(row, tests),
            "size": float(np.nan_to_num(row["effect_size"], nan=1e9)) if is_shifted else None,
            "points": json.loads(mapped.to_json(orient="values", double_precision=3)),
            "samples": explorer.indices(strangest, name),
            "subgroups": records(subgroups[subgroups["candidate"] == name]),
        }
    return views
