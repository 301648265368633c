"""A second file of labels or attributes, and the key on which it is joined."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from faultline.cli.init.columns import find_column, read_whole_table
from faultline.cli.init.draft import Draft
from faultline.config.datasets import Join
from faultline.data.column_roles import is_id_name
from faultline.data.joins import comparable_keys, join_tables
from faultline.data.tables import Table
from faultline.errors import FaultlineError, listing


def draft_join(draft: Draft, table: Table, path: Path | None) -> Table:
    """Fill in `join`, and return the joined table. `path` is that of `--join`."""
    given = draft.user_dataset.get("join", {})
    path = path or (Path(given["table"]) if "table" in given else None)
    if not path:
        return table
    second = read_whole_table(path, given.get("key"), given.get("sheet"))
    key = given.get("key") or _guess_key(table, second)
    draft.dataset["join"] = {"table": path.as_posix(), "key": key}
    draft.joined_columns = [name for name in second.columns if not find_column(table, name)]
    return with_joined_columns(table, second, Join(table=str(path), key=key))


def with_joined_columns(table: Table, second: Table, join: Join) -> Table:
    """A column that both files have, and on which they disagree, cannot be used and is dropped."""
    key = find_column(table, join.key)
    second_key = find_column(second, join.key)
    if not (key and second_key):
        lacking = second if key else table
        raise FaultlineError(f"{lacking.path} has no column {join.key!r}. Correct `join.key`.")
    join = join.model_copy(update={"key": key})
    respelled = {find_column(table, name) or name: cells for name, cells in second.columns.items()}

    def joined_with(names: list[str]) -> Table:
        columns = {name: respelled[name] for name in [key, *names]}
        return join_tables(table, replace(second, columns=columns), join)

    joined = joined_with([name for name in respelled if name not in table.columns])
    for name in respelled.keys() & table.columns.keys() - {key}:
        del joined.columns[name]
        with suppress(FaultlineError):
            joined.columns[name] = joined_with([name]).columns[name]
    return joined


def _guess_key(table: Table, second: Table) -> str:
    """The shared column that names each row of the second file."""
    shared = {name: find_column(table, name) for name in second.columns}
    keys = []
    for second_name, name in shared.items():
        if name:
            ours, theirs = comparable_keys(table.columns[name], second.columns[second_name])
            if len(set(theirs)) > 0.9 * len(theirs) and not set(ours).isdisjoint(theirs):
                keys.append(name)
    keys = list(filter(is_id_name, keys)) or keys
    if len(keys) != 1:
        among = f" among {listing(keys)}" if keys else ""
        raise FaultlineError(
            f"{second.path}: it is not clear which column{among} links its rows to those of "
            f"{table.path}. Both need one of the same name. Give it with --set join.key=NAME."
        )
    return keys[0]
