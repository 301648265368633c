"""The data that the explorer's scripts find as `DATA`.

Its columns cover every sample. Only the samples' contents and names are capped.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypedDict, TypeVar

import numpy as np

from faultline.auditing.explorer import Explorer
from faultline.auditing.findings import Finding
from faultline.auditing.links import LISTED, Link
from faultline.auditing.media import choose_samples, preview_samples, thumbnail_url
from faultline.auditing.population import Population
from faultline.auditing.results import Results
from faultline.auditing.stage import Stage
from faultline.data.features import FEATURES_JSON
from faultline.data.kinds import ROWS
from faultline.data.samples import Samples
from faultline.digests import text_digest
from faultline.models.predictions import PredictionFiles
from faultline.report.terms import TERMS

Cell = TypeVar("Cell")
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
    ids: list[str] | None = None
    keys: list[str] | None = None
    days: list[int | None] | None = None  # since 1970
    unscored: list[_UnscoredRow] = field(default_factory=list)
    # These are by a sample's index.
    previews: dict[int, str] = field(default_factory=dict)
    maps: dict[int, str] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)
    cells: dict[int, dict[str, str]] = field(default_factory=dict)  # the features of a table's row


class _Listing(TypedDict):
    """What the view `listed` shows for one link."""

    link: Link
    description: str
    samples: list[int]
    labels: Sequence[str]


def explorer_data(
    results: Results,
    stages: list[Stage],
    explorer: Explorer,
    findings: list[Finding],
    predictions: PredictionFiles,
    logged_features: Mapping[str, Path],
) -> dict[str, object]:
    links = [evidence.parameters for finding in findings for evidence in finding.evidence]
    for link in links:
        if link.get("outcome") == "wrong":
            errors = explorer.population.wrong(link)
            explorer.evidence.append(errors[:_MAX_ERRORS_PER_FINDING].tolist())
    # The views come first, since they add samples to the explorer.
    views = {stage.name: stage.view(results, explorer) for stage in stages if stage.view}
    views["listed"] = list(_listings(results, stages, explorer, predictions, links))
    records = _sample_records(results, explorer, logged_features)
    return _columns(results, explorer.population) | vars(records) | views


def anonymous_explorer_data(results: Results, population: Population) -> dict[str, object]:
    """No stage's view is asked, since all are about single samples."""
    return _columns(results, population) | vars(_SampleRecords())


def _listings(
    results: Results,
    stages: list[Stage],
    explorer: Explorer,
    predictions: PredictionFiles,
    links: Sequence[Link],
) -> Iterator[_Listing]:
    selectors = {stage.name: stage.select for stage in stages if stage.select}
    for link in links:
        if link["view"] == LISTED and (found := selectors[link["of"]](results, predictions, link)):
            explorer.show(found.rows[:_MAX_ERRORS_PER_FINDING], found.dataset)
            samples = explorer.indices(found.rows, found.dataset)
            yield _Listing(
                link=link, description=found.description, samples=samples, labels=found.labels
            )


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
        "binary": results.scope.one_task and len(population.classes) == 2,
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


def _sample_records(
    results: Results, explorer: Explorer, logged_features: Mapping[str, Path]
) -> _SampleRecords:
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
    cells = _feature_cells(explorer, shown, logged_features)
    previews = {index: ROWS.preview(row) for index, row in cells.items()}
    datasets = list(population.datasets.values())
    return _SampleRecords(
        anonymous=False,
        project=text_digest([str(results.folder.resolve())])[:12],
        kind="text" if cells else _preview_kind(population),
        rows=[row for samples in datasets for row in samples.rows],
        ids=_joined_column(datasets, lambda samples: samples.ids, ""),
        keys=_joined_column(datasets, _keys, ""),
        days=_joined_column(datasets, lambda samples: samples.days, None),
        unscored=_unscored_rows(explorer),
        previews=previews | preview_samples(explorer, shown),
        maps=maps,
        names=_file_names(explorer, named),
        cells=cells,
    )


def _joined_column(
    datasets: list[Samples], read: Callable[[Samples], list[Cell] | None], blank: Cell
) -> list[Cell] | None:
    """None if no dataset has it."""
    columns = [read(samples) for samples in datasets]
    if not any(columns):
        return None
    padded = (column or [blank] * len(data) for column, data in zip(columns, datasets, strict=True))
    return list(chain.from_iterable(padded))


def _keys(samples: Samples) -> list[str] | None:
    identifiers = samples.identifiers
    return list(map(identifiers.key_of, range(len(samples)))) if identifiers.key else None


def _feature_cells(
    explorer: Explorer, indices: Iterable[int], logged_features: Mapping[str, Path]
) -> dict[int, dict[str, str]]:
    logged = {
        name: FEATURES_JSON.validate_json(path.read_bytes())
        for name, path in logged_features.items()
    }
    cells = {}
    for index in indices:
        samples, position = explorer.place(index)
        if samples.features:
            cells[index] = samples.cells(position)
        elif columns := logged.get(explorer.dataset_of(index)):
            cells[index] = {
                name: feature.values[feature.codes[position]] for name, feature in columns.items()
            }
    return cells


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
