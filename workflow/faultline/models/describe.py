"""Infer how to run a model from its graph and from trial runs. The config overrides each part."""

from pathlib import Path

import numpy as np

from faultline.config.inputs import Preprocessing
from faultline.config.models import Wiring
from faultline.data.kinds import IMAGES, kind_of_model
from faultline.data.samples import Samples
from faultline.errors import FaultlineError, listing, suggestion
from faultline.models import trial_runs
from faultline.models.audio_input import infer_audio_input
from faultline.models.graph import Graph, stored_classes
from faultline.models.image_input import infer_image_input
from faultline.models.port import Port
from faultline.models.repair_records import read_origin
from faultline.models.row_input import RowInput, infer_row_input
from faultline.models.shipped import ultralytics_keys
from faultline.models.spec import Input, ModelSpec, example_samples
from faultline.models.text_input import TextInput, infer_text_input

_VALUES_PER_BATCH = 2**20
_MAX_BATCH = 256
_MAX_TEXT_BATCH = 8  # a larger batch is mostly padding


def describe(
    path: Path, wiring: Wiring, rows: Samples | None = None, *, backbone: bool = False
) -> ModelSpec:
    """Work out how to feed the model at `path`, and how to read its outputs.

    A tabular model is tried on values from `rows`. A `backbone` is only a source of embeddings,
    and needs no scores.
    """
    graph = Graph(path)
    try:
        for file in graph.files():
            if not file.is_file():
                raise FaultlineError(f"its weights {file} are missing. Put them beside the model")
        if wiring.from_hub and kind_of_model(wiring) is IMAGES:
            wiring = _with_preprocessing_from_metadata(graph, wiring)
        spec = _read_graph(graph, wiring, rows, backbone)
        return _refine_by_trial_runs(spec, graph, wiring, backbone)
    except FaultlineError as error:
        ending = "" if str(error).endswith(("?", ".")) else "."
        raise FaultlineError(f"{path}: {error}{ending}") from error


def _with_preprocessing_from_metadata(graph: Graph, wiring: Wiring) -> Wiring:
    """The metadata of a model on the hub cannot be read before the run has downloaded it."""
    shipped = ultralytics_keys(graph).get("preprocess", {})
    configured = wiring.preprocess.model_dump(exclude_defaults=True)
    return wiring.model_copy(update={"preprocess": Preprocessing(**shipped | configured)})


def _read_graph(graph: Graph, wiring: Wiring, rows: Samples | None, backbone: bool) -> ModelSpec:
    origin = read_origin(graph)
    model_input: Input
    if wiring.features and rows:
        categories = {
            port.name: graph.categories(port.name) if port.dtype == "object" else []
            for port in graph.inputs
        }
        model_input = infer_row_input(graph.inputs, wiring, categories, rows)
    else:
        model_input = infer_input(graph.inputs, wiring)

    if backbone:
        output = embedding = wiring.embedding or graph.backbone_output()
    else:
        named_output = wiring.output or (origin.output if origin else None)
        output = graph.before_zipmap(find_score_output(graph, named_output))
        embedding = wiring.embedding or graph.last_linear_input(output) or output
    check_tensor(graph, embedding)
    if wiring.features and not wiring.embedding:
        embedding = ""  # the features themselves

    input_shape = graph.inputs[0].shape
    fixed_batch = input_shape[0] if input_shape else None
    batch = _choose_batch_size(graph, wiring, model_input)
    # A freed batch rounds differently, and stored answers are tied to a fitted model's bytes.
    if backbone and fixed_batch:
        batch = fixed_batch
    return ModelSpec(
        path=str(graph.path),
        input=model_input,
        output=output,
        embedding=embedding,
        batch=1 if model_input.one_at_a_time else batch,
        fixed_batch=fixed_batch,
        provider=wiring.provider,
        device=wiring.device,
        label=graph.label_output(output),
        names=stored_classes(graph),
        repaired=bool(origin),
        remarks=_remarks_on_guesses(graph, wiring, model_input, output),
    )


