"""New logits from the old: scaled, moved, and with a change to the last layer's weights.

Refitting that layer follows Kirichenko, Izmailov and Wilson (2023). Only the change is fitted, and
a penalty holds it small.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.stages.repair.material import Material
from faultline.stages.repair.targets import Target
from faultline.stats.components import PrincipalComponents

Method = Literal["temperature", "prior", "gentle refit", "refit", "self-trained refit"]
_DIMENSIONS, _WHITENING = 256, 0.35
_PENALTY = 3.0  # in labels' worth, so that it fades as they grow
_TARGET_MASS = {"temperature": 1, "prior": 1, "gentle refit": 0.15, "refit": 0.7}
_PART_MASS = 0.25  # of a subgroup's or slice's, where its whole dataset is a target too


@dataclass(frozen=True)
class Correction:
    slope: float
    bias: Array
    weights: Array | None = None  # (dimensions, classes)

    def __call__(self, data: Material) -> Array:
        found = self.slope * data.logits + self.bias
        return found if self.weights is None else found + data.vectors @ self.weights


def _masses(data: Material, targets: list[Target], fitted: Array, method: Method) -> Array:
    """Each dataset is held as it is, at the costs that the threshold implies. A target has its
    classes balanced."""
    found, whole = np.zeros(len(fitted)), {one.dataset for one in targets if not one.subject}
    shares = np.array(
        [_PART_MASS if one.subject and one.dataset in whole else 1 for one in targets]
    )
    shares = shares * _TARGET_MASS[method] / np.sqrt(shares.sum())
    parts = [
        (one.among, one.metric != "brier_score", share)
        for one, share in zip(targets, shares, strict=True)
    ]
    for place, name in enumerate(data.names):
        if name not in whole or place == 0:
            traded = any(one.trades and one.dataset == name for one in targets)
            parts.append((data.datasets == name, traded, 1 if place == 0 else 0.3))
    costs = np.exp(-np.clip(data.cut, -5, 5) * data.truth * (method != "temperature"))
    for among, balanced, mass in parts:
        own = data.weights * (among & fitted)
        own = own / (np.bincount(data.truth, own)[data.truth] + 1e-12) if balanced else own * costs
        found += mass * own / (own.sum() or 1)
    return found / found.sum()


def _space(data: Material, rows: Array) -> PrincipalComponents:
    """Partly whitened, so that a direction which the old model had no use for can be learned."""
    assert data.vectors is not None
    space = PrincipalComponents.of(data.vectors[rows], _DIMENSIONS)
    spread = space(data.vectors[rows]).std(axis=0) + 1e-9
    scale = (spread + 0.02 * spread[0]) ** -_WHITENING
    return PrincipalComponents(
        space.centre, space.axes * scale / np.linalg.norm(spread * scale) * 8
    )


def fit(data: Material, targets: list[Target], fitted: Array, method: Method) -> Correction:
    """On the rows that `fitted` flags."""
    masses = _masses(data, targets, fitted, method)
    rows, count = np.flatnonzero(masses), data.logits.shape[1]
    space = _space(data, rows) if method.endswith("refit") else None
    inputs = np.full((len(rows), 1), 3.0 * (method != "temperature"), np.float32)
    if space and data.vectors is not None:
        inputs = np.hstack([inputs, space(data.vectors[rows])])
    # A temperature makes the probabilities true. The others make the decisions right.
    cut, mass, truth = data.offset * (method != "temperature"), masses[rows], data.truth[rows]
    old = (data.logits[rows] - cut).astype(np.float32)
    old -= old.mean(axis=1, keepdims=True)
    penalty, every = _PENALTY * mass @ mass, np.arange(len(rows))

    def loss(values: Array) -> tuple[float, Array]:
        slope, weights = np.exp(values[0]), values[1:].reshape(-1, count).astype(np.float32)
        own = scipy.special.log_softmax(slope * old + inputs @ weights, axis=1)
        change = np.exp(own)
        change[every, truth] -= 1
        change *= mass[:, None]
        slopes = np.append(slope * np.sum(change * old), inputs.T @ change.astype(np.float32))
        return penalty * values @ values / 2 - mass @ own[every, truth], slopes + penalty * values

    start, options = np.zeros(1 + inputs.shape[1] * count), {"maxiter": 150}
    found = scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    slope, weights = float(np.exp(found[0])), found[1:].reshape(-1, count)
    bias = inputs[0, 0] * weights[0] + (1 - slope) * cut
    if not space:
        return Correction(slope, bias)
    change = space.axes @ weights[1:]
    return Correction(slope, bias - space.centre @ change, change)
