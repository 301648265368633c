"""Imports that wait for their first use.

Planning a run names every job and every part of the report, and calls almost none of them. To
import their libraries would add seconds to each run, and to each job on a cluster.
"""

import builtins
import importlib
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any


@dataclass(frozen=True)
class Function:
    """A function by its name. Calling it imports its module."""

    module: str
    name: str

    @staticmethod
    def of(function: Callable[..., object]) -> "Function":
        if isinstance(function, Function):
            return function
        return Function(function.__module__, function.__name__)

    def load(self) -> Callable[..., object]:
        return getattr(importlib.import_module(self.module), self.name)

    def __call__(self, *arguments: object, **keywords: object) -> object:
        return self.load()(*arguments, **keywords)


@contextmanager
def deferred_imports() -> Iterator[None]:
    """Within it, `from module import function` gives a `Function`, and imports nothing yet.

    Editors and type checkers see an ordinary import. It is for rules and for stages' declarations
    only, since a job's code digest does not follow it.
    """
    real_import = builtins.__import__
    thread = threading.get_ident()

    def deferring_import(
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> object:
        if threading.get_ident() != thread or not fromlist:
            return real_import(name, globals, locals, fromlist, level)
        return SimpleNamespace(**{function: Function(name, function) for function in fromlist})

    builtins.__import__ = deferring_import  # type: ignore[assignment]
    try:
        yield
    finally:
        builtins.__import__ = real_import
