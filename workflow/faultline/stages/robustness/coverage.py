"""Neuron coverage: activations as neurons, their bounds, and the six criteria.

nc: Pei et al., DeepXplore (2017). The others: Ma et al., DeepGauge (2018). To add a criterion, list
it in CALCULATORS.
"""

import copy
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from faultline.arrays import Array
from faultline.errors import FaultlineError, suggestion

CUSTOM = "custom_"  # starts the column of each of the user's own measures
Unit = Literal["channel", "element"]


@dataclass(frozen=True)
class Layout:
    """What a neuron is, and how the neurons divide into layers."""

    unit: Unit
    widths: tuple[int, ...]  # neurons in each layer

    def layers(self) -> Iterator[slice]:
        return (slice(start, stop) for start, stop in pairwise([0, *accumulate(self.widths)]))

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
    if not tensors or any(tensor.ndim < 2 or len(tensor) != len(tensors[0]) for tensor in tensors):
        raise FaultlineError("Give a list of layers, each with one row for every sample.")
    if unit == "channel":
        matrices = [channel_means(tensor, channel_axis) for tensor in tensors]
    else:
        matrices = [tensor.reshape(-1, np.prod(tensor.shape[1:])) for tensor in tensors]
    values = np.hstack(matrices)
    if not np.isfinite(values).all():
        raise FaultlineError("An activation is NaN or infinite. Check the model and its input.")
    widths = tuple(matrix.shape[1] for matrix in matrices)
    return Neurons(values, Layout(unit, widths))


def channel_means(tensor: Array, axis: int) -> Array:
    other_axes = tuple(other for other in range(1, tensor.ndim) if other != axis % tensor.ndim)
    return tensor.mean(axis=other_axes) if other_axes else tensor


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
        """The extremes, moved outwards by the margin."""
        extremes = self.extremes()
        largest = [np.abs(extremes.values[:, layer]).max() for layer in extremes.layout.layers()]
        slack = self.margin * np.repeat(largest, extremes.layout.widths)
        lowest, highest = extremes.values
        return np.array([lowest - slack, highest + slack])


class Coverage(NamedTuple):
    """`total` is None for tknp, which only counts."""

    covered: int
    total: int | None
    unit: Unit

    @property
    def value(self) -> float:
        """The share covered, or the count where there is no total."""
        return self.covered / self.total if self.total else self.covered


class Calculator(ABC):
    """What has been covered so far is `state`, which is replaced and never changed in place."""

    def __init__(self, *settings: object, layout: Layout | None = None) -> None:
        self.settings = (type(self), *settings)
        self.layout = layout
        self.state: Array | None = None

    @abstractmethod
    def covered_by(self, batch: Neurons) -> Array:
        """One flag for each thing that there is to cover."""

    def union(self, first: Array, second: Array) -> Array:
        return first | second

    def count(self, state: Array) -> tuple[int, int | None]:
        """How many things are covered, and out of how many."""
        return int(np.count_nonzero(state)), state.size

    def _check_layout(self, layout: Layout) -> None:
        if self.layout:
            self.layout.check(layout)

    def add(self, state: Array, layout: Layout) -> Self:
        self._check_layout(layout)
        self.layout = layout
        self.state = state if self.state is None else self.union(self.state, state)
        return self

    def update(self, batch: Neurons) -> Self:
        self._check_layout(batch.layout)
        return self.add(self.covered_by(batch), batch.layout)

    def merge(self, other: "Calculator") -> Self:
        if self.settings != other.settings:
            raise FaultlineError("Only calculators of one criterion, setting and bounds can merge.")
        if other.state is None or not other.layout:
            return self
        return self.add(other.state, other.layout)

    def get_coverage(self) -> Coverage:
        if self.state is None or not self.layout:
            raise FaultlineError("The calculator has seen no data. Update it first.")
        return Coverage(*self.count(self.state), self.layout.unit)

    def copy(self) -> Self:
        return copy.copy(self)


class NeuronCoverage(Calculator):
    """The neurons that have risen above the threshold `t`."""

    def __init__(self, bounds: Bounds | None, t: float = 0) -> None:
        super().__init__(t)
        self.t = t

    def covered_by(self, batch: Neurons) -> Array:
        return np.asarray((batch.values > self.t).any(axis=0))


class _BoundedCalculator(Calculator):
    def __init__(self, bounds: Bounds | None, *settings: object) -> None:
        if bounds is None:
            raise FaultlineError("snac, nbc and kmnc need `bounds` from the reference. Pass them.")
        widened = bounds.widened()
        self.low, self.high = widened
        digest = hashlib.sha256(widened.tobytes()).digest()
        super().__init__(digest, *settings, layout=bounds.extremes().layout)


class StrongNeuronActivationCoverage(_BoundedCalculator):
    """The neurons that have risen above their upper bound."""

    def covered_by(self, batch: Neurons) -> Array:
        return (batch.values > self.high).any(axis=0)


class NeuronBoundaryCoverage(_BoundedCalculator):
    """The upper and lower bounds that have been crossed."""

    def covered_by(self, batch: Neurons) -> Array:
        above = (batch.values > self.high).any(axis=0)
        below = (batch.values < self.low).any(axis=0)
        return np.hstack([above, below])


