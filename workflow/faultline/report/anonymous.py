"""What the anonymous report and summary.md are made from.

The code that writes the full report writes them too, but it is given nothing of any sample: no
content, id or path, and no record of a single one. So no sentence has to be cleaned afterwards.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Literal, TypeVar, get_args, get_origin

import numpy as np
import pandas as pd

from faultline.auditing import blocks
from faultline.auditing.blocks import Block, Section
from faultline.auditing.population import Population
from faultline.auditing.results import Hashes, ModelRecord, Provenance, Results
from faultline.auditing.stage import CacheFile, Figure, Stage, Table
from faultline.config.scope import Scope
from faultline.config.section import Section as ConfigSection
from faultline.data.kinds import KINDS
from faultline.data.samples import Samples
from faultline.digests import text_digest
from faultline.report.withheld import WITHHELD, Withholding, find_private_subgroups

Settings = TypeVar("Settings", bound=ConfigSection)

# Cache files that hold only counts and settings.
_PUBLIC_CACHE_FILES = ("sanity.json", "preprocessing.json")
# The other figures may have a subgroup's name in their pixels.
_FIGURES_WITHOUT_SUBGROUPS = {
    "calibration",
    "curves",
    "label_disagreement",
    "mechanisms/comparison",
    "monitor/timeline",
    "risk_calibration",
    "robustness/accuracy",
    "robustness/coverage",
    "shift/distances",
    "shift/map",
    "shift/noise",
    "thresholds",
}
_SUBGROUP_STAND_IN = re.compile(rf"(^|=){WITHHELD} \d")


@dataclass(frozen=True, kw_only=True)
class AnonymousResults(Results):
    withholding: Withholding
    _anonymous_tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def table(self, name: str) -> pd.DataFrame:
        if name not in self._anonymous_tables:
            self._anonymous_tables[name] = self.withholding.apply(name, super().table(name))
        return self._anonymous_tables[name].copy()


def anonymise_results(
    results: Results, stages: list[Stage], datasets: Mapping[str, Samples]
) -> AnonymousResults:
    outputs = [output for stage in stages for output in stage.outputs]
    model = results.provenance.model
    withholding = Withholding(
        columns={output.name: output.columns for output in outputs if isinstance(output, Table)},
        private_subgroups=find_private_subgroups(results.scope.config, datasets),
        content_is_measured=model is not None and KINDS[str(model.input["kind"])].in_files,
        secret=text_digest([results.provenance.hashes.model_dump()]),
    )
    cache_files = [
        results.cache_file(output.name)
        for output in outputs
        if isinstance(output, CacheFile)
        and (output.shareable or output.name in _PUBLIC_CACHE_FILES)
    ]
    figures = [results.figure(output.name) for output in outputs if isinstance(output, Figure)]
    return AnonymousResults(
        scope=anonymise_scope(results.scope),
        provenance=_anonymise_provenance(results.provenance),
        tables=results.tables,
        folder=results.folder,
        cache=results.cache,
        files=[path for path in cache_files + figures if path],
        is_anonymous=True,
        withholding=withholding,
    )


def anonymise_scope(scope: Scope) -> Scope:
    """A copy of the config with no path and no filter's value.

    Numbers stay, and so do choices such as `permutation` and the names of models, datasets and
    classes. A withheld text is never blank, so that it still shows which keys are set.
    """
    config = scope.config
    names = {*config.models, *config.datasets, scope.audit.target}
    for model in config.models.values():
        if isinstance(model.classes, list):
            names.update(model.classes)

    def is_public_in_audit(text: str) -> bool:
        # An audit's other texts are classes, attributes, concepts and the like.
        return text in names or not re.search(r"[./\\]", text)

    anonymous = _withhold_settings(config, lambda text: text in names)
    anonymous.audits = {scope.name: _withhold_settings(scope.audit, is_public_in_audit)}
    return Scope(anonymous, scope.name)


def _withhold_settings(settings: Settings, is_public: Callable[[str], bool]) -> Settings:
    values = {}
    for key, declaration in type(settings).model_fields.items():
        value = getattr(settings, key)
        if key in settings.path_keys:
            values[key] = _withhold_texts(value, lambda _: False)
        elif _is_choice(value, declaration.annotation):
            values[key] = value
        else:
            values[key] = _withhold_texts(value, is_public)
    return settings.model_copy(update=values)


def _is_choice(value: object, annotation: object) -> bool:
    """Whether the value is one of the literals that its type lists."""
    if get_origin(annotation) is Literal:
        return value in get_args(annotation)
    return any(_is_choice(value, member) for member in get_args(annotation))


def _withhold_texts(value: object, is_public: Callable[[str], bool]) -> object:
    if isinstance(value, ConfigSection):
        return _withhold_settings(value, is_public)
    if isinstance(value, dict):
        return {key: _withhold_texts(item, is_public) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_withhold_texts(item, is_public) for item in value)
    if isinstance(value, str) and value and not is_public(value):
        return WITHHELD
    return value


def _anonymise_provenance(provenance: Provenance) -> Provenance:
    """With no config, no path, no remark and no hash of any data."""
    hashes = provenance.hashes
    return Provenance(
        model=_anonymise_model(provenance.model) if provenance.model else None,
        samples=provenance.samples,
        hashes=Hashes(model=hashes.model, datasets={name: {} for name in hashes.datasets}),
        packages=provenance.packages,
    )


def _anonymise_model(model: ModelRecord) -> ModelRecord:
    def holds_text(value: object) -> bool:
        return _withhold_texts(value, lambda _: False) != value

    return ModelRecord(
        path="",
        input={
            key: value
            for key, value in model.input.items()
            if key == "kind" or not holds_text(value)
        },
        output=model.output,
        embedding=model.embedding,
        scores=model.scores,
    )


def anonymise_section(section: Section, stage: Stage, results: AnonymousResults) -> Section:
    """A figure or table is left out unless its stage declares it shareable."""
    shareable = [output for output in stage.outputs if output.shareable]
    table_files = {f"{output.name}.csv" for output in shareable if isinstance(output, Table)}
    figure_names = {output.name for output in shareable if isinstance(output, Figure)}
    if results.withholding.private_subgroups:
        figure_names &= _FIGURES_WITHOUT_SUBGROUPS
    figure_files = {results.figure(name) for name in figure_names}

    def anonymise_block(block: Block) -> Block:
        figure = block.figure if block.figure in figure_files else None
        table = None
        if block.table and block.table.source in table_files:
            table = _drop_private_rows(block.table)
        sentences = list(block.sentences)
        if figure != block.figure or table != block.table or block.cards:
            sentences.append("What could show or name a sample is left out here.")
        return replace(block, sentences=sentences, figure=figure, table=table, cards=[], pointer="")

    return replace(
        section,
        blocks=[anonymise_block(block) for block in section.blocks],
        signed=_drop_private_rows(section.signed) if section.signed else None,
        paper={
            caption: _drop_private_rows(table)
            for caption, table in section.paper.items()
            if table.source in table_files
        },
    )


def _drop_private_rows(table: blocks.Table) -> blocks.Table:
    """The rows are in the order of the subgroups' names, which would give numbered ids back."""
    is_public = [
        not any(_SUBGROUP_STAND_IN.search(str(cell)) for cell in (*cells, *values))
        for cells, values in zip(table.rows, table.values, strict=True)
    ]
    if all(is_public):
        return table
    rows = list(compress(table.rows, is_public))
    links = list(compress(table.links, is_public))
    values = list(compress(table.values, is_public))
    return replace(table, rows=rows, values=values, links=links, total=len(rows))


