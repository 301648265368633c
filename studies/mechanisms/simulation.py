"""Fits digit models with and without a planted bias, and has simulated workers audit them.

It calls the stage's internals in memory, since it looks at the report after every operation.
"""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from decimal import Decimal
from itertools import product
from pathlib import Path

import numpy as np

from faultline.arrays import Array
from faultline.config.models import Wiring
from faultline.demo.digits import CLASSES, DIGIT_TRUTH, FEATURE_WORDS, load_mnist, plant_feature
from faultline.demo.workers import SimulatedCrowd, WorkerView, simulate_study
from faultline.models.decision import Decision
from faultline.models.describe import describe
from faultline.models.inference import Predict, make_predictor
from faultline.parallel import ordered_map
from faultline.stages.mechanisms.concepts import format_mechanism
from faultline.stages.mechanisms.config import ErrorRates, StudySettings, Workers
from faultline.stages.mechanisms.images import ImageSet, StudyImage, select_images
from faultline.stages.mechanisms.interventions import InterventionExperiment
from faultline.stages.mechanisms.saliency import Explainer
from faultline.stages.mechanisms.study import Study
from studies.common.models import save_network
from studies.common.results import Row
from studies.config import FIXED_WORKERS, MechanismsExperiment

_N_TRAIN = 3000


@dataclass(frozen=True)
class Condition:
    """How often the feature goes with `odd`, and its absence with `even`. 0.5 is chance."""

    feature: str | None
    strength: str
    in_training: float
    in_audit: float

    @property
    def is_biased(self) -> bool:
        return self.strength in ("strong", "weak")

    @property
    def compares_settings(self) -> bool:
        """Whether it is also run with each order of operations and each number of workers."""
        return self.feature == "mark" and self.strength in ("strong", "control")


CONDITIONS = [
    *(Condition(feature, "strong", 1, 1) for feature in FEATURE_WORDS),
    *(Condition(feature, "weak", 0.7, 0.7) for feature in FEATURE_WORDS),
    *(Condition(feature, "control", 0.5, 0.5) for feature in (*FEATURE_WORDS, None)),
    # The audited data has the bias but the model does not, which only saliency can tell.
    Condition("mark", "unused", 0.5, 1),
    # The same with a colour, which only an experiment can tell from the stroke that has it.
    Condition("colour", "confounded", 0.5, 1),
]


@dataclass(frozen=True)
class _ExplainedModel:
    predict: Predict
    misled_accuracy: float  # where the feature goes with the wrong class
    casebook: ImageSet
    images: Array  # of the casebook's cases
    views: dict[str, WorkerView]  # what a worker sees of each


def _fit_and_explain(condition: Condition, seed: int, folder: Path) -> _ExplainedModel:
    rng = np.random.default_rng(seed)
    pixels, digits = load_mnist()
    order = rng.permutation(len(digits))
    pixels = pixels[order].reshape(-1, 28, 28)
    digits = digits[order]
    is_odd = digits % 2 == 1
    in_training = np.arange(len(digits)) < _N_TRAIN
    correlation = np.where(in_training, condition.in_training, condition.in_audit)
    has_feature = is_odd == (rng.random(len(digits)) < correlation)
    planted = [
        plant_feature(image, digit, condition.feature, present)
        for image, digit, present in zip(pixels, digits, has_feature, strict=True)
    ]
    images = np.array([image for image, _, _ in planted], dtype=np.float32)

    path = folder / "model.onnx"
    tensors = images[:_N_TRAIN].transpose(0, 3, 1, 2) / 255
    shape = tensors.shape[1:]
    save_network(path, tensors, is_odd[:_N_TRAIN], shape, width=64, epochs=20, seed=seed)
    spec = describe(path, Wiring())
    decision = Decision(CLASSES)
    predict = make_predictor(spec, decision, 1)

    test_images = images[_N_TRAIN:]
    y_true = is_odd[_N_TRAIN:].astype(int)
    y_pred = predict(list(test_images))[0].argmax(axis=1)
    misleading = [
        plant_feature(image, digit, condition.feature, digit % 2 == 0)[0]
        for image, digit in zip(pixels[_N_TRAIN:], digits[_N_TRAIN:], strict=True)
    ]
    misled_accuracy = float(np.mean(predict(misleading)[0].argmax(axis=1) == y_true))

    true_names = [CLASSES[label] for label in y_true]
    predicted_names = [CLASSES[label] for label in y_pred]
    ids = np.arange(len(y_true))
    chosen, classes = select_images(true_names, predicted_names, [], ids, StudySettings(), seed)
    explainer = Explainer(spec, decision, "auto", np.median(test_images[chosen], axis=(0, 1, 2)))
    cases = []
    views = {}
    for position, row in enumerate(chosen):
        saliency = explainer.explain(test_images[row], y_pred[row], seed)
        _, mask, regions = planted[_N_TRAIN + row]
        key = str(row)
        cases.append(
            StudyImage(
                key, key, true_names[row], predicted_names[row], "", row, position, saliency.flat
            )
        )
        views[key] = saliency.heat, mask, regions
    casebook = ImageSet(cases, classes)
    return _ExplainedModel(predict, misled_accuracy, casebook, test_images[chosen], views)


