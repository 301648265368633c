"""Passes over a model, beside bare onnxruntime on tensors that are ready. Two threads each.

These time the internal functions that the workflow's jobs call.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import pandas as pd

from faultline.arrays import Array
from faultline.config.datasets import Dataset
from faultline.config.models import Wiring
from faultline.data.datasets import read_samples
from faultline.data.samples import Samples
from faultline.models import training
from faultline.models.decision import Decision
from faultline.models.describe import describe
from faultline.models.inference import extract
from faultline.models.network import Network
from faultline.models.spec import ModelSpec
from faultline.parallel import batches, ordered_map
from faultline.regions import composition, draw_triplets
from faultline.stages.regions.adaptive import adaptive_shares, cell_shares
from faultline.stages.regions.composition import lattice
from faultline.stages.regions.scoring import TripletScorer
from faultline.stages.regions.stage import Grid
from studies.common.datasets import load_images, main_file
from studies.common.models import bare_session, image_input, resnet_backbone, resnet_wiring
from studies.common.results import Row
from studies.common.timing import Comparison, Workspace, time_in_turns

_THREADS = 2
_SEX = Decision(["F", "M"])
_TRUTH_STEPS = 64  # of the lattice that gives the true shares: 2,145 model calls a triplet
_TARGET_ERROR = 0.5  # in percentage points


def _read_xrays(table: Path, part: tuple[float, float] = (0.6, 1)) -> Samples:
    keys = {"table": str(table), "columns": {"label": "sex", "id": "patient_id"}, "part": part}
    return read_samples(Dataset.model_validate(keys))


@cache
def _fit_model(table: Path, scratch: Path, side: int) -> ModelSpec:
    """A head for sex on ResNet-18."""
    path = scratch / f"{side}.onnx"
    backbone = resnet_backbone(path, side)
    train = _read_xrays(table, (0, 0.6))
    embeddings = np.vstack([batch for _, batch in extract(backbone, train, _THREADS)])
    head = training.fit_head(embeddings, _SEX.truth(train), l2=100)
    onnx.save(training.export_head(backbone, *head), path)
    return describe(path, resnet_wiring(side))


def _xray_task(workspace: Workspace, side: int) -> tuple[ModelSpec, Samples]:
    table = main_file(workspace.folders, "cxr_nih")
    return _fit_model(table, workspace.scratch, side), _read_xrays(table)


def _draw_triplets(samples: Samples, per_class: int) -> list[list[int]]:
    y_true = _SEX.truth(samples)
    triplets = []
    for label in (0, 1):
        rows = np.flatnonzero(y_true == label)
        triplets += rows[draw_triplets(rows, per_class)].tolist()
    return triplets


def _bare_model(path: str, batch_size: int) -> Callable[[Array], Array]:
    session = bare_session(path, _THREADS)
    name = session.get_inputs()[0].name

    def run(tensors: Array) -> Array:
        parts = batches(len(tensors), batch_size)
        return np.vstack([session.run(None, {name: tensors[part]})[0] for part in parts])

    return run


def extraction(workspace: Workspace) -> Comparison:
    n_rounds = 5
    spec, samples = _xray_task(workspace, 224)
    run_bare = _bare_model(spec.path, spec.batch)
    tensors = image_input(spec).tensors(
        [image_input(spec).load(source) for source in samples.sources]
    )
    passes = [extract(spec, samples, _THREADS) for _ in range(n_rounds + 1)]  # this opens the model

    def with_faultline() -> Array:
        return np.vstack([scores for scores, _ in passes.pop()])

    return time_in_turns(with_faultline, lambda: run_bare(tensors), n_rounds, atol=1e-3)


def region_scoring(workspace: Workspace) -> Comparison:
    spec, samples = _xray_task(workspace, 224)
    triplets = _draw_triplets(samples, 6)
    scorer = TripletScorer(spec, _SEX, samples)
    run_bare = _bare_model(spec.path, spec.batch)
    grid = Grid()

    # The same grid on the bare model shows which images it has to score.
    scored_batches = []

    def run_and_record(batch: Array) -> Array:
        scored_batches.append(batch)
        return run_bare(batch)

    bare_shares = [
        composition(run_and_record, image_input(spec).tensors(scorer.pixels(triplet))).shares
        for triplet in triplets
    ]
    tensors = np.vstack(scored_batches)

    def with_faultline() -> object:
        scored = ordered_map(lambda triplet: scorer.composition(triplet, grid), triplets, _THREADS)
        return [result.shares for result in scored]

    def with_onnxruntime() -> object:
        run_bare(tensors)
        return bare_shares

    return time_in_turns(with_faultline, with_onnxruntime, 3, atol=1e-3)


def fixed_batch(workspace: Workspace) -> Comparison:
    """A model that was exported for one image a call."""
    spec = describe(workspace.folders["models"] / "winml_mnist.onnx", Wiring())
    pixels, _ = load_images(workspace.folders, "mnist", "test")
    tensors = image_input(spec).tensors(pixels[..., None])
    network = Network(spec)
    run_bare = _bare_model(spec.path, 1)
    parts = batches(len(tensors), spec.batch)

    def run_batch(part: slice) -> Array:
        return network.run({image_input(spec).name: tensors[part]})[0]

    def with_faultline() -> Array:
        return np.vstack(list(ordered_map(run_batch, parts, _THREADS)))

    return time_in_turns(with_faultline, lambda: run_bare(tensors), 11, atol=1e-4)


class _CachedTriangle:
    """The logits on a triplet's triangle, by their place on a lattice of 128 steps."""

    def __init__(self, scorer: TripletScorer, triplet: list[int]) -> None:
        self._scorer = scorer
        self._triplet = triplet
        self._cache: dict[tuple[int, int], Array] = {}

    def logits(self, weights: Array) -> Array:
        places = (weights[:, 1:] * 2 * _TRUTH_STEPS).round().astype(int).tolist()
        keys = [(j, k) for j, k in places]
        missing = [index for index, key in enumerate(keys) if key not in self._cache]
        if missing:
            logits = self._scorer.logits(self._triplet, weights[missing])
            self._cache.update(zip((keys[index] for index in missing), logits, strict=True))
        return np.array([self._cache[key] for key in keys])

    def interpolated_shares(self) -> Array:
        """Each class's area on the finest lattice. Call it first, while the cache is empty."""
        shares = np.zeros(self.logits(lattice(_TRUTH_STEPS)).shape[1])
        for j, k in self._cache:
            for step in (2, -2):  # the cell that points up, and the one that points down
                corners = [(j, k), (j + step, k), (j, k + step)]
                if all(corner in self._cache for corner in corners):
                    logits = np.array([self._cache[corner] for corner in corners])
                    for label, share in cell_shares(logits).items():
                        shares[label] += share / _TRUTH_STEPS**2
        return shares


