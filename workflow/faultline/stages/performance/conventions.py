"""The common conventions by which an image's pixels become a model's input."""

from dataclasses import replace
from typing import NamedTuple

from faultline.config.inputs import Channels
from faultline.models.image_input import ImageInput

CONFIGURED = "as configured"


class _Scaling(NamedTuple):
    divide_by: float
    mean: list[float]  # in RGB order, as is `std`
    std: list[float]


_COMMON_SCALINGS = {
    "0 to 1": _Scaling(255, [0], [1]),
    "0 to 255": _Scaling(1, [0], [1]),
    "-1 to 1": _Scaling(255, [0.5], [0.5]),
}
_GREY_SCALINGS = {
    "MNIST mean and std": _Scaling(255, [0.1307], [0.3081]),
    "-1024 to 1024": _Scaling(255, [0.5], [1 / 2048]),
}
_COLOUR_SCALINGS = {
    "ImageNet mean and std": _Scaling(255, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    "0 to 255 less the ImageNet mean": _Scaling(1, [123, 117, 104], [1]),
    "CIFAR mean and std": _Scaling(255, [0.4914, 0.4822, 0.4465], [0.247, 0.243, 0.261]),
}
_INTEGER_SCALINGS = {
    "0 to 255": _Scaling(1, [0], [1]),
    "-128 to 127": _Scaling(1, [128], [1]),
}


def common_conventions(configured: ImageInput) -> dict[str, ImageInput]:
    """By name, with the configured one first."""
    is_grey = configured.channels == "grey"
    if "int" in configured.dtype:
        scalings = _INTEGER_SCALINGS
    else:
        scalings = _COMMON_SCALINGS | (_GREY_SCALINGS if is_grey else _COLOUR_SCALINGS)
    channel_orders: list[Channels] = ["grey"] if is_grey else ["rgb", "bgr"]

    conventions = {CONFIGURED: configured}
    for channels in channel_orders:
        step = -1 if channels == "bgr" else 1
        for name, scaling in scalings.items():
            convention = replace(
                configured,
                channels=channels,
                divide_by=scaling.divide_by,
                mean=scaling.mean[::step],
                std=scaling.std[::step],
            )
            if convention != configured:
                conventions[name if is_grey else f"{channels.upper()}, {name}"] = convention
    return conventions
