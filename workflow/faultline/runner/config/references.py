"""Checks that span the config's sections: what an audit names must exist and suit it."""

from collections.abc import Iterator, Mapping

from faultline.config.scope import Scope
from faultline.errors import suggestion
from faultline.stages import all_stages
from faultline.stages.config import Config


def reference_problems(config: Config) -> Iterator[str]:
    """A message for each name that is undefined, or that does not suit its use."""
    yield from undefined_names(config)
    for name in config.models:
        yield from _model_problems(config, name)
    for name in config.audits:
        scope = Scope(config, name)
        if not any(_undefined_in_audit(scope)):
            for problem in _audit_problems(scope):
                yield f"audits.{name}{problem}"


def undefined_names(config: Config) -> Iterator[str]:
    """A message for each model or dataset that is named but not defined."""
    for name, model in config.models.items():
        for key, dataset in model.named_datasets().items():
            yield from _check_defined(f"models.{name}.{key}", dataset, config.datasets)
    for name in config.audits:
        yield from _undefined_in_audit(Scope(config, name))


def _undefined_in_audit(scope: Scope) -> Iterator[str]:
    audit = scope.audit
    datasets = [("reference", audit.reference)]
    datasets += [("candidates", name) for name in audit.candidates]
    datasets += audit.named_datasets().items()
    for key, dataset in datasets:
        if dataset:
            yield from _check_defined(f"audits.{scope.name}.{key}", dataset, scope.config.datasets)
    models = [("model", audit.model), ("compare", audit.compared_model)]
    models += [("runs", name) for name in (audit.runs.models if audit.runs else [])]
    for key, model in models:
        if model:
            yield from _check_defined(f"audits.{scope.name}.{key}", model, scope.config.models)


def _check_defined(key: str, name: str, defined: Mapping[str, object]) -> Iterator[str]:
    if name not in defined:
        remedy = suggestion(name, defined) if defined else "Add it to the config."
        yield f"{key}: {name!r} is not defined. {remedy}"


def _model_problems(config: Config, name: str) -> Iterator[str]:
    """Check the datasets that the model is fitted on, and that its threshold is chosen on."""
    model = config.models[name]
    for key, section in (("train", model.train), ("threshold", model.choice)):
        if not section or section.dataset not in config.datasets:
            continue
        dataset = config.datasets[section.dataset]
        needs_samples = key == "train" or not model.predictions
        place = f"models.{name}.{key}.dataset"
        if not dataset.columns.label or (dataset.embeddings and needs_samples):
            yield f"{place}: {section.dataset!r} needs a `table` of samples and `columns.label`."
        elif key == "train" and dataset.columns.weight:
            yield f"{place}: fitting cannot allow for `columns.weight`. Remove that key."
        elif mismatch := config.mismatch(name, section.dataset):
            yield f"{place}: {mismatch}"


def _audit_problems(scope: Scope) -> Iterator[str]:
    """Each message continues the audit's key, so it starts with a dot or a colon."""
    audit = scope.audit
    chosen = [stage for stage in all_stages() if stage.settings and stage.is_chosen(scope)]
    if audit.reference:
        can_run_a_stage = any(not stage.needs(scope) for stage in chosen)
        yield from _data_problems(scope, can_run_a_stage)
    else:
        uses_data = any(
            [audit.model, audit.candidates, audit.compared_model, audit.require, audit.training]
        )
        if uses_data or not chosen or any(stage.needs(scope) for stage in chosen):
            yield ".reference: missing. Add it; config/README.md says what it holds."
            return
    if audit.model or not scope.scored:  # otherwise the missing model is the one problem
        for stage in chosen:
            if missing := stage.needs(scope):
                yield f".{stage.name}: needs {missing}. Add that, or remove `{stage.name}`."
            else:
                yield from (f".{problem}" for problem in stage.problems(scope))
    for stage in all_stages():
        if not stage.settings:
            yield from (f".{problem}" for problem in stage.problems(scope))


def _data_problems(scope: Scope, can_run_a_stage: bool) -> Iterator[str]:
    audit = scope.audit
    if not audit.model and scope.scored:
        yield ": add `model`. Only stored embeddings can be audited without one."
    if scope.reference.embeddings and not (can_run_a_stage or scope.logged):
        yield ": stored embeddings serve only the shift tests. Add `shift: {}`."
    if scope.logged and not _share_a_representation(scope):
        yield (
            ": its datasets cannot be compared. Give all `embeddings`, or all the same "
            "`columns.features`."
        )
    if audit.target and not (audit.model and scope.model.multi_label):
        yield ".target: only for a model with `multi_label: true`. Set that, or remove `target`."
    if audit.model:
        read = audit.datasets if scope.logged else audit.datasets + scope.training
        for dataset in read:
            if mismatch := scope.mismatch_message(dataset):
                yield f": {mismatch}"


def _share_a_representation(scope: Scope) -> bool:
    """Whether the audit's datasets all have stored embeddings, or all the same features."""
    datasets = [scope.config.datasets[name] for name in scope.audit.datasets]
    representations = {
        "embeddings" if dataset.embeddings else frozenset(dataset.columns.features)
        for dataset in datasets
    }
    return len(representations) <= 1
