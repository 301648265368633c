"""The two evaluations of the mechanisms stage, on digit models with and without a planted bias."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from faultline.arrays import Array
from faultline.config.models import Wiring
from faultline.demo.digits import CLASSES, DIGIT_TRUTH, FEATURE_WORDS, load_mnist, plant_feature
from faultline.demo.workers import SimulatedCrowd, WorkerView, simulate_study
from faultline.models.decision import Decision
from faultline.models.describe import describe
from faultline.models.inference import Predict, make_predictor
from faultline.models.training import export_network, fit_network
from faultline.stages.mechanisms.cases import Case, Casebook, choose
from faultline.stages.mechanisms.concepts import written
from faultline.stages.mechanisms.config import Fallibility, Inquiry, Workers
from faultline.stages.mechanisms.interventions import Bench
from faultline.stages.mechanisms.saliency import Explainer
from faultline.stages.mechanisms.study import Study
from studies.config import MechanismsExperiment

FIXED = 5


@dataclass(frozen=True)
class Condition:
    """How often the feature goes with `odd`, and its absence with `even`. 0.5 is chance."""

    feature: str | None
    strength: str
    in_training: float
    in_audit: float


CONDITIONS = [
    *(Condition(feature, "strong", 1, 1) for feature in FEATURE_WORDS),
    *(Condition(feature, "weak", 0.7, 0.7) for feature in FEATURE_WORDS),
    *(Condition(feature, "control", 0.5, 0.5) for feature in (*FEATURE_WORDS, None)),
    # The audited data has the bias but the model does not, which only saliency can tell.
    Condition("mark", "unused", 0.5, 1),
    # The same with a colour, which only an experiment can tell from the stroke that has it.
    Condition("colour", "confounded", 0.5, 1),
]
COSTED = [CONDITIONS[0], CONDITIONS[6]]  # the mark, strong and as a control
_TRAINING = 3000


@dataclass(frozen=True)
class Prepared:
    book: Casebook
    views: dict[str, WorkerView]
    misled: float  # the accuracy where the feature misleads
    pictures: Array
    predict: Predict


def prepare(condition: Condition, seed: int, folder: Path) -> Prepared:
    """Fit a model and map its saliency."""
    rng = np.random.default_rng(seed)
    pixels, digits = load_mnist()
    order = rng.permutation(len(digits))
    pixels, digits = pixels[order].reshape(-1, 28, 28), digits[order]
    odd = digits % 2 == 1
    chance = np.where(np.arange(len(odd)) < _TRAINING, condition.in_training, condition.in_audit)
    on = odd == (rng.random(len(odd)) < chance)
    planted = [
        plant_feature(image, digit, condition.feature, flag)
        for image, digit, flag in zip(pixels, digits, on, strict=True)
    ]
    images = np.array([image for image, _, _ in planted], dtype=np.float32)
    tensors = images[:_TRAINING].transpose(0, 3, 1, 2) / 255
    fitted = fit_network(tensors, odd[:_TRAINING], hidden=[64], epochs=20, l2=1, seed=seed)
    onnx.save(export_network(fitted, tensors.shape[1:]), path := folder / "model.onnx")

    spec, decision = describe(path, Wiring()), Decision(CLASSES)
    predict, held = make_predictor(spec, decision, 1), slice(_TRAINING, None)
    said, truth = predict(list(images[held]))[0].argmax(axis=1), odd[held].astype(int)
    pairs = zip(pixels[held], digits[held], strict=True)
    misled = predict(
        [
            plant_feature(image, digit, condition.feature, digit % 2 == 0)[0]
            for image, digit in pairs
        ]
    )[0].argmax(axis=1)
    names = [[CLASSES[index] for index in side] for side in (truth, said)]
    chosen, classes = choose(names[0], names[1], [], np.arange(len(said)), Inquiry(), seed)
    explainer = Explainer(spec, decision, "auto", np.median(images[held][chosen], axis=(0, 1, 2)))
    cases, views = [], {}
    for position, i in enumerate(chosen):
        found = explainer.explain(images[held][i], said[i], seed)
        cases.append(Case(str(i), str(i), names[0][i], names[1][i], "", i, position, found.flat))
        views[str(i)] = found.heat, *planted[_TRAINING + i][1:]
    accuracy = float(np.mean(misled == truth))
    return Prepared(Casebook(cases, classes), views, accuracy, images[held][chosen], predict)


def _run(
    condition: Condition, model: Prepared, crowd: SimulatedCrowd, inquiry: Inquiry
) -> dict[str, Any]:
    biased = condition.strength in ("strong", "weak")
    record: dict[str, Any] = {"needed": None}

    def watch(study: Study, count: int) -> None:
        accused = [written(r["concept"]) for r in study.comparison if r["verdict"] == "unexpected"]
        named = (
            any(FEATURE_WORDS[str(condition.feature)] in one for one in accused) if biased else None
        )
        # Saying nothing about a sound model is correct only once there is nothing left to ask.
        correct = named if biased else not accused
        settled = correct and (biased or not study.wanted)
        record.update(
            named=named,
            accused=bool(accused),
            correct=correct,
            unexpected=" | ".join(accused),
            operations=count,
            needed=(record["needed"] or count) if settled else None,
        )

    answers = simulate_study(model.book, inquiry, crowd, watch)
    last = Study(model.book, answers, inquiry)
    Bench(last, model.pictures, CLASSES, model.predict).try_unexpected()
    watch(last, len(answers))
    return record | {"cost": float(sum(answer.price for answer in answers))}


def evaluate(
    condition: Condition, experiment: MechanismsExperiment, seed: int, folder: Path
) -> Iterator[dict[str, Any]]:
    """The default settings as `biases`, and for two conditions every other as `operations`."""
    model = prepare(condition, seed, folder)
    about = {"feature": condition.feature or "none", "strength": condition.strength, "seed": seed}
    perfect = Fallibility(workers=experiment.fallible.workers, error=0, vague=0, precise=0)
    ample = Inquiry(budget=Decimal(10**6))
    for name, rates in (("perfect", perfect), ("fallible", experiment.fallible)):
        crowd, row = (
            SimulatedCrowd(DIGIT_TRUTH, model.views, rates, seed),
            about | {"simulated_workers": name},
        )
        yield (
            row
            | {"table": "biases", "misled_accuracy": model.misled}
            | _run(condition, model, crowd, ample)
        )
        for order, operations in experiment.orders.items() if condition in COSTED else ():
            for start in (*experiment.starts, FIXED):
                workers = Workers(start=start, most=FIXED)
                inquiry = ample.model_copy(update={"order": operations, "workers": workers})
                settings = {"table": "operations", "order": order, "start": start}
                yield row | settings | _run(condition, model, crowd, inquiry)
