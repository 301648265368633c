"""The vision-language model as a worker, who costs nothing. Its answers are never stored."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from faultline.arrays import Array
from faultline.auditing.tables import TableFile
from faultline.data.images import SALIENCY_THRESHOLD
from faultline.stages.mechanisms.answers import CONFIDENCE, MODEL_SOURCE, Answer, Mention, Task
from faultline.stages.mechanisms.images import ImageSet, load_image_set

_ANSWERS_JSON = TypeAdapter(list[Answer])


def _answer(task: Task, mentions: list[Mention]) -> Answer:
    """Where a person has answered the same task, theirs weighs more."""
    confidence = CONFIDENCE["fairly sure"]
    return Answer(task, "vision-language model", tuple(mentions), confidence, source=MODEL_SOURCE)


def _salient_mentions(regions: pd.DataFrame, saliency: Array) -> Iterator[Mention]:
    """The surest first, since people verify a concept's first box."""
    height, width = saliency.shape
    for region in regions.sort_values("confidence", ascending=False, kind="stable").itertuples():
        rows = slice(round(region.top * height), round((region.top + region.size) * height))
        columns = slice(round(region.left * width), round((region.left + region.size) * width))
        if saliency[rows, columns].max() >= SALIENCY_THRESHOLD:
            box = (region.left, region.top, region.size, region.size)
            yield Mention(element=region.concept, box=box)


def model_answers(regions: pd.DataFrame, image_set: ImageSet, maps: Array) -> Iterator[Answer]:
    """From describe/regions.csv. An image with no name in its salient areas is left to people.

    What it expects of a class is the class's own object, which comes first, and its parts.
    """
    by_row = dict(list(regions.groupby("row")))
    for image in image_set.images:
        if image.row in by_row and not image.flat:
            mentions = list(_salient_mentions(by_row[image.row], maps[image.position]))
            if mentions:
                yield _answer(Task("annotate", (image.key,)), mentions)
    on_object = regions[regions["on_object"].astype(bool)]
    for name in image_set.classes:
        rows = [image.row for image in image_set.images if image.predicted_class == name]
        terms = on_object["concept"][on_object["row"].isin(rows)].unique()
        if len(terms):
            yield _answer(Task("expect", (name,)), [Mention(element=term) for term in terms])


def answer_by_model(regions: TableFile, image_set: Path, maps: Path, answers: Path) -> None:
    given = model_answers(regions.read(), load_image_set(image_set), np.load(maps, mmap_mode="r"))
    answers.write_bytes(_ANSWERS_JSON.dump_json(list(given)))


def load_answers(paths: list[Path]) -> list[Answer]:
    """Those that jobs have written, as the model and the simulated workers do."""
    return [answer for path in paths for answer in _ANSWERS_JSON.validate_json(path.read_bytes())]
