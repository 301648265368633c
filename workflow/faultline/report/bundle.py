"""The explorer's data and script, to embed in the page."""

import json
import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from faultline.data.results import read_result
from faultline.report.population import Population, from_annotations
from faultline.report.thumbnails import chosen, picture, previews

# Each may use only those before it while it loads.
_MODULES = (
    "explorer/dom.js", "explorer/data.js", "explorer/state.js", "explorer/gallery.js",
    "explorer/scores.js", "explorer/notebook.js", "explorer/overview.js", "explorer/matrix.js",
    "explorer/cell.js", "explorer/sample.js", "explorer/concepts.js", "explorer/query.js",
    "explorer/regions.js", "explorer/shift.js", "explorer/leakage.js", "explorer/compare.js",
    "explorer/knowledge.js", "explorer/notes.js", "explorer/main.js",
)  # fmt: skip
_LEAKS_SHOWN, _SHIFTED_SHOWN, _RULES_SHOWN, _ALL_NAMED = 40, 24, 200, 20_000


def script() -> str:
    """Modules in a file from disk cannot import each other, so they are joined into one."""
    text = "\n".join((Path(__file__).parent / name).read_text("utf-8") for name in _MODULES)
    return re.sub(r"^(import .*;\n|export )", "", text, flags=re.MULTILINE)


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return json.loads(frame.to_json(orient="records", double_precision=4))


