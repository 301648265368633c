"""From a config's keys and values to a checked config, or to messages that name each fault."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from faultline.config.explaining import explain_errors
from faultline.errors import FaultlineError
from faultline.runner.config.completion import complete_config
from faultline.runner.config.references import reference_problems, undefined_names
from faultline.stages.config import Config

STUDIES_KEY = "experiments"  # which a checkout's Snakefile reads
STUDIES_KEYS = (STUDIES_KEY, "only")


def _without_studies(raw: Mapping[str, Any]) -> dict[str, Any]:
    left_out = STUDIES_KEYS if STUDIES_KEY in raw else ()
    keys = {key: value for key, value in raw.items() if key not in left_out}
    quick_keys = keys.get("if_quick")
    if isinstance(quick_keys, Mapping) and STUDIES_KEY in quick_keys:
        keys["if_quick"] = _without_studies(quick_keys) or {"quick": True}
    return keys


def parse_config(raw: Mapping[str, Any], source: str = "config") -> Config:
    """The checked config, or an error that lists every problem."""
    try:
        config = Config.model_validate(_without_studies(raw))
        problems = complete_config(config) or list(reference_problems(config))
        if not config.audits and STUDIES_KEY not in raw:
            problems.insert(0, "audits: missing. Add it; config/README.md says what it holds.")
    except ValidationError as error:
        problems = list(dict.fromkeys(explain_errors(error, Config)))
    if problems:
        raise FaultlineError("\n".join(f"{source}: {problem}" for problem in problems))
    return config


def salvage_config(raw: Mapping[str, Any]) -> tuple[Config | None, list[str]]:
    """The config without its faulty keys and audits, and messages on its undefined names.

    With it, `faultline check` can go on to the files that a faulty config names.
    """
    keys = copy.deepcopy(_without_studies(raw))
    config = _drop_until_valid(keys)
    if config is None:
        return None, []
    complete_config(config)
    valid_audits = {name: audit for name, audit in config.audits.items() if _is_valid(config, name)}
    # A name that was dropped here is not undefined in the user's file.
    kept_all_names = all(
        set(raw.get(key) or {}) == set(keys.get(key) or {}) for key in ("models", "datasets")
    )
    problems = list(undefined_names(config)) if kept_all_names else []
    return config.model_copy(update={"audits": valid_audits}), problems


def _drop_until_valid(keys: dict[str, Any]) -> Config | None:
    for _ in range(4):  # dropping a required key shows as a new fault, one level up
        try:
            return Config.model_validate(keys)
        except ValidationError as error:
            for problem in error.errors():
                place = problem["loc"]
                _drop_key(keys, place[:-1] if problem["type"] == "missing" else place)
    return None


def _is_valid(config: Config, audit_name: str) -> bool:
    audit = config.audits[audit_name]
    without_classes = {name for name, model in config.models.items() if not model.classes}
    if without_classes.intersection(audit.models):
        return False
    alone = config.model_copy(update={"audits": {audit_name: audit}})
    return not any(reference_problems(alone))


def _drop_key(keys: dict[Any, Any], place: Sequence[str | int]) -> None:
    """Remove the deepest key that exists along the path `place`."""
    if not place:
        return
    inner = keys.get(place[0])
    if len(place) > 1 and isinstance(inner, dict) and place[1] in inner:
        _drop_key(inner, place[1:])
    else:
        keys.pop(place[0], None)
