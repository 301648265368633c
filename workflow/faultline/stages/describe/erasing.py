"""Whether the model needs what goes with a class: all of that is painted out at once.

There is no sham, so a flip may be mere damage. Few flips show that the model can do without it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.interventions.pixels import inpaint
from faultline.auditing.tables import TableFile
from faultline.models.image_input import ImageInput, require_images
from faultline.models.inference import Predict, make_predictor
from faultline.models.predictions import PredictionFiles, Predictions
from faultline.models.spec import load_spec
from faultline.stages.describe.findings import typical_context
from faultline.stats.intervals import Estimate
from faultline.stats.proportions import proportion_interval

_MIN_IMAGES = 10


@dataclass(frozen=True)
class ErasedRow:
    class_: str
    n: int
    area: float  # the mean share of an image
    flips: Estimate


def _mask(regions: pd.DataFrame, size: tuple[int, int]) -> Array:
    mask = np.zeros(size, bool)
    for region in regions.itertuples():
        top, left = np.multiply([region.top, region.left], size).round().astype(int)
        height, width = np.multiply(region.size, size).round().astype(int)
        mask[top : top + height, left : left + width] = True
    return mask


def _erase(
    task: Predictions, label: int, regions: pd.DataFrame, image_input: ImageInput, predict: Predict
) -> ErasedRow:
    images = []
    areas = []
    for row, its_regions in regions.groupby("row"):
        mask = _mask(its_regions, image_input.size)
        index = int(np.searchsorted(task.samples.rows, row))
        images.append(inpaint(image_input.load_sample(task.samples, index), mask))
        areas.append(mask.mean())
    flips = proportion_interval(predict(images)[0].argmax(axis=1) != label, np.arange(len(images)))
    return ErasedRow(task.classes[label], len(images), float(np.mean(areas)), flips)


def erase_context(
    prediction_files: PredictionFiles,
    regions: TableFile,
    concepts: TableFile,
    table: TableFile,
    threads: int,
) -> None:
    assert prediction_files.spec and prediction_files.decision
    ((_, (task,)),) = prediction_files.items()
    spec = load_spec(prediction_files.spec)
    predict = make_predictor(spec, prediction_files.decision, threads)
    named = regions.read()
    rows = []
    for name, context in typical_context(concepts.read()).groupby("class", sort=False):
        label = task.classes.index(name)
        erased = named[(named["class"] == name) & named["concept"].isin(context["concept"])]
        if erased["row"].nunique() >= _MIN_IMAGES:
            rows.append(_erase(task, label, erased, require_images(spec.input), predict))
    table.write(rows)
