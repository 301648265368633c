"""DICOM files, shown as a viewer would show them."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from faultline.core import limits
from faultline.core.arrays import Array
from faultline.core.errors import FaultlineError, import_extra


def is_dicom(path: Path) -> bool:
    """By content, since scanners often give no suffix."""
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def read_dicom(path: Path) -> Image.Image:
    """Rescale, then window, then invert MONOCHROME1."""
    pydicom = import_extra("pydicom", "dicom")
    header = pydicom.dcmread(path)
    if int(header.get("NumberOfFrames") or 1) > 1:
        raise FaultlineError("it holds several frames. Save the one to audit as its own file")
    if header.Rows * header.Columns > limits.PIXELS:
        raise FaultlineError(f"it has over {limits.PIXELS:,} pixels. Shrink it")
    stored = header.pixel_array
    if header.PhotometricInterpretation == "PALETTE COLOR":
        colours = pydicom.pixels.apply_color_lut(stored, header)
        return Image.fromarray(
            (colours / np.iinfo(colours.dtype).max * 255).round().astype("uint8")
        )
    if stored.ndim == 3:
        return Image.fromarray((stored / (2**header.BitsStored - 1) * 255).round().astype("uint8"))
    values = pydicom.pixels.apply_modality_lut(stored, header).astype(np.float64)
    if header.get("VOILUTSequence"):
        depth = header.VOILUTSequence[0].LUTDescriptor[2]
        shown = pydicom.pixels.apply_voi(values.round().astype(int), header) / (2**depth - 1)
    elif header.get("WindowWidth") and header.get("WindowCenter") is not None:
        shown = _windowed(values, header)
    elif header.BitsStored == 8 and np.array_equal(values, stored) and values.min() >= 0:
        shown = values / 255
    else:
        shown = (values - values.min()) / (np.ptp(values) or 1)
    if header.PhotometricInterpretation == "MONOCHROME1":
        shown = 1 - shown
    return Image.fromarray((shown * 255).astype(np.float32))


def _windowed(values: Array, header: Any) -> Array:
    """The file's first window, from 0 to 1 (DICOM PS3.3, C.11.2.1)."""
    centre, width = (float(np.ravel(v)[0]) for v in (header.WindowCenter, header.WindowWidth))
    function = header.get("VOILUTFunction") or "LINEAR"
    if function == "SIGMOID":
        return (1 + np.tanh(2 * (values - centre) / width)) / 2
    if function == "LINEAR":
        centre, width = centre - 0.5, max(width - 1, 1e-9)
    return np.clip((values - centre) / width + 0.5, 0, 1)
