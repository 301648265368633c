"""Checks that span the config's sections: what an audit names must exist and suit it."""

from collections.abc import Iterator, Mapping

from faultline.config.scope import Scope
from faultline.errors import suggestion
from faultline.stages import all_stages
from faultline.stages.config import Config


def reference_problems(config: Config) -> Iterator[str]:
    yield from undefined_names(config)
    for name, model in config.models.items():
        if model.train and (dataset := config.datasets.get(used := model.train.dataset)):
            key = f"models.{name}.train.dataset"
            if dataset.embeddings or not dataset.columns.label:
                yield f"{key}: {used!r} needs a `table` of samples and `columns.label`."
            elif mismatch := config.mismatch(name, used):
                yield f"{key}: {mismatch}"
        if model.choice and (dataset := config.datasets.get(used := model.choice.dataset)):
            key = f"models.{name}.threshold.dataset"
            if not dataset.columns.label or (dataset.embeddings and not model.predictions):
                yield f"{key}: {used!r} needs a `table` of samples and `columns.label`."
            elif mismatch := config.mismatch(name, used):
                yield f"{key}: {mismatch}"
    for scope in (Scope(config, name) for name in config.audits):
        if not any(_undefined_in(scope)):
            yield from (f"audits.{scope.name}{problem}" for problem in _unsuited(scope))


def undefined_names(config: Config) -> Iterator[str]:
    for name, model in config.models.items():
        for key, used in model.named_datasets().items():
            yield from _unknown(f"models.{name}.{key}", used, config.datasets)
    for name in config.audits:
        yield from _undefined_in(Scope(config, name))


def _undefined_in(scope: Scope) -> Iterator[str]:
    audit, config = scope.audit, scope.config
    datasets = [("reference", audit.reference), *(("candidates", one) for one in audit.candidates)]
    models = [("model", audit.model), ("compare", audit.compared_model)]
    datasets += audit.named_datasets().items()
    for named, known in ((datasets, config.datasets), (models, config.models)):
        for key, name in named:
            yield from _unknown(f"audits.{scope.name}.{key}", name, known) if name else ()


def _unknown(key: str, name: str, known: Mapping[str, object]) -> Iterator[str]:
    if name not in known:
        remedy = suggestion(name, known) if known else "Add it to the config."
        yield f"{key}: {name!r} is not defined. {remedy}"


def _unsuited(scope: Scope) -> Iterator[str]:
    audit = scope.audit
    chosen = [stage for stage in all_stages() if stage.settings and stage.is_chosen(scope)]
    if audit.reference:
        yield from _unsuited_data(scope, any(not stage.needs(scope) for stage in chosen))
    elif not chosen or any(
        [
            audit.model,
            audit.candidates,
            audit.compared_model,
            audit.require,
            audit.training,
            *(stage.needs(scope) for stage in chosen),
        ]
    ):
        yield ".reference: missing. Add it; config/README.md says what it holds."
        return
    for stage in chosen if audit.model or not scope.scored else ():
        if lacking := stage.needs(scope):
            yield f".{stage.name}: needs {lacking}. Add that, or remove `{stage.name}`."
        else:
            yield from (f".{problem}" for problem in stage.problems(scope))
    for stage in (stage for stage in all_stages() if not stage.settings):
        yield from (f".{problem}" for problem in stage.problems(scope))


def _unsuited_data(scope: Scope, has_work: bool) -> Iterator[str]:
    audit, config = scope.audit, scope.config
    model = scope.model if audit.model else None
    if not model and scope.scored:
        yield ": add `model`. Only stored embeddings can be audited without one."
    if scope.reference.embeddings and not (has_work or scope.logged):
        yield ": stored embeddings serve only the shift tests. Add `shift: {}`."
    own = [config.datasets[name] for name in audit.datasets]
    if (
        scope.logged
        and len({bool(one.embeddings) or frozenset(one.columns.features) for one in own}) > 1
    ):
        yield (
            ": its datasets cannot be compared. Give all `embeddings`, or all the same "
            "`columns.features`."
        )
    if audit.target and not (model and model.multi_label):
        yield ".target: only for a model with `multi_label: true`. Set that, or remove `target`."
    read = audit.datasets + ([] if scope.logged else scope.training) if model else []
    yield from (f": {one}" for one in map(scope.unreadable, read) if one)
