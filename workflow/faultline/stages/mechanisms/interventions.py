"""The experiment on what people name: a box is removed or transplanted, or a colour changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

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
from faultline.stages.mechanisms.cases import Case
from faultline.stages.mechanisms.concepts import Mechanism
from faultline.stages.mechanisms.study import Study

_HUES = {"red", "orange", "yellow", "green", "cyan", "blue", "purple", "violet", "pink", "brown"}
_MOST, _MOST_MECHANISMS, _LEAST_TINT, _MARGIN = 100, 6, 5, 0.02
Change = Callable[[Case], tuple[Array, Array]]  # the changed picture, and its sham
Plan = tuple[list[Case], Change, list[Case], Change]  # to remove it, and to add it


@dataclass(frozen=True)
class Bench:
    """`pictures` are the casebook's, by position."""

    study: Study
    pictures: Array
    classes: list[str]
    predict: Predict

    def _picture(self, case: Case) -> Array:
        return self.pictures[case.position].astype(np.float32)

    def _mask(self, case: Case, mechanism: Mechanism) -> Array:
        size = np.array(self.pictures.shape[1:3])
        mask = np.zeros(size, bool)
        for left, top, width, height in self.study.evidence.boxes_of(case, mechanism):
            start = np.floor(np.maximum(np.array([top, left]) - _MARGIN, 0) * size).astype(int)
            end = np.ceil((np.array([top + height, left + width]) + _MARGIN) * size).astype(int)
            mask[start[0] : end[0], start[1] : end[1]] = True
        return mask

    def _recolouring(
        self, mechanism: Mechanism, having: list[Case], lacking: list[Case]
    ) -> Plan | None:
        """A colour can be seen in any picture, so those that nobody annotated take part too."""
        named = {
            word
            for one in mechanism
            for text in (one.element, *one.attributes)
            for word in text.split()
        }
        if not (named & _HUES and having and lacking and self.pictures.shape[3] == 3):
            return None
        boxed = [self._picture(case)[self._mask(case, mechanism)][:, None] for case in having]
        step = fit_palette(boxed) - fit_palette([self._picture(case) for case in lacking])
        colours = {
            case: chroma(self._picture(case)).mean(axis=(0, 1)) for case in self.study.book.cases
        }
        ends = [np.mean([colours[case] for case in side], axis=0) for side in (having, lacking)]
        if np.abs(step.sum(axis=0)).max() < _LEAST_TINT:
            return None
        has = {
            c: np.linalg.norm(own - ends[0]) < np.linalg.norm(own - ends[1])
            for c, own in colours.items()
        }
        return (
            [case for case in has if has[case]],
            lambda case: recolour_with_sham(self._picture(case), -step),
            [case for case in has if not has[case]],
            lambda case: recolour_with_sham(self._picture(case), step),
        )

    def _moving(self, mechanism: Mechanism, having: list[Case], lacking: list[Case]) -> Plan:
        rng = np.random.default_rng(0)

        def remove(case: Case) -> tuple[Array, Array]:
            mask = self._mask(case, mechanism)
            return change_with_sham(self._picture(case), mask, lambda own: inpaint(own, mask))

        def add(case: Case) -> tuple[Array, Array]:
            donor = having[rng.integers(len(having))]
            mask, values = self._mask(donor, mechanism), self._picture(donor)
            return change_with_sham(
                self._picture(case), mask, lambda own: np.where(mask[..., None], values, own)
            )

        unknown = [case for case in self.study.book.cases if case not in self.study.evidence.cases]
        return having, remove, (lacking + unknown) * bool(having), add

    def _flips(self, cases: Sequence[Case], change: Change, name: str) -> FlipRates:
        if not (cases := cases[:_MOST]):
            return FlipRates()
        was, code = cases[0].predicted == name, self.classes.index(name)
        sides = zip(*map(change, cases), strict=True)
        return FlipRates.of(
            *((self.predict(side)[0].argmax(axis=1) == code) != was for side in sides)
        )

    def outcome(self, name: str, mechanism: Mechanism) -> InterventionResult:
        evidence = self.study.evidence
        shows = dict(zip(evidence.cases, evidence.present([mechanism])[:, 0], strict=True))
        having = [
            c for c in shows if shows[c] and c.predicted == name and self._mask(c, mechanism).any()
        ]
        lacking = [c for c in shows if not shows[c] and c.predicted != name]
        about = mechanism, having, lacking
        having, remove, lacking, add = self._recolouring(*about) or self._moving(*about)
        return InterventionResult(
            self._flips([case for case in having if case.predicted == name], remove, name),
            self._flips([case for case in lacking if case.predicted != name], add, name),
        )

    def try_unexpected(self) -> None:
        """Each such row of the study's comparison gets the outcome, and `unused` if it is."""
        rows = [row for row in self.study.comparison if row["verdict"] == "unexpected"]
        for row in rows[:_MOST_MECHANISMS]:
            found = self.outcome(row["class"], row["concept"])
            row.update(found.cells(), experiment=found.verdict)
            row["verdict"] = "unused" if found.verdict == "unused" else "unexpected"
