"""Refuses tables that would mislead: repeated ids, training rows and unrecorded classes."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from faultline.auditing.plan import Plan
from faultline.config.datasets import Dataset
from faultline.data.cells import fold_header
from faultline.data.column_roles import (
    IdColumn,
    guess_id_column,
    guess_training_split,
    is_id_name,
    is_split_name,
    plain_attributes,
)
from faultline.data.datasets import required_columns
from faultline.data.joins import TableReader
from faultline.data.labels import LabelMatcher
from faultline.data.samples import Samples
from faultline.data.table_formats import format_suffix
from faultline.data.tables import Table
from faultline.errors import FaultlineError, listing

_TABLES_OF_EMBEDDINGS = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".pq")


def refuse_unnamed_ids(plan: Plan, name: str) -> None:
    """Rows of one patient that count as independent make every interval too narrow."""
    dataset = plan.config.datasets[name]
    columns = dataset.columns
    if dataset.independent_rows:
        return
    attributes = plain_attributes([*columns.subgroups, *columns.features, *dataset.where])
    configured = _folded(columns.label, columns.time, columns.id, *columns.texts, *attributes)
    path = fold_header(columns.path or "")

    def is_suspect(column: str) -> bool:
        folded = fold_header(column)
        return folded == path or (is_id_name(column) and folded not in configured)

    table = _read_columns(plan, name, is_suspect)
    if not table:
        return
    samples = _samples_of(plan, name)
    if samples.count_ids() < len(samples):
        return  # the config's own id groups the rows
    file_column = next((column for column in table.columns if fold_header(column) == path), None)
    id_column = _repeating_id(table, file_column, dataset)
    if not id_column:
        return
    ids = id_column.ids(table)
    pattern = f", and its `id_pattern` to '{id_column.pattern}'" if id_column.pattern else ""
    key = f" {columns.id!r} can stay, as `columns.key`." if columns.id else ""
    raise FaultlineError(
        f"{table.path}: {len(ids):,} rows share {len(set(ids)):,} value(s) of {id_column.name!r}. "
        f"Taken as independent, they would make every interval too narrow. Set datasets.{name}."
        f"columns.id to {id_column.name!r}{pattern}.{key} If the rows really are independent, "
        f"set datasets.{name}.independent_rows to true."
    )


def _samples_of(plan: Plan, name: str) -> Samples:
    return plan.samples(name) if plan.config.is_bare(name) else plan.samples_with_identities(name)


def _repeating_id(table: Table, file_column: str | None, dataset: Dataset) -> IdColumn | None:
    """A column that looks like an id, and that has the same value in several rows."""
    guess = guess_id_column(table, file_column, [file_column] if file_column else [])
    if guess and guess.repeats(table):
        return guess
    if file_column and dataset.repeated_files != "keep":
        by_file = IdColumn(file_column)  # the rows of one file belong together, whatever else does
        if by_file.repeats(table):
            return by_file
    return None


def refuse_training_rows(plan: Plan, audit: str, name: str) -> None:
    """A model looks better than it is on the rows that it was fitted on."""
    dataset = plan.config.datasets[name]
    columns = dataset.columns
    recipe = plan.config.models[str(plan.config.audits[audit].model)].train
    if recipe and not any(map(is_split_name, plan.config.datasets[recipe.dataset].where)):
        return  # the run fits the model on rows of its own choice, and checks for leakage
    filtered_on = _folded(*dataset.where, "split" if dataset.split else None)
    configured = _folded(columns.label, *columns.texts)

    def is_suspect(column: str) -> bool:
        return is_split_name(column) and fold_header(column) not in configured | filtered_on

    table = _read_columns(plan, name, is_suspect)
    split = guess_training_split(table) if table else None
    if not table or not split:
        return

    def where(values: list[str]) -> str:
        return f"`where: {json.dumps({split.column: values[:20]}, ensure_ascii=False)}`"

    if not split.training:
        raise FaultlineError(
            f"{table.path}: {split.column!r} has the values {listing(split.others)}, and it is not "
            f"clear which mark training rows. In datasets.{name}, list those that the model was "
            f"not fitted on, as in {where(split.others[-1:])}."
        )
    remedy = "Give it another table"
    if split.others:
        remedy = f"Add {where(split.others)} to it"
    raise FaultlineError(
        f"{table.path}: {split.column!r} marks training rows, on which the model would look better "
        f"than it is, and datasets.{name} holds them. {remedy}, and name a dataset with "
        f"{where(split.training)} as audits.{audit}.training. If the model was fitted on other "
        f"data, keep them with {where(split.training + split.others)}."
    )


def refuse_unrecorded_classes(plan: Plan, audit: str, names: list[str]) -> None:
    """If a table does not record a finding, each sample that has it would count as a false alarm.

    A class that a dataset never names counts as recorded there if another dataset names it, and
    uses all of its words.
    """
    decision = plan.decision(audit)
    if not decision.multi_label:
        return
    audited = [str(task.target) for task in decision.tasks()]
    datasets = {name: _samples_of(plan, name) for name in names}
    vocabularies = {}
    for name, samples in datasets.items():
        if vocabulary := LabelMatcher(samples, decision.outputs).vocabulary():
            vocabularies[name] = vocabulary
    for name, vocabulary in vocabularies.items():
        recorded: set[str] = set()
        for other in vocabularies.values():
            if vocabulary.others <= other.others:
                recorded.update(other.classes)
        unnamed = [target for target in audited if target not in recorded]
        if unnamed and not plan.config.datasets[name].all_classes_recorded:
            raise FaultlineError(
                f"{datasets[name].table}: no label names {listing(unnamed)}. If the table does "
                "not record such a class, leave its name blank in the model's `classes`, or audit "
                "another `target`. If it has another name there, use `rename_labels`. If it is "
                f"recorded and no sample has it, set datasets.{name}.all_classes_recorded to true."
            )


def _folded(*names: str | None) -> set[str]:
    return {fold_header(name) for name in names if name}


def _table_file(dataset: Dataset) -> Path | None:
    if dataset.table:
        return Path(dataset.table)
    path = Path(str(dataset.embeddings))
    return path if format_suffix(path) in _TABLES_OF_EMBEDDINGS else None


def _read_columns(plan: Plan, name: str, is_wanted: Callable[[str], bool]) -> Table | None:
    """The wanted columns, if the table has any, in the rows that are the dataset's samples."""
    dataset = plan.config.datasets[name]
    path = _table_file(dataset)
    if not path:
        return None
    required = required_columns(dataset, files=not plan.config.is_bare(name))
    reader = plan.reader(name)
    if not dataset.table:
        reader = TableReader(dataset.model_copy(update={"table": str(path)}))
    header = reader.header(required)
    # A name that the header repeats cannot be read, nor set in the config.
    columns = [column for column in header if is_wanted(column) and header.count(column) == 1]
    if not columns:
        return None
    table = reader.read(required, columns)
    table = replace(table, columns={column: table.columns[column] for column in columns})
    return table.with_rows(_samples_of(plan, name).rows)
