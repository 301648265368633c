"""A graph's input or output, apart from onnx, which is slow to import."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Port:
    """A free axis is None, and so is an undeclared shape."""

    name: str
    dtype: str
    shape: tuple[int | None, ...] | None
