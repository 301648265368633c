"""The calculators, and which tensors of a graph they read."""

import numpy as np
import pandas as pd
import pytest
from onnxruntime import quantization

from builders import SHARED, needs_shared, save_model
from faultline import FaultlineError
from faultline.config.models import Wiring
from faultline.models.describe import describe
from faultline.models.graph import Graph, channel_axis
from faultline.models.network import Network
from faultline.robustness import Bounds, calculator, neurons
from faultline.stages.robustness.coverage import CALCULATORS
from faultline.stages.robustness.instrumented import InstrumentedModel, choose_layers

RNG = np.random.default_rng(0)


@needs_shared
@pytest.mark.parametrize("unit", ["element", "channel"])
@pytest.mark.parametrize("batch", [1, 7, 60])
def test_golden_counts(unit, batch):
    stored = np.load(SHARED / "golden/coverage/activations.npz")
    layers = ("conv1", "pool1", "conv2", "fc1", "probs")
    sets = {
        split: neurons([stored[f"{split}/{name}"] for name in layers], unit=unit, channel_axis=-1)
        for split in ("train", "test")
    }
    bounds = Bounds(margin=0).update(sets["train"])
    expected = pd.read_csv(SHARED / "golden/coverage/expected.csv")
    assert set(expected["criterion"]) == set(CALCULATORS)
    for row in expected.itertuples():
        setting = {"t": row.parameter} if row.criterion == "nc" else {}
        if row.criterion in ("kmnc", "tknc", "tknp"):
            setting = {"k": int(row.parameter)}
        counter = calculator(row.criterion, bounds, **setting)
        for start in range(0, len(sets[row.split].values), batch):
            counter.update(sets[row.split].take(slice(start, start + batch)))
        assert counter.get_coverage().covered == getattr(row, unit), row


def test_counts_worked_out_on_paper():
    bounds = Bounds(margin=0).update(neurons([[[0, 0, 5], [3, 9, 5]]]))
    batch = neurons([[[3, -1, 5], [1.5, 10, 5], [5, 5, 5]]])
    expected = {"nc": (3, 3), "snac": (2, 3), "nbc": (3, 6), "kmnc": (3, 9)}
    for name, counts in expected.items():
        assert calculator(name, bounds).update(batch).get_coverage() == (*counts, "channel")
    assert calculator("tknc", k=1).update(batch).get_coverage().covered == 3
    assert calculator("tknp", k=2).update(batch).get_coverage().value == 3


@pytest.mark.parametrize("name", CALCULATORS)
@pytest.mark.parametrize("unit", ["element", "channel"])
def test_merged_shards_equal_one_pass(name, unit):
    def random_neurons(count, seed):
        rng = np.random.default_rng(seed)
        layers = rng.normal(size=(count, 30, 2, 2)) - 1, rng.integers(3, size=(count, 9))
        return neurons(layers, unit=unit)

    reference = random_neurons(12, 0)
    batch = random_neurons(20, 1)
    bounds = Bounds().update(reference)
    first_half = Bounds().update(reference.take(slice(5)))
    second_half = Bounds().update(reference.take(slice(5, 12)))
    whole = calculator(name, bounds).update(batch)
    merged = calculator(name, first_half.merge(second_half))
    for rows in (slice(11, 20), slice(0, 0), slice(0, 3), slice(2, 11)):
        merged.merge(calculator(name, bounds).update(batch.take(rows)))
    assert merged.get_coverage() == whole.get_coverage() and whole.get_coverage().unit == unit
    assert (
        calculator(name, bounds).update(batch.take(slice(1))).get_coverage() != whole.get_coverage()
    )


def test_rounding_does_not_cross_the_bounds():
    values = RNG.random((40, 200)).astype("f")
    rounded = neurons([values + RNG.uniform(-2e-6, 2e-6, values.shape)])
    exact = Bounds(margin=0).update(neurons([values]))
    usual = Bounds().update(neurons([values]))
    assert calculator("nbc", exact).update(rounded).get_coverage().covered > 100
    assert calculator("nbc", usual).update(rounded).get_coverage().covered == 0


