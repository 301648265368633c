"""The user's own functions, which a config names as `FILE.py:NAME` or `MODULE:NAME`."""

import importlib.util
import pkgutil
import re
import runpy
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from faultline.errors import FaultlineError, suggestion

FUNCTION_PATTERN = r"^.+:\w+$"


def is_function(name: str) -> bool:
    return bool(re.fullmatch(FUNCTION_PATTERN, name))


def short_name(name: str) -> str:
    """What the results call it. A built-in name stays as it is."""
    return name.rpartition(":")[2]


def check_names(names: list[str], built_in: Collection[str], noun: str) -> None:
    """For a config's list of built-in names and functions. It raises as pydantic expects."""
    taken = set(built_in)
    for name in names:
        if name in built_in:
            continue
        if not is_function(name):
            remedy = f"{suggestion(name, built_in)} " if built_in else ""
            raise ValueError(
                f"there is no {noun} {name!r}. {remedy}Write one of your own as FILE.py:NAME"
            )
        if short_name(name) in taken:
            raise ValueError(f"the name {short_name(name)!r} is taken. Rename the function")
        taken.add(short_name(name))


def source_file(function: str) -> Path:
    """The file that defines `FILE.py:NAME` or `MODULE:NAME`."""
    source = function.rpartition(":")[0]
    try:
        module = None if source.endswith(".py") else importlib.util.find_spec(source)
    except (ImportError, ValueError):
        module = None
    path = Path(module.origin if module and module.origin else source)
    if not path.is_file():
        raise FaultlineError(
            f"{function}: {source} is neither a file nor an installed module. Write it as "
            "FILE.py:NAME, relative to the working directory."
        )
    return path


def load_function(function: str) -> Callable[..., Any]:
    """Run the file or import the module of `FILE.py:NAME` or `MODULE:NAME`."""
    source_file(function)  # raises if there is none
    source, _, name = function.rpartition(":")
    try:
        if source.endswith(".py"):
            namespace = runpy.run_path(source)
        else:
            namespace = vars(pkgutil.resolve_name(source))
    except Exception as error:  # users' own code can raise anything
        raise FaultlineError(f"{source} failed to load: {error!r}. Mend it.") from error
    if not callable(namespace.get(name)):
        functions = [key for key, value in namespace.items() if callable(value)]
        raise FaultlineError(f"{source} has no function {name!r}. {suggestion(name, functions)}")
    return namespace[name]