@dataclass
class _Outcome:
    """The state of the report. Its fields are columns of runs.csv."""

    needed: int | None = None  # the operations after which the report stayed correct
    named: bool | None = None
    accused: bool = False
    correct: bool = False
    unexpected: str = ""
    operations: int = 0
    cost: float = 0


def _audit(
    condition: Condition, model: _ExplainedModel, crowd: SimulatedCrowd, inquiry: StudySettings
) -> Row:
    outcome = _Outcome()

    def record(study: Study, n_operations: int) -> None:
        unexpected = [
            format_mechanism(row.mechanism)
            for row in study.comparison
            if row.verdict == "unexpected"
        ]
        outcome.accused = bool(unexpected)
        outcome.unexpected = " | ".join(unexpected)
        outcome.operations = n_operations
        if condition.is_biased:
            feature = FEATURE_WORDS[str(condition.feature)]
            outcome.correct = any(feature in concept for concept in unexpected)
            outcome.named = outcome.correct
            settled = outcome.correct
        else:
            outcome.correct = not unexpected
            # Saying nothing about a sound model is final only once there is nothing left to ask.
            settled = outcome.correct and not study.wanted
        outcome.needed = (outcome.needed or n_operations) if settled else None

    answers = simulate_study(model.casebook, inquiry, crowd, record)
    final = Study(model.casebook, answers, inquiry)
    InterventionExperiment(final, model.images, CLASSES, model.predict).run_on_unexpected()
    record(final, len(answers))
    outcome.cost = float(sum(answer.price for answer in answers))
    return asdict(outcome)


def evaluate(
    condition: Condition, experiment: MechanismsExperiment, seed: int, folder: Path
) -> Iterator[Row]:
    """Rows of the table `biases` for the default settings, and of `operations` for the others."""
    model = _fit_and_explain(condition, seed, folder)
    perfect = ErrorRates(workers=experiment.fallible.workers, error=0, vague=0, precise=0)
    unlimited = StudySettings(budget=Decimal(10**6))
    for workers, error_rates in (("perfect", perfect), ("fallible", experiment.fallible)):
        crowd = SimulatedCrowd(DIGIT_TRUTH, model.views, error_rates, seed)
        row: Row = {
            "feature": condition.feature or "none",
            "strength": condition.strength,
            "seed": seed,
            "simulated_workers": workers,
        }
        outcome = _audit(condition, model, crowd, unlimited)
        yield {**row, "table": "biases", "misled_accuracy": model.misled_accuracy, **outcome}
        if not condition.compares_settings:
            continue
        for order, start in product(experiment.orders, (*experiment.starts, FIXED_WORKERS)):
            settings = {
                "order": experiment.orders[order],
                "workers": Workers(start=start, most=FIXED_WORKERS),
            }
            outcome = _audit(condition, model, crowd, unlimited.model_copy(update=settings))
            yield {**row, "table": "operations", "order": order, "start": start, **outcome}


def evaluate_mechanisms(experiment: MechanismsExperiment, seed: int, runs: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:

        def run(condition: Condition) -> list[Row]:
            return list(evaluate(condition, experiment, seed, Path(scratch)))

        rows = [row for rows in ordered_map(run, CONDITIONS, 1) for row in rows]
    runs.write_text(json.dumps(rows))
