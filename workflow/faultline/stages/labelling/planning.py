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
from faultline.stages.labelling.config import Labelling
from faultline.stages.labelling.keys import find_keys, refuse_indistinguishable
from faultline.stages.labelling.store import Roster, opened, stored_labels


def labels_of(plan: Plan, scope: Scope) -> dict[int, str]:
    """As the run starts. People may add more while it goes on, and the next run takes those."""
    about = scope.settings(Labelling).store, scope.audit.target or ""
    return plan.once(("labels", *about), lambda: stored_labels(*about))


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    settings = scope.settings(Labelling)
    labels = labels_of(plan, scope)
    _refuse_filled_sheets(plan, scope, labels)
    for name in scope.scored_candidates:
        if not plan.is_generated(name):
            samples = plan.identified(name)
            refuse_indistinguishable(samples, name, plan.naming(scope.name).truth(samples) < 0)
    lost = plan.once(("lost labels", settings.store), lambda: _lost_keys(plan, settings.store))
    if len(lost) > settings.set_aside:
        raise FaultlineError(_reconnecting(scope, lost))
    lines = [f"labels: {len(labels):,} in {settings.store}"] if labels else []
    if lost:
        lines.append(f"set aside: the labels of {len(lost):,} sample(s) that no dataset has")
    return Preview(lines)


def _refuse_filled_sheets(plan: Plan, scope: Scope, labels: dict[int, str]) -> None:
    spelled = {format_key(key): label for key, label in labels.items()}
    remedy = "Take its labels in with `faultline import`, and then delete it."

    def kept(entry: SheetLine) -> bool:
        stored = spelled.get(entry.cells.get("key", ""))
        return stored is not None and fold(stored or "cannot tell") == fold(entry.cells["label"])

    for name in scope.scored_candidates:
        sheet = Path(plan.layout.results, scope.name, "labelling", f"{name}.csv")
        refuse_to_overwrite(sheet, "label", remedy, kept)


def _lost_keys(plan: Plan, path: Path) -> set[int]:
    """Those with a label that is for no sample of the config's datasets, or for no model's class.
    Audits share a store, so the labels need not be for the audit at hand."""
    if not path.is_file():
        return set()
    with opened(path) as store:
        by_task = {task: set(store.labels(task)) for task in store.tasks()}
    lost = set[int]().union(*by_task.values())
    scopes = [Scope(plan.config, name) for name in plan.config.audits]
    asked = [name for scope in scopes if scope.has(Labelling) for name in scope.scored_candidates]
    if any(map(plan.is_generated, asked)):
        return set()  # the run has yet to write their samples
    for name in asked:
        lost.difference_update(find_keys(path, plan.identified(name), name))
    for name in plan.config.datasets:
        if lost and name not in asked and not plan.is_generated(name):
            with suppress(FaultlineError):  # a dataset that no audit uses need not be readable
                lost.difference_update(find_keys(path, plan.identified(name), name))
    classes = {"", *(name for model in plan.config.models for name in plan.classes(model))}
    return lost.union(*(keys for task, keys in by_task.items() if task not in classes))


def _reconnecting(scope: Scope, lost: set[int]) -> str:
    path = scope.settings(Labelling).store
    with opened(path) as store:
        rosters = [roster.only(lost) for roster in store.rosters().values()]
    roster = next((roster for roster in reversed(rosters) if roster.keys), None)
    lines = [f"{path} has labels for {len(lost):,} sample(s) that no dataset has any more."]
    if roster:
        lines.append(_example(roster))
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


def _example(roster: Roster) -> str:
    cells = [f"{name}={column[0]:.60}" for name, column in roster.samples.cells.items()]
    described = f", with {listing(cells)}" if cells else ""
    return f"One was in the dataset {roster.dataset!r}{described}."
