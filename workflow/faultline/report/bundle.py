"""The explorer's data. Its columns cover every sample; only contents and names are capped."""

import json
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from faultline.data.results import read_result
from faultline.report.population import Population, from_annotations
from faultline.report.thumbnails import chosen, picture, previews

_LEAKS_SHOWN, _SHIFTED_SHOWN, _RULES_SHOWN, _ALL_NAMED = 40, 24, 200, 20_000


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return json.loads(frame.to_json(orient="records", double_precision=4))


class Bundle:
    def __init__(
        self, population: Population, record: dict[str, Any], name: str, folder: Path, cache: Path
    ) -> None:
        self._name, self._folder, self._cache = name, folder, cache
        self._audit, sets = record["config"]["audits"][name], record["config"]["datasets"]
        self._anonymous = self._audit["report"]["anonymous"]
        self._datasets = [own for own in record["samples"] if not sets[own]["embeddings"]]
        if self._audit["mechanisms"] and not population.form:
            population = from_annotations(self._table("mechanisms/concepts"))
            self._datasets = ["annotated"]
        self._population, starts = population, population.starts()
        self._order = np.arange(starts[-1])
        if self._anonymous:  # shuffled within their dataset, so that their order names no row
            for start, end in pairwise(starts):
                np.random.default_rng().shuffle(self._order[start:end])
        rows = (
            (n, row)
            for n, data in zip(self._datasets, population.datasets, strict=True)
            for row in data.rows
        )
        self._index = dict(zip(rows, np.argsort(self._order).tolist(), strict=True))
        self._evidence: list[list[int]] = []  # the samples that most need their content shown

    def _table(self, name: str) -> pd.DataFrame:
        return read_result(self._folder / f"{name}.csv")

    def _indices(self, rows: pd.Series, dataset: str | pd.Series) -> list[int]:
        """−1 for a sample that has no scores."""
        keys = zip(pd.Series(dataset, rows.index), rows, strict=True)
        return [self._index.get(key, -1) for key in keys]

    def _columns(self) -> dict[str, Any]:
        population, order = self._population, self._order
        subgroups, rival = population.subgroups().items(), population.rival
        return {
            "classes": population.classes,
            "kind": population.form and population.form.kind,
            "datasets": self._datasets,
            "starts": population.starts(),
            "truth": population.truth[order].tolist(),
            "predicted": population.predicted[order].tolist(),
            "confidence": np.rint(100 * population.confidence[order]).astype(int).tolist(),
            "subgroups": {key: [own, codes[order].tolist()] for key, (own, codes) in subgroups},
            "rows": None if self._anonymous else [row for _, row in self._index],
            "rival": None
            if rival is None
            else [self._audit["report"]["compare"], rival[order].tolist()],
        }

    def _regions(self) -> list[dict[str, Any]]:
        sheet, found = self._table("regions/virtual_images"), []
        pictures = np.load(self._cache / "virtual_images.npy")
        mixtures = dict(zip(sheet["triplet"].unique(), pictures, strict=True))
        corners = sheet.filter(like="weight_").to_numpy()[: pictures.shape[1]].argmax(axis=0)
        for triplet, own in self._table("regions/maps").groupby("triplet", sort=False):
            about = _records(own[["group", "example", "share"]].head(1))[0]
            points = own[["weight_1", "weight_2", "weight_3", "score", "class"]]
            shown = [] if self._anonymous else list(map(picture, mixtures[triplet][corners]))
            found.append(about | {"points": points.to_numpy().tolist(), "corners": shown})
        return found

    def _leaks(self) -> list[dict[str, Any]]:
        leaks = self._table("leakage").groupby(["dataset", "other"]).head(_LEAKS_SHOWN)
        own = self._indices(leaks["row"], leaks["dataset"])
        twins = self._indices(leaks["other_row"], leaks["other"])
        self._evidence += [own, twins]
        return _records(leaks.assign(index=own, twin=twins))

    def _shift(self) -> dict[str, Any]:
        points, worst, parts = map(self._table, ("shift/map", "shift_samples", "shift_subgroups"))
        points["new"] = points["set"] == "candidate"
        sides = points["candidate"].where(points["new"], self._audit["reference"])
        points["index"], found = self._indices(points["row"], sides), {}
        for name, own in points.groupby("candidate", sort=False):
            rows = worst["row"][worst["candidate"] == name].head(_SHIFTED_SHOWN)
            self._evidence.append(self._indices(rows, str(name)))
            columns = own[["x", "y", "new", "index"]].sort_values("y")  # not in the rows' order
            found[str(name)] = {
                "points": json.loads(columns.to_json(orient="values", double_precision=3)),
                "samples": self._evidence[-1],
                "subgroups": _records(parts[parts["candidate"] == name]),
            }
        return found

    def _in_reference(self, table: str) -> list[int]:
        rows = self._table(f"mechanisms/{table}")
        if not self._population.form:
            rows["row"] = pd.factorize(rows["image"])[0] + 1  # as from_annotations numbers them
        return self._indices(rows["row"], self._datasets[0])

    def _mechanisms(self) -> dict[str, Any]:
        concepts = self._table("mechanisms/concepts").assign(index=self._in_reference("concepts"))
        verdicts = self._table("mechanisms/comparison")[
            ["class", "mechanism", "verdict", "expected"]
        ]
        if self._population.form:
            self._evidence += map(self._in_reference, ("implicit_errors", "saliency"))
        return {
            "annotated": sorted(set(concepts["index"])),
            "concepts": [[c, sorted(own)] for c, own in concepts.groupby("concept")["index"] if c],
            "rules": list(self._table("mechanisms/rules")["mechanism"].unique()[:_RULES_SHOWN]),
            "verdicts": _records(verdicts),
            "simulated": bool(self._audit["mechanisms"]["simulated"]),
        }

    def _contents(self) -> dict[str, Any]:
        population, maps, names = self._population, {}, dict[int, str]()
        if self._anonymous or not len(self._order):
            return {"previews": {}, "maps": {}, "names": {}}
        evidence = ([i for i in own if i >= 0] for own in self._evidence)
        kept = dict.fromkeys(chosen(population, evidence, self._audit["report"]["images"]))
        if self._audit["mechanisms"] and population.form:
            files = (self._cache / f"mechanisms/{name}.npy" for name in ("pictures", "maps"))
            views = zip(
                self._in_reference("saliency"), *(np.load(f, "r") for f in files), strict=True
            )
            maps = {i: picture(pixels, heat) for i, pixels, heat in views if i in kept}
        for start, data in zip(population.starts(), population.datasets, strict=False):
            named = (
                i for i in range(len(data)) if start + i in kept or len(self._order) <= _ALL_NAMED
            )
            names |= {} if data.text else {start + i: data.name(i) for i in named}
        return {"previews": previews(population, kept), "maps": maps, "names": names}

    def data(self) -> dict[str, Any]:
        audit = self._audit
        stages = {
            "regions": audit["regions"] and self._regions(),
            "shift": audit["shift"] and self._shift(),
            "mechanisms": audit["mechanisms"] and self._mechanisms(),
            "leaks": self._leaks() if audit["reference"] and not self._anonymous else [],
        }
        about = {"audit": self._name, "model": audit["model"], "anonymous": self._anonymous}
        return about | self._columns() | stages | self._contents()
