"""An audit in one Python call."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from faultline import limits
from faultline.auditing.plan import Plan
from faultline.config.reading import read_yaml
from faultline.config.schema import overlaid
from faultline.config.scope import Scope
from faultline.digests import write_whole
from faultline.errors import FaultlineError, listing, suggestion, unwritable
from faultline.runner.config.loading import STUDIES_KEY, parse_config
from faultline.runner.finished import FinishedAudit, load
from faultline.runner.launch import launch
from faultline.runner.live import LiveModel, predict_dataset
from faultline.runner.supervision import locked


def audit(
    config: str | os.PathLike[str] | Mapping[str, Any], name: str | None = None
) -> FinishedAudit:
    """Run an audit, as `faultline run` does and with the same cache, and open its results.

    `config` is a YAML file's path, or its content as a dict. In a dict, a dataset's `table` may be
    a DataFrame, whose paths are relative to the working directory unless `root` is set. A model may
    be a fitted scikit-learn estimator, or have `predict`: one of those, or a function from a batch
    of samples to their scores. `name` chooses among several audits.
    """
    if isinstance(config, Mapping):
        source = "config"
        raw = dict(config)
    elif isinstance(config, str | os.PathLike):
        source = os.fspath(config)
        raw = read_yaml(Path(source))
    else:
        raise FaultlineError(f"The config is a {type(config).__name__}. Give a path or a dict.")
    live_models = _take_live_models(raw)
    frames = _take_frames(raw)
    raw = _as_in_yaml(raw)
    checked = parse_config(raw, source)
    name = _choose_audit(list(checked.audits), name, source)
    _keep_only(name, raw)
    _keep_only(name, raw.get("if_quick") or {})

    # Another call must not replace the saved frames before this one has read them.
    with locked(checked.results, "frames.lock"), tempfile.TemporaryDirectory() as scratch:
        for path, frame in frames.items():
            _save_frame(frame, Path(path.replace("{results}", checked.results)))
        for model in live_models:
            if model.name in checked.audits[name].models:
                keys = _save_predictions(model, Scope(checked, name), frames)
                raw["models"][model.name]["predictions"] |= keys
        config_file = Path(scratch, "config")
        config_file.write_text(yaml.safe_dump(raw, sort_keys=False))
        outcome = launch(config_file, [], list_steps=False)
        if outcome.exit_code or not outcome.is_whole:
            raise FaultlineError("\n".join(outcome.errors or outcome.last_lines))
        return load(Path(checked.results, name))


def _choose_audit(audits: list[str], name: str | None, source: str) -> str:
    if not name:
        if len(audits) != 1:
            raise FaultlineError(f"{source}: name the audit to run, one of [{listing(audits)}].")
        return audits[0]
    if name not in audits:
        raise FaultlineError(f"{source} has no audit {name!r}. {suggestion(name, audits)}")
    return name


def _keep_only(audit: str, keys: dict[str, Any]) -> None:
    keys.pop(STUDIES_KEY, None)
    if "audits" in keys:
        keys["audits"] = {
            name: section for name, section in keys["audits"].items() if name == audit
        }


def _take_live_models(raw: dict[str, Any]) -> list[LiveModel]:
    """Each live model, whose place in `raw` goes to the log that it will write."""
    if not isinstance(raw.get("models"), Mapping):
        return []
    sections = raw["models"].items()
    models = list(filter(None, (LiveModel.of(str(name), keys) for name, keys in sections)))
    raw["models"] = dict(raw["models"]) | {model.name: model.section() for model in models}
    features = next((model.features for model in models if model.features), None)
    if features and isinstance(raw.get("datasets"), Mapping):
        raw["datasets"] = {
            name: overlaid({"columns": {"features": features}}, keys)
            for name, keys in raw["datasets"].items()
        }
    return models


def _frame_path(dataset: str, key: str = "table") -> str:
    return f"{{results}}/_frames/{dataset}{'' if key == 'table' else '@' + key}.csv"


def _take_frames(raw: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """Each DataFrame by the path that it will be saved as, which takes its place in `raw`."""
    if not isinstance(raw.get("datasets"), Mapping):
        return {}
    frames = {}
    raw["datasets"] = dict(raw["datasets"])
    for name, keys in raw["datasets"].items():
        if not isinstance(keys, Mapping):
            continue
        if isinstance(keys.get("table"), pd.DataFrame):
            frames[_frame_path(name)] = keys["table"]
            keys = {"root": ".", **keys, "table": _frame_path(name)}
        join = keys.get("join")
        if isinstance(join, Mapping) and isinstance(join.get("table"), pd.DataFrame):
            frames[_frame_path(name, "join")] = join["table"]
            keys = {**keys, "join": {**join, "table": _frame_path(name, "join")}}
        raw["datasets"][name] = keys
    return frames


def _save_predictions(
    model: LiveModel, scope: Scope, frames: dict[str, pd.DataFrame]
) -> dict[str, Any]:
    """Call the model on the audit's datasets. Returns the keys that describe what was saved."""
    plan = Plan(scope.config)
    tuning = scope.config.models[model.name].named_datasets().values()
    keys: dict[str, Any] = {}
    for name in dict.fromkeys([*scope.audit.datasets, *tuning]):
        dataset = scope.config.datasets[name]
        frame = frames.get(_frame_path(name))
        table, keys = predict_dataset(model, plan.classes(model.name), dataset, frame)
        (path,) = plan.saved_predictions(model.name, name)
        _save_frame(table, Path(path))
    return keys


def _as_in_yaml(value: object, depth: int = 0) -> Any:
    """With paths, tuples and numpy's values as a YAML file would give them."""
    if depth > limits.CONFIG_DEPTH:
        raise FaultlineError(f"The config has over {limits.CONFIG_DEPTH} levels. Shorten it.")
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _as_in_yaml(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple | range):
        return [_as_in_yaml(inner, depth + 1) for inner in value]
    return value if type(value) in (bool, int, float, type(None)) else str(value)


def _save_frame(frame: pd.DataFrame, path: Path) -> None:
    has_named_index = any(frame.index.names)
    try:
        write_whole(frame.to_csv(index=has_named_index).encode(), path)
    except OSError as error:
        raise unwritable(error, path.parent) from error
