"""An audit in one Python call."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from faultline import limits
from faultline.errors import FaultlineError, listing, suggestion, unwritable
from faultline.runner.config.loading import parse_config
from faultline.runner.config.reading import read_yaml
from faultline.runner.finished import FinishedAudit, load
from faultline.runner.launch import launch
from faultline.runner.supervision import locked
from faultline.snapshot import write_whole


def audit(
    config: str | os.PathLike[str] | Mapping[str, Any], name: str | None = None
) -> FinishedAudit:
    """Run an audit, as `faultline run` does and with the same cache, and open its results.

    `config` is a YAML file's path, or its content as a dict. In a dict, a dataset's `table` may be
    a DataFrame, whose paths are relative to the working directory unless `root` is set. `name`
    chooses among several audits.
    """
    if not isinstance(config, str | os.PathLike | Mapping):
        raise FaultlineError(f"The config is a {type(config).__name__}. Give a path or a dict.")
    source = "config" if isinstance(config, Mapping) else os.fspath(config)
    raw = dict(config) if isinstance(config, Mapping) else read_yaml(Path(source))
    frames = _take_frames(raw)
    raw = _plain(raw)
    checked = parse_config(raw, source)
    if name is None and len(checked.audits) != 1:
        raise FaultlineError(
            f"{source}: name the audit to run, one of [{listing(checked.audits)}]."
        )
    if (name := name or next(iter(checked.audits))) not in checked.audits:
        raise FaultlineError(f"{source} has no audit {name!r}. {suggestion(name, checked.audits)}")
    for keys in (raw, raw.get("if_quick") or {}):
        keys.pop("experiments", None)
        if "audits" in keys:
            keys["audits"] = {key: own for key, own in keys["audits"].items() if key == name}
    # Another call must not replace the saved frames before this one has read them.
    with locked(checked.results, "frames.lock"), tempfile.TemporaryDirectory() as scratch:
        for dataset, frame in frames.items():
            _save(frame, Path(str(checked.datasets[dataset].table)))
        (path := Path(scratch, "config")).write_text(yaml.safe_dump(raw, sort_keys=False))
        outcome = launch(path, [], list_steps=False)
        if outcome.code or not outcome.whole:
            raise FaultlineError("\n".join(outcome.errors or outcome.other))
        return load(Path(checked.results, name))


def _take_frames(raw: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """Each DataFrame, whose place in `raw` goes to the file that it will be saved as."""
    frames = {}
    if isinstance(raw.get("datasets"), Mapping):
        raw["datasets"] = dict(raw["datasets"])
        for name, keys in raw["datasets"].items():
            if isinstance(keys, Mapping) and isinstance(keys.get("table"), pd.DataFrame):
                frames[str(name)] = keys["table"]
                raw["datasets"][name] = {
                    "root": ".",
                    **keys,
                    "table": f"{{results}}/_frames/{name}.csv",
                }
    return frames


def _plain(value: Any, depth: int = 0) -> Any:
    """With paths, tuples and numpy's values as a YAML file would give them."""
    if depth > limits.CONFIG_DEPTH:
        raise FaultlineError(f"The config has over {limits.CONFIG_DEPTH} levels. Shorten it.")
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(key): _plain(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(inner, depth + 1) for inner in value]
    return value if type(value) in (bool, int, float, type(None)) else str(value)


def _save(frame: pd.DataFrame, path: Path) -> None:
    try:
        write_whole(frame.to_csv(index=any(frame.index.names)).encode(), path)
    except OSError as error:
        raise unwritable(error, path.parent) from error
