"""The tables of a search for a repair."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from faultline.auditing.findings import Finding
from faultline.stages.repair.changes import Judged, Metric
from faultline.stages.repair.material import Material
from faultline.stages.repair.targets import Target, targets_of
from faultline.stages.repair.verification import Attempt, search

Row = dict[str, Any]
_METRICS: tuple[Metric, ...] = ("balanced_accuracy", "accuracy", "brier_score")
_SURE, _LEAST_GAIN = 2.8, 0.03  # standard errors, for a power of 80 %


@dataclass(frozen=True)
class Outcome:
    data: Material
    aims: list[tuple[Finding, Target]]
    tried: list[Attempt]
    kept: Attempt | None
    margin: float

    @staticmethod
    def of(
        findings: list[Finding], data: Material, members: dict[tuple[str, str], np.ndarray],
        pools: dict[str, Material], margin: float, seed: int,
    ) -> "Outcome":  # fmt: skip
        aims = list(targets_of(findings, data, members))
        ready = list(dict.fromkeys(target for _, target in aims if not target.missing(data)))
        tried, kept = search(data, ready, pools, margin, seed) if ready else ([], None)
        return Outcome(data, aims, tried, kept, margin)

    def _more_labels(self, target: Target) -> int:
        """Until the largest gain that was seen is clear, if it holds."""
        attempts = (one for one in self.tried if target in one.targets and not one.harmed)
        changes = [one.judged.change(target.among, target.metric) for one in attempts]
        best = max(changes, key=lambda one: one.difference.value, default=None)
        if not best or not best.difference.value >= _LEAST_GAIN or best.verdict(0) == "better":
            return 0
        score = max(-scipy.special.ndtri(best.p_value), 0.7)
        return 10 * math.ceil(target.among.sum() * ((_SURE / score) ** 2 - 1) / 10)

    def target_rows(self) -> Iterator[Row]:
        for finding, target in self.aims:
            row = {"finding": finding.title, "kind": finding.kind, "dataset": target.dataset}
            row |= {
                "subject": target.subject,
                "labelled": target.among.sum(),
                "verdict": "unrepaired",
            }
            if missing := target.missing(self.data):
                yield row | {"verdict": "too_few_labels", "more_labels": missing}
                continue
            if self.kept:
                row |= self.kept.judged.evidence(target.among, target.metric).cells(self.margin)
            yield row | {
                "more_labels": 0 if row["verdict"] == "better" else self._more_labels(target)
            }

    def attempt_rows(self) -> Iterator[Row]:
        for one in self.tried:
            yield {
                "method": one.method, "targets": len(one.targets), "gain": one.gain,
                "p_value": one.p_value, "harmed": "; ".join(one.harmed),
                "verified": one.is_verified, "kept": one is self.kept,
                "changed_predictions": one.changed_predictions,
            }  # fmt: skip

    def result_rows(self, held_out: Material, classes: list[str]) -> Iterator[Row]:
        """`held_out` shares no id with the rows that were fitted on."""
        if kept := self.kept:
            for name in self.data.names:
                crossed = (kept.split.parts[self.data.datasets == name] >= 0).any()
                yield from self._measures(
                    kept.judged, name, "cross_validated" if crossed else "held_out", classes
                )
            final = Judged(held_out, kept.correction(held_out), np.ones(len(held_out.ids), bool))
            for name in held_out.names:
                yield from self._measures(final, name, "final_test", classes)

    def _measures(self, judged: Judged, name: str, how: str, classes: list[str]) -> Iterator[Row]:
        own, truth = judged.data.datasets == name, judged.data.truth
        about = {"dataset": name, "judged": how, "class": ""}
        yield from (about | judged.change(own, metric).cells(self.margin) for metric in _METRICS)
        for code in np.unique(truth[own & judged.fair]):
            change = judged.change(own & (truth == code), "recall")
            yield about | {"class": classes[code]} | change.cells(self.margin)
