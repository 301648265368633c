"""The explorer's data. Its columns cover every sample; only contents and names are capped."""

from typing import Any
from urllib.parse import parse_qsl

import numpy as np

from faultline.auditing.explorer import Explorer
from faultline.auditing.findings import Finding
from faultline.auditing.media import choose_samples, preview_samples, thumbnail_url
from faultline.auditing.population import Population
from faultline.auditing.results import Results
from faultline.auditing.stage import Stage
from faultline.digests import text_digest
from faultline.report.terms import TERMS

_ALL_NAMED = 20_000
_FOR_A_FINDING = 200
_NO_CONTENTS: dict[str, Any] = {"previews": {}, "maps": {}, "names": {}}


def bundle(
    results: Results, stages: list[Stage], explorer: Explorer, findings: list[Finding]
) -> dict[str, Any]:
    for link in (one.link.partition("#")[2] for finding in findings for one in finding.evidence):
        if (filters := dict(parse_qsl(link))).get("outcome") == "wrong":
            explorer.evidence.append(explorer.population.wrong(filters)[:_FOR_A_FINDING].tolist())
    views = {one.name: one.view(results, explorer) for one in stages if one.view}
    population = explorer.population
    texts = any(data.text for data in population.datasets.values())
    samples = {
        "anonymous": False,
        "project": text_digest([str(results.folder.resolve())])[:12],  # keeps projects' notes apart
        "kind": "text" if texts else population.form and population.form.kind,
        "others": [_other(explorer, *one) for one in explorer.others],
        "rows": [row for data in population.datasets.values() for row in data.rows],
    }
    contents = _contents(explorer, results.audit["report"]["images"])
    return _columns(results, population) | samples | views | contents


def anonymous_bundle(results: Results, counts: Population) -> dict[str, Any]:
    """No stage's view is asked, since all are about single samples."""
    no_samples: dict[str, Any] = {
        "anonymous": True,
        "project": None,
        "kind": None,
        "others": [],
        "rows": None,
    }
    return _columns(results, counts) | no_samples | _NO_CONTENTS


def _other(explorer: Explorer, name: str, position: int) -> list[Any]:
    data = explorer.unscored[name]
    subgroups = [f"{attribute}={cells[position]}" for attribute, cells in data.subgroups.items()]
    return [name, data.rows[position], subgroups]


def _columns(results: Results, population: Population) -> dict[str, Any]:
    compare = results.audit.get("compare")
    compared = compare["model"] if compare else None
    percents = np.nan_to_num(np.rint(100 * population.confidence), nan=-1).astype(int)
    return {
        "audit": results.name,
        "model": results.audit["model"],
        "terms": TERMS,
        "classes": population.classes,
        "datasets": list(population.datasets),
        "starts": population.starts(),
        "truth": population.truth.tolist(),
        "predicted": population.predicted.tolist(),
        "confidence": percents.tolist(),
        "subgroups": {
            attribute: [values, codes.tolist()]
            for attribute, (values, codes) in population.subgroups().items()
        },
        "rival": None if population.rival is None else [compared, population.rival.tolist()],
    }


def _contents(explorer: Explorer, most: int) -> dict[str, Any]:
    scored, count = explorer.scored, explorer.scored + len(explorer.others)
    if not count:
        return _NO_CONTENTS
    kept = dict.fromkeys(
        choose_samples(explorer.population, explorer.evidence, most) if scored else ()
    )
    maps = {index: thumbnail_url(*both) for index, both in explorer.maps.items() if index in kept}
    named = {i: explorer.place(i) for i in (range(count) if count <= _ALL_NAMED else kept)}
    names = {
        i: data.name(at) for i, (data, at) in named.items() if data.sources[at] and not data.text
    }
    return {"previews": preview_samples(explorer, kept), "maps": maps, "names": names}
