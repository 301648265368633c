"""A model in onnxruntime, with any inner tensors exposed."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from faultline.arrays import Array
from faultline.digests import check_content
from faultline.errors import FaultlineError, listing
from faultline.models.free_batch import free_batch
from faultline.models.graph import Graph
from faultline.models.spec import ModelSpec
from faultline.parallel import batches

_WIDENED = "/float32"
_SETTINGS = {
    "image": "`preprocess` and `batch`",
    "audio": "`audio` and `batch`",
    "text": "`text.max_tokens` and `batch`",
    "row": "categories against the table's",
}


class Network:
    """Each call runs on one thread, and callers spread batches over the rule's threads.

    That keeps every number the same at any core count.
    """

    def __init__(self, spec: ModelSpec, inner: Sequence[str] = ()) -> None:
        self.spec = spec
        self._names = [spec.output, *inner]
        self._session = _open(Graph(Path(spec.path)), self._names, spec)
        given = {port.name for port in self._session.get_outputs()}
        self._outputs = {name: name + _WIDENED * (name + _WIDENED in given) for name in self._names}
        self.fixed_batch = spec.fixed_batch
        if spec.fixed_batch and spec.batch > spec.fixed_batch:
            self._try_free_batch(spec.fixed_batch)

    def _try_free_batch(self, fixed: int) -> None:
        """Keep the rewritten graph only if every tensor equals the original's on some examples."""
        spec, original, rng = self.spec, self._session, np.random.default_rng(0)
        examples: list[Any] = [spec.input.example(rng) for _ in range(min(spec.batch, fixed + 4))]
        graph, feed = Graph(Path(spec.path)), spec.input.feed(examples)
        with suppress(FaultlineError):
            expected = self.run(feed)
            free_batch(graph, fixed)
            self._session, self.fixed_batch = _open(graph, self._names, spec), None
            if all(map(_equal, expected, self.run(feed))):
                return
        self._session, self.fixed_batch = original, fixed

    def run(self, feed: dict[str, Array]) -> list[Array]:
        """The scores, then each inner tensor, all with the samples along the first axis."""
        count = len(next(iter(feed.values())))
        size = self.fixed_batch or self.spec.batch
        parts = [self._call({n: v[part] for n, v in feed.items()}) for part in batches(count, size)]
        outputs = (
            parts[0] if len(parts) == 1 else list(map(np.concatenate, zip(*parts, strict=True)))
        )
        scores = outputs[0].reshape(count, -1)
        return [scores[:, ::-1] if self.spec.turned else scores, *outputs[1:]]

    def _call(self, feed: dict[str, Array]) -> list[Array]:
        count = len(next(iter(feed.values())))
        size = self.fixed_batch or count
        if size > count:
            feed = {name: values[np.arange(size) % count] for name, values in feed.items()}
        try:
            outputs = self._session.run([*self._outputs.values()], feed)
        except Exception as error:  # onnxruntime's errors share no base class
            raise FaultlineError(
                f"{self.spec.path} failed on input of shape "
                f"{listing(list(values.shape) for values in feed.values())}: {_one_line(error)} "
                f"Check the model's {_SETTINGS[self.spec.input.kind]}."
            ) from error
        found = dict(zip(self._outputs, outputs, strict=True))
        return [
            (
                np.ravel(found[name])
                if name == self.spec.label
                else _by_sample(name, np.asarray(found[name]), size)
            )[:count]
            for name in self._names
        ]


def _equal(expected: Array, found: Array) -> bool:
    """To within rounding. Examples that all give one output would show nothing."""
    if expected.dtype.kind != "f":
        return np.array_equal(expected, found)
    if expected.shape != found.shape or not np.isfinite(expected).all():
        return False
    return bool(np.abs(expected - found).max() < 1e-4 * np.ptp(expected, axis=0).max())


def _by_sample(name: str, values: Array, size: int) -> Array:
    if values.dtype.kind not in "biuf":
        raise FaultlineError(f"The tensor {name!r} holds no numbers. Choose another.")
    if values.shape[:1] != (size,):
        if size > 1:
            raise FaultlineError(
                f"The tensor {name!r} has the shape {list(values.shape)} for {size} samples. "
                "Choose one with a row per sample, or set `batch: 1`."
            )
        values = values[None]
    return values.astype(np.float32, copy=False)


def _open(graph: Graph, tensors: Sequence[str], spec: ModelSpec) -> onnxruntime.InferenceSession:
    provider, available = spec.provider, onnxruntime.get_available_providers()
    if provider not in available:
        raise FaultlineError(
            f"The provider {provider!r} is not installed; onnxruntime has {listing(available)}. "
            "Install a build that has it, such as onnxruntime-gpu, or remove `provider`."
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # failures come back as exceptions
    # Without this, int8 products overflow on processors that lack VNNI. It makes the weights
    # unsigned, for which signed activations have no kernel.
    if not graph.multiplies_signed():
        options.add_session_config_entry("session.x64quantprecision", "1")
    # The graph is passed as bytes, so onnxruntime cannot know where its weights lie.
    files = graph.files()
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", graph.follow_links()
    )
    _expose(graph, tensors)
    try:
        session = onnxruntime.InferenceSession(
            graph.model.SerializeToString(),
            options,
            providers=[(provider, _provider_options(spec))],
            enable_fallback=False,
        )
    except Exception as error:
        wide = any(port.dtype == "float64" for port in graph.inputs)
        raise FaultlineError(
            f"onnxruntime cannot load {graph.path}: {_one_line(error)} Export the model with "
            f"{'float32 inputs' if wide else 'an older opset'}, or upgrade onnxruntime."
        ) from error
    finally:
        check_content(spec.digest, *files)
    if provider not in session.get_providers():
        raise FaultlineError(
            f"The provider {provider!r} is installed but did not start. Check its drivers and "
            "libraries, or remove `provider`."
        )
    return session


def _provider_options(spec: ModelSpec) -> dict[str, int]:
    """NVIDIA's libraries would multiply in TF32, which keeps 10 of float32's 23 bits."""
    options = {} if spec.device is None else {"device_id": spec.device}
    if spec.provider == "CUDAExecutionProvider":
        options["use_tf32"] = 0
    elif spec.provider == "TensorrtExecutionProvider":  # which has no such option
        os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
    return options


def _expose(graph: Graph, tensors: Sequence[str]) -> None:
    body, declared = graph.model.graph, {port.name: port.dtype for port in graph.outputs}
    for name in dict.fromkeys(tensors):
        if declared.get(name) == "bfloat16":  # numpy has no such type
            body.node.append(onnx.helper.make_node("Cast", [name], [name + _WIDENED], to=1))
            body.output.append(onnx.ValueInfoProto(name=name + _WIDENED))
        elif name not in declared:
            body.output.append(onnx.ValueInfoProto(name=name))


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
