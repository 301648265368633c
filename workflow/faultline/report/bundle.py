"""The explorer's data. Its columns cover every sample; only contents and names are capped."""

from typing import Any

import numpy as np

from faultline.core.report.explorer import Explorer
from faultline.core.report.population import Population
from faultline.core.report.thumbnails import chosen, picture, previews
from faultline.core.results import Results
from faultline.core.stage import Stage

_ALL_NAMED = 20_000


def bundle(results: Results, stages: list[Stage], population: Population) -> dict[str, Any]:
    settings, compare = results.audit["report"], results.audit.get("compare")
    explorer = Explorer(population, settings["anonymous"])
    views = {one.name: one.load(one.view)(results, explorer) for one in stages if one.view}
    about = {
        "audit": results.name,
        "model": results.audit["model"],
        "anonymous": explorer.anonymous,
    }
    return (
        about
        | _columns(explorer, compare["model"] if compare else settings["compare"])
        | views
        | _contents(explorer, settings["images"])
    )


def _columns(explorer: Explorer, compared: str | None) -> dict[str, Any]:
    population, order = explorer.population, explorer.order
    subgroups, rival = population.subgroups().items(), population.rival
    rows = [row for data in population.datasets.values() for row in data.rows]
    return {
        "classes": population.classes,
        "kind": population.form and population.form.kind,
        "datasets": list(population.datasets),
        "starts": population.starts(),
        "truth": population.truth[order].tolist(),
        "predicted": population.predicted[order].tolist(),
        "confidence": np.nan_to_num(np.rint(100 * population.confidence[order]), nan=-1)
        .astype(int)
        .tolist(),
        "subgroups": {key: [own, codes[order].tolist()] for key, (own, codes) in subgroups},
        "rows": None if explorer.anonymous else rows,
        "rival": None if rival is None else [compared, rival[order].tolist()],
    }


def _contents(explorer: Explorer, most: int) -> dict[str, Any]:
    population, count, names = explorer.population, len(explorer.order), dict[int, str]()
    if explorer.anonymous or not count:
        return {"previews": {}, "maps": {}, "names": {}}
    evidence = ([i for i in own if i >= 0] for own in explorer.evidence)
    kept = dict.fromkeys(chosen(population, evidence, most))
    maps = {index: picture(*both) for index, both in explorer.maps.items() if index in kept}
    for start, data in zip(population.starts(), population.datasets.values(), strict=False):
        named = (i for i in range(len(data)) if start + i in kept or count <= _ALL_NAMED)
        names |= {} if data.text else {start + i: data.name(i) for i in named if data.sources[i]}
    return {"previews": previews(population, kept), "maps": maps, "names": names}
