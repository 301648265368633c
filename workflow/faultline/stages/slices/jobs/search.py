from pathlib import Path

import numpy as np
import pandas as pd

from faultline.auditing.tables import TableFile
from faultline.data.traits import sample_traits
from faultline.models.predictions import PredictionFiles
from faultline.models.spec import load_spec
from faultline.stages.slices.causes import Known
from faultline.stages.slices.confirmation import DIMENSIONS
from faultline.stages.slices.growth import Described
from faultline.stages.slices.rows import slice_tables
from faultline.stats.components import PrincipalComponents


def _known(name: str, is_reference: bool, tables: dict[str, pd.DataFrame]) -> Known:
    gaps, shortcuts, scores = tables["gaps"], {}, None
    if is_reference and (features := tables.get("shortcuts/features")) is not None:
        used = features["feature"][
            (features["verdict"] == "used") & ~features["expected"].astype(bool)
        ]
        for feature, own in tables["shortcuts/samples"].groupby("feature"):
            if feature in set(used):
                shortcuts[feature] = own.groupby("row")["present"].first()
    noise = tables.get("label_noise")
    if noise is not None and ((noise["dataset"] == name) & (noise["severity"] != "low")).any():
        listed = tables["wrong_labels"]
        scores = listed[listed["dataset"] == name].groupby("row")["score"].max()
    weak = gaps["subgroup"][(gaps["dataset"] == name) & (gaps["verdict"] == "lower")]
    return Known(list(weak), shortcuts, scores)


def search_slices(
    evaluated: PredictionFiles, embedding: str, seed: int, embeddings: list[Path], features: list[Path],
    others: list[TableFile], tables: list[TableFile], threads: int,
) -> None:  # fmt: skip
    """`features` are a logged model's, and `others` the tables of stages whose findings can explain
    a slice. Conditions describe a table's rows better than clusters do."""
    names, read = list(evaluated.files), {one.name: one.read() for one in others}
    vectors = {name: np.load(path, "r") for name, path in zip(names, embeddings, strict=True)}
    form, logged = (
        load_spec(evaluated.spec).input if evaluated.spec else None,
        dict(zip(names, features, strict=False)),
    )

    def load(name: str) -> Described:
        tasks, own = evaluated.load(name), vectors[name]
        searched = embedding == "learned" and (tasks[0].truth >= 0).any()
        points = PrincipalComponents.of(own, DIMENSIONS)(own) if searched else None
        matched = space(own) if space else None
        return Described(
            tasks, points, sample_traits(tasks[0].samples, form, logged.get(name), threads), matched
        )

    space = (
        PrincipalComponents.of(vectors[names[0]], 32)
        if embedding == "learned" and names[1:]
        else None
    )
    known = {name: _known(name, name == names[0], read) for name in names}
    found = slice_tables(names, load, known, embedding == "features", seed)
    for table in tables:
        table.write(found[table.name.removeprefix("slices/")])
