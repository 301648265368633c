"""A sample as a model's input reads it. Apart from onnx, which takes a second to import."""

from typing import Any

from faultline.data.pixel_scale import UnsettledScale
from faultline.data.samples import Samples
from faultline.errors import FaultlineError, MissingExtra
from faultline.models.row_input import RowInput
from faultline.models.spec import Input


def load_sample(model_input: Input, samples: Samples, index: int) -> Any:
    """Pixels, a Sound, a text or a row, as `model_input.feed` takes them."""
    if isinstance(model_input, RowInput):
        try:
            return model_input.load(samples.cells(index))
        except FaultlineError as error:
            raise FaultlineError(f"{samples.place(index)}: {error}") from error
    try:
        return model_input.load(samples.sources[index])
    except MissingExtra:
        raise
    except UnsettledScale as error:
        raise UnsettledScale(
            f"{samples.place(index)}: {samples.sources[index]}: {error}."
        ) from error
    except FaultlineError as error:
        raise FaultlineError(
            f"{samples.place(index)}: {samples.sources[index]}: {error}. Mend or remove it, "
            "or set `unreadable: skip` on the dataset."
        ) from error
    finally:
        samples.check_unchanged(index)
