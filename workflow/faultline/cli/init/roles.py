"""The role that each column was given, for the terminal and for the config's comments."""

from collections import defaultdict

from faultline.cli.init.draft import Draft
from faultline.cli.init.features import why_no_feature
from faultline.data.cells import fold_header
from faultline.data.tables import Table
from faultline.errors import listing

_MAX_LISTED = 30


def _columns_by_role(draft: Draft) -> dict[str, list[str]]:
    dataset = draft.checked_dataset()
    columns = dataset.columns
    logged = draft.checked_model().predictions
    amounts = [name for name in columns.features if name not in columns.categories]
    roles: dict[str, list[str | None]] = {
        "true class": [*draft.one_hot_columns] if draft.one_hot_columns else [columns.label],
        "scores": [*logged.scores] if logged else [],
        "predicted class": [logged.label] if logged else [],
        "probability of the predicted class": [logged.confidence] if logged else [],
        "file": [columns.path],
        "text": [*columns.texts],
        "id of the rows that belong together": [columns.id],
        "name of each row": [columns.key],
        "key of the join": [dataset.join.key] if dataset.join else [],
        "sampling weight": [columns.weight],
        "time": [columns.time],
        "filter": [*dataset.where],
        "subgroup": [*columns.subgroups],
        "feature": [*amounts],
        "feature whose numbers are categories": [*columns.categories],
        "mask or box": [columns.mask, *(columns.box or ())],
    }
    return {role: [name for name in names if name] for role, names in roles.items()}


def _why_left_out(draft: Draft, table: Table, name: str) -> str:
    if name in draft.prediction_columns:
        return "it looks like another prediction"
    if reason := why_no_feature(table, name):
        return reason
    if name in draft.spare_subgroups:
        return "other subgroups were chosen; add it to `columns.subgroups` if it matters"
    if name in draft.joined_columns:
        return "it comes from the second file, so the model may not have seen it"
    return "the model does not read it, and it makes no few groups"


def describe_roles(draft: Draft, table: Table) -> tuple[list[str], list[str]]:
    """A line for each role, and one for each reason to leave columns out."""
    present = set(map(fold_header, table.columns))
    used: set[str] = set()
    role_lines = []
    for role, names in _columns_by_role(draft).items():
        if names := [name for name in names if fold_header(name) in present]:
            used.update(map(fold_header, names))
            role_lines.append(f"{listing(names, _MAX_LISTED)}: {role}")
    by_reason = defaultdict(list)
    for name in table.columns:
        if fold_header(name) not in used:
            by_reason[_why_left_out(draft, table, name)].append(name)
    left_out = [
        f"{listing(names, _MAX_LISTED)}: left out, since {reason}"
        for reason, names in by_reason.items()
    ]
    return role_lines, left_out
