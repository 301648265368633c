"""A model running in onnxruntime, with any inner tensors exposed as outputs."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from faultline.arrays import Array
from faultline.digests import check_content
from faultline.errors import FaultlineError, listing
from faultline.models.graph import Graph
from faultline.models.spec import ModelSpec, example_samples
from faultline.parallel import batches

Feed = dict[str, Array]  # a batch, by the names of the graph's inputs

_FLOAT32_SUFFIX = "/float32"  # names the float32 copy of a bfloat16 output


class Network:
    """Computes a model's scores and the `inner` tensors.

    Each call runs on one thread, and callers spread batches over the rule's threads. That keeps
    every number the same at any core count.
    """

    def __init__(self, spec: ModelSpec, inner: Sequence[str] = ()) -> None:
        self.spec = spec
        self.fixed_batch = spec.fixed_batch
        self._tensors = [spec.output, *inner]
        self._session = _open_session(Graph(Path(spec.path)), self._tensors, spec)
        available = {port.name for port in self._session.get_outputs()}
        self._output_names: dict[str, str] = {}
        for tensor in self._tensors:
            float32_copy = tensor + _FLOAT32_SUFFIX
            self._output_names[tensor] = float32_copy if float32_copy in available else tensor
        if spec.fixed_batch and spec.batch > spec.fixed_batch:
            self._try_free_batch(spec.fixed_batch)

    def run(self, feed: Feed) -> list[Array]:
        """Return the scores, then each inner tensor, all with the samples along the first axis."""
        n_samples = _count_samples(feed)
        results = []
        for batch in batches(n_samples, self.fixed_batch or self.spec.batch):
            results.append(self._run_batch({name: values[batch] for name, values in feed.items()}))
        if len(results) == 1:
            scores, *inner = results[0]
        else:
            scores, *inner = (np.concatenate(parts) for parts in zip(*results, strict=True))
        scores = scores.reshape(n_samples, -1)
        if self.spec.turned:
            scores = scores[:, ::-1]
        return [scores, *inner]

    def _run_batch(self, feed: Feed) -> list[Array]:
        n_samples = _count_samples(feed)
        batch_size = self.fixed_batch or n_samples
        if batch_size > n_samples:  # a fixed batch is filled up with repeats
            repeated = np.arange(batch_size) % n_samples
            feed = {name: values[repeated] for name, values in feed.items()}
        try:
            outputs = self._session.run(list(self._output_names.values()), feed)
        except Exception as error:  # onnxruntime's errors share no base class
            shapes = listing(list(values.shape) for values in feed.values())
            raise FaultlineError(
                f"{self.spec.path} failed on input of shape {shapes}: {_on_one_line(error)} "
                f"Check the model's {self.spec.input.settings_to_check}."
            ) from error
        by_tensor = dict(zip(self._output_names, outputs, strict=True))
        results = []
        for tensor in self._tensors:
            if tensor == self.spec.label:
                values = np.ravel(by_tensor[tensor])
            else:
                values = _as_float_batch(tensor, np.asarray(by_tensor[tensor]), batch_size)
            results.append(values[:n_samples])
        return results

    def _try_free_batch(self, fixed_batch: int) -> None:
        """Switch to a graph with a free batch, if every tensor stays the same on some examples."""
        spec = self.spec
        original_session = self._session
        feed = spec.input.feed(example_samples(spec.input, min(spec.batch, fixed_batch + 4)))
        graph = Graph(Path(spec.path))
        with suppress(FaultlineError):
            expected = self.run(feed)
            _free_batch_axis(graph, fixed_batch)
            self._session = _open_session(graph, self._tensors, spec)
            self.fixed_batch = None
            if all(map(_agree, expected, self.run(feed))):
                return
        self._session = original_session
        self.fixed_batch = fixed_batch


def _count_samples(feed: Feed) -> int:
    return len(next(iter(feed.values())))


def _as_float_batch(tensor: str, values: Array, batch_size: int) -> Array:
    """Return float32 values with the samples along the first axis."""
    if values.dtype.kind not in "biuf":
        raise FaultlineError(f"The tensor {tensor!r} holds no numbers. Choose another.")
    if values.shape[:1] != (batch_size,):
        if batch_size > 1:
            raise FaultlineError(
                f"The tensor {tensor!r} has the shape {list(values.shape)} for {batch_size} "
                "samples. Choose one with a row per sample, or set `batch: 1`."
            )
        values = values[None]
    return values.astype(np.float32, copy=False)


def _agree(expected: Array, actual: Array) -> bool:
    """Compare to within rounding. Examples that all give one output prove nothing, and fail."""
    if expected.dtype.kind != "f":
        return np.array_equal(expected, actual)
    if expected.shape != actual.shape or not np.isfinite(expected).all():
        return False
    spread = np.ptp(expected, axis=0).max()
    return bool(np.abs(expected - actual).max() < 1e-4 * spread)


def _free_batch_axis(graph: Graph, fixed_batch: int) -> None:
    """Rewrite a graph in memory so that it takes any number of samples.

    This is a guess at what the exporter meant, so the result must be compared with the original.
    """
    body = graph.model.graph
    del body.value_info[:]
    for value in body.input:
        if value.name in graph.varying and value.type.tensor_type.shape.dim:
            value.type.tensor_type.shape.dim[0].dim_param = "batch"
    for value in body.output:
        if value.type.HasField("tensor_type"):
            value.type.tensor_type.ClearField("shape")

    constants = {tensor.name: tensor for tensor in body.initializer}
    for node in body.node:
        if node.op_type == "Constant":
            constants[node.output[0]] = node.attribute[0].t
    for index, node in enumerate(body.node):
        if node.op_type != "Reshape" or len(node.input) < 2 or node.input[0] not in graph.varying:
            continue
        constant = constants.get(node.input[1])
        if constant is None or not constant.dims or constant.external_data:
            continue
        shape = numpy_helper.to_array(constant).copy()
        if shape[:1].tolist() != [fixed_batch]:
            continue
        shape[0] = 0 if -1 in shape else -1  # 0 copies the input's first axis
        name = f"{node.input[1]}/free{index}"
        node.input[1] = name
        body.initializer.append(numpy_helper.from_array(shape, name))
        if graph.model.ir_version < 4:  # weights had to be inputs too
            value = helper.make_tensor_value_info(name, onnx.TensorProto.INT64, shape.shape)
            body.input.append(value)


def _open_session(
    graph: Graph, tensors: Sequence[str], spec: ModelSpec
) -> onnxruntime.InferenceSession:
    provider = spec.provider
    installed = onnxruntime.get_available_providers()
    if provider not in installed:
        raise FaultlineError(
            f"The provider {provider!r} is not installed; onnxruntime has {listing(installed)}. "
            "Install a build that has it, such as onnxruntime-gpu, or remove `provider`."
        )
    files = graph.files()  # as the model names them, before their links are followed
    options = _session_options(graph)
    _expose_as_outputs(graph, tensors)
    try:
        session = onnxruntime.InferenceSession(
            graph.model.SerializeToString(),
            options,
            providers=[(provider, _provider_options(spec))],
            enable_fallback=False,
        )
    except Exception as error:
        takes_float64 = any(port.dtype == "float64" for port in graph.inputs)
        remedy = "float32 inputs" if takes_float64 else "an older opset"
        raise FaultlineError(
            f"onnxruntime cannot load {graph.path}: {_on_one_line(error)} Export the model with "
            f"{remedy}, or upgrade onnxruntime."
        ) from error
    finally:
        check_content(spec.digest, *files)
    if provider not in session.get_providers():
        raise FaultlineError(
            f"The provider {provider!r} is installed but did not start. Check its drivers and "
            "libraries, or remove `provider`."
        )
    return session


def _session_options(graph: Graph) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # failures come back as exceptions
    # Without this, int8 products overflow on processors that lack VNNI. It makes the weights
    # unsigned, for which signed activations have no kernel.
    if not graph.has_signed_activations():
        options.add_session_config_entry("session.x64quantprecision", "1")
    # The graph is passed as bytes, so onnxruntime cannot know where its weights lie.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", graph.follow_links()
    )
    return options


def _provider_options(spec: ModelSpec) -> dict[str, int]:
    options = {} if spec.device is None else {"device_id": spec.device}
    # NVIDIA's libraries would multiply in TF32, which keeps 10 of float32's 23 bits.
    if spec.provider == "CUDAExecutionProvider":
        options["use_tf32"] = 0
    elif spec.provider == "TensorrtExecutionProvider":  # which has no such option
        os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
    return options


def _expose_as_outputs(graph: Graph, tensors: Sequence[str]) -> None:
    body = graph.model.graph
    output_dtypes = {port.name: port.dtype for port in graph.outputs}
    for tensor in dict.fromkeys(tensors):
        if output_dtypes.get(tensor) == "bfloat16":  # numpy has no such type
            copy = tensor + _FLOAT32_SUFFIX
            body.node.append(helper.make_node("Cast", [tensor], [copy], to=onnx.TensorProto.FLOAT))
            body.output.append(onnx.ValueInfoProto(name=copy))
        elif tensor not in output_dtypes:
            body.output.append(onnx.ValueInfoProto(name=tensor))


def _on_one_line(error: Exception) -> str:
    return " ".join(str(error).split())
