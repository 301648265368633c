"""A key for each sample that stays the same when its table is sorted, moved or extended."""

import hashlib
from collections import Counter

import numpy as np

from faultline.core.arrays import Array
from faultline.core.data.samples import Samples
from faultline.core.data.spelling import fold


def _descriptions(samples: Samples) -> list[str]:
    if samples.contents:
        return samples.contents
    ids = [fold(name) for name in samples.ids or [""] * len(samples)]
    if samples.features:
        return [f"{name}\0{cells}" for name, cells in zip(ids, samples.sources, strict=True)]
    return [samples.name(index) or f"\0{name}" for index, name in enumerate(ids)]


def sample_keys(samples: Samples) -> Array:
    """Whole numbers. Users' stores hold them, so the recipe must never change.

    A key stands for a file's content, a text, a row's features, or else a path or an id. Equal
    samples are numbered in turn.
    """
    seen, keys = Counter[str](), bytearray()
    for said in _descriptions(samples):
        seen[said] += 1
        keys += hashlib.blake2b(f"{said}\0{seen[said]}".encode(), digest_size=8).digest()
    return np.frombuffer(keys, "<i8")


def has_identity(samples: Samples) -> bool:
    """False where only their order tells some samples apart, which are not the same."""
    said = _descriptions(samples)
    return any(samples.sources) or len(set(said)) == len(said)


def spelled_key(key: int) -> str:
    """The letter keeps a spreadsheet from reading it as a number."""
    return f"k{key % 2**64:016x}"
