"""The terms that set a slice apart from the rest of its classes.

After Eyuboglu et al. (Domino, 2022) and Kim et al. (B2T, 2024). Half of the images propose them,
and the other half confirms them.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from faultline.auditing.grading import LEVEL
from faultline.stats.association import fisher_p_values

_MAX_PROPOSED = 3
_MIN_DIFFERENCE = 0.3  # between the shares of images that show a term


@dataclass(frozen=True)
class Contrast:
    """The figures are those of the held-out images."""

    concept: str
    held_out: int
    in_slice: float
    elsewhere: float
    p_value: float


def _shares(images: Sequence[set[str]]) -> Counter[str]:
    counts = Counter(term for terms in images for term in sorted(terms))
    return Counter({term: count / len(images) for term, count in counts.items()})


def contrast_terms(members: Sequence[set[str]], others: Sequence[set[str]]) -> Iterator[Contrast]:
    """From the terms that each image shows. The images are of distinct ids, in random order."""
    proposed = (_shares(members[::2]) - _shares(others[::2])).most_common(_MAX_PROPOSED)
    inside, outside = members[1::2], others[1::2]
    if not (inside and outside):
        return
    for term, _ in proposed:
        n_inside = sum(term in terms for terms in inside)
        n_outside = sum(term in terms for terms in outside)
        n_images = len(inside) + len(outside)
        p_value = fisher_p_values(
            np.array(n_inside), np.array(n_inside + n_outside), len(inside), n_images
        )
        contrast = Contrast(
            term, n_images, n_inside / len(inside), n_outside / len(outside), float(p_value)
        )
        is_large = contrast.in_slice - contrast.elsewhere >= _MIN_DIFFERENCE
        if is_large and contrast.p_value <= LEVEL / _MAX_PROPOSED:
            yield contrast
