"""The one pretrained model that a config can name."""

from pathlib import Path

from faultline.config.models import Preprocess

HUB_NAME = "timm/resnet18.a1_in1k"
WEIGHTS = "model.safetensors"
_PREPROCESS = {"size": (224, 224), "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}


def is_resnet(source: str) -> bool:
    """Whether a backbone is given as weights, rather than as an ONNX file."""
    return source == HUB_NAME or Path(source).is_dir()


def with_resnet_defaults(given: Preprocess) -> Preprocess:
    """The preprocessing that the weights were trained with, where the config sets none."""
    unset = {key: value for key, value in _PREPROCESS.items() if key not in given.model_fields_set}
    return given.model_copy(update=unset)
