"""DICOM files, shown as a viewer would show them."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from faultline import limits
from faultline.arrays import Array
from faultline.data.pixel_scale import DeepImage
from faultline.errors import FaultlineError, import_extra


def is_dicom(path: Path) -> bool:
    """By content, since scanners often give no suffix."""
    with path.open("rb") as file:
        start = file.read(132)
    # With no preamble, a file starts with a low element of the group 0002 or 0008.
    bare = start[:2] in (b"\x02\0", b"\x08\0") and start[3:4] == b"\0" and start[2] < 0x20
    return start[128:] == b"DICM" or bare


def read_dicom(path: Path, *, windowed: bool = True) -> Image.Image | DeepImage:
    """Rescale, then window, then invert (DICOM PS3.3, C.11). With no window, it is deep."""
    pydicom = import_extra("pydicom", "dicom")
    header = pydicom.dcmread(path, force=True)
    if "TransferSyntaxUID" not in header.file_meta:
        uid = pydicom.uid
        syntax = uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian
        header.file_meta.TransferSyntaxUID = syntax[not header.original_encoding[0]]
    if int(header.get("NumberOfFrames") or 1) > 1:
        raise FaultlineError("it holds several frames. Save the one to audit as its own file")
    if header.Rows * header.Columns > limits.PIXELS:
        raise FaultlineError(f"it has over {limits.PIXELS:,} pixels. Shrink it")
    _lift_functional_groups(header)
    try:
        stored = header.pixel_array
    except RuntimeError:
        import_extra("libjpeg", "dicom")  # a missing decoder is no fault of the file
        raise
    if header.PhotometricInterpretation == "PALETTE COLOR":
        colours = pydicom.pixels.apply_color_lut(stored, header)
        return Image.fromarray(
            (colours / np.iinfo(colours.dtype).max * 255).round().astype("uint8")
        )
    if stored.ndim == 3:
        return Image.fromarray((stored / (2**header.BitsStored - 1) * 255).round().astype("uint8"))
    values = pydicom.pixels.apply_modality_lut(stored, header).astype(np.float64)
    # A MONOCHROME1 file says INVERSE too, for one and the same inversion.
    inverted = (
        header.get("PresentationLUTShape") == "INVERSE"
        or header.PhotometricInterpretation == "MONOCHROME1"
    )
    if windowed and header.get("VOILUTSequence"):
        shown = _looked_up(values, header.VOILUTSequence[0])
    elif windowed and header.get("WindowWidth") and header.get("WindowCenter") is not None:
        shown = _windowed(values, header)
    elif header.BitsStored == 8 and np.array_equal(values, stored) and values.min() >= 0:
        shown = values / 255
    else:
        return DeepImage(values, padding=_padding(stored, header), inverted=inverted)
    shown = 1 - shown if inverted else shown
    return Image.fromarray((shown * 255).astype(np.float32))


def _lift_functional_groups(header: Any) -> None:
    """An enhanced file keeps its rescaling and its window there. The frame's own come last."""
    for groups in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        for group in (header.get(groups) or [])[:1]:
            for name in ("PixelValueTransformationSequence", "FrameVOILUTSequence"):
                for item in (group.get(name) or [])[:1]:
                    header.update(item)


def _padding(stored: Array, header: Any) -> Array:
    """The pixels that only fill the frame, such as those around a CT's circle."""
    ends = [header.get(name) for name in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    # A file may give a signed value's bits as unsigned.
    given = np.array([end for end in ends if end is not None], int).astype(stored.dtype)
    if not given.size:
        return np.zeros(stored.shape, bool)
    return (stored >= given.min()) & (stored <= given.max())


def _looked_up(values: Array, table: Any) -> Array:
    """pydicom's own function wraps around in a long table of 8-bit entries."""
    count, first, depth = table.LUTDescriptor
    entries = table.LUTData
    if isinstance(entries, bytes):
        entries = np.frombuffer(entries, "<u2" if len(entries) >= 2 * (count or 2**16) else "u1")
    entries = np.ravel(entries)
    return entries[np.clip(values.round().astype(int) - first, 0, len(entries) - 1)] / (
        2**depth - 1
    )


def _windowed(values: Array, header: Any) -> Array:
    """The file's first window, from 0 to 1 (DICOM PS3.3, C.11.2.1)."""
    centre, width = (float(np.ravel(v)[0]) for v in (header.WindowCenter, header.WindowWidth))
    function = header.get("VOILUTFunction") or "LINEAR"
    if function == "SIGMOID":
        return (1 + np.tanh(2 * (values - centre) / width)) / 2
    if function == "LINEAR":
        centre, width = centre - 0.5, max(width - 1, 1e-9)
    return np.clip((values - centre) / width + 0.5, 0, 1)
