from pathlib import Path

import onnx

from faultline.models.resnet import resnet18


def build_resnet(source: str, model: Path) -> None:
    onnx.save(resnet18(source), model)
