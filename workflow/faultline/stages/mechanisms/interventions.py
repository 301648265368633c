"""The experiment on what people name: a box is removed or transplanted, or a colour changed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from faultline.arrays import Array
from faultline.auditing.interventions.flips import FlipRates, InterventionResult
from faultline.auditing.interventions.pixels import (
    change_with_sham,
    chroma,
    fit_palette,
    inpaint,
    recolour_with_sham,
)
from faultline.models.inference import Predict
from faultline.stages.mechanisms.concepts import Mechanism
from faultline.stages.mechanisms.images import StudyImage
from faultline.stages.mechanisms.study import Study

_HUES = {"red", "orange", "yellow", "green", "cyan", "blue", "purple", "violet", "pink", "brown"}
_MAX_IMAGES = 100  # for each change
_MAX_MECHANISMS = 6
_MIN_TINT = 5  # in pixel values
_BOX_MARGIN = 0.02  # as a share of the image


class _Change(NamedTuple):
    images: list[StudyImage]
    apply: Callable[[StudyImage], tuple[Array, Array]]  # gives the changed picture, and its sham


class _Design(NamedTuple):
    removal: _Change
    addition: _Change


@dataclass(frozen=True)
class InterventionExperiment:
    """Tests whether the model uses a mechanism, by removing it from images and adding it."""

    study: Study
    pictures: Array  # by each image's position
    classes: list[str]  # the model's
    predict: Predict

    def run_on_unexpected(self) -> None:
        """Adds the results to the study's comparison. A verdict may change to `unused`."""
        rows = [row for row in self.study.comparison if row.verdict == "unexpected"]
        for row in rows[:_MAX_MECHANISMS]:
            row.experiment = self._run(row.class_name, row.mechanism)
            if row.experiment.verdict == "unused":
                row.verdict = "unused"

    def _run(self, class_name: str, mechanism: Mechanism) -> InterventionResult:
        matrix = self.study.matrix
        having = [
            image
            for image in matrix.images_showing(mechanism, class_name)
            if self._mask(image, mechanism).any()
        ]
        is_lacking = ~matrix.presence([mechanism])[:, 0] & (matrix.y_pred != class_name)
        lacking = [matrix.images[index] for index in np.flatnonzero(is_lacking)]
        design = self._recolouring(mechanism, having, lacking)
        design = design or self._transplanting(mechanism, having, lacking)
        return InterventionResult(
            removed=self._flip_rates(design.removal, class_name, starts_in_class=True),
            added=self._flip_rates(design.addition, class_name, starts_in_class=False),
        )

    def _recolouring(
        self, mechanism: Mechanism, having: list[StudyImage], lacking: list[StudyImage]
    ) -> _Design | None:
        """None unless the mechanism is a tint.

        A colour can be seen in any picture, so those that nobody annotated take part too.
        """
        is_in_colour = self.pictures.shape[3] == 3
        if not (_names_a_hue(mechanism) and having and lacking and is_in_colour):
            return None
        boxed = [self._picture(image)[self._mask(image, mechanism)][:, None] for image in having]
        tint = fit_palette(boxed) - fit_palette([self._picture(image) for image in lacking])
        if np.abs(tint.sum(axis=0)).max() < _MIN_TINT:
            return None

        colours = {
            image: chroma(self._picture(image)).mean(axis=(0, 1))
            for image in self.study.image_set.images
        }
        tinted_mean = np.mean([colours[image] for image in having], axis=0)
        plain_mean = np.mean([colours[image] for image in lacking], axis=0)
        tinted = []
        plain = []
        for image, colour in colours.items():
            if np.linalg.norm(colour - tinted_mean) < np.linalg.norm(colour - plain_mean):
                tinted.append(image)
            else:
                plain.append(image)
        return _Design(
            removal=_Change(tinted, lambda image: recolour_with_sham(self._picture(image), -tint)),
            addition=_Change(plain, lambda image: recolour_with_sham(self._picture(image), tint)),
        )

    def _transplanting(
        self, mechanism: Mechanism, having: list[StudyImage], lacking: list[StudyImage]
    ) -> _Design:
        """The mechanism's boxes are painted over, and pasted into other images."""
        rng = np.random.default_rng(0)

        def remove(image: StudyImage) -> tuple[Array, Array]:
            mask = self._mask(image, mechanism)
            return change_with_sham(
                self._picture(image), mask, lambda pixels: inpaint(pixels, mask)
            )

        def add(image: StudyImage) -> tuple[Array, Array]:
            donor = having[rng.integers(len(having))]
            mask = self._mask(donor, mechanism)
            donor_pixels = self._picture(donor)
            return change_with_sham(
                self._picture(image),
                mask,
                lambda pixels: np.where(mask[..., None], donor_pixels, pixels),
            )

        annotated = set(self.study.matrix.images)
        unannotated = [image for image in self.study.image_set.images if image not in annotated]
        recipients = lacking + unannotated if having else []
        return _Design(removal=_Change(having, remove), addition=_Change(recipients, add))

    def _flip_rates(self, change: _Change, class_name: str, *, starts_in_class: bool) -> FlipRates:
        images = [
            image
            for image in change.images
            if (image.predicted_class == class_name) == starts_in_class
        ]
        if not images:
            return FlipRates()
        class_index = self.classes.index(class_name)

        def flips(pictures: tuple[Array, ...]) -> Array:
            y_pred = self.predict(pictures)[0].argmax(axis=1)
            return (y_pred == class_index) != starts_in_class

        changed, shams = zip(*map(change.apply, images[:_MAX_IMAGES]), strict=True)
        return FlipRates.of(flips(changed), flips(shams))

    def _picture(self, image: StudyImage) -> Array:
        return self.pictures[image.position].astype(np.float32)

    def _mask(self, image: StudyImage, mechanism: Mechanism) -> Array:
        """(height, width): the boxes that workers drew around the mechanism, with a margin."""
        shape = np.array(self.pictures.shape[1:3])
        mask = np.zeros(shape, bool)
        for left, top, width, height in self.study.matrix.boxes(image, mechanism):
            top_left = np.maximum(np.array([top, left]) - _BOX_MARGIN, 0)
            bottom_right = np.array([top + height, left + width]) + _BOX_MARGIN
            start = np.floor(top_left * shape).astype(int)
            stop = np.ceil(bottom_right * shape).astype(int)
            mask[start[0] : stop[0], start[1] : stop[1]] = True
        return mask


def _names_a_hue(mechanism: Mechanism) -> bool:
    terms = [term for concept in mechanism for term in (concept.element, *concept.attributes)]
    return any(word in _HUES for term in terms for word in term.split())
