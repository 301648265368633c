"""From the match of each term with each region of an image, to the terms that name them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.stages.describe.vocabulary import PARTS

# Every region also tells of the whole image, so this much of their mean match is taken off.
_CONTEXT_SHARE = 0.3
_OBJECT_MARGIN = 1.0  # the logits by which a thing must beat the class's own object
_PART_MARGIN = 2.0  # by which a part may trail that object
_MIN_CONFIDENCE = 0.25
_MIN_PART_CONFIDENCE = 0.3
_SYNONYM_SHARE = 0.8  # of a class's images


class Naming(NamedTuple):
    region: int
    term: str
    confidence: float
    on_object: bool


@dataclass(frozen=True)
class Namer:
    terms: Sequence[str]
    class_terms: Sequence[str]  # those of `terms` that are only there as the names of classes

    @cached_property
    def _is_part(self) -> Array:
        return np.isin(self.terms, PARTS)

    @cached_property
    def _is_thing(self) -> Array:
        return ~self._is_part & ~np.isin(self.terms, self.class_terms)

    def object_terms(self, class_term: str, whole_logits: Array) -> list[str]:
        """The class's name, and any everyday word for it, such as "fish" for a tench.

        That is the thing which best matches nearly all of its images, (n_images, n_terms).
        """
        best = np.where(self._is_thing, whole_logits, -np.inf).argmax(axis=1)
        counts = np.bincount(best)
        has_synonym = counts.max() >= _SYNONYM_SHARE * len(best)
        return [class_term, self.terms[int(counts.argmax())]] if has_synonym else [class_term]

    def name_regions(self, logits: Array, object_terms: Sequence[str]) -> Iterator[Naming]:
        """`logits` are (n_regions, n_terms). A region in doubt gets no name.

        What may lie on the object is called by the first of `object_terms`, if there are any.
        """
        logits = logits - _CONTEXT_SHARE * logits.mean(axis=0)
        is_object = np.isin(self.terms, object_terms)
        things = np.flatnonzero(self._is_thing & ~is_object)
        parts = np.flatnonzero(self._is_part)
        for region, matches in enumerate(logits):
            object_match = matches[is_object | self._is_part].max() if object_terms else -np.inf
            if matches[things].max() > object_match + _OBJECT_MARGIN:
                chances = scipy.special.softmax(matches[things])
                if chances.max() >= _MIN_CONFIDENCE:
                    yield Naming(region, self.terms[things[chances.argmax()]], chances.max(), False)
            elif object_match > matches[things].max():
                chances = scipy.special.softmax(matches)
                yield Naming(
                    region, object_terms[0], chances[is_object | self._is_part].sum(), True
                )
                part_chances = scipy.special.softmax(matches[parts])
                for part, chance in zip(parts.tolist(), part_chances, strict=True):
                    if (
                        chance >= _MIN_PART_CONFIDENCE
                        and matches[part] > object_match - _PART_MARGIN
                    ):
                        yield Naming(region, self.terms[part], chance, True)
