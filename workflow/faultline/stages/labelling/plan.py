"""What the labelling stage depends on, and what must hold before it runs."""

from contextlib import suppress
from pathlib import Path

from faultline.auditing.plan import Plan
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.data.cells import fold
from faultline.data.identity import format_key
from faultline.data.sheets import SheetLine, refuse_to_overwrite
from faultline.errors import FaultlineError, listing
from faultline.models.spec import ModelSpec
from faultline.stages.labelling.keys import find_keys, refuse_indistinguishable
from faultline.stages.labelling.stage import Labelling
from faultline.stages.labelling.store import Roster, open_store, stored_labels


def labels_of(plan: Plan, scope: Scope) -> dict[int, str]:
    """As the run starts. People may add more while it goes on, and the next run takes those."""
    path = scope.settings(Labelling).store
    task = scope.audit.target or ""
    return plan.once(("labels", path, task), lambda: stored_labels(path, task))


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    settings = scope.settings(Labelling)
    labels = labels_of(plan, scope)
    _refuse_filled_sheets(plan, scope, labels)
    for name in scope.scored_candidates:
        if not plan.is_generated(name):
            samples = plan.samples_with_identities(name)
            unlabelled = plan.label_decision(scope.name).truth(samples) < 0
            refuse_indistinguishable(samples, name, unlabelled)
    lost = plan.once(("lost labels", settings.store), lambda: _lost_keys(plan, settings.store))
    if len(lost) > settings.set_aside:
        raise FaultlineError(_explain_lost_labels(scope, lost))
    lines = [f"labels: {len(labels):,} in {settings.store}"] if labels else []
    if lost:
        lines.append(f"set aside: the labels of {len(lost):,} sample(s) that no dataset has")
    return Preview(lines)


def _refuse_filled_sheets(plan: Plan, scope: Scope, labels: dict[int, str]) -> None:
    by_formatted_key = {format_key(key): label for key, label in labels.items()}
    remedy = "Take its labels in with `faultline import`, and then delete it."

    def is_stored(entry: SheetLine) -> bool:
        stored = by_formatted_key.get(entry.cells.get("key", ""))
        return stored is not None and fold(stored or "cannot tell") == fold(entry.cells["label"])

    for name in scope.scored_candidates:
        sheet = Path(plan.layout.results, scope.name, "labelling", f"{name}.csv")
        refuse_to_overwrite(sheet, "label", remedy, is_stored)


def _lost_keys(plan: Plan, path: Path) -> set[int]:
    """Those with a label that is for no sample of the config's datasets, or for no model's class.
    Audits share a store, so the labels need not be for the audit at hand."""
    if not path.is_file():
        return set()
    with open_store(path) as store:
        by_task = {task: set(store.labels(task)) for task in store.tasks()}
    lost = set[int]().union(*by_task.values())
    scopes = [Scope(plan.config, name) for name in plan.config.audits]
    scopes = [scope for scope in scopes if scope.has(Labelling)]
    in_labelling = [name for scope in scopes for name in scope.scored_candidates]
    if any(map(plan.is_generated, in_labelling)):
        return set()  # the run has yet to write their samples
    for name in in_labelling:
        lost.difference_update(find_keys(path, plan.samples_with_identities(name), name))
    for name in plan.config.datasets:
        if lost and name not in in_labelling and not plan.is_generated(name):
            with suppress(FaultlineError):  # a dataset that no audit uses need not be readable
                lost.difference_update(find_keys(path, plan.samples_with_identities(name), name))
    classes = {"", *(name for model in plan.config.models for name in plan.classes(model))}
    return lost.union(*(keys for task, keys in by_task.items() if task not in classes))


def _explain_lost_labels(scope: Scope, lost: set[int]) -> str:
    path = scope.settings(Labelling).store
    with open_store(path) as store:
        rosters = [roster.only(lost) for roster in store.rosters().values()]
    roster = next((roster for roster in reversed(rosters) if roster.keys), None)
    lines = [f"{path} has labels for {len(lost):,} sample(s) that no dataset has any more."]
    if roster:
        lines.append(_describe_first_sample(roster))
        lines.append(
            "If the samples have changed, set the dataset's `columns.key` to one of those columns "
            "that still names each row. If the dataset was renamed and its table moved, give it "
            "its old name for one run. If a column or a class was renamed, undo that."
        )
    else:
        lines.append(
            "Give the dataset the name, files and `columns` that it had when they were labelled, "
            "and run once. From then on the labels follow such changes."
        )
    lines.append(
        f"If they are gone for good, set audits.{scope.name}.labelling.set_aside to {len(lost)}. "
        "The labels stay in the store. If they are another config's, give this one its own "
        "`labelling.answers`."
    )
    return " ".join(lines)


def _describe_first_sample(roster: Roster) -> str:
    cells = [f"{name}={column[0]:.60}" for name, column in roster.samples.cells.items()]
    described = f", with {listing(cells)}" if cells else ""
    return f"One was in the dataset {roster.dataset!r}{described}."
