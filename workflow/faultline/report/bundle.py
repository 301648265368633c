"""The explorer's data. Its columns cover every sample; only contents and names are capped."""

from typing import Any
from urllib.parse import parse_qsl

import numpy as np

from faultline.core.digests import text_digest
from faultline.core.findings import Finding
from faultline.core.report.explorer import Explorer
from faultline.core.report.thumbnails import chosen, picture, previews
from faultline.core.results import Results
from faultline.core.stage import Stage
from faultline.report.terms import TERMS

_ALL_NAMED = 20_000
_FOR_A_FINDING = 200


def bundle(
    results: Results, stages: list[Stage], explorer: Explorer, findings: list[Finding]
) -> dict[str, Any]:
    settings, compare = results.audit["report"], results.audit.get("compare")
    for link in (one.link.partition("#")[2] for finding in findings for one in finding.evidence):
        if (filters := dict(parse_qsl(link))).get("outcome") == "wrong":
            explorer.evidence.append(explorer.population.wrong(filters)[:_FOR_A_FINDING].tolist())
    views = {one.name: one.load(one.view)(results, explorer) for one in stages if one.view}
    about = {
        "audit": results.name,
        "model": results.audit["model"],
        "anonymous": explorer.anonymous,
        "project": text_digest([str(results.folder.resolve())])[:12],  # keeps projects' notes apart
        "terms": TERMS,
    }
    columns = _columns(explorer, compare["model"] if compare else settings["compare"])
    return about | columns | views | _contents(explorer, settings["images"])


def _other(explorer: Explorer, name: str, position: int) -> list[Any]:
    data = explorer.unscored[name]
    subgroups = [f"{attribute}={cells[position]}" for attribute, cells in data.subgroups.items()]
    return [name, None if explorer.anonymous else data.rows[position], subgroups]


def _columns(explorer: Explorer, compared: str | None) -> dict[str, Any]:
    population, order = explorer.population, explorer.order
    subgroups, rival = population.subgroups().items(), population.rival
    texts = any(data.text for data in population.datasets.values())
    rows = [row for data in population.datasets.values() for row in data.rows]
    return {
        "classes": population.classes,
        "kind": "text" if texts else population.form and population.form.kind,
        "others": [_other(explorer, *one) for one in explorer.others],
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
    scored, count = len(explorer.order), len(explorer.order) + len(explorer.others)
    if explorer.anonymous or not count:
        return {"previews": {}, "maps": {}, "names": {}}
    kept = dict.fromkeys(chosen(explorer.population, explorer.evidence, most) if scored else ())
    maps = {index: picture(*both) for index, both in explorer.maps.items() if index in kept}
    named = {i: explorer.place(i) for i in (range(count) if count <= _ALL_NAMED else kept)}
    names = {
        i: data.name(at) for i, (data, at) in named.items() if data.sources[at] and not data.text
    }
    return {"previews": previews(explorer, kept), "maps": maps, "names": names}
