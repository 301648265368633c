"""Rewrite a graph whose batch is fixed, so that it takes any number of samples.

It is a guess at what the exporter meant. `Network` keeps it only if the outputs stay the same.
"""

import onnx
from onnx import numpy_helper

from faultline.models.graph import Graph


def free_batch(graph: Graph, fixed: int) -> None:
    """Changes the graph in memory."""
    body = graph.model.graph
    del body.value_info[:]
    for value in body.input:
        if value.name in graph.varying and value.type.tensor_type.shape.dim:
            value.type.tensor_type.shape.dim[0].dim_param = "batch"
    for value in body.output:
        if value.type.HasField("tensor_type"):
            value.type.tensor_type.ClearField("shape")
    constants = {tensor.name: tensor for tensor in body.initializer}
    constants |= {n.output[0]: n.attribute[0].t for n in body.node if n.op_type == "Constant"}
    for index, node in enumerate(body.node):
        if node.op_type != "Reshape" or len(node.input) < 2 or node.input[0] not in graph.varying:
            continue
        given = constants.get(node.input[1])
        if given is None or not given.dims or given.external_data:
            continue
        shape = numpy_helper.to_array(given).copy()
        if shape[:1].tolist() == [fixed]:
            shape[0] = 0 if -1 in shape else -1  # 0 copies the input's first axis
            node.input[1] = f"{node.input[1]}/free{index}"
            body.initializer.append(numpy_helper.from_array(shape, node.input[1]))
            if graph.model.ir_version < 4:  # weights had to be inputs too
                port = node.input[1], onnx.TensorProto.INT64, shape.shape
                body.input.append(onnx.helper.make_tensor_value_info(*port))
