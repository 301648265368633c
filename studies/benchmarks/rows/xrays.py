"""The X-ray model that the rows share: a head for sex on ResNet-18."""

from functools import cache
from pathlib import Path

import numpy as np
import onnx

from faultline.config.datasets import Dataset
from faultline.config.inputs import Preprocessing
from faultline.config.models import Wiring
from faultline.data.datasets import read_samples
from faultline.models import training
from faultline.models.building import resnet18
from faultline.models.decision import Decision
from faultline.models.describe import describe
from faultline.models.hub import RESNET_REPOSITORY, with_resnet_defaults
from faultline.models.inference import extract
from faultline.regions import draw_triplets

THREADS, DECISION = 2, Decision(["F", "M"])


def samples(data: Path, part: tuple[float, float] = (0.6, 1)):
    columns = {"label": "sex", "id": "patient_id"}
    return read_samples(Dataset(table=f"{data}/cxr_nih/metadata.csv", columns=columns, part=part))


@cache
def model(data: Path, scratch: Path, size: int):
    wiring = Wiring(preprocess=with_resnet_defaults(Preprocessing(size=size)))
    onnx.save(resnet18(RESNET_REPOSITORY), path := scratch / f"{size}.onnx")
    backbone, train = describe(path, wiring, backbone=True), samples(data, (0, 0.6))
    embeddings = np.vstack([batch for _, batch in extract(backbone, train, THREADS)])
    head = training.fit_head(embeddings, DECISION.truth(train), l2=100)
    onnx.save(training.export_head(backbone, *head), path)
    return describe(path, wiring)


def triplets(data: Path, each: int) -> list[list[int]]:
    truth = DECISION.truth(samples(data))
    members = (np.flatnonzero(truth == own) for own in (0, 1))
    return [three for rows in members for three in rows[draw_triplets(rows, each)].tolist()]
