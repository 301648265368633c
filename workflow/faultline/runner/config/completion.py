"""Keys that a config may leave out, since the models' own files give them."""

from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from faultline.config.datasets import Columns, Dataset
from faultline.config.models import HUB_PREFIX, Model
from faultline.config.schema import Config, overlaid
from faultline.config.scope import Scope
from faultline.data.kinds import IMAGES, kind_of_model
from faultline.errors import FaultlineError
from faultline.stages import all_stages

_INPUT_KEYS = {"preprocess", "audio", "text", "features"}


def complete_config(config: Config) -> list[str]:
    """Fill in the keys that can be inferred, in place. Returns the problems that it meets."""
    problems = []
    for name, model in config.models.items():
        try:
            if model.path:
                config.models[name] = _with_shipped_settings(model)
        except FaultlineError as error:
            problems.append(f"models.{name}: {error}")
            model.classes = []
    datasets_of = {name: _datasets_read_by(config, name) for name in config.models}
    for name, model in config.models.items():
        if datasets_of[name] and model.path and kind_of_model(model) is IMAGES:
            columns = config.datasets[datasets_of[name][0]].columns
            if _reads_rows(model, columns):
                model.infer_features(columns.features)
    for name, dataset in config.datasets.items():
        readers = [model for key, model in config.models.items() if name in datasets_of[key]]
        _complete_dataset(dataset, readers)
    for name in config.audits:
        _turn_off_unweighted_stages(Scope(config, name))
    return problems


def _turn_off_unweighted_stages(scope: Scope) -> None:
    """Their results would be about the rows, and not about the cases that those stand for."""
    for stage in all_stages():
        if stage.settings and stage.is_off_for_weights(scope):
            setattr(scope.audit, stage.name, None)


def _complete_dataset(dataset: Dataset, readers: list[Model]) -> None:
    """Infer keys from the models that read the dataset."""
    if dataset.repeated_files is None and readers and all(model.multi_label for model in readers):
        dataset.repeated_files = "findings"
    called = [model for model in readers if not model.predictions]
    if called and all(model.features for model in called) and not dataset.embeddings:
        features = dataset.columns.features or called[0].features
        changes = {"path": None, "text": None, "features": features}
        dataset.columns = dataset.columns.model_copy(update=changes)


def _datasets_read_by(config: Config, model: str) -> list[str]:
    """The reference of the model's first audit comes first."""
    audits = [audit for audit in config.audits.values() if model in audit.models]
    names = [name for audit in audits for name in audit.datasets]
    for section in (*audits, config.models[model]):
        names += section.named_datasets().values()
    return [name for name in dict.fromkeys(names) if name in config.datasets]


def _reads_rows(model: Model, columns: Columns) -> bool:
    """A dataset of images may list features too, for another model's logged predictions."""
    if not columns.features or "preprocess" in model.model_fields_set:
        return False
    from faultline.models.graph import Graph  # onnx is slow to import
    from faultline.models.row_input import port_width, takes_rows

    has_no_files = "path" not in columns.model_fields_set or not columns.path
    with suppress(FaultlineError):  # reported with the model's other problems
        ports = Graph(Path(str(model.path))).inputs
        widths_match = len(ports) > 1 or port_width(ports[0]) == len(columns.features)
        return takes_rows(ports) and (widths_match or has_no_files)
    return has_no_files


def _with_shipped_settings(model: Model) -> Model:
    """The config's own keys are laid over those that come with the model."""
    path = str(model.path)
    if model.classes and not (path.startswith(HUB_PREFIX) or Path(path).exists()):
        return model  # the run builds it, or it is reported with the other missing files
    from faultline.models.shipped import ShippedSettings, find_onnx_file  # onnx is slow to import

    user_keys = model.model_dump(exclude_unset=True) | {"path": find_onnx_file(path)}
    tokenizer = model.text.tokenizer if model.text else ""
    shipped = ShippedSettings(user_keys["path"], tokenizer, with_classes=not model.classes)
    stated_inputs = _INPUT_KEYS & set(user_keys)
    if stated_inputs:
        for other_kind in _INPUT_KEYS - stated_inputs:
            shipped.keys.pop(other_kind, None)
    if shipped.unsupported and not (stated_inputs - {"preprocess"} or _states_scaling(model)):
        raise FaultlineError(
            f"{shipped.unsupported} Set `preprocess` yourself, as the model was trained: its "
            "`size`, any `crop`, and its `mean` and `std` even if they are 0 and 1. For other "
            "inputs than images, set `audio`, `text` or `features`."
        )
    if not (model.classes or shipped.keys.get("classes")):
        raise FaultlineError(
            f"`classes` is missing, and nothing that comes with {model.path} names them. Add it."
        )
    try:
        completed = Model.model_validate(overlaid(shipped.keys, user_keys))
    except ValidationError as error:
        problem = error.errors()[0]
        raise FaultlineError(
            f"what comes with {model.path} does not fit: {'.'.join(map(str, problem['loc']))}: "
            f"{problem['msg']}. Set that key yourself."
        ) from error
    completed.remarks.extend(shipped.source_remarks(user_keys))
    return completed


def _states_scaling(model: Model) -> bool:
    return {"mean", "std"} <= model.preprocess.model_fields_set
