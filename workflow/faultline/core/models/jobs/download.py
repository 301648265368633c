from pathlib import Path

import onnx

from faultline.core.models.hub import download
from faultline.core.models.resnet import resnet18


def build_resnet(source: str, model: Path) -> None:
    onnx.save(resnet18(source), model)


def download_file(name: str, file: Path) -> None:
    download(name, file)
