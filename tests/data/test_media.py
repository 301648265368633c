"""The quirks of real DICOM, TIFF and FLAC files."""

from pathlib import Path

import numpy as np
import pydicom
import pytest
import soundfile
from PIL import Image
from pydicom.data import get_testdata_file

from faultline.data.images import image_remarks, looks_like_image, open_image, read_image
from faultline.data.pixels import PixelScale
from faultline.data.sounds import read_sound

pytestmark = pytest.mark.usefixtures("here")
RAMP = np.arange(48, dtype=np.uint16).reshape(6, 8) * 80
WINDOW = {"WindowCenter": 1000.5, "WindowWidth": 1001}
WINDOWED = np.clip((RAMP - 500.0) / 1000, 0, 1)


def dicom_item(**keys):
    dataset = pydicom.Dataset()
    dataset.update(keys)
    return dataset


def displayed(stored=RAMP, photometric="MONOCHROME2", implicit_vr=None, **keys):
    """Write a DICOM file, and read it from 0 to 1. With `implicit_vr` set, it has no preamble."""
    file = dicom_item(SOPClassUID="1.2.840.10008.5.1.4.1.1.7", SOPInstanceUID="1.2")
    file.set_pixel_data(stored, photometric, 16)
    file.update(keys)
    if implicit_vr is not None:
        del file.file_meta
    file.save_as("scan", implicit_vr=implicit_vr, enforce_file_format=implicit_vr is None)
    assert looks_like_image(Path("scan"))
    return pytest.approx(np.asarray(open_image(Path("scan"))) / 255, abs=1e-5)


@pytest.mark.parametrize("groups", ["Shared", "PerFrame"])
def test_a_window_and_a_rescaling_in_functional_groups(groups):
    rescaling = dicom_item(RescaleSlope=2, RescaleIntercept=0)
    group = dicom_item(
        FrameVOILUTSequence=[dicom_item(**WINDOW)], PixelValueTransformationSequence=[rescaling]
    )
    assert displayed(RAMP // 2, **{f"{groups}FunctionalGroupsSequence": [group]}) == WINDOWED


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
def test_an_inverse_shape_inverts_once(photometric):
    assert (
        displayed(photometric=photometric, PresentationLUTShape="INVERSE", **WINDOW) == 1 - WINDOWED
    )


@pytest.mark.parametrize("implicit", [True, False])
def test_no_preamble(implicit):
    assert displayed(implicit_vr=implicit, **WINDOW) == WINDOWED


def test_padding_stays_out_of_the_range():
    stored = np.where(RAMP == 80, -2000, RAMP.astype("i2")).astype("i2")
    assert displayed(stored, PixelPaddingValue=-2000) == stored.clip(0) / RAMP.max()


@pytest.mark.parametrize("packed", [None, "u1", "<u2"])
def test_a_long_table_of_8_bit_entries(packed):
    entries = np.arange(1000) // 4
    table = dicom_item()
    table.add_new("LUTDescriptor", "US", [1000, 400, 8])
    if packed:
        table.add_new("LUTData", "OW", entries.astype(packed).tobytes())
    else:
        table.add_new("LUTData", "US", entries.tolist())
    assert displayed(VOILUTSequence=[table]) == np.clip(RAMP - 400.0, 0, 999) // 4 / 255


def test_compressed_dicom():
    def read(name):
        return np.asarray(open_image(Path(get_testdata_file(name, download=False))))

    for name in ("MR_small_jpeg_ls_lossless.dcm", "MR_small_jp2klossless.dcm"):
        np.testing.assert_array_equal(read(name), read("MR_small.dcm"))
    np.testing.assert_array_equal(read("SC_rgb_jpeg_gdcm.dcm"), read("SC_rgb_rle.dcm"))  # lossless
    assert read("JPGExtended.dcm").shape == (1024, 256)  # 12 bits


@pytest.mark.parametrize(
    ("orientation", "upright"),
    [
        (5, np.transpose),
        (6, lambda a: np.rot90(a, -1)),
        (7, lambda a: a[::-1, ::-1].T),
        (8, np.rot90),
    ],
)
def test_a_turned_tiff(orientation, upright):
    pixels = (RAMP // 16).astype("u1")
    Image.fromarray(pixels).save("a.tif", tiffinfo={274: orientation})
    np.testing.assert_array_equal(open_image(Path("a.tif")), upright(pixels))


def test_bands_pages_and_depths_of_tiffs():
    Image.new("RGBA", (4, 4), (10, 90, 40, 120)).save("infrared.tif")
    Image.new("RGBA", (4, 4), (10, 90, 40, 0)).save("clear.tif")
    Image.fromarray(np.full((4, 4), 200, "i4")).save("whole.tif")
    Image.new("L", (4, 4), 7).save(
        "pages.tif", save_all=True, append_images=[Image.new("L", (4, 4))]
    )
    expected = {"infrared": [10, 90, 40], "clear": [255] * 3, "whole": [200] * 3, "pages": [7] * 3}
    for name, colour in expected.items():
        pixels = read_image(Path(f"{name}.tif"), (4, 4), grey=False, scale=PixelScale((0, 255)))
        assert pixels[0, 0].tolist() == colour
    remarks = " ".join(image_remarks([f"{name}.tif" for name in expected]))
    for part in ("1 have further pages", "1 have a last band", "1 are partly transparent"):
        assert part in remarks


def test_a_flac_of_unknown_length():
    wave = 0.5 * np.sin(np.arange(70_000) / 9)
    soundfile.write("a.flac", wave, 8000)
    content = bytearray(Path("a.flac").read_bytes())
    content[21] &= 0xF0  # STREAMINFO's count of samples has 36 bits
    content[22:26] = bytes(4)
    Path("a.flac").write_bytes(content)
    np.testing.assert_allclose(read_sound(Path("a.flac")).waveform, wave, atol=1e-4)
    assert len(read_sound(Path("a.flac"), seconds=1).waveform) == 8000
