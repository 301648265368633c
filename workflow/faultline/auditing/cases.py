"""A failure as a test case: a sample, perhaps edited, and what a model should do with it."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import scipy
from pydantic import ConfigDict, TypeAdapter

from faultline.arrays import Array
from faultline.data.kinds import Sample, kind_of_sample

# `class` names the right prediction. The others compare an edited sample with its original.
Expect = Literal["same", "changes", "rises", "falls", "class"]
_TOLERANCE = 0.02  # by which a probability may move the wrong way


def fails(expect: Expect, class_index: int, before: Array, after: Array) -> bool:
    """`before` and `after` are the logits of the original and of the edited sample."""
    if expect in ("rises", "falls"):
        rise = (scipy.special.softmax(after) - scipy.special.softmax(before))[class_index]
        return bool((-rise if expect == "rises" else rise) > _TOLERANCE)
    if expect == "class":
        return bool(after.argmax() != class_index)
    return bool(after.argmax() == before.argmax()) == (expect == "changes")


@dataclass(frozen=True)
class SampleFile:
    """A sample as its kind saves it."""

    suffix: str
    content: bytes

    @staticmethod
    def of(sample: Sample) -> "SampleFile":
        """An image's pixels run from 0 to 255, and are rounded."""
        if isinstance(sample, np.ndarray):
            pixels = np.atleast_3d(sample).round().clip(0, 255).astype(np.uint8)
            sample = pixels[..., 0] if pixels.shape[2] == 1 else pixels
        with tempfile.TemporaryDirectory() as folder:
            path = kind_of_sample(sample).save(sample, Path(folder), "sample")
            return SampleFile(path.suffix, path.read_bytes())


@dataclass(frozen=True, kw_only=True)
class Case:
    dataset: str
    row: int | None = None  # of the sample, or of the one that it was made from
    expect: Expect = "class"
    class_: str = ""  # the right one, or the one whose probability should rise or fall
    edited: SampleFile | None = None
    original: SampleFile | None = None  # where it is no row of the dataset


# As a job saves its failures, by the subject of their finding.
CASES_FORMAT = TypeAdapter(
    dict[str, list[Case]], config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
)


def load_cases(path: Path | None) -> dict[str, list[Case]]:
    return CASES_FORMAT.validate_json(path.read_bytes()) if path else {}
