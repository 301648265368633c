"""ResNet-18 (He et al., 2016) as ONNX, from timm's weights (Wightman et al., 2021)."""

from pathlib import Path

import numpy as np
import onnx

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.models.building import Builder
from faultline.models.pretrained import HUB_NAME, WEIGHTS


def _weights_file(source: str) -> Path:
    if Path(source).is_dir():
        return Path(source) / WEIGHTS
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(source, WEIGHTS))
    except Exception as error:  # the hub's client raises its own, its transport's and the OS's
        raise FaultlineError(
            f"{source} could not be downloaded ({type(error).__name__}). Fetch its {WEIGHTS} "
            "from huggingface.co into a folder, and name that folder instead."
        ) from error


def resnet18(source: str) -> onnx.ModelProto:
    """`source` is the hub's name or a folder. The image's size is left free."""
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    path = _weights_file(source)
    try:
        weights = load_file(path)
        if "layer1.2.conv1.weight" in weights or "layer1.0.conv3.weight" in weights:
            raise KeyError("a deeper network")
        return _build(weights)
    except (OSError, KeyError, SafetensorError) as error:
        raise FaultlineError(
            f"{path} does not hold ResNet-18's weights ({error}). Use those of {HUB_NAME}, "
            "or export your model to ONNX."
        ) from error


def _build(weights: dict[str, Array]) -> onnx.ModelProto:
    graph = Builder()

    def convolve(x: str, layer: str, norm: str, stride: int) -> str:
        # Batch normalisation is folded into the kernel and a bias.
        scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
        kernel = weights[f"{layer}.weight"] * scale[:, None, None, None]
        side = kernel.shape[-1]
        sizes = {"kernel_shape": [side] * 2, "strides": [stride] * 2, "pads": [side // 2] * 4}
        return graph.add("Conv", x, kernel, bias, name=layer, **sizes)

    x = graph.add("Relu", convolve("input", "conv1", "bn1", 2), name="act1")
    x = graph.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in (f"layer{stage}.{index}" for stage in range(1, 5) for index in range(2)):
        stride = 2 if f"{block}.downsample.0.weight" in weights else 1
        y = convolve(x, f"{block}.conv1", f"{block}.bn1", stride)
        y = graph.add("Relu", y, name=f"{block}.act1")
        y = convolve(y, f"{block}.conv2", f"{block}.bn2", 1)
        if stride == 2:
            x = convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        x = graph.add("Relu", graph.add("Add", x, y), name=block)
    x = graph.add("Flatten", graph.add("GlobalAveragePool", x), name="features")
    x = graph.add("Gemm", x, weights["fc.weight"], weights["fc.bias"], name="logits", transB=1)
    return graph.model([3, "height", "width"], x, len(weights["fc.bias"]))
