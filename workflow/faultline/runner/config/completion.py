"""Keys that a config may leave out, since the models' own files give them."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from faultline.config.datasets import Columns
from faultline.config.models import HUB_PREFIX, Model
from faultline.config.schema import Config, overlaid
from faultline.errors import FaultlineError

_INPUTS = {"preprocess", "audio", "text", "features"}


def complete(config: Config) -> Iterator[str]:
    """Fills them in, and yields the problems that it meets."""
    for name, model in config.models.items():
        try:
            model = config.models[name] = _with_shipped(model) if model.path else model
        except FaultlineError as error:
            yield f"models.{name}: {error}"
            model.classes = []
    read = {name: _datasets_of(config, name) for name in config.models}
    for name, model in config.models.items():
        own = [config.datasets[one] for one in read[name]]
        if own and model.path and model.kind == "image" and _reads_rows(model, own[0].columns):
            model.infer_features(own[0].columns.features)
    for name, dataset in config.datasets.items():
        models = [config.models[one] for one in read if name in read[one]]
        if dataset.repeated_files is None and models and all(one.multi_label for one in models):
            dataset.repeated_files = "findings"
        called = [one for one in models if not one.predictions]
        if called and all(one.features for one in called) and not dataset.embeddings:
            features = dataset.columns.features or called[0].features
            changes = {"path": None, "text": None, "features": features}
            dataset.columns = dataset.columns.model_copy(update=changes)


def _datasets_of(config: Config, model: str) -> list[str]:
    """The reference of its first audit comes first."""
    audits = [audit for audit in config.audits.values() if model in audit.models]
    named = (
        one for own in (*audits, config.models[model]) for one in own.named_datasets().values()
    )
    used = [*(name for audit in audits for name in audit.datasets), *named]
    return [name for name in dict.fromkeys(used) if name in config.datasets]


def _reads_rows(model: Model, columns: Columns) -> bool:
    """A dataset of images may list features too, for another model's logged predictions."""
    if not columns.features or "preprocess" in model.model_fields_set:
        return False
    from faultline.models.graph import Graph  # onnx is slow to import
    from faultline.models.row_input import port_width, takes_rows

    pathless = "path" not in columns.model_fields_set or not columns.path
    with suppress(FaultlineError):  # reported with the model's other problems
        ports = Graph(Path(str(model.path))).inputs
        fitting = len(ports) > 1 or port_width(ports[0]) == len(columns.features)
        return takes_rows(ports) and (fitting or pathless)
    return pathless


def _with_shipped(model: Model) -> Model:
    """The config's own keys are laid over those that come with the model."""
    path = str(model.path)
    if model.classes and not (path.startswith(HUB_PREFIX) or Path(path).exists()):
        return model  # the run builds it, or it is reported with the other missing files
    from faultline.models.shipped import ShippedSettings, find_onnx_file  # onnx is slow to import

    own = model.model_dump(exclude_unset=True) | {"path": find_onnx_file(path)}
    tokenizer = model.text.tokenizer if model.text else ""
    shipped = ShippedSettings(own["path"], tokenizer, with_classes=not model.classes)
    if stated := _INPUTS & set(own):
        for other_kind in _INPUTS - stated:
            shipped.keys.pop(other_kind, None)
    if shipped.unsupported and not (stated - {"preprocess"} or _states_scaling(model)):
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
        whole = Model.model_validate(overlaid(shipped.keys, own))
    except ValidationError as error:
        fault = error.errors()[0]
        raise FaultlineError(
            f"what comes with {model.path} does not fit: {'.'.join(map(str, fault['loc']))}: "
            f"{fault['msg']}. Set that key yourself."
        ) from error
    whole.remarks.extend(shipped.source_remarks(own))
    return whole


def _states_scaling(model: Model) -> bool:
    return {"mean", "std"} <= model.preprocess.model_fields_set
