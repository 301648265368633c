"""Test images that are training images, moved, cropped or mirrored."""

from collections.abc import Callable, Iterator

import numpy as np
import scipy
from PIL import Image

from faultline.arrays import Array
from studies.causes.natural import judge, outcome, summarise
from studies.causes.stages import find_copies
from studies.common.domains import Domain
from studies.common.results import Row

__all__ = ["judge", "run_trials", "summarise"]

_N_AUDITED = 400
_LEAKED_SHARE = 0.2
_NOTABLE_SHARE = 0.01  # from which a leak is a medium finding


def _move(image: Array, rng: np.random.Generator) -> Array:
    return scipy.ndimage.shift(image, (*rng.choice([-2, 2], 2), 0), order=0)


def _crop(image: Array, rng: np.random.Generator) -> Array:
    side = len(image)
    kept = int(side * rng.uniform(0.8, 0.95))
    top, left = rng.integers(side - kept + 1, size=2)
    crop = Image.fromarray(image[top : top + kept, left : left + kept, 0])
    return np.asarray(crop.resize((side, side), Image.Resampling.BILINEAR))[..., None]


_ALTERATIONS: dict[str, Callable[[Array, np.random.Generator], Array]] = {
    "moved": _move,
    "cropped": _crop,
    "mirrored": lambda image, _: image[:, ::-1],
}


def run_trials(domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    for name, alter in _ALTERATIONS.items():
        train, test = domain.split(rng, 0.5, _N_AUDITED)
        training_images = domain.take(train)
        images = domain.take(test)
        n_false = len(find_copies(images, training_images))
        is_accused = n_false >= _NOTABLE_SHARE * len(images)
        yield outcome("no image is a copy", is_fault=False, is_named=is_accused, false=n_false)

        n_leaked = round(_LEAKED_SHARE * len(images))
        images[:n_leaked] = [alter(image, rng) for image in training_images[:n_leaked]]
        copies = find_copies(images, training_images)
        n_found = sum(position == original for position, original in copies.items())
        yield outcome(
            "a fifth of the images are altered copies",
            is_fault=True,
            is_named=n_found >= _NOTABLE_SHARE * len(images),
            alteration=name,
            recall=n_found / n_leaked,
            false=len(copies) - n_found,
        )
