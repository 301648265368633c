"""One seeded audit's robustness and regions, run in full and adaptively by the stages' own code."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd

from faultline.auditing.findings import Finding
from faultline.auditing.grading import MILD
from faultline.auditing.results import Results
from faultline.data.samples import Samples
from faultline.models.decision import Decision
from faultline.models.training import fit_head
from faultline.stages.regions import findings as region_findings
from faultline.stages.regions.adaptive import adaptive_shares
from faultline.stages.regions.composition import Composition
from faultline.stages.regions.config import Regions
from faultline.stages.regions.examples import MAP_STEPS, SHEET_WEIGHTS, choose_examples
from faultline.stages.regions.grids import lattice
from faultline.stages.regions.groups import Group
from faultline.stages.regions.sampling import sample_triplets
from faultline.stages.regions.stored import Drawn
from faultline.stages.regions.summary import preference
from faultline.stages.regions.triplets import draw_triplets
from faultline.stages.robustness import findings as robustness_findings
from faultline.stages.robustness.config import Robustness
from faultline.stages.robustness.outcomes import CLEAN, Outcome
from faultline.stages.robustness.perturbation import perturbation_of
from faultline.stages.robustness.sampling import Answer, Design, sample_sets
from faultline.stages.robustness.screen import Screen
from faultline.stages.robustness.search import mildest_flip
from faultline.stages.robustness.summary import is_harmful, noticed_sets, perturbed_rows, summarise
from faultline.stages.shift.config import Shift
from faultline.stages.shift.jobs.perturbed import run_on_perturbed
from replays.recordings import POOL, Recording

_SPARE_TRIPLETS = 10  # in each group, so that audits differ in theirs and still share most


@dataclass(frozen=True)
class Run:
    calls: int
    findings: list[Finding]
    tables: dict[str, pd.DataFrame]


def _run(calls: int, stage: ModuleType, tables: dict[str, pd.DataFrame]) -> Run:
    results = Results("a", {"config": {"audits": {"a": {"reference": "pool"}}}}, tables)
    return Run(calls, [one for one in stage.findings(results) if isinstance(one, Finding)], tables)


class Audit:
    """The seed chooses the task, the head's training rows and penalty, and all that is drawn."""

    def __init__(self, recording: Recording, seed: int) -> None:
        self.recording, self.seed, rng = recording, seed, np.random.default_rng(seed)
        self.task = recording.tasks[seed % len(recording.tasks)]
        self.truth, names = pd.factorize(recording.table[self.task], sort=True)
        self.classes, self.ids = list(map(str, names)), recording.table["id"].to_numpy()[:POOL]
        spare = rng.permutation(np.arange(POOL, len(self.truth)))
        fitted = spare[: round(len(spare) * rng.uniform(0.5, 1))]
        self._weights, self._bias = fit_head(
            recording.clean[fitted], self.truth[fitted], l2=10 ** rng.uniform(1, 2.5)
        )
        self.chosen = np.sort(rng.permutation(POOL)[: Robustness().samples])

    def logits(self, embeddings: np.ndarray) -> np.ndarray:
        found = embeddings @ self._weights + self._bias
        return np.hstack([0 * found, found]) if found.shape[1] == 1 else found

    def robustness(self, sampling: str) -> Run:
        """Its calls leave out the search."""
        stage, recorded, chosen = Robustness(), self.recording.perturbed, self.chosen
        design = Design(
            self.recording.perturbations, stage.severities, stage.max_drop, MILD, self.seed
        )
        truth, reference = self.truth[chosen], self.recording.clean[:POOL]
        clean, calls = self.logits(reference[chosen]).argmax(axis=1), POOL + len(chosen)

        def answer(name: str, severity: int, rows: np.ndarray) -> Answer:
            nonlocal calls
            calls += len(rows)
            vectors = recorded[name, severity][chosen[rows]]
            return Answer(self.logits(vectors).argmax(axis=1), vectors, {})

        vectors = np.full((len(chosen), len(design.sets), reference.shape[1]), np.nan, np.float32)
        if sampling == "adaptive":
            screen = Screen(reference, self.ids, chosen, self.seed)
            outcomes = sample_sets(
                lambda asked: [answer(*one) for one in asked],
                design, truth, clean, self.logits(reference[chosen]), screen, vectors, len(chosen),
            )  # fmt: skip
        else:
            outcomes = []
            for place, one in enumerate(design.sets):
                said, vectors[:, place], _ = answer(*one, np.arange(len(chosen)))
                outcomes.append(Outcome(*one, said.tolist()))
        everyone = {"all": np.arange(len(chosen))}
        outcomes.insert(0, Outcome(CLEAN, 0, clean.tolist()))
        summary = summarise(outcomes, truth, self.ids[chosen], everyone)
        # No finding rests on whether a harmless set is noticed, so its test is spared.
        vectors[:, ~is_harmful(perturbed_rows(summary)["drop"], stage.max_drop)] = np.nan
        noticed = noticed_sets(summary, self._verdicts(design, vectors), stage.max_drop)
        tables = {"robustness/summary": summary, "robustness/noticed": noticed}
        return _run(calls, robustness_findings, tables)

    def _verdicts(self, design: Design, vectors: np.ndarray) -> list[dict]:
        with tempfile.TemporaryDirectory() as scratch:
            listed, said = Path(scratch, "samples.json"), Path(scratch, "verdicts.json")
            ids = list(map(str, self.ids)) if len(set(self.ids)) < POOL else []
            Samples("", list(range(POOL)), [""] * POOL, ids=ids).save(listed)
            files = [Path(scratch, f"{name}.npy") for name in ("reference", "chosen", "sets")]
            arrays = self.recording.clean[:POOL], self.chosen, vectors
            for file, array in zip(files, arrays, strict=True):
                np.save(file, array)
            run_on_perturbed(
                Shift(), Decision(self.classes), design.names, design.severities, self.seed,
                listed, *files[:2], files[2:], said, 1,
            )  # fmt: skip
            return json.loads(said.read_bytes())

    def search_calls(self, sampling: str) -> int:
        """Scaled up from one starting sample, since chains cannot be recorded beforehand."""
        search, recording = Robustness(sampling=sampling).search, self.recording
        right = self.logits(recording.clean[:POOL]).argmax(axis=1) == self.truth[:POOL]
        row = int(np.random.default_rng(self.seed).choice(np.flatnonzero(right)))
        flips = [
            mildest_flip(
                lambda batch: self.logits(recording.embed(batch)),
                recording.samples[row],
                perturbation_of(recording.perturbations, recording.kind),
                guide=guide,
                budget=search.budget,
                seed=row,
            )
            for guide in ("margin", "random")
        ]
        return sum(one.model_calls for one in flips) * search.samples

    def _drawn(self, seed: int) -> Drawn:
        rng, count, groups, each = np.random.default_rng(seed), Regions().triplets, [], []
        for name, rows in self.recording.table.head(POOL).groupby("group").indices.items():
            groups.append(Group(self.classes[self.truth[rows[0]]], {"group": str(name)}, [], 0))
            stock = rows[draw_triplets(self.ids[rows], count + _SPARE_TRIPLETS)]
            each.append(rng.permutation(stock)[:count])
        indices, group_of = np.vstack(each), np.repeat(range(len(groups)), count)
        about = group_of, indices, self.ids[indices], self.truth[indices]
        return Drawn(self.classes, groups, *(one.tolist() for one in about))

    def regions(self, sampling: str, seed: int) -> Run:
        """`seed` draws the triplets and their order."""
        drawn, tolerance = self._drawn(seed), Regions(sampling=sampling).tolerance

        def score(triplets: list[list[int]]) -> Iterator[Composition]:
            for triplet in triplets:
                shares, calls = adaptive_shares(
                    lambda at, own=triplet: self.logits(self.recording.mixed(own, at)), tolerance
                )
                yield Composition(shares=shares, model_calls=calls)

        if sampling == "adaptive":
            rows = sample_triplets(score, drawn, seed)
        else:
            rows = np.array([[*one.shares, one.model_calls] for one in score(drawn.indices)])
        scored = drawn.scored(rows[:, :-1], sampling == "adaptive")
        maps = len(choose_examples(scored)) * (len(lattice(MAP_STEPS)) + len(SHEET_WEIGHTS))
        tables = {"regions/preferred": preference(scored).assign(triplets=len(scored.shares))}
        return _run(int(rows[:, -1].sum()) + maps, region_findings, tables)
