"""What the anonymous report and summary.md are made from.

The code that writes the full report writes them too, but it is given nothing of any sample: no
content, id or path, and no record of a single one. So no sentence has to be cleaned afterwards.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise
from typing import Any

import numpy as np
import pandas as pd

from faultline.auditing import blocks
from faultline.auditing.blocks import Block, Section
from faultline.auditing.population import Population
from faultline.auditing.results import Results
from faultline.auditing.stage import CacheFile, Figure, Stage, Table
from faultline.data.samples import Samples
from faultline.digests import text_digest
from faultline.report.private_subgroups import private_subgroups
from faultline.report.withheld import WITHHELD, Withholding

_WIRING_NOTES = ("sanity.json", "preprocessing.json")  # handovers with counts and settings only
# The other figures may have a subgroup's name in their pixels.
_FIGURES_WITHOUT_SUBGROUPS = {
    "curves", "calibration", "label_disagreement", "monitor/timeline", "mechanisms/comparison",
    "robustness/accuracy", "robustness/coverage", "shift/distances", "shift/map", "shift/noise",
}  # fmt: skip
_STAND_IN = re.compile(rf"(^|=){WITHHELD} \d")  # for a private subgroup


@dataclass(frozen=True, kw_only=True)
class AnonymousResults(Results):
    withholding: Withholding
    _cleared: dict[str, pd.DataFrame] = field(default_factory=dict)

    def table(self, name: str) -> pd.DataFrame:
        if name not in self._cleared:
            self._cleared[name] = self.withholding.apply(name, super().table(name))
        return self._cleared[name].copy()


def anonymous_results(
    results: Results, stages: list[Stage], datasets: Mapping[str, Samples]
) -> AnonymousResults:
    outputs = [output for stage in stages for output in stage.outputs]
    model = results.record["model"]
    withholding = Withholding(
        columns={output.name: output.columns for output in outputs if isinstance(output, Table)},
        private_subgroups=private_subgroups(results, datasets),
        measured_content=bool(model) and model["input"]["kind"] in ("image", "audio"),
        secret=text_digest([results.record["hashes"]]),
    )
    handovers = [
        results.cache_file(output.name)
        for output in outputs
        if isinstance(output, CacheFile) and (output.shareable or output.name in _WIRING_NOTES)
    ]
    figures = [results.figure(output.name) for output in outputs if isinstance(output, Figure)]
    return AnonymousResults(
        results.scope,
        _anonymous_record(results),
        results.tables,
        results.folder,
        results.cache,
        list(filter(None, handovers + figures)),
        is_anonymous=True,
        withholding=withholding,
    )


def _with_texts_kept(value: Any, is_kept: Callable[[str], bool]) -> Any:
    if isinstance(value, dict):
        return {key: _with_texts_kept(inner, is_kept) for key, inner in value.items()}
    if isinstance(value, list):
        return [_with_texts_kept(inner, is_kept) for inner in value]
    return WITHHELD if isinstance(value, str) and value and not is_kept(value) else value


def _anonymous_record(results: Results) -> dict[str, Any]:
    """The provenance with no path, no filter's value, no remark and no hash of any data."""
    record, config = results.record, results.record["config"]
    names = {*config["datasets"], *config["models"], results.audit["target"]}
    sections = {
        key: _with_texts_kept(config[key], names.__contains__) for key in ("models", "datasets")
    }
    # An audit's other texts are classes and choices, such as `permutation`.
    audit = _with_texts_kept(results.audit, lambda text: text in names or not _may_be_path(text))
    audit["report"]["anonymous"] = True
    model = record["model"] and {
        "path": "",
        "input": {
            key: value
            for key, value in record["model"]["input"].items()
            if key == "kind" or _with_texts_kept(value, lambda _: False) == value
        },
        **{key: record["model"][key] for key in ("output", "scores", "embedding")},
    }
    return {
        "config": {"seed": config["seed"], "audits": {results.name: audit}, **sections},
        "model": model,
        "samples": record["samples"],
        "hashes": {
            "model": record["hashes"]["model"],
            "datasets": {name: {} for name in record["hashes"]["datasets"]},
        },
        "packages": record["packages"],
        "remarks": {"models": {}, "datasets": {}},
    }


def _may_be_path(text: str) -> bool:
    is_price = re.fullmatch(r"\d+\.\d+", text)  # decimals are recorded as text
    return not is_price and bool(re.search(r"[./\\]", text))


def anonymous_section(section: Section, stage: Stage, results: AnonymousResults) -> Section:
    """A figure or table is left out unless its stage declares it shareable."""
    shareable = [output for output in stage.outputs if output.shareable]
    tables = {f"{output.name}.csv" for output in shareable if isinstance(output, Table)}
    names = {output.name for output in shareable if isinstance(output, Figure)}
    if results.withholding.private_subgroups:
        names &= _FIGURES_WITHOUT_SUBGROUPS
    figures = set(map(results.figure, names))

    def cleared(block: Block) -> Block:
        figure = block.figure if block.figure in figures else None
        is_shown = block.table and block.table.source in tables
        table = _without_private_rows(block.table) if is_shown else None
        sentences = list(block.sentences)
        if (figure, table, []) != (block.figure, block.table, block.cards):
            sentences.append("What could show or name a sample is left out here.")
        return replace(block, sentences=sentences, figure=figure, table=table, cards=[], pointer="")

    return replace(
        section,
        blocks=list(map(cleared, section.blocks)),
        signed=_without_private_rows(section.signed),
    )


def _without_private_rows(table: blocks.Table | None) -> blocks.Table | None:
    """The rows are in the order of the subgroups' names, which would give numbered ids back."""
    if table is None:
        return None
    kept = [not any(map(_STAND_IN.search, row)) for row in table.rows]
    if all(kept):
        return table
    rows = list(compress(table.rows, kept))
    return replace(table, rows=rows, links=list(compress(table.links, kept)), total=len(rows))


def counts_only(population: Population, results: AnonymousResults) -> Population:
    """A made-up population with the same confusion matrix in each dataset and subgroup.

    It is sorted, and each attribute by itself within a cell of the matrix. So it follows from those
    counts alone, and does not tell which attributes any one sample combines.
    """
    rival = population.predicted if population.rival is None else population.rival
    answers = np.column_stack([population.truth, population.predicted, rival])
    datasets = {}
    bounds = pairwise(population.starts())
    for (name, samples), (start, end) in zip(population.datasets.items(), bounds, strict=True):
        sort_keys = answers[start:end].T[::-1].copy()
        subgroups = {}
        for attribute, cells in samples.subgroups.items():
            private = results.withholding.private_subgroups.get(attribute, ())
            public = [f"({WITHHELD})" if cell in private else cell for cell in cells]
            codes, values = pd.factorize(np.array(public, object), sort=True)
            subgroups[attribute] = values[codes[np.lexsort([codes, *sort_keys])]].tolist()
        answers[start:end] = answers[start:end][np.lexsort(sort_keys)]
        size = len(samples)
        datasets[name] = Samples("", list(range(size)), [""] * size, subgroups=subgroups)
    return Population(
        population.classes,
        None,
        datasets,
        truth=answers[:, 0],
        predicted=answers[:, 1],
        confidence=np.full(len(answers), np.nan),
        rival=None if population.rival is None else answers[:, 2],
    )