def test_mistakes_are_refused_rather_than_counted_as_zero():
    batch = neurons([np.ones((2, 3))])
    other = neurons([np.ones((2, 3))], unit="element")
    for mistake, message in (
        (lambda: calculator("nbc"), "need `bounds`"),
        (lambda: calculator("kmnc", Bounds()), "no data"),
        (lambda: calculator("nc").get_coverage(), "no data"),
        (lambda: calculator("nc").update(batch).update(other), "same layers and unit"),
        (lambda: calculator("nc").merge(calculator("nc", t=1)), "can merge"),
        (lambda: neurons([[[np.nan]]]), "NaN"),
    ):
        with pytest.raises(FaultlineError, match=message):
            mistake()


WEIGHTS = {
    "k": RNG.normal(size=(4, 1, 3, 3)),
    "w": RNG.normal(size=(4, 5)),
    "v": RNG.normal(size=(5, 3)),
}
WEIGHTS = {name: values.astype("f") for name, values in WEIGHTS.items()} | {"one": np.float32(1)}


def network(path, activation):
    nodes = [
        ("Sigmoid", "x", "squashed"),  # before any layer, so preprocessing
        ("Conv", "squashed k", "c"),
        *activation,
        ("GlobalAveragePool", "a", "pooled"),
        ("Flatten", "pooled", "flat"),
        ("MatMul", "flat w", "m"),
        ("Relu", "m", "not_a_relu"),
        ("MatMul", "not_a_relu v", "logits"),
        ("Sigmoid", "logits", "y"),
    ]
    return save_model(path, nodes, {"x": ("f", ["n", 1, 8, 8])}, {"y": ("f", ["n", 3])}, WEIGHTS)


@pytest.mark.parametrize(
    "activation",
    [
        [("Relu", "c", "a")],
        [("Tanh", "c", "a")],
        [("Sigmoid", "c", "gate"), ("Mul", "c gate", "a")],
        [("Erf", "c", "e"), ("Add", "e one", "f"), ("Mul", "c f", "g"), ("Mul", "g one", "a")],
    ],
    ids=["relu", "tanh", "silu", "gelu"],
)
def test_layers_are_chosen_by_operator(tmp_path, activation):
    graph = Graph(network(tmp_path / "m.onnx", activation))
    assert choose_layers(graph, "y", []) == ["a", "not_a_relu"]
    assert choose_layers(graph, "y", ["MatMul", "c"]) == ["m", "logits", "c"]
    for wrong, message in (("Elu", "has no Elu"), ("pooleds", "Did you mean 'pooled'")):
        with pytest.raises(FaultlineError, match=message):
            choose_layers(graph, "y", [wrong])


def test_channels_are_followed_through_a_transpose(tmp_path):
    moved = [("Transpose", "c", "t", {"perm": [0, 2, 3, 1]}), ("Relu", "t", "r")]
    path = network(tmp_path / "m.onnx", [*moved, ("Transpose", "r", "a", {"perm": [0, 3, 1, 2]})])
    assert [channel_axis(Graph(path), name) for name in ("c", "r", "a", "m")] == [1, 3, 1, -1]
    images = list(RNG.integers(256, size=(3, 8, 8), dtype=np.uint8))
    outputs = (
        InstrumentedModel(describe(path, Wiring()), ["r", "pooled"]).run(images, "abc").neurons
    )
    np.testing.assert_allclose(outputs.values[:, :4], outputs.values[:, 4:], rtol=1e-5)


@pytest.mark.parametrize("form", ["QDQ", "QOperator", "dynamic"])
def test_reading_a_quantised_models_layers_leaves_its_scores(tmp_path, form):
    images = RNG.integers(256, size=(16, 8, 8), dtype=np.uint8)
    feed = {"x": (images[:, None] / 255).astype("f")}

    class Calibration(quantization.CalibrationDataReader):
        batches = iter([feed])

        def get_next(self):
            return next(self.batches, None)

    paths = network(tmp_path / "m.onnx", [("Relu", "c", "a")]), tmp_path / "q.onnx"
    if form == "dynamic":
        quantization.quantize_dynamic(*paths, weight_type=quantization.QuantType.QUInt8)
    else:
        quantization.quantize_static(*paths, Calibration(), quantization.QuantFormat[form])
    spec = describe(paths[1], Wiring(scores="probabilities"))
    layers = choose_layers(Graph(paths[1]), spec.output, [])
    outputs = InstrumentedModel(spec, layers).run(list(images), "x" * 16)
    assert outputs.neurons.layout.widths == (4, 5)
    np.testing.assert_allclose(outputs.scores, Network(spec).run(feed)[0], atol=1e-6)
