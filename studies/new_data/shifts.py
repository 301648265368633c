"""Shifts of real data: a reference, a candidate, and a model trained on data like the reference."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy
from PIL import Image
from sklearn.datasets import load_digits

from faultline.arrays import Array
from studies.common.domains import Domain
from studies.common.models import Outputs, Sample

_N_SAMPLES = 1000  # the most on each side

# "made" is a transform of the samples, "mix" a new mix of classes, and "both" adds such a mix to a
# natural or a made shift.
Kind = Literal["natural", "made", "mix", "both", "none"]
Transform = Callable[[Sample], Sample]


@dataclass(frozen=True)
class DatasetShift:
    name: str
    kind: Kind
    reference: Outputs
    candidate: Outputs


def _new_class_mix(y_true: Array, rng: np.random.Generator) -> Array:
    """Indices that keep only a fifth of half of the classes."""
    n_classes = y_true.max() + 1
    thinned = rng.permutation(n_classes) < n_classes / 2
    return np.flatnonzero(~thinned[y_true] | (rng.random(len(y_true)) < 0.2))


class _Source:
    """A model trained on half of the rows in `mask`. The other half gives its reference."""

    def __init__(
        self, domain: Domain, labels: Array, mask: Array | None, rng: np.random.Generator
    ) -> None:
        self._domain = domain
        self._labels = labels
        self._rng = rng
        train, self._held_out = domain.split(rng, 0.5, 4 * _N_SAMPLES, mask)
        self._model = domain.fit_rows(train, labels, rng)
        self._unseen = ~np.isin(domain.column("id"), domain.column("id")[train])

    def _evaluate(self, rows: Array, transform: Transform | None = None) -> Outputs:
        rows = rows[:_N_SAMPLES]
        samples = self._domain.take(rows)
        if transform:
            samples = [transform(sample) for sample in samples]
        return self._model.evaluate(samples, self._labels[rows], self._domain.column("id")[rows])

    def shift(
        self, name: str, kind: Kind, target: Array | None = None, transform: Transform | None = None
    ) -> DatasetShift:
        """The candidate comes from the mask `target`, or else from the reference's population."""
        if target is None:
            reference = self._held_out[::2]
            candidate = self._held_out[1::2]
        else:
            reference = self._held_out
            candidate = self._rng.permutation(np.flatnonzero(target & self._unseen))
        if kind in ("mix", "both"):
            candidate = candidate[_new_class_mix(self._labels[candidate], self._rng)]
        return DatasetShift(
            name, kind, self._evaluate(reference), self._evaluate(candidate, transform)
        )

    def shift_to_dataset(
        self, name: str, kind: Kind, samples: Sequence[Sample], y_true: Array
    ) -> DatasetShift:
        if kind == "both":
            rows = _new_class_mix(y_true, self._rng)[:_N_SAMPLES]
        else:
            rows = self._rng.permutation(len(y_true))[:_N_SAMPLES]
        candidate = self._model.evaluate([samples[row] for row in rows], y_true[rows])
        return DatasetShift(name, kind, self._evaluate(self._held_out), candidate)


def _xray_shifts(domain: Domain, rng: np.random.Generator) -> Iterator[DatasetShift]:
    view = domain.column("label")
    sex = domain.column("male")
    nih = domain.column("kind") == "nih"
    young = domain.column("age") < 50
    for task, labels in (("view", view), ("sex", sex)):
        source = _Source(domain, labels, nih, rng)
        yield source.shift(f"{task}: to Hannover", "natural", ~nih)
        yield source.shift(f"{task}: new mix", "mix")
    source = _Source(domain, view, ~nih, rng)
    yield source.shift("view: to the NIH", "natural", nih)
    source = _Source(domain, sex, nih & (view == 1), rng)
    yield source.shift("sex: PA to AP", "natural", nih & (view == 0))
    source = _Source(domain, view, nih & young, rng)
    yield source.shift("view: young to old", "natural", nih & ~young)


