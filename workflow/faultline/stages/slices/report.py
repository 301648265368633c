"""The report's section on slices, and the data for its view of their members."""

from typing import TypedDict

import pandas as pd

from faultline.auditing.blocks import (
    Block,
    Cell,
    Section,
    linked,
    percent,
    points,
    ranged,
    shown,
    table,
    yes_no,
)
from faultline.auditing.explorer import Explorer
from faultline.auditing.links import Link, Selected
from faultline.auditing.results import Results
from faultline.errors import counted
from faultline.models.predictions import PredictionFiles
from faultline.stages.slices.findings import describe_cause, load_slices, summarise_slice

_MAX_SUMMARISED = 3
_MAX_PAIRS = 8
_MAX_PICTURED = 24


def _slices_block(results: Results, slices: pd.DataFrame, growth: pd.DataFrame) -> Block:
    columns: dict[str, str | Cell] = {
        "Slice": "slice",
        "Dataset": "dataset",
        "Samples": lambda row: f"{row['n']:,} {row['description']}",
        "Accuracy": shown("accuracy", percent),
        "The rest": shown("others_accuracy", percent),
        "Gap on unseen ids, in points": ranged("gap", "gap_low", "gap_high", points),
        "Known cause": describe_cause,
    }
    listed = table("slices/slices.csv", slices, columns)
    sentences = [
        f"Slice {row['slice']} is {row['description']}. {summarise_slice(row, growth)}"
        for _, row in slices.head(_MAX_SUMMARISED).iterrows()
    ]
    return Block(
        "On which groups of samples is it worse?",
        sentences,
        figure=results.figure("slices/slices"),
        caption="Each slice was found on half of the ids, and confirmed on the other half.",
        table=linked(listed, slices, 2, lambda row: {"view": "slices", "slice": str(row["slice"])}),
    )


def _growth_block(growth: pd.DataFrame) -> Block:
    columns: dict[str, str | Cell] = {
        "Slice": "slice",
        "Candidate": "candidate",
        "Share of the reference": shown("reference_share", percent),
        "Share of the candidate": shown("share", percent),
        "Grown": shown("grown", yes_no),
    }
    sentences = [
        f"Slice {row.slice} has grown in {row.candidate}."
        for row in growth.itertuples()
        if row.grown
    ]
    return Block(
        "Have the reference's weak slices grown in new data?",
        sentences or ["None has clearly grown."],
        table=table("slices/growth.csv", growth, columns),
    )


def section(results: Results) -> Section | None:
    slices = load_slices(results)
    growth = results.table("slices/growth")
    searched = results.table("slices/searched")
    n_slices = slices["dataset"].value_counts()
    verdicts = []
    for dataset in searched["dataset"][searched["searched_errors"] > 0]:
        if dataset in n_slices:
            verdicts.append(f"{dataset} has {counted(n_slices[dataset], 'weak slice')}.")
        else:
            verdicts.append(f"No weak slice was confirmed in {dataset}.")
    if slices.empty:
        return Section("Slices", verdicts, []) if verdicts else None
    blocks = [_slices_block(results, slices, growth)]
    if len(growth):
        blocks.append(_growth_block(growth))
    return Section("Slices", verdicts, blocks)


class SliceView(TypedDict):
    number: str
    name: str
    sentence: str
    members: list[int]  # samples of the explorer
    pairs: list[list[int]]  # each an error, and a similar sample that the model gets right


def view(results: Results, explorer: Explorer) -> list[SliceView]:
    all_members = results.table("slices/members")
    growth = results.table("slices/growth")
    views = []
    for _, row in load_slices(results).iterrows():
        dataset = row["dataset"]
        members = all_members[all_members["slice"] == row["slice"]]
        paired_rows = members[["row", "similar_row"]].dropna().astype(int).head(_MAX_PAIRS)
        pairs = paired_rows.to_numpy()
        explorer.show([*pairs.ravel(), *members["row"].head(_MAX_PICTURED)], dataset)
        slice_view = SliceView(
            number=str(row["slice"]),
            name=f"{dataset}: {row['description']}",
            sentence=summarise_slice(row, growth),
            members=explorer.indices(members["row"], dataset),
            pairs=[explorer.indices(pair, dataset) for pair in pairs],
        )
        views.append(slice_view)
    return views


def select(results: Results, _: PredictionFiles, link: Link) -> Selected:
    members = results.table("slices/members")
    members = members[members["slice"] == int(link["slice"])]
    return Selected(members["dataset"].iloc[0], members["row"].tolist())
