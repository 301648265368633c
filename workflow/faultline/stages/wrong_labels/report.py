"""The report's section on wrong labels, and the data for its view of suspect labels."""

from typing import TypedDict

import pandas as pd

from faultline.auditing.blocks import Block, Cell, Section, linked, percent, shown, table
from faultline.auditing.explorer import Explorer
from faultline.auditing.links import Link, Selected
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.models.predictions import PredictionFiles
from faultline.stages.wrong_labels.findings import HOW_TO_REVIEW, describe_noise, format_share

_MAX_VERDICTS = 8
_MAX_PICTURED = 24
_MAX_LISTED = 1000
# By the last three, a downloaded sheet finds each sample again.
_VIEW_COLUMNS = ("label", "suggested", "score", "source", "id", "identity")


def _verdicts(rows: pd.DataFrame) -> list[str]:
    worst = rows.sort_values("share_low", ascending=False, kind="stable").head(_MAX_VERDICTS)
    is_clean = worst["decided"].astype(bool) & (worst["severity"] == "low") & (worst["copies"] == 0)
    verdicts = [describe_noise(row) for _, row in worst[~is_clean].iterrows()]
    clean = worst[is_clean]
    if len(clean):
        names = joined(list(clean["dataset"].unique()), _MAX_VERDICTS)
        bound = clean["share_high"].max()
        verdicts.append(f"In {names}, at most {bound:.1%} of the labels look carelessly wrong.")
    return verdicts


def section(results: Results) -> Section | None:
    rows = results.table("label_noise")
    if rows.empty:
        return None
    columns: dict[str, str | Cell] = {
        "Dataset": lambda row: ", ".join(filter(None, row[["dataset", "target"]])),
        "Labels": lambda row: f"{row['n']:,}",
        "Wrong": lambda row: format_share(row) if row["decided"] else "not known",
        "Conflicting copies": "copies",
        "Accuracy": shown("accuracy", percent),
        "With true labels": shown("true_accuracy", percent),
    }
    listed = table("label_noise.csv", rows, columns)
    block = Block(
        "How many labels are wrong?",
        [
            "A model errs more where it is less sure, but careless labels fall on the surest "
            "samples too. So the disagreement that remains there is their share. Wrong labels "
            "that fall only on hard samples do not show in it, and only a review can find them."
        ],
        figure=results.figure("label_disagreement"),
        caption="The samples are ordered by how sure the model and their neighbours' labels are "
        "of the class.",
        table=linked(listed, rows, 0, lambda row: {"view": "labels", "dataset": row["dataset"]}),
        pointer=HOW_TO_REVIEW,
    )
    return Section("Wrong labels", _verdicts(rows), [block])


class SuspectsView(TypedDict):
    suspects: list[tuple[object, ...]]  # a sample of the explorer, and then its `_VIEW_COLUMNS`
    totals: dict[str, int]  # by dataset


def view(results: Results, explorer: Explorer) -> SuspectsView:
    suspects = results.table("wrong_labels").query("applied == ''")
    listed = suspects.groupby("dataset").head(_MAX_LISTED)
    for dataset, rows in listed.groupby("dataset"):
        explorer.show(rows["row"].head(_MAX_PICTURED), dataset)
    indices = explorer.indices(listed["row"], listed["dataset"])
    columns = [listed[name].tolist() for name in _VIEW_COLUMNS]
    totals = suspects["dataset"].value_counts().to_dict()
    return SuspectsView(suspects=list(zip(indices, *columns, strict=True)), totals=totals)


def select(results: Results, _: PredictionFiles, link: Link) -> Selected:
    """Without their labels, which are in doubt."""
    suspects = results.table("wrong_labels").query("applied == ''")
    rows = suspects["row"][suspects["dataset"] == link["dataset"]].unique().tolist()
    return Selected(link["dataset"], rows, labels=[""] * len(rows))
