"""The report's section on outliers, and the data for its view of the strangest samples."""

import pandas as pd

from faultline.auditing.blocks import Block, Cell, Section, linked, percent, shown, table, yes_no
from faultline.auditing.explorer import Explorer
from faultline.auditing.links import Link, Selected
from faultline.auditing.results import Results
from faultline.models.predictions import PredictionFiles
from faultline.stages.outliers.findings import describe_excess

_MAX_LISTED = 200
_MAX_PICTURED = 24


def section(results: Results) -> Section | None:
    shares = results.table("outlier_shares")
    if shares.empty:
        return None
    verdicts = [describe_excess(row) for _, row in shares.query("clear == True").iterrows()]
    columns: dict[str, str | Cell] = {
        "Candidate": "candidate",
        "Far out": shown("candidate_share", percent),
        "In the reference": shown("reference_share", percent),
        "Clearly more": shown("clear", yes_no),
        "Named as outliers": "named",
    }
    listing = table("outlier_shares.csv", shares, columns)
    explanation = (
        "Each sample is scored by its distance to its nearest samples in the reference. A foreign "
        "sample that the model's embedding does not tell from the others cannot be found."
    )
    block = Block(
        "Are some samples unlike anything in the reference?",
        [explanation],
        table=linked(
            listing, shares, 0, lambda row: {"view": "outliers", "dataset": row.candidate}
        ),
    )
    return Section("Outliers", verdicts or ["No candidate has clearly more outliers."], [block])


def _strangest(rows: pd.DataFrame) -> pd.Series:
    """Of one candidate's rows, those that are named as outliers, or else the first."""
    named = rows["row"][rows["outlier"].astype(bool)]
    return named if len(named) else rows["row"].head(_MAX_LISTED)


def select(results: Results, _: PredictionFiles, link: Link) -> Selected:
    rows = results.table("outliers")
    return Selected(link["dataset"], _strangest(rows[rows["dataset"] == link["dataset"]]).tolist())


def view(results: Results, explorer: Explorer) -> dict[str, dict[str, object]]:
    """By candidate: its strangest samples, and how many of them are named as outliers."""
    shares = results.table("outlier_shares").set_index("candidate")
    views: dict[str, dict[str, object]] = {}
    for name, rows in results.table("outliers").groupby("dataset", sort=False):
        strangest = _strangest(rows)
        if shares["clear"][name]:
            explorer.show(strangest.head(_MAX_PICTURED), name)
        samples = explorer.indices(strangest, name)
        views[name] = {"samples": samples, "named": int(shares["named"][name])}
    return views
