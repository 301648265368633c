"""Paths in cached files that lead into the results, kept so that the results can be moved."""

from collections.abc import Callable
from pathlib import Path

_RESULTS = "\0"  # stands for the results folder. No path can hold it


def _start(file: Path) -> str:
    """Of the paths that the run writes, given a file in its cache or in a job's scratch folder."""
    inner = (folder for folder in file.parents if folder.name in ("_cache", "_logs"))
    return next((str(folder.with_name("_")) for folder in inner), _RESULTS)


def _swap(old: str, new: str) -> Callable[[str], str]:
    return lambda path: new + path[len(old) :] if path.startswith(old) else path


def for_saving(file: Path) -> Callable[[str], str]:
    return _swap(_start(file), _RESULTS)


def after_loading(file: Path) -> Callable[[str], str]:
    return _swap(_RESULTS, _start(file))
