from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from pydantic import TypeAdapter

from faultline.demo.truth import load_truth
from faultline.demo.workers import Crowd, simulate
from faultline.errors import FaultlineError
from faultline.models.image_input import ImageInput
from faultline.models.spec import load_spec
from faultline.stages.mechanisms.answers import Answer
from faultline.stages.mechanisms.cases import load_casebook
from faultline.stages.mechanisms.config import Inquiry, Simulated


def simulate_workers(
    inquiry: Inquiry,
    simulated: Simulated,
    seed: int,
    spec: Path,
    cases: Path,
    maps: Path,
    answers: Path,
) -> None:
    path, form = Path(simulated.truth), load_spec(spec).input
    assert isinstance(form, ImageInput)
    truth, book, heats, views = load_truth(path), load_casebook(cases), np.load(maps, "r"), {}
    for case in book.cases:
        if not (scene := truth.images.get(case.name)):
            raise FaultlineError(f"{path} has no entry for {case.name!r}. Add it under `images`.")
        try:
            with Image.open(path.parent / scene.mask) as file:
                mask = np.asarray(replace(form.fit, resample="nearest").apply(file, form.size))
        except OSError as error:
            raise FaultlineError(f"{path}: {scene.mask}: {error}. Correct its `mask`.") from error
        if mask.ndim != 2 or mask.dtype.kind == "f" or mask.max() >= len(scene.regions):
            raise FaultlineError(f"{path}: {scene.mask} must hold positions in its `regions`.")
        views[case.key] = heats[case.position].astype("f"), mask.astype(int), scene.regions
    given = simulate(book, inquiry, Crowd(truth, views, simulated, seed))
    answers.write_bytes(TypeAdapter(list[Answer]).dump_json(given))
