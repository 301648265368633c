"""The report's section on shift."""

import numpy as np
import pandas as pd

from faultline.auditing.blocks import (
    Block,
    Cell,
    Section,
    counted,
    decimals,
    linked,
    number,
    percent,
    ranged,
    shown,
    table,
    yes_no,
)
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.stages.shift.unlabelled import by_predictions, stopped_answering
from faultline.stages.shift.wording import columns_that_moved

_EFFECT = ranged("effect_size", "effect_low", "effect_high", decimals)


_UNTOLD = {  # by any finding
    "not_found": "No shift was found in {}.",
    "weak": "The evidence of shift is weak in {}.",
    "undecided": "Whether there is a shift is undecided in {}.",
}
_SAID = {
    "shifted": "{name} is shifted ({votes}).",
    "not_found": "No shift was found in {name} ({votes}).",
    "weak": "The evidence of shift in {name} is weak ({votes}), and chance could explain it among "
    "this many tests.",
}


def verdict(row: pd.Series, tests: pd.DataFrame) -> str:
    name = row["candidate"]
    own = tests[tests["candidate"] == name]
    if row["verdict"] == "undecided":
        return f"Whether {name} is shifted is undecided. {own['note'].iloc[0]}"
    votes = f"{own['shifted'].isin([True]).sum()} of {counted(own['shifted'].count(), 'test')}"
    effect = "not known" if pd.isna(row["effect_size"]) else f"{_EFFECT(row)} standard deviations"
    return f"{_SAID[row['verdict']].format(name=name, votes=votes)} The effect size is {effect}."


def _beyond(candidate: str, tests: pd.DataFrame) -> str:
    decided = tests.dropna(subset="shifted")
    notes = " ".join(tests["note"].unique())
    if decided.empty:
        return f"For {candidate} this test is undecided. {notes}"
    beyond = list(decided["distance"][decided["shifted"].astype(bool)])
    where = f"beyond the boundary by {' and '.join(beyond)}" if beyond else "within the boundary"
    return f"{candidate} lies {where}. {notes}".strip()


def _columns(rows: pd.DataFrame) -> Block:
    sentences = []
    for name, own in rows.groupby("candidate", sort=False):
        moved = own.query("moved")
        said = columns_that_moved(moved) if len(moved) else "No column has clearly moved."
        sentences.append(f"{name}: {said}")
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


def section(results: Results) -> Section | None:
    if not results.has("shift/tests"):
        return None
    tests = results.table("shift/tests")
    verdicts = [verdict(row, tests) for _, row in results.table("shift/verdicts").iterrows()]
    columns: dict[str, str | Cell] = {
        "Candidate": "candidate",
        "Test": "test",
        "Distance": "distance",
        "Shifted": shown("shifted", yes_no),
        "p": shown("p_value", number),
        "Fit Score (yes:no)": lambda row: (
            f"{decimals(row['fit_score'])} ({row['yes']}:{row['no']})"
        ),
        "D_xx (5–95 %)": ranged("d_xx_median", "d_xx_low", "d_xx_high", number),
        "D_xy (5–95 %)": ranged("d_xy_median", "d_xy_low", "d_xy_high", number),
    }
    blocks = [
        Block(
            "Is the new data different?",
            [],
            results.figure("shift/distances"),
            "Each dot is the distance between two subsamples of standardised embeddings. An effect "
            "size of d is as far as moving every dimension by d standard deviations. Size is not "
            "harm: a shift of 0.4 can ruin one model and spare another. The Fit Score is the "
            "share of repeats, on subsamples, that agree with the verdict.",
            linked(
                table("shift/tests.csv", tests, columns),
                tests,
                3,
                lambda row: {"view": "shift", "dataset": row["candidate"]},
            ),
        )
    ]
    if results.has("shift/columns"):
        blocks.append(_columns(results.table("shift/columns")))
    if len(noisy := tests[tests["test"] == "perturbation"]):
        columns = {"Candidate": "candidate", "Distance": "distance"}
        columns |= {
            "Boundary": shown("boundary", number),
            "Median D_xy": shown("d_xy_median", number),
        }
        blocks.append(
            Block(
                "Is the difference more than harmless noise?",
                [_beyond(str(name), own) for name, own in noisy.groupby("candidate", sort=False)],
                results.figure("shift/noise"),
                "Noise is added to the reference until the criterion falls below its threshold. "
                "The distance reached by then is the boundary, unless chance alone gives more.",
                table("shift/tests.csv", noisy, columns),
            )
        )
    points = results.table("shift/map")
    seen = points["x_explained"] + points["y_explained"]
    share = " to ".join(dict.fromkeys(f"{value:.0%}" for value in (seen.min(), seen.max())))
    blocks.append(
        Block(
            "Where does the new data lie?",
            [f"This view holds {share} of the variance. Sets that overlap here can still differ."],
            results.figure("shift/map"),
            "Up to 1,000 samples of each set.",
        )
    )
    warning = (
        "`calibration: published` often calls identical data shifted. Use its verdicts only to "
        "reproduce the paper."
    )
    decided, published = results.table("shift/verdicts"), "published" in set(tests["calibration"])
    # That the embeddings look the same must not reassure where the predictions do not.
    is_alarming = [
        bool(stopped_answering(results, name) or by_predictions(results, name))
        for name in decided["candidate"]
    ]
    decided = decided[~np.array(is_alarming, bool) | (decided["verdict"] == "shifted")]
    lead = [
        sentence.format(joined(list(names), 4))
        for kind, sentence in (
            _UNTOLD | {"shifted": "The published test calls {} shifted."} if published else _UNTOLD
        ).items()
        if len(names := decided["candidate"][decided["verdict"] == kind])
    ]
    return Section("Shift", verdicts, blocks, [warning] * published, lead=lead)