def _shifts_between_kinds(domain: Domain, rng: np.random.Generator) -> Iterator[DatasetShift]:
    """Each speaker is left out in turn, and each source of sentences is in turn the only one."""
    kinds = domain.column("kind")
    names = np.unique(kinds).tolist()
    for index, name in enumerate(names):
        if domain.name == "speech":
            origin = "the rest"
            mask = kinds != name
            targets = [name]
        else:
            origin = name
            mask = kinds == name
            targets = [other for other in names if other != name]
        source = _Source(domain, domain.fine_labels, mask, rng)
        for target in targets:
            yield source.shift(f"{origin} to {target}", "natural", kinds == target)
        if index == 0:
            yield source.shift("new mix", "mix")
        if index % 3 == 1:
            yield source.shift(f"to {targets[0]}, new mix", "both", kinds == targets[0])


def _like_mnist(image: Array) -> Array:
    """One of scikit-learn's 8 × 8 digits, at MNIST's size and range."""
    small = Image.fromarray((image * 255 / 16).astype(np.float32))
    enlarged = np.asarray(small.resize((20, 20), Image.Resampling.BILINEAR))
    return np.pad(enlarged, 4)[..., None]


def _digit_shifts(domain: Domain, rng: np.random.Generator) -> Iterator[DatasetShift]:
    digits = domain.column("kind")
    source = _Source(domain, digits, None, rng)
    scanned = load_digits()
    images = [_like_mnist(image) for image in scanned.images]
    yield source.shift_to_dataset("other scanner", "natural", images, scanned.target)
    yield source.shift_to_dataset("other scanner, new mix", "both", images, scanned.target)
    transforms: dict[str, Transform] = {
        "noise": lambda image: (image + rng.normal(0, 110, image.shape)).clip(0, 255),
        "turned": lambda image: scipy.ndimage.rotate(image, 30, reshape=False, order=1),
        "moved": lambda image: np.roll(image, 2, axis=1),
    }
    for name, transform in transforms.items():
        yield source.shift(name, "made", transform=transform)
    yield source.shift("turned, new mix", "both", transform=transforms["turned"])
    yield source.shift("new mix", "mix")
    yield source.shift("none", "none")
    source = _Source(domain, domain.column("label"), digits < 8, rng)
    yield source.shift("unseen 8 and 9", "natural", np.ones(len(digits), bool))


def _clothes_shifts(domain: Domain, rng: np.random.Generator) -> Iterator[DatasetShift]:
    """No method for new data was tuned on these, so keep it that way."""
    garments = domain.column("kind")
    for name, unseen in (("shirts and bags", (6, 8)), ("dresses and trousers", (1, 3))):
        source = _Source(domain, domain.column("label"), ~np.isin(garments, unseen), rng)
        yield source.shift(f"unseen {name}", "natural", np.ones(len(garments), bool))
    source = _Source(domain, garments, None, rng)
    transforms: dict[str, Transform] = {
        "mirrored": lambda image: image[:, ::-1],
        "dimmed": lambda image: image * 0.4,
        "half hidden": lambda image: image * (np.arange(len(image)) < 16)[:, None, None],
    }
    for name, transform in transforms.items():
        yield source.shift(name, "made", transform=transform)
    yield source.shift("mirrored, new mix", "both", transform=transforms["mirrored"])
    yield source.shift("new mix", "mix")


def _census_shifts(domain: Domain, rng: np.random.Generator) -> Iterator[DatasetShift]:
    kinds = domain.column("kind")
    ages = domain.column("AGEP")
    source = _Source(domain, domain.column("label"), kinds == "2015", rng)
    yield source.shift("2015 to 2018", "natural", kinds == "2018")
    yield source.shift("to group quarters", "natural", kinds == "group quarters")
    in_their_sixties = (kinds == "2018") & (ages >= 60) & (ages < 70)
    yield source.shift("to ages 60 to 70", "natural", in_their_sixties)
    yield source.shift("new mix", "mix")


_SHIFTS = {
    "xrays": _xray_shifts,
    "speech": _shifts_between_kinds,
    "sentences": _shifts_between_kinds,
    "digits": _digit_shifts,
    "clothes": _clothes_shifts,
    "census": _census_shifts,
}


def draw_shifts(domain: Domain, rng: np.random.Generator) -> Iterator[DatasetShift]:
    return _SHIFTS[domain.name](domain, rng)
