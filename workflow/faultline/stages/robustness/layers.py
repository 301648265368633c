"""Which of a graph's tensors count as layers of neurons, chosen by operator."""

from collections.abc import Sequence

import onnx

from faultline.errors import FaultlineError
from faultline.models.describe import check_tensor
from faultline.models.graph import Graph

_ACTIVATIONS = {
    "Relu", "LeakyRelu", "PRelu", "Elu", "Selu", "Celu", "Clip", "Gelu", "FastGelu", "BiasGelu",
    "QuickGelu", "HardSwish", "Swish", "Mish", "Softplus", "Softsign", "ThresholdedRelu",
    "Tanh", "Sigmoid", "HardSigmoid", "Erf",
}  # fmt: skip
_GATES = {"Erf", "Tanh", "Sigmoid", "HardSigmoid", "Clip"}


def choose_layers(graph: Graph, output: str, given: Sequence[str]) -> list[str]:
    """`given` names operators or tensors. By default: the activation functions between the first
    and the last linear layer; failing those, the linear layers; failing those, the scores."""
    nodes = [n for n in graph.ancestors(output)[::-1] if n.output[0] in graph.varying]
    readers: dict[str, list[onnx.NodeProto]] = {}
    for node in nodes:
        for name in set(node.input):
            readers.setdefault(name, []).append(node)
    chosen = []
    for name in given:
        found = [node.output[0] for node in nodes if node.op_type == name]
        if not found and name not in graph.varying and onnx.defs.has(name):
            raise FaultlineError(f"{graph.path} has no {name}. Correct `coverage.layers`.")
        if not found:
            check_tensor(graph, name)
        chosen += found or [name]
    if given:
        return list(dict.fromkeys(chosen))

    linear = [i for i, node in enumerate(nodes) if graph.is_layer(node)]
    hidden = nodes[linear[0] : linear[-1]] if linear else []
    chosen = [_gated(graph, n, readers) for n in hidden if n.op_type in _ACTIVATIONS]
    chosen = chosen or [
        nodes[i].output[0] for i in linear[:-1] if "Integer" not in nodes[i].op_type
    ]
    return list(dict.fromkeys(_requantised(name, readers) for name in chosen)) or [output]


def _gated(graph: Graph, node: onnx.NodeProto, readers: dict[str, list[onnx.NodeProto]]) -> str:
    """Exporters spell GELU and SiLU as x times a gate. The neuron is that product."""
    tensor, multiplied = node.output[0], False
    end = tensor
    while node.op_type in _GATES and len(after := readers.get(tensor, [])) == 1:
        varying = sum(name in graph.varying for name in after[0].input)
        if after[0].op_type not in ("Add", "Mul", "Div"):
            break
        if varying > 1 and (multiplied or after[0].op_type != "Mul"):
            break
        tensor, multiplied = after[0].output[0], multiplied or varying > 1
        end = tensor if multiplied else end
    return end


def _requantised(tensor: str, readers: dict[str, list[onnx.NodeProto]]) -> str:
    """Exposing a tensor before it is quantised would stop its layer from running in integers."""
    for operator in ("QuantizeLinear", "DequantizeLinear"):
        after = [node for node in readers.get(tensor, []) if node.op_type == operator]
        tensor = after[0].output[0] if after else tensor
    return tensor
