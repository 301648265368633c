"""The data that the explorer's scripts find as `DATA`.

Its columns cover every sample. Only the samples' contents and names are capped.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple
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

_MAX_NAMES = 20_000  # beyond this, only the samples whose content is held have their names
_MAX_ERRORS_PER_FINDING = 200


class _UnscoredRow(NamedTuple):
    dataset: str
    row: int
    subgroups: list[str]  # as `attribute=value`


@dataclass(frozen=True)
class _SampleRecords:
    """All that is about single samples. The defaults are those of an anonymous report."""

    anonymous: bool = True
    project: str | None = None  # keeps the notes of different projects apart
    kind: str | None = None  # how a preview is shown: image, audio or text
    rows: list[int] | None = None  # each scored sample's row in its table
    unscored: list[_UnscoredRow] = field(default_factory=list)
    # These are by a sample's index.
    previews: dict[int, str] = field(default_factory=dict)
    maps: dict[int, str] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)


def explorer_data(
    results: Results, stages: list[Stage], explorer: Explorer, findings: list[Finding]
) -> dict[str, object]:
    _show_linked_errors(explorer, findings)
    # The views come first, since they add samples to the explorer.
    views = {stage.name: stage.view(results, explorer) for stage in stages if stage.view}
    records = _sample_records(results, explorer)
    return _columns(results, explorer.population) | vars(records) | views


def anonymous_explorer_data(results: Results, population: Population) -> dict[str, object]:
    """No stage's view is asked, since all are about single samples."""
    return _columns(results, population) | vars(_SampleRecords())


def _show_linked_errors(explorer: Explorer, findings: list[Finding]) -> None:
    for finding in findings:
        for evidence in finding.evidence:
            filters = dict(parse_qsl(evidence.link.partition("#")[2]))
            if filters.get("outcome") == "wrong":
                errors = explorer.population.wrong(filters)
                explorer.evidence.append(errors[:_MAX_ERRORS_PER_FINDING].tolist())


def _columns(results: Results, population: Population) -> dict[str, object]:
    audit = results.scope.audit
    percentages = np.nan_to_num(np.rint(100 * population.confidence), nan=-1).astype(int)
    subgroups = {
        attribute: [values, codes.tolist()]
        for attribute, (values, codes) in population.subgroups().items()
    }
    compared = None
    if population.compared_predicted is not None:
        predicted = population.compared_predicted.tolist()
        compared = {"model": audit.compared_model, "predicted": predicted}
    return {
        "audit": results.name,
        "model": audit.model,
        "terms": TERMS,
        "classes": population.classes,
        "datasets": list(population.datasets),
        "starts": population.starts(),
        "truth": population.truth.tolist(),
        "predicted": population.predicted.tolist(),
        "confidence": percentages.tolist(),
        "weighted": bool(results.scope.weighted),
        "weights": population.weights(),  # a made-up population has none
        "subgroups": subgroups,
        "compared": compared,
    }


def _sample_records(results: Results, explorer: Explorer) -> _SampleRecords:
    population = explorer.population
    shown: dict[int, None] = {}  # an ordered set
    if explorer.n_scored:
        max_samples = results.scope.audit.report.images
        shown = dict.fromkeys(choose_samples(population, explorer.evidence, max_samples))
    named = range(explorer.n_samples) if explorer.n_samples <= _MAX_NAMES else shown
    maps = {
        index: thumbnail_url(pixels, saliency)
        for index, (pixels, saliency) in explorer.maps.items()
        if index in shown
    }
    return _SampleRecords(
        anonymous=False,
        project=text_digest([str(results.folder.resolve())])[:12],
        kind=_preview_kind(population),
        rows=[row for samples in population.datasets.values() for row in samples.rows],
        unscored=_unscored_rows(explorer),
        previews=preview_samples(explorer, shown),
        maps=maps,
        names=_file_names(explorer, named),
    )


def _preview_kind(population: Population) -> str | None:
    if any(samples.text for samples in population.datasets.values()):
        return "text"  # which a table's rows are shown as, too
    return population.form.input_kind.name if population.form else None


def _unscored_rows(explorer: Explorer) -> list[_UnscoredRow]:
    rows = []
    for dataset, position in explorer.unscored_samples:
        samples = explorer.unscored[dataset]
        subgroups = [f"{name}={cells[position]}" for name, cells in samples.subgroups.items()]
        rows.append(_UnscoredRow(dataset, samples.rows[position], subgroups))
    return rows


def _file_names(explorer: Explorer, indices: Iterable[int]) -> dict[int, str]:
    names = {}
    for index in indices:
        samples, position = explorer.place(index)
        if samples.sources[position] and not samples.text:
            names[index] = samples.name(position)
    return names
