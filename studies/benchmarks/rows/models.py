"""Passes over a model, beside bare onnxruntime on tensors that are ready. Two threads each."""

from pathlib import Path

import numpy as np
import onnxruntime

from faultline.config.models import Wiring
from faultline.models.describe import describe
from faultline.models.inference import extract
from faultline.models.network import Network
from faultline.parallel import batches, ordered_map
from faultline.regions import composition
from faultline.stages.regions.config import Grid
from faultline.stages.regions.scoring import TripletScorer
from rows import xrays
from rows.timing import in_turns
from rows.xrays import DECISION, THREADS


def bare(path: str, size: int):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = THREADS, 4
    options.add_session_config_entry("session.force_spinning_stop", "1")  # not on our turn's time
    session = onnxruntime.InferenceSession(path, options)
    name = session.get_inputs()[0].name
    return lambda tensors: np.vstack(
        [session.run(None, {name: tensors[part]})[0] for part in batches(len(tensors), size)]
    )


def extraction(data: Path, scratch: Path):
    spec, samples, rounds = xrays.model(data, scratch, 224), xrays.samples(data), 5
    run = bare(spec.path, spec.batch)
    tensors = spec.input.tensors([spec.input.load(source) for source in samples.sources])
    passes = [extract(spec, samples, THREADS) for _ in range(rounds + 1)]  # this opens the model

    def ours():
        return np.vstack([scores for scores, _ in passes.pop()])

    return in_turns(ours, lambda: run(tensors), rounds, atol=1e-3)


def region_scoring(data: Path, scratch: Path):
    spec, triplets, grid = xrays.model(data, scratch, 224), xrays.triplets(data, 6), Grid()
    scorer, run = TripletScorer(spec, DECISION, xrays.samples(data)), bare(spec.path, spec.batch)
    fed, shares = [], []
    for three in triplets:  # the same grid on the bare model shows which images it scores
        corners = spec.input.tensors(scorer.pixels(three))
        shares.append(composition(lambda batch: fed.append(batch) or run(batch), corners).shares)
    tensors = np.vstack(fed)

    def ours():
        return list(ordered_map(lambda t: scorer.composition(t, grid).shares, triplets, THREADS))

    def peer():
        run(tensors)
        return shares

    return in_turns(ours, peer, 3, atol=1e-3)


def fixed_batch(data: Path, _: Path):
    spec = describe(data / "models/winml_mnist.onnx", Wiring())
    with np.load(data / "mnist/mnist.npz") as file:
        tensors = spec.input.tensors(file["x_test"][..., None])
    network, run, parts = Network(spec), bare(spec.path, 1), batches(len(tensors), spec.batch)

    def ours():
        each = ordered_map(lambda p: network.run({spec.input.name: tensors[p]})[0], parts, THREADS)
        return np.vstack(list(each))

    return in_turns(ours, lambda: run(tensors), 11, atol=1e-4)
