"""Problems that show before any job runs, all problems in one go."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from pathlib import Path

from faultline.auditing.plan import Plan
from faultline.config.reading import read_yaml, respell
from faultline.config.scope import Scope
from faultline.data.availability import find_unavailable, refuse_unavailable
from faultline.data.corrections import refuse_unread_corrections
from faultline.data.datasets import required_columns
from faultline.data.kinds import IMAGES, SOUNDS, kind_of_file, kind_of_model
from faultline.data.labels import class_indices
from faultline.demo.truth import truth_files
from faultline.errors import FaultlineError, import_extra
from faultline.models.hub import RESNET_REPOSITORY, WEIGHTS_FILE, hub_name
from faultline.runner.config.loading import STUDIES_KEY, parse_config
from faultline.runner.outputs import STAGES
from faultline.runner.table_checks import (
    refuse_training_rows,
    refuse_unnamed_ids,
    refuse_unrecorded_classes,
)

Check = Callable[[], object]  # it raises a FaultlineError if something is wrong


def make_plan(
    raw: Mapping[str, object], files: list[Path], *, check: bool, runs_jobs_here: bool
) -> Plan:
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
    checks = chain(quick_checks(plan), extras_checks(plan) if runs_jobs_here else ())
    problems = collect_problems(checks) if check else []
    if problems:
        raise FaultlineError("\n".join(problems))
    return plan


def collect_problems(checks: Iterable[Check]) -> list[str]:
    """Run all the checks, and return the messages that they raise, each once."""
    problems = []
    for check in checks:
        try:
            check()
        except FaultlineError as error:
            problems += str(error).split("\n")
    return list(dict.fromkeys(problems))


def quick_checks(plan: Plan) -> Iterator[Check]:
    """The checks that need no model call and decode no file."""
    models, datasets = plan.used_names(list(plan.config.audits))
    for name in models:
        yield partial(_check_model_files, plan, name)
        yield partial(_check_outputs, plan, name)
        recipe = plan.config.models[name].train
        if recipe and not plan.is_generated(recipe.dataset):
            yield partial(_check_training_labels, plan, name, recipe.dataset)
            yield partial(_check_file_kind, plan, name, recipe.dataset)
    yield partial(refuse_unread_corrections, plan.config)
    for name in datasets:
        if not plan.is_generated(name):
            yield partial(_check_dataset_files, plan, name)
    for name in plan.config.audits:
        yield from _audit_checks(plan, Scope(plan.config, name))


def extras_checks(plan: Plan) -> Iterator[Check]:
    """That this environment has the optional libraries which the jobs will import."""
    models, datasets = plan.used_names(list(plan.config.audits))
    for model in (plan.config.models[name] for name in models):
        if model.audio:
            yield partial(import_extra, "soundfile", "audio")
        if model.text:
            yield partial(import_extra, "tokenizers", "text")
    for name in datasets:
        is_read = not plan.config.is_bare(name) and not plan.config.datasets[name].embeddings
        if is_read and not plan.is_generated(name):
            yield partial(_check_dicom_reader, plan, name)


def _check_dicom_reader(plan: Plan, dataset: str) -> None:
    samples = plan.samples(dataset)
    has_files = not (samples.text or samples.features)
    if has_files and any(source.lower().endswith(".dcm") for source in samples.sources):
        import_extra("pydicom", "dicom")


def _audit_checks(plan: Plan, scope: Scope) -> Iterator[Check]:
    yield partial(plan.accepted, scope.name)
    for dataset in scope.audit.datasets:
        if not plan.is_generated(dataset):
            yield partial(refuse_unnamed_ids, plan, dataset)
            if scope.audit.model:
                yield partial(refuse_training_rows, plan, scope.name, dataset)
    for dataset in scope.scored:
        yield partial(plan.decision, scope.name)
        if not (plan.is_generated(dataset) or scope.logged):
            yield partial(_check_labels, plan, scope.name, dataset)
            yield partial(_check_file_kind, plan, str(scope.audit.model), dataset)
    users_datasets = [dataset for dataset in scope.scored if not plan.is_generated(dataset)]
    if users_datasets:
        yield partial(refuse_unrecorded_classes, plan, scope.name, users_datasets)
    for stage in STAGES:
        if stage.preview and stage.runs(scope):
            yield partial(stage.preview, plan, scope, None)
    yield partial(truth_files, plan, scope)


def _check_model_files(plan: Plan, name: str) -> None:
    source = plan.resnet_source(name)
    if source and source != RESNET_REPOSITORY and not plan.weights_file(name).is_file():
        raise FaultlineError(
            f"models.{name}: {source!r} is neither {RESNET_REPOSITORY} nor a folder with its "
            f"{WEIGHTS_FILE}. Export other models to ONNX."
        )
    # These two raise on a bad address, and on a file that is no ONNX model.
    plan.downloads(name)
    plan.user_model_files(name)
    model = plan.config.models[name]
    if source and kind_of_model(model) is not IMAGES:
        raise FaultlineError(f"models.{name}: {source} reads images. Give another backbone.")
    tokenizer = model.text.tokenizer if model.text else None
    if tokenizer and not hub_name(tokenizer) and not Path(tokenizer).is_file():
        raise FaultlineError(f"{tokenizer} is not a file. Correct models.{name}.text.tokenizer.")


def _check_outputs(plan: Plan, name: str) -> None:
    model = plan.config.models[name]
    n_classes = len(plan.classes(name))
    if n_classes > 2 and model.threshold != 0.5 and not model.multi_label:
        raise FaultlineError(
            f"models.{name}: `threshold` is for binary and multi-label models. Remove it."
        )
    n_columns = len(model.predictions.scores) if model.predictions else 0
    if n_classes > 2 and model.predictions and model.predictions.positive_from is not None:
        raise FaultlineError(f"models.{name}: `positive_from` is for two classes. Remove it.")
    if n_columns not in (0, 1, n_classes):  # one column's cells may list all the scores
        raise FaultlineError(
            f"models.{name}: `predictions.scores` has {n_columns} column(s) for {n_classes} "
            "classes. List a column for each class, in the order of `classes`."
        )


def _check_file_kind(plan: Plan, model: str, dataset: str) -> None:
    samples = plan.samples(dataset)
    if kind_of_model(plan.config.models[model]) is not IMAGES:
        return
    if all(kind_of_file(source) is SOUNDS for source in samples.sources[:100]):
        raise FaultlineError(
            f"{samples.table} lists sound files. Say how the model takes them, as in "
            f"models.{model}.audio: {{rate: 16000}}."
        )


def _check_dataset_files(plan: Plan, name: str) -> None:
    dataset = plan.config.datasets[name]
    if dataset.embeddings:
        if not Path(dataset.embeddings).is_file():
            raise FaultlineError(f"{dataset.embeddings} does not exist. Correct `embeddings`.")
        return
    if plan.config.is_bare(name):  # its job comes first, and reads the rest
        wanted = required_columns(dataset, files=False) + dataset.columns.features
        plan.reader(name).check_columns(wanted)
        return
    samples = plan.samples(name)
    reasons = find_unavailable(samples, decode=False)
    if dataset.unreadable == "stop" or len(reasons) == len(samples):
        refuse_unavailable(samples, reasons)


def _check_training_labels(plan: Plan, model: str, dataset: str) -> None:
    class_indices(plan.samples(dataset), plan.classes(model))


def _check_labels(plan: Plan, audit: str, dataset: str) -> None:
    for task in plan.decision(audit).tasks():
        task.truth(plan.samples(dataset))