def _grid_errors(scorer: TripletScorer, triplet: list[int]) -> list[Row]:
    triangle = _CachedTriangle(scorer, triplet)
    truth = triangle.interpolated_shares()

    def row(grid: str, setting: float, shares: Array | list[float], calls: int) -> Row:
        error = 100 * np.abs(shares - truth).max()
        return {"grid": grid, "setting": setting, "error": error, "calls": calls}

    rows = []
    for tolerance in (0.05, 0.02, 0.01, 0.005, 0.0025):
        rows.append(row("adaptive", tolerance, *adaptive_shares(triangle.logits, tolerance)))
    for steps in (8, 16, 32, 64):
        y_pred = triangle.logits(lattice(steps)).argmax(axis=1)
        shares = np.bincount(y_pred, minlength=2) / len(y_pred)
        rows.append(row("lattice", steps, shares, len(y_pred)))
    return rows


def _calls_for_target(means: pd.DataFrame) -> float:
    """Interpolated between the nearest settings, on logarithmic scales."""
    means = means.sort_values("error")
    errors = means["error"]
    assert errors.min() < _TARGET_ERROR < errors.max(), "no setting lies on each side"
    return np.exp(np.interp(np.log(_TARGET_ERROR), np.log(errors), np.log(means["calls"])))


def composition_calls(workspace: Workspace) -> Comparison:
    """Model calls for a mean error of 0.5 points: the adaptive grid beside counting on a lattice.

    The errors of every setting go to the log.
    """
    spec, samples = _xray_task(workspace, 128)
    scorer = TripletScorer(spec, _SEX, samples)
    triplets = _draw_triplets(samples, 10)
    by_triplet = ordered_map(lambda triplet: _grid_errors(scorer, triplet), triplets, _THREADS)
    groups = pd.DataFrame([row for rows in by_triplet for row in rows]).groupby(["grid", "setting"])
    means = groups.mean()
    print(means.assign(largest=groups["error"].max()).round(2))
    adaptive = _calls_for_target(means.loc["adaptive"])
    counting = _calls_for_target(means.loc["lattice"])
    return Comparison(adaptive, counting, counting / adaptive)
