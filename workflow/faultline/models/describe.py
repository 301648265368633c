"""Infer how to run a model from its graph and a trial run. The config overrides each part."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from faultline.config.models import Preprocess, Wiring
from faultline.data.samples import Samples
from faultline.errors import FaultlineError, listing, suggestion
from faultline.models.audio_input import infer_audio_input
from faultline.models.blanks import with_blanks_tried
from faultline.models.category_codes import check_category_codes
from faultline.models.graph import Graph
from faultline.models.image_input import infer_image_input
from faultline.models.origin import origin_of
from faultline.models.own_labels import own_label_output, stored_classes
from faultline.models.port import Port
from faultline.models.row_input import RowInput, infer_row_input
from faultline.models.shipped import ultralytics_keys
from faultline.models.spec import Input, ModelSpec
from faultline.models.text_input import TextInput, infer_text_input
from faultline.models.text_trials import with_length_tried, with_padding_tried
from faultline.models.trial import examples, tried

_VALUES_PER_BATCH = 2**20
_TEXTS_PER_BATCH = 8  # a larger batch is mostly padding


def describe(
    path: Path, wiring: Wiring, rows: Samples | None = None, *, backbone: bool = False
) -> ModelSpec:
    """A tabular model is tried on values from `rows`. With `backbone`, the model is only a source
    of embeddings and needs no scores."""
    graph = Graph(path)
    try:
        for file in graph.files():
            if not file.is_file():
                raise FaultlineError(f"its weights {file} are missing. Put them beside the model")
        if wiring.from_hub and wiring.kind == "image":
            wiring = _with_own_preprocessing(graph, wiring)
        spec = _from_graph(graph, wiring, rows, backbone)
        if wiring.text and isinstance(spec.input, TextInput):
            if not (spec.input.max_tokens or wiring.text.max_tokens):
                spec = with_length_tried(spec)
            spec = spec if backbone else with_padding_tried(spec)
        spec = spec if backbone else tried(spec, graph, wiring)
        if not wiring.features:
            return spec
        check_category_codes(spec, graph, wiring)
        return with_blanks_tried(spec, graph)
    except FaultlineError as error:
        ending = "" if str(error).endswith(("?", ".")) else "."
        raise FaultlineError(f"{path}: {error}{ending}") from error


def _with_own_preprocessing(graph: Graph, wiring: Wiring) -> Wiring:
    """The metadata of a model on the hub cannot be read before the run has downloaded it."""
    shipped = ultralytics_keys(graph).get("preprocess", {})
    stated = wiring.preprocess.model_dump(exclude_defaults=True)
    return wiring.model_copy(update={"preprocess": Preprocess(**shipped | stated)})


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


def _from_graph(graph: Graph, wiring: Wiring, rows: Samples | None, backbone: bool) -> ModelSpec:
    model_input: Input
    origin = origin_of(graph)
    if wiring.features and rows:
        known = {
            port.name: graph.categories(port.name) if port.dtype == "object" else []
            for port in graph.inputs
        }
        model_input = infer_row_input(graph.inputs, wiring, known, rows)
    else:
        model_input = infer_input(graph.inputs, wiring)
    if backbone:
        output = embedding = wiring.embedding or graph.features()
    else:
        output = graph.without_dicts(
            score_output(graph, wiring.output or (origin.output if origin else None))
        )
        embedding = wiring.embedding or graph.last_linear_input(output) or output
    check_tensor(graph, embedding)
    embedding = (wiring.embedding or "") if wiring.features else embedding
    fixed = (graph.inputs[0].shape or (None,))[0]
    values = sum(v.size for v in model_input.feed(examples(model_input, 1)).values())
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
        label=own_label_output(graph, output),
        names=stored_classes(graph),
        repaired=bool(origin),
        remarks=list(_guesses(graph, wiring, model_input, output)),
    )


def _guesses(graph: Graph, wiring: Wiring, model_input: Input, output: str) -> Iterator[str]:
    if isinstance(model_input, RowInput):
        read = [column.name for column in model_input.columns]
        if unread := [name for name in wiring.features if name not in read]:
            yield f"It has no input for the feature(s) {listing(unread)}."
    elif not wiring.embedding:
        tensor = graph.last_linear_input(output)
        if not tensor or not graph.last_operator(tensor):
            what = "its input itself" if tensor else "its scores"
            yield f"No hidden layer was found, so the embedding is {what}. `embedding` sets this."


def score_output(graph: Graph, given: str | None) -> str:
    names = [port.name for port in graph.outputs]
    if given:
        if given not in graph.varying:
            raise FaultlineError(f"it has no output {given!r}. {suggestion(given, names)}")
        return given
    scored = [p.name for p in graph.outputs if p.dtype.startswith(("float", "bfloat", "dicts"))]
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
