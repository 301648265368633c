"""An input or output of a graph. It is apart from `graph`, since onnx is slow to import."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Port:
    name: str
    dtype: str  # numpy's name for it, or "dicts" for scikit-learn's list of dicts
    shape: tuple[int | None, ...] | None  # a free axis is None, and so is an undeclared shape
