"""The layers of a transformer (Vaswani et al., 2017), written into an ONNX graph."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from PIL import Image
from safetensors import SafetensorError, safe_open

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.models.building import Builder


@contextmanager
def weights_from(path: Path, repository: str, prefix: str = "") -> Iterator[dict[str, Array]]:
    """Those whose names start with `prefix`. If the block misses one, the file is refused."""
    try:
        with safe_open(path, "np") as file:
            names = [name for name in list(file.keys()) if name.startswith(prefix)]
            yield {name.removeprefix(prefix): file.get_tensor(name) for name in names}
    except (OSError, KeyError, SafetensorError) as error:
        raise FaultlineError(
            f"{path} does not hold the weights of {repository} ({error}). Download them again."
        ) from error


def as_square_batch(image: Array, side: int) -> Array:
    """From (height, width, 1 or 3) and 0 to 255, to (1, 3, side, side) and 0 to 1."""
    pixels = np.broadcast_to(image.round().astype(np.uint8), (*image.shape[:2], 3))
    resized = Image.fromarray(pixels).resize((side, side), Image.Resampling.BICUBIC)
    return np.asarray(resized, np.float32).transpose(2, 0, 1)[None] / 255


@dataclass(frozen=True)
class TransformerBuilder:
    """Tokens have the shape (batch, n_tokens, width). A `layer` is a prefix among the weights."""

    weights: Mapping[str, Array]
    n_heads: int
    width: int
    epsilon: float = 1e-6
    graph: Builder = field(default_factory=Builder)

    def affine(self, x: str | Array, weight: Array, bias: Array) -> str:
        """`weight` is (n_outputs, n_inputs), as PyTorch stores it."""
        return self.graph.add("Add", self.graph.add("MatMul", x, weight.T), bias)

    def linear(self, x: str, layer: str) -> str:
        return self.affine(x, *self._parameters(layer))

    def normalise(self, x: str, layer: str) -> str:
        scale, bias = self._parameters(layer)
        return self.graph.add("LayerNormalization", x, scale, bias, epsilon=self.epsilon)

    def embed_patches(self, pixels: str, layer: str) -> str:
        """From (batch, 3, height, width) to a token for each patch, row by row."""
        kernel, bias = self._parameters(layer)
        grid = self.graph.add("Conv", pixels, kernel, bias, strides=kernel.shape[2:])
        flat = self.graph.add("Reshape", grid, np.array([0, self.width, -1]))
        return self.graph.add("Transpose", flat, perm=[0, 2, 1])

    def attend(self, query: str, key: str, value: str, bias: str | Array | None = None) -> str:
        """`bias` is added to the logits, which are (batch, n_heads, n_queries, n_keys)."""
        add = self.graph.add

        def split_heads(x: str, axes: list[int]) -> str:
            return add(
                "Transpose", add("Reshape", x, np.array([0, 0, self.n_heads, -1])), perm=axes
            )

        logits = add("MatMul", split_heads(query, [0, 2, 1, 3]), split_heads(key, [0, 2, 3, 1]))
        logits = add("Mul", logits, np.array((self.width / self.n_heads) ** -0.5))
        if bias is not None:
            logits = add("Add", logits, bias)
        mixed = add("MatMul", add("Softmax", logits, axis=-1), split_heads(value, [0, 2, 1, 3]))
        return add("Reshape", add("Transpose", mixed, perm=[0, 2, 1, 3]), np.array([0, 0, -1]))

    def gelu(self, x: str) -> str:
        add = self.graph.add
        return self._gate(x, add("Erf", add("Div", x, np.array(np.sqrt(2)))))

    def gelu_by_tanh(self, x: str) -> str:
        add = self.graph.add
        cubic = add("Add", x, add("Mul", add("Mul", add("Mul", x, x), x), np.array(0.044715)))
        return self._gate(x, add("Tanh", add("Mul", cubic, np.array(np.sqrt(2 / np.pi)))))

    def compile(self, input_type: int, *outputs: str) -> Callable[[Array], list[Array]]:
        """The graph as a function of the tensor `input`. Each call runs on one thread."""
        inputs = [onnx.helper.make_tensor_value_info("input", input_type, None)]
        model = self.graph.model_of(inputs, [onnx.ValueInfoProto(name=name) for name in outputs])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        return lambda batch: session.run(None, {"input": batch})

    def _gate(self, x: str, sign: str) -> str:
        """`x` times a smooth step, given that step from −1 to 1."""
        add = self.graph.add
        return add("Mul", add("Mul", x, add("Add", sign, np.array(1.0))), np.array(0.5))

    def _parameters(self, layer: str) -> tuple[Array, Array]:
        return self.weights[f"{layer}.weight"], self.weights[f"{layer}.bias"]
