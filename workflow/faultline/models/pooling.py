"""The pooling of an embedding, as nodes of a graph."""

from typing import Any

import numpy as np
import onnx

from faultline.models.building import Builder
from faultline.models.network import Network
from faultline.models.spec import ModelSpec
from faultline.models.text_input import MASK


def add_pooling(head: Builder, x: str, backbone: ModelSpec) -> str:
    """What `extraction.pooled` does, in operators that are the same in every opset."""
    example: Any = backbone.input.example(np.random.default_rng(0))
    feed = backbone.input.feed([example])
    shape = Network(backbone, [backbone.embedding]).run(feed)[1].shape
    if len(shape) == 3 and MASK in feed and shape[:2] == feed[MASK].shape:
        mask = head.add("Cast", MASK, to=onnx.TensorProto.FLOAT)
        row = head.add("Reshape", mask, np.array([0, 1, -1]))
        count = head.add("MatMul", row, head.add("Transpose", row, perm=[0, 2, 1]))
        return head.add("Div", head.add("MatMul", row, x), count)
    if len(shape) == 3 and shape[2] > 1:
        return head.add("GlobalAveragePool", head.add("Transpose", x, perm=[0, 2, 1]))
    return head.add("GlobalAveragePool", x) if len(shape) > 3 and shape[1:3] != (1, 1) else x
