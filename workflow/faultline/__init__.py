"""Faultline: where a classifier will fail on data it has not seen, and why.

The public names are those that docs/python.md lists. Every other module is internal.
"""

from typing import TYPE_CHECKING

from faultline.errors import FaultlineError

if TYPE_CHECKING:
    from faultline.runner.api import audit, load

__all__ = ["FaultlineError", "audit", "load"]


def __getattr__(name: str) -> object:
    # Every job imports this module, so the rest waits until it is asked for.
    if name == "__version__":
        from importlib.metadata import version

        return version("faultline")
    if name in __all__:
        from faultline.runner import api

        return getattr(api, name)
    raise AttributeError(f"module 'faultline' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__, "__version__"]
