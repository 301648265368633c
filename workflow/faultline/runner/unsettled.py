"""Columns that change what a table's rows mean, and that the config must therefore settle."""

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
from faultline.data.labels import LabelMatcher
from faultline.data.table_formats import format_suffix
from faultline.data.tables import Table, open_table, read_table
from faultline.errors import FaultlineError, listing

_TABLES_OF_EMBEDDINGS = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".pq")


def refuse_unnamed_ids(plan: Plan, name: str) -> None:
    """Rows of one patient that count as independent make every interval too narrow."""
    dataset = plan.config.datasets[name]
    columns = dataset.columns
    if dataset.independent_rows:
        return
    attributes = plain_attributes([*columns.subgroups, *columns.features, *dataset.where])
    known = _folded(columns.label, columns.time, columns.id, *columns.texts, *attributes)
    path = fold_header(columns.path or "")

    def is_suspect(column: str) -> bool:
        folded = fold_header(column)
        return folded == path or (is_id_name(column) and folded not in known)

    if not (table := _kept_cells(plan, name, is_suspect)):
        return
    samples = plan.identified(name)
    if samples.id_codes().max() + 1 < len(samples):
        return  # the config's own id groups the rows
    files = next((column for column in table.columns if fold_header(column) == path), None)
    found = guess_id_column(table, files, [files] if files else [])
    if not (found and found.repeats(table)) and files and dataset.repeated_files != "keep":
        found = IdColumn(files)  # the rows of one file belong together, whatever else does
    if not (found and found.repeats(table)):
        return
    ids = found.ids(table)
    pattern = f", and its `id_pattern` to '{found.pattern}'" if found.pattern else ""
    key = f" {columns.id!r} can stay, as `columns.key`." if columns.id else ""
    raise FaultlineError(
        f"{table.path}: {len(ids):,} rows share {len(set(ids)):,} value(s) of {found.name!r}. "
        f"Taken as independent, they would make every interval too narrow. Set datasets.{name}."
        f"columns.id to {found.name!r}{pattern}.{key} If the rows really are independent, "
        f"set datasets.{name}.independent_rows to true."
    )


def refuse_training_rows(plan: Plan, audit: str, name: str) -> None:
    """A model looks better than it is on the rows that it was fitted on."""
    dataset = plan.config.datasets[name]
    columns = dataset.columns
    recipe = plan.config.models[str(plan.config.audits[audit].model)].train
    if recipe and not any(map(is_split_name, plan.config.datasets[recipe.dataset].where)):
        return  # the run fits the model on rows of its own choice, and checks for leakage
    chosen = _folded(*dataset.where, "split" if dataset.split else None)
    known = _folded(columns.label, *columns.texts)

    def is_suspect(column: str) -> bool:
        return is_split_name(column) and fold_header(column) not in known | chosen

    table = _kept_cells(plan, name, is_suspect)
    if not table or not (split := guess_training_split(table)):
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
    datasets = {name: plan.identified(name) for name in names}
    vocabularies = {
        name: vocabulary
        for name, samples in datasets.items()
        if (vocabulary := LabelMatcher(samples, decision.outputs).vocabulary())
    }
    for name, vocabulary in vocabularies.items():
        alike = [other for other in vocabularies.values() if vocabulary.others <= other.others]
        unnamed = [target for target in audited if not any(target in v.classes for v in alike)]
        if unnamed and not plan.config.datasets[name].all_classes_recorded:
            raise FaultlineError(
                f"{datasets[name].table}: no label names {listing(unnamed)}. If the table does "
                "not record such a class, leave its name blank in the model's `classes`, or audit "
                "another `target`. If it has another name there, use `rename_labels`. If it is "
                f"recorded and no sample has it, set datasets.{name}.all_classes_recorded to true."
            )


def _folded(*names: str | None) -> set[str]:
    return {fold_header(name) for name in names if name}


def _file_of(dataset: Dataset) -> Path | None:
    if dataset.table:
        return Path(dataset.table)
    path = Path(str(dataset.embeddings))
    return path if format_suffix(path) in _TABLES_OF_EMBEDDINGS else None


def _kept_cells(plan: Plan, name: str, is_wanted: Callable[[str], bool]) -> Table | None:
    """The wanted columns, if the table has any, in the rows that are the dataset's samples."""
    dataset = plan.config.datasets[name]
    if not (path := _file_of(dataset)):
        return None
    named = required_columns(dataset, files=not plan.config.is_bare(name))
    header = plan.once(("header", name), lambda: open_table(path, named, dataset.sheet)[0])
    # A name that the header repeats cannot be read, nor set in the config.
    columns = [column for column in header if is_wanted(column) and header.count(column) == 1]
    if not columns:
        return None
    rows = set(plan.identified(name).rows)
    table = read_table(path, named, sheet=dataset.sheet, optional=columns, keep=rows)
    return replace(table, columns={column: table.columns[column] for column in columns})
