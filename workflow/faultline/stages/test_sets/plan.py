"""What must hold before a model is judged on its audit's test sets."""

from pathlib import Path

from faultline.auditing.plan import Plan
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.data.kinds import kind_of_dataset, kind_of_model
from faultline.errors import FaultlineError, counted, listing
from faultline.models.spec import ModelSpec
from faultline.stages.test_sets.folder import SETTINGS_FILE, StoredSet, read_test_set
from faultline.stages.test_sets.matching import expected_answers, locate_in_logs


def stored_sets(plan: Plan, scope: Scope) -> list[StoredSet]:
    def read(folder: str) -> StoredSet:
        return plan.once(("test set", folder), lambda: read_test_set(Path(folder)))

    return list(map(read, scope.audit.test_sets))


def stored_files(plan: Plan, scope: Scope) -> list[str | Path]:
    """All that the job reads: the test sets' files, and any logs in which it looks them up."""
    files: list[str | Path] = []
    for stored in stored_sets(plan, scope):
        files += [stored.table.path, stored.table.path.with_name(SETTINGS_FILE)]
        if scope.reads_files:
            files += stored.samples().sources
    for name in logs_to_search(plan, scope):
        files += [] if plan.is_generated(name) else plan.table_files(name)
    return files


def logs_to_search(plan: Plan, scope: Scope) -> list[str]:
    """Logged predictions cannot be asked for, so the cases are looked up in these datasets."""
    if not scope.logged:
        return []
    origins = {name for stored in stored_sets(plan, scope) for name in stored.settings.tables}
    others = [name for name in scope.audit.named_datasets().values() if name in origins]
    return list(dict.fromkeys([*scope.scored, *others]))


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    sets = stored_sets(plan, scope)
    logs = logs_to_search(plan, scope)
    for stored in sets:
        expected_answers(stored, plan.decision(scope.name))
        if not scope.logged:
            _check_readable(stored, scope)
        elif any(map(stored.is_edited, range(len(stored.table.rows)))):
            raise FaultlineError(
                f"{stored.table.path} has edited samples, which no log has predictions for. Audit "
                "a model file with it, or remove it from `test_sets`."
            )
        elif plan.inspecting and not any(map(plan.is_pending, logs)):
            locate_in_logs(stored, {name: plan.samples_with_identities(name) for name in logs})
    n_samples = sum(len(stored.table.rows) for stored in sets)
    return Preview(work=counted(len(sets), "test set"), model_calls=0 if logs else n_samples)


def _check_readable(stored: StoredSet, scope: Scope) -> None:
    kind = kind_of_model(scope.model)
    samples = stored.samples() if stored.settings.columns else None
    if samples is None or kind_of_dataset(samples) is not kind:
        raise FaultlineError(
            f"{stored.table.path} holds no {kind.noun}s for the model to read. Remove it from "
            "`test_sets`."
        )
    if absent := [name for name in scope.model.features if name not in samples.features]:
        raise FaultlineError(
            f"{stored.table.path} lacks the model's features {listing(absent)}. Add those columns, "
            f"and list them under `columns.features` in {SETTINGS_FILE}."
        )
    for index, source in enumerate(samples.sources if kind.in_files else []):
        if not Path(source).is_file():
            raise FaultlineError(
                f"{samples.place(index)}: {source} does not exist. Put it back, or delete the row."
            )
