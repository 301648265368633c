import shutil
from pathlib import Path, PurePosixPath

import onnx

from faultline.models.building import resnet18
from faultline.models.graph import Graph
from faultline.models.hub import fetch


def build_resnet(source: str, model: Path) -> None:
    onnx.save(resnet18(source), model)


def download_file(name: str, file: Path) -> None:
    shutil.copyfile(str(fetch(name)), file)
    for weights in Graph(file).files()[1:] if file.suffix == ".onnx" else ():
        beside = PurePosixPath(name).parent / weights.relative_to(file.parent).as_posix()
        weights.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(str(fetch(str(beside))), weights)
