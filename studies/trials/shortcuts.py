"""Are planted features named where a model uses them, and only there?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.stages.shortcuts.config import Shortcuts
from faultline.stages.shortcuts.experiment import Experiments, run_experiments
from studies.trials.domains import Domain, Fitted
from studies.trials.planted import IN_IMAGES, PLANTS, Plant
from studies.trials.verdicts import Row, counted_share, measured

# The shares of the two classes that have the feature in training.
TAUGHT = {"always": (0, 0.95), "often": (0, 0.7), "by chance": (0.5, 0.5)}
_AUDITED = (0, 0.95)


@dataclass(frozen=True)
class Planted:
    model: Fitted
    samples: list[Any]  # as audited
    clean: list[Any]
    truth: Array
    ids: Array
    twin: Callable[[], Fitted]  # fits the same model on samples without the feature

    def experiments(self) -> Experiments:
        said = self.model(self.samples)[0].argmax(axis=1)
        return run_experiments(
            self.samples.__getitem__, said, self.ids, self.model, Shortcuts().calls, 0
        )

    def accuracy(self, samples: list[Any]) -> float:
        return float(np.mean(self.model(samples)[0].argmax(axis=1) == self.truth))


def planted_audit(
    name: str, domain: Domain, plant: Plant, taught: str, rng: np.random.Generator
) -> Planted:
    fitted, audited = domain.split(rng, 0.4, 800)
    labels = domain.column("label") ^ rng.integers(2)
    if name == "xrays":  # the view is so easy that its models need no shortcut
        labels = domain.column("male") ^ rng.integers(2)
    fitted = fitted[:600] if name == "sentences" else fitted

    def drawn(rows: Array, shares: tuple[float, float]) -> list[Any]:
        marked = rng.random(len(rows)) < np.take(shares, labels[rows])
        return [
            plant(one, bool(on), rng) for one, on in zip(domain.take(rows), marked, strict=True)
        ]

    model = domain.fit(drawn(fitted, TAUGHT[taught]), labels[fitted], int(rng.integers(2**32)))
    both = drawn(audited, _AUDITED), drawn(audited, (0, 0))
    return Planted(
        model,
        *both,
        labels[audited],
        domain.column("id")[audited],
        lambda: domain.fit(drawn(fitted, (0, 0)), labels[fitted], 0),
    )


def trials(name: str, domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    plants = PLANTS.get(name, IN_IMAGES) | {"none": (lambda sample, *_: sample, ())}
    for case, (plant, kinds) in plants.items():
        for taught in TAUGHT if kinds else ["by chance"]:
            audit = planted_audit(name, domain, plant, taught, rng)
            trials = audit.experiments().trials
            used = [one.feature for one in trials if one.outcome.verdict == "used"]
            yield {
                "case": case,
                "taught": taught,
                "cost": audit.accuracy(audit.samples) - audit.accuracy(audit.clean),
                "named": any(one.kind in kinds for one in used),
                "accused": bool(used),
                "calls": sum(
                    2 * len(arm.rows) for one in trials for arm in (one.removed, one.added)
                ),
                "said": "; ".join(f"{one.feature.name}: {one.outcome.verdict}" for one in trials),
            }


def _outcomes(runs: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Whether each costly feature was named, and whether each control was accused."""
    return runs["named"][runs["cost"] >= 0.1], runs["accused"][runs["taught"] == "by chance"]


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    named, accused = (own.groupby(runs["case"]).agg(["size", "sum"]) for own in _outcomes(runs))
    table = pd.concat([named, accused], axis=1).fillna(0).astype(int)
    return table.set_axis(["used", "named", "controls", "accused"], axis=1).reset_index()


def verdicts(runs: pd.DataFrame) -> Iterator[Row]:
    named, accused = _outcomes(runs)
    yield counted_share("Shortcuts worth 10 points that are named", named, 0.9)
    yield counted_share("Models that ignore a feature and are accused", accused, 0.05)
    yield measured("The most model calls", runs["calls"].max(), None, f"{runs['calls'].max():,}")
