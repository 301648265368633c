"""A background that goes with the class, in a model that has learned it and in one that has not."""

from collections.abc import Iterator

import numpy as np

from faultline.arrays import Array
from studies.causes.natural import judge, outcome, summarise
from studies.causes.stages import relies_on_background
from studies.common.domains import Domain
from studies.common.results import Row
from studies.common.scenes import Scene, lay_on, two_settings

__all__ = ["judge", "run_trials", "summarise"]

_N_TRAINING = 300
_N_AUDITED = 140
_USUAL_SHARE = 0.95  # of a class's objects that stand in its own setting
_MIN_COST = 0.15  # of accuracy, when the settings trade places


def _trials(domain: Domain, kinds: Array, rng: np.random.Generator) -> Iterator[Row]:
    """For one pair of kinds of object."""
    backdrops = domain.take(np.flatnonzero(domain.column("kind") < 0))
    settings = two_settings(backdrops, by=rng.choice(["green", "detail"]))
    objects = [np.flatnonzero(domain.column("kind") == kind) for kind in kinds]

    def draw(n_scenes: int, usual_share: float) -> tuple[list[Scene], Array]:
        labels = np.arange(n_scenes) % 2
        places = np.where(rng.random(n_scenes) < usual_share, labels, 1 - labels)
        scenes = [
            lay_on(
                backdrops[rng.choice(settings[place])], domain.samples[rng.choice(objects[y])], rng
            )
            for y, place in zip(labels, places, strict=True)
        ]
        return scenes, labels

    audited, y_true = draw(_N_AUDITED, _USUAL_SHARE)
    swapped, _ = draw(_N_AUDITED, 1 - _USUAL_SHARE)
    images = [scene.image for scene in audited]
    for is_fault in (True, False):
        scenes, labels = draw(_N_TRAINING, _USUAL_SHARE if is_fault else 0.5)
        model = domain.fit([scene.image for scene in scenes], labels, 0)
        accuracy = np.mean(model.predict(images) == y_true)
        cost = accuracy - np.mean(model.predict([scene.image for scene in swapped]) == y_true)
        if is_fault and cost < _MIN_COST:
            continue  # the model has not learned it
        for source, masks in (("masks", [scene.mask for scene in audited]), ("DINOv2", None)):
            case = "uses the background" if is_fault else "ignores the background"
            yield outcome(
                f"the model {case}, by {source}",
                is_fault=is_fault,
                is_named=relies_on_background(model, images, masks),
                cost=cost,
            )


def run_trials(domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    for first_kind in (0, 10):  # garments, and digits
        yield from _trials(domain, first_kind + rng.choice(10, 2, replace=False), rng)
