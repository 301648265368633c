"""Problems that show before any job runs, all found in one go."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from faultline.auditing.plan import Plan
from faultline.config.scope import Scope
from faultline.data.availability import find_unavailable, refuse_unavailable
from faultline.data.corrections import refuse_unread_corrections
from faultline.data.datasets import required_columns
from faultline.data.labels import class_indices
from faultline.data.sounds import is_sound
from faultline.data.tables import check_columns
from faultline.demo.truth import truth_files
from faultline.errors import FaultlineError
from faultline.models.hub import RESNET_REPOSITORY, RESNET_WEIGHTS, hub_name
from faultline.runner.config.loading import STUDIES_KEY, parse_config
from faultline.runner.config.reading import read_yaml, respell
from faultline.runner.outputs import STAGES
from faultline.runner.unsettled import (
    refuse_training_rows,
    refuse_unnamed_ids,
    refuse_unrecorded_classes,
)

Check = Callable[[], object]


def make_plan(raw: Mapping[str, object], files: list[Path], *, check: bool) -> Plan:
    """`raw` is Snakemake's reading of the `files`. With `check`, every quick problem is raised."""
    source = ", ".join(file.name for file in files) or "config"
    if STUDIES_KEY in raw:
        raise FaultlineError(
            f"{source}: `{STUDIES_KEY}` needs the folder studies/, which is not installed with "
            "Faultline. Run this config from a checkout, or remove the key."
        )
    for file in files:
        raw = respell(raw, read_yaml(file))
    plan = Plan(parse_config(raw, source))
    if check and (problems := problems_of(quick_checks(plan))):
        raise FaultlineError("\n".join(problems))
    return plan


def problems_of(checks: Iterator[Check]) -> list[str]:
    """What the checks raise, each message once."""
    found = []
    for check in checks:
        try:
            check()
        except FaultlineError as error:
            found += str(error).split("\n")
    return list(dict.fromkeys(found))


def quick_checks(plan: Plan) -> Iterator[Check]:
    """Those that need no model call and decode no file."""
    models, datasets = plan.used(list(plan.config.audits))
    for name in models:
        yield partial(_model_files, plan, name)
        yield partial(_outputs, plan, name)
        recipe = plan.config.models[name].train
        if recipe and not plan.is_generated(recipe.dataset):
            yield partial(_training_labels, plan, name, recipe.dataset)
            yield partial(_suits, plan, name, recipe.dataset)
    yield partial(refuse_unread_corrections, plan.config)
    for name in datasets:
        if not plan.is_generated(name):
            yield partial(_dataset_files, plan, name)
    for name, audit in plan.config.audits.items():
        scope = Scope(plan.config, name)
        for dataset in (one for one in audit.datasets if not plan.is_generated(one)):
            yield partial(refuse_unnamed_ids, plan, dataset)
            if audit.model:
                yield partial(refuse_training_rows, plan, name, dataset)
        for dataset in scope.scored:
            yield partial(plan.decision, name)
            if not (plan.is_generated(dataset) or scope.logged):
                yield partial(_labels, plan, name, dataset)
                yield partial(_suits, plan, str(audit.model), dataset)
        if given := [dataset for dataset in scope.scored if not plan.is_generated(dataset)]:
            yield partial(refuse_unrecorded_classes, plan, name, given)
        for stage in STAGES:
            if stage.preview and stage.runs(scope):
                yield partial(stage.preview, plan, scope, None)
        yield partial(truth_files, plan, scope)


def _model_files(plan: Plan, name: str) -> None:
    source = plan.resnet_source(name)
    if source and source != RESNET_REPOSITORY and not plan.weights_file(name).is_file():
        raise FaultlineError(
            f"models.{name}: {source!r} is neither {RESNET_REPOSITORY} nor a folder with its {RESNET_WEIGHTS}. "
            "Export other models to ONNX."
        )
    plan.downloads(name)
    plan.own_files(name)
    model = plan.config.models[name]
    if source and model.kind != "image":
        raise FaultlineError(f"models.{name}: {source} reads images. Give another backbone.")
    tokenizer = model.text.tokenizer if model.text else None
    if tokenizer and not hub_name(tokenizer) and not Path(tokenizer).is_file():
        raise FaultlineError(f"{tokenizer} is not a file. Correct models.{name}.text.tokenizer.")


def _outputs(plan: Plan, name: str) -> None:
    model, count = plan.config.models[name], len(plan.classes(name))
    if count > 2 and model.threshold != 0.5 and not model.multi_label:
        raise FaultlineError(
            f"models.{name}: `threshold` is for binary and multi-label models. Remove it."
        )
    columns = len(model.predictions.scores) if model.predictions else 0
    if columns not in (0, count) and (model.multi_label or (columns, count) != (1, 2)):
        raise FaultlineError(
            f"models.{name}: `predictions.scores` has {columns} column(s) for {count} classes. "
            "List a column for each class, in the order of `classes`."
        )


def _suits(plan: Plan, model: str, dataset: str) -> None:
    samples = plan.samples(dataset)
    if plan.config.models[model].kind == "image" and all(map(is_sound, samples.sources[:100])):
        raise FaultlineError(
            f"{samples.table} lists sound files. Say how the model takes them, as in "
            f"models.{model}.audio: {{rate: 16000}}."
        )


def _dataset_files(plan: Plan, name: str) -> None:
    dataset = plan.config.datasets[name]
    if dataset.embeddings:
        if not Path(dataset.embeddings).is_file():
            raise FaultlineError(f"{dataset.embeddings} does not exist. Correct `embeddings`.")
        return
    if plan.config.is_bare(name):  # its job comes first, and reads the rest
        wanted = required_columns(dataset, files=False) + dataset.columns.features
        check_columns(Path(str(dataset.table)), wanted, dataset.sheet)
        return
    samples = plan.samples(name)
    reasons = find_unavailable(samples, decode=False)
    if dataset.unreadable == "stop" or len(reasons) == len(samples):
        refuse_unavailable(samples, reasons)


def _training_labels(plan: Plan, model: str, dataset: str) -> None:
    class_indices(plan.samples(dataset), plan.classes(model))


def _labels(plan: Plan, audit: str, dataset: str) -> None:
    for task in plan.decision(audit).tasks():
        task.truth(plan.samples(dataset))