def anonymise_population(population: Population, results: AnonymousResults) -> Population:
    """A made-up population with the same confusion matrix in each dataset and subgroup.

    It is sorted, and each attribute by itself within a cell of the matrix. So it follows from those
    counts alone, and does not tell which attributes any one sample combines.
    """
    columns = [population.truth, population.predicted]
    if population.compared_predicted is not None:
        columns.append(population.compared_predicted)
    outcomes = np.stack(columns)  # (n_columns, n_samples)
    sorted_outcomes = np.empty_like(outcomes)
    datasets = {}
    for name, samples, span in population.spans():
        sort_keys = outcomes[::-1, span]  # lexsort sorts by the last key first
        sorted_outcomes[:, span] = outcomes[:, span][:, np.lexsort(sort_keys)]
        subgroups = {}
        for attribute, cells in samples.subgroups.items():
            private = results.withholding.private_subgroups.get(attribute, ())
            public_cells = [f"({WITHHELD})" if cell in private else cell for cell in cells]
            codes, values = pd.factorize(np.array(public_cells, object), sort=True)
            order = np.lexsort([codes, *sort_keys])
            subgroups[attribute] = values[codes[order]].tolist()
        n_samples = len(samples)
        datasets[name] = Samples("", list(range(n_samples)), [""] * n_samples, subgroups=subgroups)
    truth, predicted, *compared = sorted_outcomes
    return Population(
        classes=population.classes,
        datasets=datasets,
        truth=truth,
        predicted=predicted,
        confidence=np.full(len(truth), np.nan),
        compared_predicted=compared[0] if compared else None,
    )