def _refine_by_trial_runs(
    spec: ModelSpec, graph: Graph, wiring: Wiring, backbone: bool
) -> ModelSpec:
    if wiring.text and isinstance(spec.input, TextInput):
        if not (spec.input.max_tokens or wiring.text.max_tokens):
            spec = trial_runs.infer_token_limit(spec)
        if not backbone:
            spec = trial_runs.avoid_harmful_padding(spec)
    if not backbone:
        spec = trial_runs.infer_scores(spec, graph, wiring)
    if wiring.features:
        trial_runs.check_category_codes(spec, graph, wiring)
        spec = trial_runs.infer_missing_value_support(spec, graph)
    return spec


def check_tensor(graph: Graph, name: str) -> None:
    """Refuse a name that is not that of a tensor computed from the input."""
    if name not in graph.varying:
        tensors = [tensor for tensor in reversed(graph.producers) if tensor in graph.varying]
        remedy = suggestion(name, tensors)
        raise FaultlineError(f"The model computes no tensor {name!r} from its input. {remedy}")


def infer_input(ports: list[Port], wiring: Wiring) -> Input:
    """Infer the input of a model of sounds, texts or images."""
    if wiring.audio:
        return infer_audio_input(ports, wiring.audio)
    if wiring.text:
        return infer_text_input(ports, wiring.text)
    return infer_image_input(ports, wiring.preprocess)


def _choose_batch_size(graph: Graph, wiring: Wiring, model_input: Input) -> int:
    feed = model_input.feed(example_samples(model_input, 1))
    if wiring.batch:
        return wiring.batch
    if graph.depends_on_batch():
        return 1
    values_per_sample = sum(values.size for values in feed.values())
    limit = _MAX_TEXT_BATCH if wiring.text else _MAX_BATCH
    return int(np.clip(_VALUES_PER_BATCH // values_per_sample, 1, limit))


def _remarks_on_guesses(graph: Graph, wiring: Wiring, model_input: Input, output: str) -> list[str]:
    if isinstance(model_input, RowInput):
        used = {column.name for column in model_input.columns}
        unused = [name for name in wiring.features if name not in used]
        return [f"It has no input for the feature(s) {listing(unused)}."] if unused else []
    if wiring.embedding:
        return []
    tensor = graph.last_linear_input(output)
    if tensor and graph.last_operator(tensor):
        return []
    fallback = "its input itself" if tensor else "its scores"
    return [f"No hidden layer was found, so the embedding is {fallback}. `embedding` sets this."]


def find_score_output(graph: Graph, named_output: str | None) -> str:
    """Check the output that the config names, or find the only one that can hold the scores."""
    outputs = [port.name for port in graph.outputs]
    if named_output:
        if named_output not in graph.varying:
            remedy = suggestion(named_output, outputs)
            raise FaultlineError(f"it has no output {named_output!r}. {remedy}")
        return named_output

    float_outputs = [
        port.name for port in graph.outputs if port.dtype.startswith(("float", "bfloat", "dicts"))
    ]
    if not float_outputs:
        raise FaultlineError(
            f"its outputs {listing(outputs)} hold whole numbers. Export it with its scores, "
            "or set `output` to the tensor that holds them"
        )
    # An output that another is computed from is a feature, or the logits of those probabilities.
    intermediates: set[str] = set()
    for output in float_outputs:
        for node in graph.ancestors(output):
            intermediates.update(node.input)
    final_outputs = [
        name for name in float_outputs if name not in intermediates and graph.last_operator(name)
    ]
    originals = [name for name in final_outputs if not _copies_intermediate(graph, name)]
    candidates = originals or final_outputs
    if len(candidates) != 1:
        raise FaultlineError(
            f"it has several outputs. Set `output` to one of {listing(float_outputs)}"
        )
    return candidates[0]


def _copies_intermediate(graph: Graph, output: str) -> bool:
    """Whether an exporter made this output by copying a tensor that other nodes read too."""
    producer = graph.producers[output]
    if producer.op_type != "Identity":
        return False
    n_readers = sum(producer.input[0] in node.input for node in graph.model.graph.node)
    return n_readers > 1
