"""Faultline: where a classifier will fail on data it has not seen, and why.

The public names are those that docs/python.md lists. Every other module is internal.
"""

from faultline.errors import FaultlineError

__all__ = ["FaultlineError"]