class MultisectionCoverage(_BoundedCalculator):
    """The sections that have been hit, of `k` equal ones in each neuron's range."""

    def __init__(self, bounds: Bounds | None, k: int = 3) -> None:
        super().__init__(bounds, k)
        assert bounds
        self.k = _require_positive(k)
        self.start, end = bounds.extremes().values.astype(np.float64)
        self.varies = end > self.start
        self.width = np.where(self.varies, end - self.start, 1)

    def covered_by(self, batch: Neurons) -> Array:
        values = batch.values
        is_inside = (values >= self.low) & (values <= self.high) & self.varies
        sections = np.clip((values - self.start) / self.width * self.k, 0, self.k - 1).astype(int)
        is_hit = np.zeros(values.shape[1] * self.k, dtype=bool)
        first_sections = np.arange(0, len(is_hit), self.k)
        is_hit[(sections + first_sections)[is_inside]] = True
        return is_hit


class TopKCoverage(Calculator):
    """The neurons that have been among the `k` most active of their layer."""

    def __init__(self, bounds: Bounds | None, k: int = 3) -> None:
        super().__init__(k)
        self.k = _require_positive(k)

    def top_neurons(self, batch: Neurons) -> Array:
        """For each sample, the indices of every layer's most active neurons, in rising order."""
        rows = np.arange(len(batch.values))
        indices = []
        for layer in batch.layout.layers():
            values = batch.values[:, layer].astype(np.result_type(batch.values, np.float32))
            for _ in range(min(self.k, values.shape[1])):
                most_active = values.argmax(axis=1)  # of ties, the first
                indices.append(layer.start + most_active)
                values[rows, most_active] = -np.inf
        return np.sort(np.column_stack(indices), axis=1)

    def covered_by(self, batch: Neurons) -> Array:
        is_hit = np.zeros(batch.values.shape[1], dtype=bool)
        is_hit[self.top_neurons(batch)] = True
        return is_hit


class TopKPatterns(TopKCoverage):
    """The distinct sets of top neurons. Its state is a sorted 64-bit hash of each."""

    def covered_by(self, batch: Neurons) -> Array:
        digests = [
            hashlib.blake2b(pattern.tobytes(), digest_size=8).digest()
            for pattern in self.top_neurons(batch)
        ]
        return np.unique(np.frombuffer(b"".join(digests), dtype="<u8"))

    def union(self, first: Array, second: Array) -> Array:
        hashes = np.sort(np.concatenate([first, second]), kind="stable")  # fast on two sorted runs
        is_new = np.ones(len(hashes), dtype=bool)
        is_new[1:] = hashes[1:] != hashes[:-1]
        return hashes[is_new]

    def count(self, state: Array) -> tuple[int, None]:
        return len(state), None


class CustomCoverage(_BoundedCalculator):
    """The user's `function(values, low, high)` says which things each sample covers."""

    def __init__(
        self, bounds: Bounds, function: Callable[[Array, Array, Array], ArrayLike]
    ) -> None:
        self.name = getattr(function, "__name__", "given")
        super().__init__(bounds, self.name)
        self.function = function

    def covered_by(self, batch: Neurons) -> Array:
        try:
            flags = np.asarray(self.function(batch.values.copy(), self.low, self.high))
        except Exception as error:  # users' own code can raise anything
            raise FaultlineError(f"The measure {self.name} failed: {error!r}. Mend it.") from error
        if flags.dtype != bool or flags.ndim != 2 or len(flags) != len(batch.values):
            raise FaultlineError(
                f"The measure {self.name} gave {flags.dtype} of the shape {flags.shape} for "
                f"{len(batch.values)} samples. Return True or False as (samples, things to cover)."
            )
        return np.asarray(flags.any(axis=0))


def _require_positive(k: int) -> int:
    if k < 1:
        raise FaultlineError(f"k is {k}. It must be at least 1.")
    return k


CALCULATORS: dict[str, Callable[..., Calculator]] = {
    "nc": NeuronCoverage,
    "snac": StrongNeuronActivationCoverage,
    "nbc": NeuronBoundaryCoverage,
    "kmnc": MultisectionCoverage,
    "tknc": TopKCoverage,
    "tknp": TopKPatterns,
}


def custom_criteria(columns: Iterable[str]) -> list[str]:
    """Among a summary's columns."""
    names = [name for name in columns if name.startswith(CUSTOM)]
    return [name for name in names if f"{name}_joined" in names]


def calculator(criterion: str, bounds: Bounds | None = None, **setting: float) -> Calculator:
    """A calculator with `update(batch)`, `merge(other)` and `get_coverage()`.

    `nc` takes the threshold `t=0`, and `kmnc`, `tknc` and `tknp` take `k=3`. `snac`, `nbc` and
    `kmnc` need `bounds`.

    >>> from faultline.robustness import neurons
    >>> calculator("nc", t=0.5).update(neurons([[[0, 1, 0], [0, 1, 2]]])).get_coverage()
    Coverage(covered=2, total=3, unit='channel')
    """
    if criterion not in CALCULATORS:
        remedy = suggestion(criterion, CALCULATORS)
        raise FaultlineError(f"There is no criterion {criterion!r}. {remedy}")
    return CALCULATORS[criterion](bounds, **setting)
