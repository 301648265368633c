"""The jobs that write the demo's data, and the answers of simulated workers."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from pydantic import TypeAdapter

from faultline.arrays import Array
from faultline.demo.digits import write_demo
from faultline.demo.truth import Scene, load_truth
from faultline.demo.workers import SimulatedCrowd, WorkerView, simulate_study
from faultline.errors import FaultlineError
from faultline.models.image_input import ImageInput, require_images
from faultline.models.spec import load_spec
from faultline.stages.mechanisms.answers import Answer
from faultline.stages.mechanisms.config import Simulated, StudySettings
from faultline.stages.mechanisms.images import load_image_set


def make_demo_data(table: Path, images: Path) -> None:
    write_demo(table, images)


def simulate_workers(
    settings: StudySettings,
    simulated: Simulated,
    seed: int,
    spec: Path,
    image_set: Path,
    maps: Path,
    answers: Path,
) -> None:
    image_input = require_images(load_spec(spec).input)
    truth_path = Path(simulated.truth)
    truth = load_truth(truth_path)
    studied = load_image_set(image_set)
    saliency_maps = np.load(maps, mmap_mode="r")

    views: dict[str, WorkerView] = {}
    for image in studied.images:
        scene = truth.images.get(image.name)
        if scene is None:
            raise FaultlineError(
                f"{truth_path} has no entry for {image.name!r}. Add it under `images`."
            )
        saliency = saliency_maps[image.position].astype(np.float32)
        mask = _load_mask(truth_path, scene, image_input)
        views[image.key] = (saliency, mask, scene.regions)

    crowd = SimulatedCrowd(truth, views, simulated, seed)
    simulated_answers = simulate_study(studied, settings, crowd)
    answers.write_bytes(TypeAdapter(list[Answer]).dump_json(simulated_answers))


def _load_mask(truth_path: Path, scene: Scene, image_input: ImageInput) -> Array:
    """The scene's mask, resized and cropped like the model's input."""
    fit = replace(image_input.fit, resample="nearest")
    try:
        with Image.open(truth_path.parent / scene.mask) as image:
            mask = np.asarray(fit.apply(image, image_input.size))
    except OSError as error:
        raise FaultlineError(f"{truth_path}: {scene.mask}: {error}. Correct its `mask`.") from error
    if mask.ndim != 2 or mask.dtype.kind == "f" or mask.max() >= len(scene.regions):
        raise FaultlineError(f"{truth_path}: {scene.mask} must hold positions in its `regions`.")
    return mask.astype(int)
