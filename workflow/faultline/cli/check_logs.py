"""What `faultline check` does with logged predictions: it reads all that a run would."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from faultline.auditing.plan import Plan
from faultline.config.scope import Scope
from faultline.data.column_roles import is_id_name, is_split_name
from faultline.data.datasets import required_columns
from faultline.data.features import check_numeric, holds_numbers, read_feature
from faultline.data.numbers import plain_numbers
from faultline.data.samples import Samples
from faultline.errors import FaultlineError
from faultline.models.logged import LoggedPart, predictions_from, read_logged, read_saved
from faultline.models.thresholds import threshold_or_error
from faultline.runner.preflight import Check

_MAX_HELD_COLUMNS = 20  # of predictions. More are read a part at a time


def read_logs_once(plan: Plan) -> None:
    """Parse each log with all the columns that the checks will ask for."""
    predictions = plan.config.prediction_columns()
    if len(predictions) > _MAX_HELD_COLUMNS:
        predictions = []
    _, names = plan.used_names(list(plan.config.audits))
    for name in names:
        if not plan.config.is_bare(name) or plan.is_pending(name):
            continue
        dataset = plan.config.datasets[name]
        wanted = required_columns(dataset, files=False) + dataset.columns.features
        with suppress(FaultlineError):  # the checks meet it again, and report it
            reader = plan.reader(name)
            header = reader.header(wanted)
            suspects = [each for each in header if is_id_name(each) or is_split_name(each)]
            reader.read(wanted, [dataset.columns.source, *predictions, *suspects])


def log_checks(plan: Plan, scope: Scope) -> Iterator[Check]:
    datasets = [name for name in scope.scored if not plan.is_pending(name)]
    for model in scope.audit.models:
        settings = plan.config.models[model]
        if settings.predictions:
            yield from (partial(_check_predictions, plan, scope, model, name) for name in datasets)
        if settings.predictions and settings.choice:
            yield partial(_check_threshold, plan, scope, model)
    if scope.logged and scope.embedding == "features":
        yield partial(_check_features_alike, plan, scope.features, datasets)


def _samples_of(plan: Plan, dataset: str) -> Samples:
    is_stored = plan.config.datasets[dataset].embeddings
    return plan.samples_with_identities(dataset) if is_stored else plan.samples(dataset)


def _read_parts(plan: Plan, model: str, dataset: str) -> Iterator[LoggedPart]:
    columns = plan.config.models[model].predictions
    assert columns
    decision = plan.decision_without_threshold(model)
    samples = _samples_of(plan, dataset)
    for saved in plan.saved_predictions(model, dataset):
        return read_saved(Path(saved), columns, decision, samples)
    return read_logged(plan.reader(dataset), columns, decision, samples)


def _check_predictions(plan: Plan, scope: Scope, model: str, dataset: str) -> None:
    for _ in _read_parts(plan, model, dataset):
        pass
    for task in plan.decision(scope.name).tasks():
        task.truth(_samples_of(plan, dataset))


def _check_threshold(plan: Plan, scope: Scope, model: str) -> None:
    choice = plan.config.models[model].choice
    assert choice
    if plan.is_pending(choice.dataset):
        return
    parts = list(_read_parts(plan, model, choice.dataset))
    decision = plan.decision_without_threshold(model)
    for task in predictions_from(parts, decision, _samples_of(plan, choice.dataset)):
        cut = threshold_or_error(task, model, choice)
        if isinstance(cut, str) and scope.audit.target in (None, task.classes[1]):
            raise FaultlineError(cut)


def _check_features_alike(plan: Plan, names: list[str], datasets: list[str]) -> None:
    """A column must not hold numbers in one dataset, and words in another."""
    if len(datasets) < 2:
        return
    samples = {dataset: plan.samples(dataset) for dataset in datasets}
    for name in names:
        tables = {
            dataset: plan.reader(dataset).read([name]).with_rows(samples[dataset].rows)
            for dataset in datasets
        }
        if all(plain_numbers(table.columns[name]) is not None for table in tables.values()):
            continue
        features = {
            dataset: read_feature(table, plan.config.datasets[dataset], name)
            for dataset, table in tables.items()
        }
        if holds_numbers(list(features.values())):
            for dataset, feature in features.items():
                check_numeric(name, feature, samples[dataset])
