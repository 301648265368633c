"""The report's section on what the images show."""

import pandas as pd

from faultline.auditing.blocks import (
    Block,
    Cell,
    Section,
    decimals,
    linked,
    percent,
    shown,
    table,
    with_bounds,
    yes_no,
)
from faultline.auditing.explorer import Explorer, records
from faultline.auditing.grading import LEVEL
from faultline.auditing.links import Link, Selected
from faultline.auditing.results import Results
from faultline.models.predictions import PredictionFiles
from faultline.stages.describe.findings import describe_context

_MAX_PICTURED = 6
_CAVEAT = (
    "These names are model-labelled: a vision-language model that knows everyday photos chose them "
    "from a fixed vocabulary, and it makes mistakes. What goes with a class need not be what the "
    "classifier uses."
)


def section(results: Results) -> Section | None:
    if not results.table("describe/status")["images"].iloc[0]:
        return None
    concepts = results.table("describe/concepts")
    typical = concepts[concepts["q_value"] <= LEVEL]
    verdicts = describe_context(results) or [
        "Nothing beside its own object clearly goes with a class."
    ]
    columns: dict[str, str | Cell] = {
        "Class": "class",
        "Concept": "concept",
        "On the object": shown("on_object", yes_no),
        "Share of the class": shown("coverage", percent),
        "Typicality": with_bounds("typicality", decimals),
    }
    listed = table("describe/concepts.csv", typical, columns)
    listed = linked(listed, typical, 1, _concept_view)
    block = Block("What goes with each class?", [_CAVEAT], table=listed)
    return Section("Descriptions (model-labelled)", verdicts, [block])


def _concept_view(row: pd.Series) -> dict[str, str]:
    return {"view": "descriptions", "described": row["class"], "thing": row["concept"]}


def _rows_showing(regions: pd.DataFrame, class_name: str, concept: str) -> list[int]:
    shows_it = (regions["class"] == class_name) & (regions["concept"] == concept)
    return regions["row"][shows_it].unique().tolist()


def view(results: Results, explorer: Explorer) -> list[dict[str, object]]:
    """Each concept that goes with a class, and the images of that class that show it."""
    regions = results.table("describe/regions")
    concepts = results.table("describe/concepts")
    typical = concepts[concepts["q_value"] <= LEVEL]
    views = records(typical[["class", "concept", "on_object", "coverage", "typicality"]])
    for concept in views:
        rows = _rows_showing(regions, concept["class"], concept["concept"])
        explorer.show(rows[:_MAX_PICTURED], results.reference)
        concept["samples"] = explorer.indices(rows, results.reference)
    return views


def select(results: Results, _: PredictionFiles, link: Link) -> Selected:
    rows = _rows_showing(results.table("describe/regions"), link["described"], link["thing"])
    return Selected(results.reference, rows)
