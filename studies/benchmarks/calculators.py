"""What the six calculators cost on ResNet-18, beside bare onnxruntime, and the stage's memory.

    python benchmarks/calculators.py

Both sides use one thread and take turns. Ours starts from pixels, and the peer from ready tensors.
Memory is the peak of the job that the workflow runs, on images of 64 pixels.
"""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from PIL import Image
from sklearn.datasets import load_sample_image

from faultline.config.inputs import Preprocessing
from faultline.config.models import Wiring
from faultline.data.samples import Samples
from faultline.models.building import resnet18
from faultline.models.decision import Decision
from faultline.models.describe import describe
from faultline.models.graph import Graph
from faultline.models.hub import RESNET_REPOSITORY, with_resnet_defaults
from faultline.robustness import Bounds, calculator
from faultline.stages.robustness.calculators import CALCULATORS
from faultline.stages.robustness.config import Criteria, Layers
from faultline.stages.robustness.jobs.bounds import measure_bounds
from faultline.stages.robustness.jobs.perturb import run_perturbation
from faultline.stages.robustness.jobs.perturbing import Choice, Recipe
from faultline.stages.robustness.layers import choose_layers
from faultline.stages.robustness.subject import Subject


def crops(count, side):
    photo, rng = load_sample_image("china.jpg"), np.random.default_rng(0)
    return [photo[y : y + side, x : x + side] for y, x in rng.integers(200, size=(count, 2))]


def spec_at(model, side):
    return describe(model, Wiring(preprocess=with_resnet_defaults(Preprocessing(size=side))))


def cost(model, unit):
    spec, options = spec_at(model, 224), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    bare = onnxruntime.InferenceSession(model, options)
    subject = Subject(spec, choose_layers(Graph(model), spec.output, []), unit)
    images = crops(spec.batch, 224)
    places, feed = [""] * len(images), spec.input.feed(images)
    bounds = Bounds().update(subject.respond(images, places).neurons)
    calculators, ratios = [calculator(name, bounds) for name in CALCULATORS], []
    for _ in range(15):
        start = time.thread_time()
        expected = bare.run(None, feed)[0]
        middle = time.thread_time()
        response = subject.respond(images, places)
        for one in calculators:
            one.update(response.neurons)
        ratios.append((time.thread_time() - middle) / (middle - start))
    np.testing.assert_allclose(response.scores, expected, atol=1e-3)
    print(f"By {unit}: {np.median(ratios):.2f} times bare inference")


def peak_memory(folder):
    choice = Choice(Decision(list(map(str, range(1000)))), 10**6, 0)
    files = (folder / name for name in ("spec.json", "samples.json", "b.npz", "o.npz", "e.npy"))
    run_perturbation(
        choice, Recipe(["shot_noise"], {}, {}), [3], Criteria(), None, (0, 10**6), *files, 2
    )
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def memory(model, folder):
    spec_at(model, 64).save(folder / "spec.json")
    for index, image in enumerate(crops(100, 64)):
        Image.fromarray(image).save(folder / f"{index}.png")
    for count in (1000, 10_000):
        sources = [str(folder / f"{index % 100}.png") for index in range(count)]
        Samples("", list(range(count)), sources, ["0"] * count).save(folder / "samples.json")
        # A forkserver's child does not inherit this process's peak.
        with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
            if count == 1000:
                files = ("spec.json", "samples.json", "b.npz")
                measure_bounds(Layers(), False, *(folder / name for name in files), 2)
            print(f"{count:,} samples: {pool.submit(peak_memory, folder).result():.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        onnx.save(resnet18(RESNET_REPOSITORY), path := Path(scratch) / "resnet18.onnx")
        cost(path, "channel")
        cost(path, "element")
        memory(path, Path(scratch))
