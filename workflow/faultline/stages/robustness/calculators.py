"""The six coverage criteria. To add one, list it in CALCULATORS.

nc: Pei et al., DeepXplore (2017). The others: Ma et al., DeepGauge (2018).
"""

import copy
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from faultline.arrays import Array
from faultline.errors import FaultlineError, suggestion
from faultline.stages.robustness.activations import Bounds, Layout, Neurons, Unit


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

    def joined(self, first: Array, second: Array) -> Array:
        return first | second

    def counted(self, state: Array) -> tuple[int, int | None]:
        return int(np.count_nonzero(state)), state.size

    def add(self, state: Array, layout: Layout) -> Self:
        (self.layout or layout).check(layout)
        self.layout = layout
        self.state = state if self.state is None else self.joined(self.state, state)
        return self

    def update(self, batch: Neurons) -> Self:
        (self.layout or batch.layout).check(batch.layout)
        return self.add(self.covered_by(batch), batch.layout)

    def merge(self, other: "Calculator") -> Self:
        if self.settings != other.settings:
            raise FaultlineError("Only calculators of one criterion, setting and bounds can merge.")
        return (
            self if other.state is None or not other.layout else self.add(other.state, other.layout)
        )

    def get_coverage(self) -> Coverage:
        if self.state is None or not self.layout:
            raise FaultlineError("The calculator has seen no data. Update it first.")
        return Coverage(*self.counted(self.state), self.layout.unit)

    def copy(self) -> Self:
        return copy.copy(self)


class NeuronCoverage(Calculator):
    def __init__(self, bounds: Bounds | None, t: float = 0) -> None:
        super().__init__(t)
        self.t = t

    def covered_by(self, batch: Neurons) -> Array:
        return np.asarray((batch.values > self.t).any(axis=0))


class _Bounded(Calculator):
    def __init__(self, bounds: Bounds | None, *settings: object) -> None:
        if bounds is None:
            raise FaultlineError("snac, nbc and kmnc need `bounds` from the reference. Pass them.")
        self.low, self.high = widened = bounds.widened()
        digest = hashlib.sha256(widened.tobytes()).digest()
        super().__init__(digest, *settings, layout=bounds.extremes().layout)


class StrongActivation(_Bounded):
    def covered_by(self, batch: Neurons) -> Array:
        return (batch.values > self.high).any(axis=0)


class Boundary(_Bounded):
    def covered_by(self, batch: Neurons) -> Array:
        return np.hstack([(batch.values > self.high).any(0), (batch.values < self.low).any(0)])


class Multisection(_Bounded):
    def __init__(self, bounds: Bounds | None, k: int = 3) -> None:
        super().__init__(bounds, k)
        assert bounds
        self.k = _positive(k)
        self.start, end = bounds.extremes().values.astype(np.float64)
        self.varies = end > self.start
        self.width = np.where(self.varies, end - self.start, 1)

    def covered_by(self, batch: Neurons) -> Array:
        values = batch.values
        inside = (values >= self.low) & (values <= self.high) & self.varies
        section = np.clip((values - self.start) / self.width * self.k, 0, self.k - 1).astype(int)
        hit = np.zeros(values.shape[1] * self.k, dtype=bool)
        hit[(section + np.arange(0, len(hit), self.k))[inside]] = True
        return hit


class TopK(Calculator):
    def __init__(self, bounds: Bounds | None, k: int = 3) -> None:
        super().__init__(k)
        self.k = _positive(k)

    def top(self, batch: Neurons) -> Array:
        """(samples, places): the neurons on top of each layer, in rising order of position."""
        rows, places = np.arange(len(batch.values)), []
        for layer in batch.layout.layers():
            values = batch.values[:, layer].astype(np.result_type(batch.values, np.float32))
            for _ in range(min(self.k, values.shape[1])):
                places.append(layer.start + (best := values.argmax(axis=1)))  # ties: the first
                values[rows, best] = -np.inf
        return np.sort(np.column_stack(places), axis=1)

    def covered_by(self, batch: Neurons) -> Array:
        hit = np.zeros(batch.values.shape[1], dtype=bool)
        hit[self.top(batch)] = True
        return hit


class TopKPatterns(TopK):
    """Its state is a 64-bit hash of each pattern seen."""

    def covered_by(self, batch: Neurons) -> Array:
        hashes = (hashlib.blake2b(row.tobytes(), digest_size=8) for row in self.top(batch))
        return np.unique(np.frombuffer(b"".join(one.digest() for one in hashes), dtype="<u8"))

    def joined(self, first: Array, second: Array) -> Array:
        both = np.sort(np.concatenate([first, second]), kind="stable")  # two sorted runs
        return both[np.append(True, both[1:] != both[:-1])[: len(both)]]

    def counted(self, state: Array) -> tuple[int, None]:
        return len(state), None


def _positive(k: int) -> int:
    if k < 1:
        raise FaultlineError(f"k is {k}. It must be at least 1.")
    return k


CALCULATORS: dict[str, Callable[..., Calculator]] = {
    "nc": NeuronCoverage,
    "snac": StrongActivation,
    "nbc": Boundary,
    "kmnc": Multisection,
    "tknc": TopK,
    "tknp": TopKPatterns,
}


def calculator(criterion: str, bounds: Bounds | None = None, **setting: Any) -> Calculator:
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
