"""A fixed batch is freed only where that changes no output."""

from dataclasses import replace

import numpy as np
import pytest

from builders import SHARED, needs_shared, save_model, small_digits
from faultline.config.models import Wiring
from faultline.models.describe import describe
from faultline.models.network import Network

IMAGES, _, W, B = small_digits()
HEAD = ("Gemm", "f w b", "y")
CONSTANTS = {"w": W, "b": B, "row": [1, 64], "rest": [1, -1], "column": [64, 1]}


def is_freed(path, pixels, inner=()):
    """Check that the outputs equal the original's, and say whether the batch was freed."""
    spec = describe(path, Wiring())
    freed = Network(spec, inner)
    original = Network(replace(spec, batch=1), inner)
    feed = spec.input.feed(pixels[..., None])
    for actual, expected in zip(freed.run(feed), original.run(feed), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-4)
    assert original.fixed_batch == 1
    return freed.fixed_batch is None


@pytest.mark.parametrize(
    ("nodes", "inner", "freed"),
    [
        ([("Reshape", "x row", "f")], ["f"], True),
        ([("Reshape", "x rest", "f")], [], True),
        # With several samples this fails, and the next one runs but mixes them.
        ([("Reshape", "x column", "c"), ("Transpose", "c", "f")], [], False),
        ([("Flatten", "x", "g"), ("ReduceMax", "g", "m"), ("Div", "g m", "f")], [], False),
        ([("Flatten", "x", "f"), ("Transpose", "f", "t")], ["t"], False),
    ],
)
def test_the_original_is_kept_where_the_rewrite_differs(tmp_path, nodes, inner, freed):
    ports = {"x": ("f", [1, 1, 8, 8])}, {"y": ("f", [1, 1])}
    path = save_model(tmp_path / "m.onnx", [*nodes, HEAD], *ports, CONSTANTS)
    assert is_freed(path, IMAGES, inner) == freed


@needs_shared
def test_a_third_party_model_is_freed(mnist):
    assert is_freed(SHARED / "data/models/winml_mnist.onnx", mnist[0][:300])
