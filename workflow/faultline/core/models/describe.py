"""Infer how to run a model from its graph and a trial run. The config overrides each part."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from faultline.core.config.models import Scores, Wiring
from faultline.core.errors import FaultlineError, listing, suggestion
from faultline.core.models.audio_input import infer_audio_input
from faultline.core.models.graph import LINEAR, Graph
from faultline.core.models.image_input import infer_image_input
from faultline.core.models.network import Network
from faultline.core.models.port import Port
from faultline.core.models.spec import Input, ModelSpec
from faultline.core.models.text_input import infer_text_input

_VALUES_PER_BATCH = 2**20
_TEXTS_PER_BATCH = 8  # a larger batch is mostly padding
_UNBOUNDED = LINEAR | {"Add", "QLinearAdd", "BatchNormalization", "LogSoftmax"}


def describe(path: Path, wiring: Wiring, *, backbone: bool = False) -> ModelSpec:
    """With `backbone`, the model is only a source of embeddings and needs no scores."""
    graph = Graph(path)
    try:
        for file in graph.files():
            if not file.is_file():
                raise FaultlineError(f"its weights {file} are missing. Put them beside the model")
        spec = _from_graph(graph, wiring, backbone)
        return spec if backbone else _with_scores(spec, graph, wiring.scores)
    except FaultlineError as error:
        ending = "" if str(error).endswith(("?", ".")) else "."
        raise FaultlineError(f"{path}: {error}{ending}") from error


def check_tensor(graph: Graph, name: str) -> None:
    if name not in graph.varying:
        remedy = suggestion(name, [n for n in reversed(graph.producers) if n in graph.varying])
        raise FaultlineError(f"The model computes no tensor {name!r} from its input. {remedy}")


def infer_input(ports: list[Port], wiring: Wiring) -> Input:
    if wiring.audio:
        return infer_audio_input(ports, wiring.audio)
    if wiring.text:
        return infer_text_input(ports, wiring.text)
    return infer_image_input(ports, wiring.preprocess)


def _from_graph(graph: Graph, wiring: Wiring, backbone: bool) -> ModelSpec:
    model_input = infer_input(graph.inputs, wiring)
    if backbone:
        output = embedding = wiring.embedding or graph.features()
    else:
        output = graph.without_dicts(_score_output(graph, wiring.output))
        embedding = wiring.embedding or graph.last_linear_input(output) or output
    check_tensor(graph, embedding)
    fixed = (graph.inputs[0].shape or (None,))[0]
    values = sum(v.size for v in model_input.feed(_examples(model_input, 1)).values())
    most = 1 if graph.depends_on_batch() else _TEXTS_PER_BATCH if wiring.text else 256
    batch = wiring.batch or int(np.clip(_VALUES_PER_BATCH // values, 1, most))
    # A freed batch rounds differently, and stored answers are tied to a fitted model's bytes.
    if backbone and fixed:
        batch = fixed
    return ModelSpec(
        path=str(graph.path),
        input=model_input,
        output=output,
        embedding=embedding,
        batch=1 if model_input.one_at_a_time else batch,
        fixed_batch=fixed,
        provider=wiring.provider,
        device=wiring.device,
    )


def _examples(model_input: Input, count: int) -> list[Any]:
    rng = np.random.default_rng(0)
    return [model_input.example(rng) for _ in range(count)]


def _score_output(graph: Graph, given: str | None) -> str:
    names = [port.name for port in graph.outputs]
    if given:
        if given not in graph.varying:
            raise FaultlineError(f"it has no output {given!r}. {suggestion(given, names)}")
        return given
    scored = [p.name for p in graph.outputs if p.dtype.startswith(("float", "dicts"))]
    if not scored:
        raise FaultlineError(
            f"its outputs {listing(names)} hold whole numbers. Export it with its scores, "
            "or set `output` to the tensor that holds them"
        )
    # An output that another is computed from is a feature, or the logits of those probabilities.
    used = {name for output in scored for node in graph.ancestors(output) for name in node.input}
    last = [name for name in scored if name not in used and graph.last_operator(name)]
    last = [name for name in last if not _copies(graph, name) & used] or last
    if len(last) != 1:
        raise FaultlineError(f"it has several outputs. Set `output` to one of {listing(scored)}")
    return last[0]


def _copies(graph: Graph, output: str) -> set[str]:
    """The tensor that an exporter copied to give it an output's name, if others read it too."""
    node = graph.producers[output]
    if node.op_type != "Identity":
        return set()
    readers = [other for other in graph.model.graph.node if node.input[0] in other.input]
    return {node.input[0]} if len(readers) > 1 else set()


def _with_scores(spec: ModelSpec, graph: Graph, given: Scores | None) -> ModelSpec:
    feed = spec.input.feed(_examples(spec.input, 4))
    try:
        trial = Network(spec).run(feed)[0]
    except FaultlineError:
        # Exports often declare a free batch and then reshape to one sample.
        spec = replace(spec, batch=1)
        trial = Network(spec).run(feed)[0]
    operator = graph.last_operator(spec.output)
    width = trial.shape[1]
    trial = trial[np.isfinite(trial).all(axis=1)]
    bounded = bool(((trial >= 0) & (trial <= 1.001)).all())
    sums_to_one = width > 1 and bool(np.allclose(trial.sum(axis=1), 1, atol=0.02))
    squashed = operator.removeprefix("QLinear") in ("Sigmoid", "HardSigmoid", "Softmax")
    if given:
        scores = given
    elif squashed or (len(trial) and bounded and sums_to_one):
        scores = "probabilities"
    elif operator in _UNBOUNDED or not bounded or not len(trial) or width > 2:
        scores = "logits"
    else:
        raise FaultlineError(
            f"its output {spec.output!r} comes from {operator} and could be either kind of score. "
            "Set `scores` to logits or probabilities"
        )
    independent = scores == "probabilities" and width > 1 and not sums_to_one
    return replace(
        spec, scores=scores, width=width, independent=independent and "Softmax" not in operator
    )
