"""A reference and a shifted candidate, with a model that was fitted on data like the former."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from PIL import Image
from sklearn.datasets import load_digits

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from studies.trials.domains import Domain, Fitted

_REFERENCE, _CANDIDATE = 1000, 1000
Side = tuple[Predictions, Array]  # with its embeddings


@dataclass(frozen=True)
class Shifted:
    name: str
    kind: str  # natural, made, mix, both, or none
    model: Fitted
    old: Side
    new: Side


def _remixed(truth: Array, rng: np.random.Generator) -> Array:
    """Positions that keep a fifth of half of the classes."""
    thinned = rng.permutation(truth.max() + 1) < (truth.max() + 1) / 2
    return np.flatnonzero(~thinned[truth] | (rng.random(len(truth)) < 0.2))


class _Source:
    """A model of the rows `within`, and the rest of those as its reference."""

    def __init__(
        self, domain: Domain, labels: Array, within: Array, rng: np.random.Generator
    ) -> None:
        self._domain, self._labels, self._rng = domain, labels, rng
        fitted, self._rest = domain.split(rng, 0.5, 4 * _REFERENCE, within)
        self._model = domain.fit(domain.take(fitted), labels[fitted], int(rng.integers(2**32)))
        self._unseen = ~np.isin(domain.column("id"), domain.column("id")[fitted])

    def _side(self, rows: Array, change: Callable[[Any], Any] = lambda one: one) -> Side:
        samples = list(map(change, self._domain.take(rows)))
        return self._model.evaluate(samples, self._labels[rows], self._domain.column("id")[rows])

    def to(
        self,
        name: str,
        kind: str,
        target: Array | None = None,
        change: Callable[[Any], Any] = lambda one: one,
    ) -> Shifted:
        """With no `target`, the candidate comes from the reference's own kind."""
        old, new = self._rest[::2], self._rest[1::2]
        if target is not None:
            old, new = self._rest, self._rng.permutation(np.flatnonzero(target & self._unseen))
        if kind in ("mix", "both"):
            new = new[_remixed(self._labels[new], self._rng)]
        return Shifted(
            name,
            kind,
            self._model,
            self._side(old[:_REFERENCE]),
            self._side(new[:_CANDIDATE], change),
        )

    def to_other(self, name: str, kind: str, samples: Sequence[Any], truth: Array) -> Shifted:
        rows = _remixed(truth, self._rng) if kind == "both" else self._rng.permutation(len(truth))
        new = self._model.evaluate(
            [samples[i] for i in rows[:_CANDIDATE]], truth[rows[:_CANDIDATE]]
        )
        return Shifted(name, kind, self._model, self._side(self._rest[:_REFERENCE]), new)


def _xrays(domain: Domain, rng: np.random.Generator) -> Iterator[Shifted]:
    nih, front, male = domain.column("kind") == "nih", domain.column("label"), domain.column("male")
    young = domain.column("age") < 50
    for task, labels in (("view", front), ("sex", male)):
        source = _Source(domain, labels, nih, rng)
        yield source.to(f"{task}: to Hannover", "natural", ~nih)
        yield source.to(f"{task}: new mix", "mix")
    yield _Source(domain, front, ~nih, rng).to("view: to the NIH", "natural", nih)
    yield _Source(domain, male, nih & (front == 1), rng).to(
        "sex: PA to AP", "natural", nih & (front == 0)
    )
    yield _Source(domain, front, nih & young, rng).to("view: young to old", "natural", nih & ~young)


def _kinds(domain: Domain, rng: np.random.Generator) -> Iterator[Shifted]:
    """Each speaker is left out in turn, and each source of sentences is the only one."""
    kinds = domain.column("kind")
    names = np.unique(kinds).tolist()
    for place, name in enumerate(names):
        speech = "digit" in domain.about
        source = _Source(domain, domain.finest, (kinds == name) != speech, rng)
        others = [name] if speech else [other for other in names if other != name]
        for other in others:
            yield source.to(
                f"{'the rest' if speech else name} to {other}", "natural", kinds == other
            )
        if place == 0:
            yield source.to("new mix", "mix")
        if place % 3 == 1:
            yield source.to(f"to {others[0]}, new mix", "both", kinds == others[0])


def _digits(domain: Domain, rng: np.random.Generator) -> Iterator[Shifted]:
    kinds, scanned = domain.column("kind"), load_digits()
    source = _Source(domain, kinds, kinds >= 0, rng)
    small = (Image.fromarray((one * 255 / 16).astype(np.float32)) for one in scanned.images)
    other = [
        np.pad(np.asarray(one.resize((20, 20), Image.Resampling.BILINEAR)), 4)[..., None]
        for one in small
    ]
    yield source.to_other("other scanner", "natural", other, scanned.target)
    yield source.to_other("other scanner, new mix", "both", other, scanned.target)
    changes: dict[str, Callable[[Array], Array]] = {
        "noise": lambda one: (one + rng.normal(0, 110, one.shape)).clip(0, 255),
        "turned": lambda one: scipy.ndimage.rotate(one, 30, reshape=False, order=1),
        "moved": lambda one: np.roll(one, 2, axis=1),
    }
    yield from (source.to(name, "made", change=change) for name, change in changes.items())
    yield source.to("turned, new mix", "both", change=changes["turned"])
    yield source.to("new mix", "mix")
    yield source.to("none", "none")
    yield _Source(domain, domain.column("label"), kinds < 8, rng).to(
        "unseen 8 and 9", "natural", kinds >= 0
    )


def _clothes(domain: Domain, rng: np.random.Generator) -> Iterator[Shifted]:
    """No method for new data was tuned on these, so keep it that way."""
    kinds, tops = domain.column("kind"), domain.column("label")
    for name, unseen in (("shirts and bags", (6, 8)), ("dresses and trousers", (1, 3))):
        seen = ~np.isin(kinds, unseen)
        yield _Source(domain, tops, seen, rng).to(f"unseen {name}", "natural", kinds >= 0)
    source = _Source(domain, kinds, kinds >= 0, rng)
    changes: dict[str, Callable[[Array], Array]] = {
        "mirrored": lambda one: one[:, ::-1],
        "dimmed": lambda one: one * 0.4,
        "half hidden": lambda one: one * (np.arange(len(one)) < 16)[:, None, None],
    }
    yield from (source.to(name, "made", change=change) for name, change in changes.items())
    yield source.to("mirrored, new mix", "both", change=changes["mirrored"])
    yield source.to("new mix", "mix")


def _people(domain: Domain, rng: np.random.Generator) -> Iterator[Shifted]:
    kinds, ages, labels = domain.column("kind"), domain.column("AGEP"), domain.column("label")
    source = _Source(domain, labels, kinds == "2015", rng)
    yield source.to("2015 to 2018", "natural", kinds == "2018")
    yield source.to("to group quarters", "natural", kinds == "group quarters")
    yield source.to("to ages 60 to 70", "natural", (kinds == "2018") & (ages >= 60) & (ages < 70))
    yield source.to("new mix", "mix")


SHIFTS = {
    "xrays": _xrays,
    "speech": _kinds,
    "sentences": _kinds,
    "digits": _digits,
    "clothes": _clothes,
    "census": _people,
}
