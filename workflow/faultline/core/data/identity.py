"""A key for each sample that stays the same when its table is sorted, moved or extended."""

import hashlib
from collections import Counter

import numpy as np

from faultline.core.arrays import Array
from faultline.core.data.samples import Samples
from faultline.core.data.spelling import fold


def _descriptions(samples: Samples, dataset: str) -> list[str]:
    if samples.contents:
        return samples.contents
    ids = [fold(name) for name in samples.ids or [""] * len(samples)]
    if samples.features:
        return [f"{name}\0{cells}" for name, cells in zip(ids, samples.sources, strict=True)]
    if samples.text:
        return samples.sources
    return [f"{dataset}\0{samples.name(index) or name}" for index, name in enumerate(ids)]


def sample_keys(samples: Samples, dataset: str = "") -> Array:
    """Whole numbers. Users' stores hold them, so the recipe must never change.

    A key stands for a file's content, a text, a row's features, or else a path or an id in the
    named dataset. Equal samples are numbered in turn.
    """
    seen, keys = Counter[str](), bytearray()
    for said in _descriptions(samples, dataset):
        seen[said] += 1
        keys += hashlib.blake2b(f"{said}\0{seen[said]}".encode(), digest_size=8).digest()
    return np.frombuffer(keys, "<i8")


def has_identity(samples: Samples) -> bool:
    """False where only their order tells some samples apart, which are not the same."""
    said = _descriptions(samples, "")
    return bool(samples.contents) or any(samples.sources) or len(set(said)) == len(said)


def spelled_key(key: int) -> str:
    """The letter keeps a spreadsheet from reading it as a number."""
    return f"k{key % 2**64:016x}"