def _regions(folder: Path, cache: Path, anonymous: bool) -> list[dict[str, Any]]:
    sheet, found = read_result(folder / "regions/virtual_images.csv"), []
    mixtures = dict(
        zip(sheet["triplet"].unique(), np.load(cache / "virtual_images.npy"), strict=True)
    )
    corners = sheet.filter(like="weight_").to_numpy()[: len(sheet) // len(mixtures)].argmax(axis=0)
    for triplet, own in read_result(folder / "regions/maps.csv").groupby("triplet", sort=False):
        about = _records(own[["group", "true_class", "example", "share"]].head(1))[0]
        about["points"] = (
            own[["weight_1", "weight_2", "weight_3", "score", "class"]].to_numpy().tolist()
        )
        found.append(
            about
            | {"corners": [] if anonymous else [picture(p) for p in mixtures[triplet][corners]]}
        )
    return found


def bundle(
    population: Population, record: dict[str, Any], name: str, folder: Path, cache: Path
) -> dict[str, Any]:
    """Columns cover every sample. Only `previews`, `maps` and `names` are capped."""
    audit, sets = record["config"]["audits"][name], record["config"]["datasets"]
    anonymous, most = audit["report"]["anonymous"], audit["report"]["images"]
    datasets = [own for own in record["samples"] if not sets[own]["embeddings"]] * bool(
        population.form
    )
    concepts = read_result(folder / "mechanisms/concepts.csv") if audit["mechanisms"] else None
    if concepts is not None and not population.form:
        population, datasets = from_annotations(concepts), ["annotated"]
        concepts["row"] = pd.factorize(concepts["image"])[0] + 1
    starts, count = population.starts(), len(population.truth)
    # Anonymous samples are shuffled within their dataset, so that their order names no row.
    shuffled = [a + np.random.default_rng().permutation(b - a) for a, b in pairwise(starts)]
    order = np.concatenate([np.arange(0), *shuffled]) if anonymous else np.arange(count)
    place = np.argsort(order)
    index = {
        (own, row): int(place[start + position])
        for own, start, data in zip(datasets, starts, population.datasets, strict=False)
        for position, row in enumerate(data.rows)
    }

    def indices(frame: pd.DataFrame, dataset: str | pd.Series, row: str = "row") -> list[int]:
        return [
            index.get(key, -1)
            for key in zip(frame.assign(key=dataset)["key"], frame[row], strict=True)
        ]

    data: dict[str, Any] = {
        "audit": name,
        "model": audit["model"],
        "anonymous": anonymous,
        "classes": population.classes,
        "kind": population.form and population.form.kind,
        "datasets": datasets,
        "starts": starts,
        "truth": population.truth[order].tolist(),
        "predicted": population.predicted[order].tolist(),
        "confidence": np.rint(100 * population.confidence[order]).astype(int).tolist(),
        "subgroups": {
            k: [values, codes[order].tolist()]
            for k, (values, codes) in population.subgroups().items()
        },
        "rows": None if anonymous else [row for own in population.datasets for row in own.rows],
        "rival": None
        if population.rival is None
        else [audit["report"]["compare"], population.rival[order].tolist()],
        "regions": _regions(folder, cache, anonymous) if audit["regions"] else None,
        "maps": {},
        "mechanisms": None,
        "shift": None,
        "leaks": [],
    }
    evidence: list[list[int]] = []
    if audit["reference"]:
        leaks = read_result(folder / "leakage.csv").groupby(["dataset", "other"]).head(_LEAKS_SHOWN)
        leaks = leaks.assign(
            index=indices(leaks, leaks["dataset"]), twin=indices(leaks, leaks["other"], "other_row")
        )
        data["leaks"] = [] if anonymous else _records(leaks)
        evidence.append(leaks[["index", "twin"]].to_numpy().ravel().tolist())
    if audit["shift"]:
        points, worst = (
            read_result(folder / "shift/map.csv"),
            read_result(folder / "shift_samples.csv"),
        )
        points["index"] = indices(
            points, points["candidate"].where(points["set"] == "candidate", audit["reference"])
        )
        points = points.sort_values("x") if anonymous else points
        parts, data["shift"] = read_result(folder / "shift_subgroups.csv"), {}
        for candidate, own in points.groupby("candidate", sort=False):
            top = indices(
                worst[worst["candidate"] == candidate].head(_SHIFTED_SHOWN), str(candidate)
            )
            evidence.append(top)
            columns = own.assign(new=own["set"] == "candidate")[["x", "y", "new", "index"]]
            data["shift"][candidate] = {
                "points": json.loads(columns.to_json(orient="values", double_precision=3)),
                "samples": top,
                "subgroups": _records(parts[parts["candidate"] == candidate]),
            }
    mapped: list[int] = []
    if concepts is not None:
        concepts["index"] = indices(concepts, datasets[0])
        comparison = read_result(folder / "mechanisms/comparison.csv")
        data["mechanisms"] = {
            "annotated": sorted(set(concepts["index"])),
            "concepts": [[c, sorted(own)] for c, own in concepts.groupby("concept")["index"] if c],
            "rules": list(
                read_result(folder / "mechanisms/rules.csv")["mechanism"].unique()[:_RULES_SHOWN]
            ),
            "verdicts": _records(comparison[["class", "mechanism", "verdict", "expected"]]),
            "simulated": bool(audit["mechanisms"]["simulated"]),
        }
        if population.form:
            mapped = indices(read_result(folder / "mechanisms/saliency.csv"), datasets[0])
            evidence += [
                indices(read_result(folder / "mechanisms/implicit_errors.csv"), datasets[0]),
                mapped,
            ]
    kept = (
        []
        if anonymous or not count
        else chosen(population, ([i for i in own if i >= 0] for own in evidence), most)
    )
    if mapped:
        pictures, heats = (
            np.load(cache / f"mechanisms/{n}.npy", "r") for n in ("pictures", "maps")
        )
        data["maps"] = {
            i: picture(pictures[p], heats[p]) for p, i in enumerate(mapped) if i in {*kept}
        }
    named = range(count) if not anonymous and count <= _ALL_NAMED else kept
    owners = np.searchsorted(starts, named, "right") - 1
    names = {
        i: population.datasets[d].name(i - starts[d]) for i, d in zip(named, owners, strict=True)
    }
    return data | {
        "previews": previews(population, kept),
        "names": {} if data["kind"] == "text" else names,
    }
