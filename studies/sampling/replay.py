"""One seeded audit's robustness and regions, run on a recording by the stages' internal code."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.findings import Finding
from faultline.auditing.grading import MILD
from faultline.auditing.results import Provenance, Results
from faultline.config.scope import Scope
from faultline.data.samples import Samples
from faultline.models.decision import Decision
from faultline.models.training import fit_head
from faultline.stages.config import Config
from faultline.stages.regions import findings as region_findings
from faultline.stages.regions.adaptive import adaptive_shares
from faultline.stages.regions.composition import Composition, lattice
from faultline.stages.regions.maps import MAP_STEPS, SHEET_WEIGHTS, choose_examples
from faultline.stages.regions.sampling import sample_triplets
from faultline.stages.regions.stage import Regions
from faultline.stages.regions.summary import preference
from faultline.stages.regions.triplet_sets import Compositions, DrawnTriplets
from faultline.stages.regions.triplets import Group, draw_triplets
from faultline.stages.robustness import findings as robustness_findings
from faultline.stages.robustness.adaptive import SamplingDesign, ShiftForecast, sample_sets
from faultline.stages.robustness.config import Robustness
from faultline.stages.robustness.outcomes import CLEAN, BatchResult, Outcome
from faultline.stages.robustness.perturbation import as_perturbation
from faultline.stages.robustness.search import mildest_flip
from faultline.stages.robustness.summary import (
    breaking_points,
    is_harmful,
    noticed_sets,
    perturbed_rows,
    summarise,
)
from faultline.stages.shift.config import Shift
from faultline.stages.shift.jobs import run_on_perturbed
from studies.sampling.recording import N_AUDITED, Recording

Mode = Literal["full", "adaptive"]

MAX_DROP = Robustness().max_drop
_SPARE_TRIPLETS = 10  # in each group, so that audits differ in theirs and still share most


@dataclass(frozen=True)
class StageRun:
    model_calls: int
    findings: list[Finding]
    tables: dict[str, pd.DataFrame]


def _stage_run(model_calls: int, stage: ModuleType, tables: dict[str, pd.DataFrame]) -> StageRun:
    audit = {"reference": "pool", "robustness": {}, "regions": {}}
    config = Config.model_validate({"audits": {"a": audit}})
    results = Results(Scope(config, "a"), Provenance(), tables)
    findings = [finding for finding in stage.findings(results) if isinstance(finding, Finding)]
    return StageRun(model_calls, findings, tables)


def breaking_point_table(robustness: StageRun) -> pd.DataFrame:
    points = breaking_points(robustness.tables["robustness/summary"], MAX_DROP)
    return points.set_index("perturbation").sort_index()


class ReplayedAudit:
    """The seed chooses the task, the head's training rows and penalty, and all that is drawn."""

    def __init__(self, recording: Recording, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self._recording = recording
        self._seed = seed
        self.task = recording.tasks[seed % len(recording.tasks)]
        self._y_true, classes = pd.factorize(recording.table[self.task], sort=True)
        self._classes = [str(name) for name in classes]
        self._ids = recording.table["id"].to_numpy()[:N_AUDITED]
        self._reference = recording.clean[:N_AUDITED]

        unaudited = rng.permutation(np.arange(N_AUDITED, len(self._y_true)))
        train = unaudited[: round(len(unaudited) * rng.uniform(0.5, 1))]
        self._weights, self._bias = fit_head(
            recording.clean[train], self._y_true[train], l2=10 ** rng.uniform(1, 2.5)
        )
        self._perturbed_rows = np.sort(rng.permutation(N_AUDITED)[: Robustness().samples])

    def _logits(self, embeddings: Array) -> Array:
        logits = embeddings @ self._weights + self._bias
        return np.hstack([0 * logits, logits]) if logits.shape[1] == 1 else logits

    def robustness(self, mode: Mode) -> StageRun:
        """Its calls leave out the search."""
        recording = self._recording
        rows = self._perturbed_rows
        severities = Robustness().severities
        design = SamplingDesign(recording.perturbations, severities, MAX_DROP, MILD, self._seed)
        y_true = self._y_true[rows]
        clean_logits = self._logits(self._reference[rows])
        y_clean = clean_logits.argmax(axis=1)
        model_calls = N_AUDITED + len(rows)

        def predict(name: str, severity: int, indices: Array) -> BatchResult:
            nonlocal model_calls
            model_calls += len(indices)
            perturbed = recording.perturbed[name, severity][rows[indices]]
            return BatchResult(self._logits(perturbed).argmax(axis=1), perturbed, {})

        shape = (len(rows), len(design.sets), self._reference.shape[1])
        embeddings = np.full(shape, np.nan, np.float32)
        if mode == "adaptive":
            outcomes = sample_sets(
                lambda requests: [predict(*request) for request in requests],
                design,
                y_true,
                y_clean,
                clean_logits,
                ShiftForecast(self._reference, self._ids, rows, self._seed),
                embeddings,
                len(rows),
            )
        else:
            outcomes = []
            for index, (name, severity) in enumerate(design.sets):
                y_pred, embeddings[:, index], _ = predict(name, severity, np.arange(len(rows)))
                outcomes.append(Outcome(name, severity, y_pred.tolist()))
        outcomes.insert(0, Outcome(CLEAN, 0, y_clean.tolist()))
        summary = summarise(outcomes, y_true, self._ids[rows], {"all": np.arange(len(rows))})

        # No finding rests on whether a harmless set is noticed, so its test is spared.
        embeddings[:, ~is_harmful(perturbed_rows(summary)["drop"], MAX_DROP)] = np.nan
        noticed = noticed_sets(summary, self._test_for_shift(design, embeddings), MAX_DROP)
        tables = {"robustness/summary": summary, "robustness/noticed": noticed}
        return _stage_run(model_calls, robustness_findings, tables)

    def _test_for_shift(self, design: SamplingDesign, embeddings: Array) -> list[dict[str, Any]]:
        """Run the workflow's job that tests each perturbed set, through its files."""
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            ids = list(map(str, self._ids)) if len(set(self._ids)) < N_AUDITED else []
            samples = Samples("", list(range(N_AUDITED)), [""] * N_AUDITED, ids=ids)
            samples.save(folder / "samples.json")
            np.save(folder / "reference.npy", self._reference)
            np.save(folder / "rows.npy", self._perturbed_rows)
            np.save(folder / "perturbed.npy", embeddings)
            run_on_perturbed(
                Shift(),
                Decision(self._classes),
                design.perturbations,
                design.severities,
                self._seed,
                folder / "samples.json",
                folder / "reference.npy",
                folder / "rows.npy",
                [folder / "perturbed.npy"],
                folder / "verdicts.json",
                1,
            )
            return json.loads((folder / "verdicts.json").read_bytes())

    def search_calls(self, mode: Mode) -> int:
        """Scaled up from one starting sample, since chains cannot be recorded beforehand."""
        search = Robustness(sampling=mode).search
        recording = self._recording
        correct = self._logits(self._reference).argmax(axis=1) == self._y_true[:N_AUDITED]
        row = int(np.random.default_rng(self._seed).choice(np.flatnonzero(correct)))
        model_calls = 0
        for guide in ("margin", "random"):
            flip = mildest_flip(
                lambda batch: self._logits(recording.embed(batch)),
                recording.samples[row],
                as_perturbation(recording.perturbations, recording.kind),
                guide=guide,
                budget=search.budget,
                seed=row,
            )
            model_calls += flip.model_calls
        return model_calls * search.samples

    def _draw_triplets(self, seed: int) -> DrawnTriplets:
        rng = np.random.default_rng(seed)
        per_group = Regions().triplets
        groups = []
        triplets = []
        for name, rows in self._recording.table.head(N_AUDITED).groupby("group").indices.items():
            groups.append(Group(self._classes[self._y_true[rows[0]]], {"group": str(name)}, [], 0))
            available = rows[draw_triplets(self._ids[rows], per_group + _SPARE_TRIPLETS)]
            triplets.append(rng.permutation(available)[:per_group])
        indices = np.vstack(triplets)
        return DrawnTriplets(
            self._classes,
            groups,
            np.repeat(range(len(groups)), per_group).tolist(),
            indices.tolist(),
            self._ids[indices].tolist(),
            self._y_true[indices].tolist(),
        )

    def _mixture_logits(self, triplet: list[int], weights: Array) -> Array:
        return self._logits(self._recording.mixtures(triplet, weights))

    def regions(self, mode: Mode, seed: int) -> StageRun:
        """`seed` draws the triplets and their order."""
        drawn = self._draw_triplets(seed)
        tolerance = Regions(sampling=mode).tolerance

        def score(triplets: Sequence[list[int]]) -> Iterator[Composition]:
            for triplet in triplets:
                shares, calls = adaptive_shares(partial(self._mixture_logits, triplet), tolerance)
                yield Composition(shares=shares, model_calls=calls)

        if mode == "adaptive":
            compositions = sample_triplets(score, drawn, seed)
        else:
            compositions = Compositions.stack(score(drawn.indices), len(self._classes))
        scored = drawn.scored(compositions.shares, mode == "adaptive")
        map_calls = len(choose_examples(scored)) * (len(lattice(MAP_STEPS)) + len(SHEET_WEIGHTS))
        tables = {"regions/preferred": preference(scored).assign(triplets=len(scored.shares))}
        return _stage_run(int(compositions.model_calls.sum()) + map_calls, region_findings, tables)
