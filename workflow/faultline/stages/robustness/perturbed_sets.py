"""Running a model on the selected samples: for bounds, on perturbed sets, and in the search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce

import numpy as np

from faultline import limits
from faultline.arrays import Array
from faultline.data.kinds import Sample
from faultline.data.samples import Samples
from faultline.data.subgroups import subgroup_rows
from faultline.errors import FaultlineError
from faultline.models.decision import Decision
from faultline.parallel import batches, ordered_map
from faultline.stages.robustness.adaptive import BatchRequest, RunBatches
from faultline.stages.robustness.config import Criteria, Search
from faultline.stages.robustness.coverage import Bounds, Calculator, Layout, Neurons
from faultline.stages.robustness.instrumented import InstrumentedModel, load_original
from faultline.stages.robustness.outcomes import BatchResult, CoverageMeter, Outcome
from faultline.stages.robustness.perturbation import Perturbation, Step
from faultline.stages.robustness.search import Guide, mildest_flip
from faultline.stages.robustness.selection import Selection
from faultline.stats.sampling import derive_seed


def measure_extremes(
    model: InstrumentedModel, samples: Samples, parts: Sequence[slice], threads: int
) -> Neurons:
    """Each neuron's lowest and highest value, over the batches `parts`."""

    def bounds_of(part: slice) -> Bounds:
        indices = range(part.start, part.stop)
        batch = [load_original(model.spec.input, samples, index) for index in indices]
        places = [samples.place(index) for index in indices]
        if part.start == 0:
            model.check_scores_unchanged(batch, places)
        activations = model.run(batch, places).neurons
        assert activations
        return Bounds().update(activations)

    return reduce(Bounds.merge, ordered_map(bounds_of, parts, threads)).extremes()


def subgroups_of(selection: Selection) -> dict[str, Array]:
    return dict(subgroup_rows(selection.samples.subgroups, len(selection.samples)))


def check_coverage_size(layout: Layout, criteria: Criteria, n_subgroups: int, n_sets: int) -> None:
    """`n_sets` counts those whose coverage a job holds at once."""
    n_neurons = sum(layout.widths)
    if n_neurons * (5 + criteria.kmnc) * n_subgroups * n_sets > limits.COVERAGE_CELLS:
        raise FaultlineError(
            f"Coverage of {n_neurons:,} neurons in {n_subgroups:,} subgroups is over the "
            "limit. Use `coverage.unit: channel`, or fewer layers, sections or subgroups."
        )


@dataclass(frozen=True)
class SetRunner:
    """One model call gives a perturbed sample's prediction, embedding and all its coverage."""

    model: InstrumentedModel
    decision: Decision
    selection: Selection
    perturbations: dict[str, Perturbation]
    meter: CoverageMeter

    def _load(self, index: int) -> Sample:
        return load_original(self.model.spec.input, self.selection.samples, index)

    def _run(self, request: BatchRequest, originals: Sequence[Sample]) -> BatchResult:
        name, severity, indices = request
        chain = self.perturbations[name]
        batch = []
        places = []
        for index, original in zip(indices.tolist(), originals, strict=True):
            batch.append(self.selection.perturb(index, original, chain, severity))
            places.append(f"{self.selection.samples.place(index)} ({name}, severity {severity})")
        outputs = self.model.run(batch, places)
        assert outputs.neurons
        y_pred = self.decision.logits(outputs.scores, self.model.spec.scores).argmax(axis=1)
        return BatchResult(y_pred, outputs.embeddings, self.meter.measure(outputs.neurons, indices))

    def run_severities(
        self, name: str, severities: list[int], part: slice
    ) -> tuple[list[Outcome], Array]:
        """One batch's outcomes, and its embeddings (n_samples, n_severities, n_features)."""
        indices = np.arange(part.start, part.stop)
        originals = [self._load(index) for index in indices.tolist()]
        outcomes = []
        embeddings = []
        for severity in severities:
            result = self._run(BatchRequest(name, severity, indices), originals)
            outcomes.append(Outcome(name, severity, result.y_pred.tolist(), result.coverage))
            embeddings.append(result.embeddings)
        return outcomes, np.stack(embeddings, axis=1)

    def on_request(self, threads: int) -> RunBatches:
        """For adaptive sampling, which asks for the same samples in many sets."""
        load = lru_cache(maxsize=512)(self._load)

        def run_batch(request: BatchRequest) -> BatchResult:
            return self._run(request, [load(index) for index in request.indices.tolist()])

        def run_batches(requests: Sequence[BatchRequest]) -> Iterator[BatchResult]:
            return ordered_map(run_batch, requests, threads, announced=False)

        return run_batches


@dataclass(frozen=True)
class SearchRow:
    row: int
    source: str
    true_class: str
    guide: Guide
    chain: str
    cost: float  # NaN where nothing flipped the sample
    predicted_class: str
    model_calls: int
    seed: int


def draw_search_starts(is_correct: Array, n_samples: int, seed: int) -> list[int]:
    """The indices of some rightly classified samples."""
    rng = np.random.default_rng(derive_seed(seed, "search"))
    return sorted(rng.permutation(np.flatnonzero(is_correct))[:n_samples].tolist())


@dataclass(frozen=True)
class FlipSearcher:
    model: InstrumentedModel
    decision: Decision
    selection: Selection
    perturbations: dict[str, Perturbation]
    calculators: dict[str, Calculator]
    settings: Search

    def _predict(self, samples: list[Sample]) -> tuple[Array, Neurons]:
        spec = self.model.spec
        places = ["a perturbed copy of it"] * len(samples)
        parts = batches(len(samples), spec.batch)
        outputs = [self.model.run(samples[part], places) for part in parts]
        scores = np.vstack([output.scores for output in outputs])
        activations = [output.neurons for output in outputs if output.neurons]
        values = np.vstack([batch.values for batch in activations])
        return self.decision.logits(scores, spec.scores), Neurons(values, activations[0].layout)

    def search(self, index: int) -> list[SearchRow]:
        """From one sample, with each guide and then at random."""
        samples = self.selection.samples
        classes = self.decision.classes
        seed = self.selection.seeds[index]
        original = load_original(self.model.spec.input, samples, index)
        steps = tuple(Step(name, chain) for name, chain in self.perturbations.items())
        guides: list[Guide] = [*self.settings.guides, "random"]
        rows = []
        for guide in guides:
            try:
                flip = mildest_flip(
                    self._predict,
                    original,
                    Perturbation(steps),
                    guide=guide,
                    budget=self.settings.budget,
                    length=self.settings.length,
                    calculators=self.calculators,
                    seed=seed,
                )
            except FaultlineError as error:
                raise FaultlineError(f"{samples.place(index)}: {error}") from error
            row = SearchRow(
                row=samples.rows[index],
                source=samples.sources[index],
                true_class=classes[self.selection.y_true[index]],
                guide=guide,
                chain=" + ".join(f"{name} {severity}" for name, severity in flip.chain),
                cost=flip.cost if flip.chain else np.nan,
                predicted_class=classes[flip.predicted],
                model_calls=flip.model_calls,
                seed=seed,
            )
            rows.append(row)
        return rows
