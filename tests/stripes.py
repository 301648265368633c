"""Pictures in which class k lights row k, a model that reads them rightly, and its verdicts."""

from pathlib import Path

import numpy as np
from PIL import Image

from builders import save_model
from faultline.auditing.plan import Plan
from faultline.cli.main import main
from faultline.config.reading import read_yaml
from faultline.models.describe import describe
from faultline.models.inference import extract
from faultline.models.outcomes import Outcomes
from faultline.models.predictions import make_predictions
from faultline.runner.config.loading import parse_config

SIGMOID = [("Sigmoid", "logits", "y")]


def stripes(lit):
    rows = np.isin(np.arange(6), lit)[:, None]
    return (rows * 200 + np.arange(6) * 3 + 20).astype(np.uint8)


def picture(path, lit, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(stripes(lit)).save(path, **options)
    return str(path)


def weights(count):
    return {
        "w": np.repeat(np.eye(6, count, dtype="f"), 6, axis=0) * 2,
        "b": np.full(count, -6, "f"),
    }


def stripe_model(
    count, tail=(("Identity", "logits", "y"),), path="model.onnx", more=None, **options
):
    nodes = [("Flatten", "x", "flat"), ("Gemm", "flat w b", "logits"), *tail]
    ports = {"x": ("f", ["n", 1, 6, 6])}, {"y": ("f", ["n", count])}
    return save_model(path, nodes, *ports, weights(count) | (more or {}), **options)


def audited(model, dataset, **audit):
    return {
        "models": {"m": {"path": "model.onnx", **model}},
        "datasets": {"d": dataset},
        "audits": {"a": {"model": "m", "reference": "d", **audit}},
    }


def scored(config):
    """The first audit's reference: its samples, the model's spec, the scores and the outcomes."""
    plan = Plan(parse_config(config))
    name, audit = next(iter(plan.config.audits.items()))
    samples, model = plan.samples(audit.reference), plan.config.models[audit.model]
    spec = describe(Path(model.path), model.wiring(), samples)
    scores = np.vstack([batch for batch, _ in extract(spec, samples, 1)])
    plan.decision(name).check(spec)
    outcomes = Outcomes.of(make_predictions(plan.decision(name), samples, scores, spec.scores))
    return samples, spec, scores, outcomes


def tally(config):
    """How many are labelled, and how many of those are right."""
    outcomes = scored(config)[-1]
    return outcomes.labelled.sum(), outcomes.right.sum()


def initialised(*flags):
    """The config that `init` writes, once `check` has passed it."""
    Path("faultline.yaml").unlink(missing_ok=True)
    assert main(["init", *map(str, flags)]) == 0
    assert main(["check", "faultline.yaml"]) == 0
    return read_yaml(Path("faultline.yaml"))
