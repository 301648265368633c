"""Faultline: where a classifier will fail on data it has not seen, and why.

The public names are those that docs/reference/python.md lists. Every other module is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from faultline.errors import FaultlineError

if TYPE_CHECKING:
    from faultline.runner.api import audit
    from faultline.runner.finished import load

__all__ = ["FaultlineError", "audit", "load"]
_MODULES = {"audit": "faultline.runner.api", "load": "faultline.runner.finished"}


def __getattr__(name: str) -> object:
    # Every job imports this module, so the rest waits until it is asked for.
    if name == "__version__":
        from importlib.metadata import version

        return version("faultline")
    if name in _MODULES:
        return getattr(import_module(_MODULES[name]), name)
    raise AttributeError(f"module 'faultline' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__, "__version__"]
