"""DICOM files, shown as a viewer would show them."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from faultline import limits
from faultline.arrays import Array
from faultline.data.pixels import TOO_MANY_PIXELS, DeepImage
from faultline.errors import FaultlineError, import_extra

if TYPE_CHECKING:
    from pydicom import Dataset

_PREAMBLE_BYTES = 128


def is_dicom(path: Path) -> bool:
    """Judged by content, since scanners often give no suffix."""
    with path.open("rb") as file:
        start = file.read(_PREAMBLE_BYTES + 4)
    if start[_PREAMBLE_BYTES:] == b"DICM":
        return True
    # With no preamble, a file starts with a low element of the group 0002 or 0008.
    return start[:2] in (b"\x02\0", b"\x08\0") and start[3:4] == b"\0" and start[2] < 0x20


def read_dicom(path: Path, *, windowed: bool = True) -> Image.Image | DeepImage:
    """Rescale, then window, then invert (DICOM PS3.3, C.11). With no window, it is deep."""
    pydicom = import_extra("pydicom", "dicom")
    dataset = _read_dataset(path)
    stored = _decode_pixels(dataset)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        colours = pydicom.pixels.apply_color_lut(stored, dataset)
        return _colour_image(colours, np.iinfo(colours.dtype).max)
    if stored.ndim == 3:
        return _colour_image(stored, 2**dataset.BitsStored - 1)

    values = pydicom.pixels.apply_modality_lut(stored, dataset).astype(np.float64)
    # A MONOCHROME1 file says INVERSE too, for one and the same inversion.
    inverted = (
        dataset.get("PresentationLUTShape") == "INVERSE"
        or dataset.PhotometricInterpretation == "MONOCHROME1"
    )
    if windowed and dataset.get("VOILUTSequence"):
        intensity = _apply_voi_lut(values, dataset.VOILUTSequence[0])
    elif windowed and dataset.get("WindowWidth") and dataset.get("WindowCenter") is not None:
        intensity = _apply_window(values, dataset)
    elif dataset.BitsStored == 8 and np.array_equal(values, stored) and values.min() >= 0:
        intensity = values / 255
    else:
        return DeepImage(values, padding=_padding_mask(stored, dataset), inverted=inverted)
    if inverted:
        intensity = 1 - intensity
    return Image.fromarray((intensity * 255).astype(np.float32))


def _read_dataset(path: Path) -> "Dataset":
    pydicom = import_extra("pydicom", "dicom")
    dataset = pydicom.dcmread(path, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        is_implicit = dataset.original_encoding[0]
        uid = pydicom.uid
        syntax = uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    if int(dataset.get("NumberOfFrames") or 1) > 1:
        raise FaultlineError("it holds several frames. Save the one to audit as its own file")
    if dataset.Rows * dataset.Columns > limits.PIXELS:
        raise FaultlineError(TOO_MANY_PIXELS)
    _lift_functional_groups(dataset)
    return dataset


def _lift_functional_groups(dataset: "Dataset") -> None:
    """An enhanced file keeps its rescaling and its window there. The frame's own come last."""
    for group_name in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        groups = dataset.get(group_name)
        if not groups:
            continue
        for name in ("PixelValueTransformationSequence", "FrameVOILUTSequence"):
            if items := groups[0].get(name):
                dataset.update(items[0])


def _decode_pixels(dataset: "Dataset") -> Array:
    try:
        return dataset.pixel_array
    except RuntimeError:
        import_extra("libjpeg", "dicom")  # a missing decoder is no fault of the file
        raise


def _colour_image(colours: Array, white: int) -> Image.Image:
    return Image.fromarray((colours / white * 255).round().astype(np.uint8))


def _padding_mask(stored: Array, dataset: "Dataset") -> Array:
    """The pixels that only fill the frame, such as those around a CT's circle."""
    tags = [dataset.get(name) for name in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    # A file may give a signed value's bits as unsigned.
    bounds = np.array([tag for tag in tags if tag is not None], int).astype(stored.dtype)
    if not bounds.size:
        return np.zeros(stored.shape, bool)
    return (stored >= bounds.min()) & (stored <= bounds.max())


def _apply_voi_lut(values: Array, table: "Dataset") -> Array:
    """From 0 to 1. pydicom's own function wraps around in a long table of 8-bit entries."""
    n_entries, first_value, bits = table.LUTDescriptor
    entries = table.LUTData
    if isinstance(entries, bytes):
        has_two_bytes_each = len(entries) >= 2 * (n_entries or 2**16)
        entries = np.frombuffer(entries, "<u2" if has_two_bytes_each else "u1")
    entries = np.ravel(entries)
    indices = np.clip(values.round().astype(int) - first_value, 0, len(entries) - 1)
    return entries[indices] / (2**bits - 1)


def _apply_window(values: Array, dataset: "Dataset") -> Array:
    """The file's first window, from 0 to 1 (DICOM PS3.3, C.11.2.1)."""
    centre = float(np.ravel(dataset.WindowCenter)[0])
    width = float(np.ravel(dataset.WindowWidth)[0])
    function = dataset.get("VOILUTFunction") or "LINEAR"
    if function == "SIGMOID":
        return (1 + np.tanh(2 * (values - centre) / width)) / 2
    if function == "LINEAR":
        centre -= 0.5
        width = max(width - 1, 1e-9)
    return np.clip((values - centre) / width + 0.5, 0, 1)
