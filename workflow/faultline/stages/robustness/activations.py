"""A batch of activations as neurons, and the neurons' bounds on reference data."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from faultline.arrays import Array
from faultline.errors import FaultlineError

Unit = Literal["channel", "element"]


@dataclass(frozen=True)
class Layout:
    unit: Unit
    widths: tuple[int, ...]  # neurons in each layer

    def layers(self) -> Iterator[slice]:
        return (slice(*ends) for ends in pairwise([0, *accumulate(self.widths)]))

    def check(self, other: "Layout") -> None:
        if self != other:
            raise FaultlineError(
                f"{sum(other.widths):,} neurons by {other.unit} do not match the "
                f"{sum(self.widths):,} by {self.unit} seen before. Use the same layers and unit "
                "throughout, and the unit `channel` where samples differ in size."
            )


@dataclass(frozen=True)
class Neurons:
    values: Array  # (samples, neurons)
    layout: Layout

    def take(self, rows: Array | slice) -> "Neurons":
        return Neurons(self.values[rows], self.layout)


def neurons(
    layers: Iterable[ArrayLike], *, unit: Unit = "channel", channel_axis: int = 1
) -> Neurons:
    """A batch for the calculators, from each layer's activations (samples, ...).

    A neuron is a channel's mean, or with `unit="element"` every single value.

    >>> neurons([np.zeros((8, 4, 5, 5)), np.zeros((8, 10))]).values.shape
    (8, 14)
    """
    if unit not in ("channel", "element"):
        raise FaultlineError(f"unit is {unit!r}. Use channel or element.")
    tensors = [np.asarray(layer) for layer in layers]
    if not tensors or any(t.ndim < 2 or len(t) != len(tensors[0]) for t in tensors):
        raise FaultlineError("Give a list of layers, each with one row for every sample.")
    flat = [
        channel_means(t, channel_axis) if unit == "channel" else t.reshape(-1, np.prod(t.shape[1:]))
        for t in tensors
    ]
    values = np.hstack(flat)
    if not np.isfinite(values).all():
        raise FaultlineError("An activation is NaN or infinite. Check the model and its input.")
    return Neurons(values, Layout(unit, tuple(layer.shape[1] for layer in flat)))


def channel_means(tensor: Array, axis: int) -> Array:
    others = tuple(a for a in range(1, tensor.ndim) if a != axis % tensor.ndim)
    return tensor.mean(axis=others) if others else tensor


class Bounds:
    """Each neuron's lowest and highest value so far.

    A value is outside them only by more than `margin` times the largest magnitude in its layer.
    Otherwise rounding would put the reference itself outside its bounds.
    """

    def __init__(self, *, margin: float = 1e-4) -> None:
        self.margin = margin
        self._extremes: Neurons | None = None

    def update(self, batch: Neurons) -> Self:
        if not len(batch.values):
            return self
        values = batch.values
        if self._extremes:
            self._extremes.layout.check(batch.layout)
            values = np.vstack([values, self._extremes.values])
        self._extremes = Neurons(np.array([values.min(axis=0), values.max(axis=0)]), batch.layout)
        return self

    def merge(self, other: "Bounds") -> Self:
        return self.update(other._extremes) if other._extremes else self

    def extremes(self) -> Neurons:
        """Two rows: the lowest values and the highest."""
        if self._extremes is None:
            raise FaultlineError("The bounds have seen no data. Update them with the reference.")
        return self._extremes

    def widened(self) -> Array:
        found = self.extremes()
        largest = [np.abs(found.values[:, layer]).max() for layer in found.layout.layers()]
        slack = self.margin * np.repeat(largest, found.layout.widths)
        return np.array([found.values[0] - slack, found.values[1] + slack])
