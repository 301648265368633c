"""A further table, read as the reference is."""

from pathlib import Path
from typing import Any

from faultline.cli.init import roles
from faultline.cli.init.draft import Draft
from faultline.data.column_roles import guess_training_split, is_split_name, plain_attributes
from faultline.errors import FaultlineError, listing

_OWN = ("root", "suffix", "where", "part", "sheet")  # these say nothing of another table


def candidate_keys(draft: Draft, path: Path) -> dict[str, Any]:
    """With those of the reference's columns that it has."""
    like = draft.checked_dataset()
    table = roles.read_whole(path, like.columns.label, None)

    def filled(name: str | None) -> str | None:
        found = roles.named(table, [name]) if name else None
        return found if found and any(table.columns[found]) else None

    if lacking := [name for name in like.columns.features if not roles.named(table, [name])]:
        raise FaultlineError(f"{path} lacks the feature(s) {listing(lacking)}. Add them.")
    keys = {key: value for key, value in draft.dataset_keys.items() if key not in _OWN}
    subgroups = list(filter(filled, like.columns.subgroups))
    columns: dict[str, Any] = dict(draft.columns, subgroups=subgroups)
    columns |= {"label": filled(like.columns.label), "id": filled(like.columns.id)}
    key = filled(like.columns.key)
    columns["key"] = key if key and roles.names_each_row(table.columns[key]) else None
    parts = like.one_hot.get(like.columns.label or "")
    if parts and all(roles.named(table, [part]) for part in parts):
        columns["label"] = like.columns.label
    else:
        keys.pop("one_hot", None)
    if "predictions" in draft.model:
        columns = columns | {"text": None, "path": None} | roles.name_column(table)
    elif like.columns.text:
        has_them = all(map(filled, like.columns.texts))
        columns["text"] = like.columns.text if has_them else roles.text_column(table)
    elif columns.get("path"):
        columns["path"], found = roles.file_keys(table, {})
        keys |= found
    labels = [columns["label"]]
    if like.id_pattern or not (columns["id"] or like.independent_rows):
        attributes = plain_attributes([*subgroups, *like.columns.features])
        taken = [*labels, *attributes, *like.columns.texts]
        columns["id"], keys["id_pattern"] = roles.id_keys(table, columns.get("path"), taken)
    bins = {name: cuts for name, cuts in like.bins.items() if name in subgroups}
    # What was said of the reference's splits goes for a candidate's that are just as unclear.
    split = guess_training_split(table, labels)
    where = roles.held_out(roles.training_rows(table, like.where, labels))
    if split and not where:
        where = {
            name: draft.dataset_keys["where"][name] for name in like.where if is_split_name(name)
        }
    return keys | {"table": path.as_posix(), "columns": columns, "bins": bins, "where": where}
