"""Reading image files of every mode and depth."""

import numpy as np
import pytest
from PIL import Image
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.pixels import apply_voi_lut
from pydicom.uid import ExplicitVRLittleEndian, SecondaryCaptureImageStorage, generate_uid

from faultline import FaultlineError
from faultline.data.images import read_image
from faultline.data.pixels import Fit, PixelScale

GREY = np.linspace(0, 255, 24).round().astype(np.uint8).reshape(4, 6)
COLOUR = np.dstack([GREY, GREY[::-1], 255 - GREY])


def read(path, grey=True, size=(4, 6), pixel_range=None, **options):
    scale = PixelScale(pixel_range)
    return read_image(path, size, grey=grey, fit=Fit(**options), scale=scale).squeeze()


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("l.png", Image.fromarray(GREY)),
        ("rgb.bmp", Image.fromarray(GREY).convert("RGB")),
        ("la.png", Image.fromarray(GREY).convert("LA")),
        ("palette.gif", Image.fromarray(GREY).convert("P")),
        ("16.png", Image.fromarray(GREY.astype(np.uint16) * 257)),
        ("16.pgm", Image.fromarray(GREY.astype(np.uint16) * 257)),
        (
            "16b.tif",
            Image.frombytes("I;16B", (6, 4), (GREY * np.uint16(257)).astype(">u2").tobytes()),
        ),
        ("unit.tif", Image.fromarray(GREY / np.float32(255))),
    ],
)
def test_grey_in_any_mode(tmp_path, name, image):
    image.save(tmp_path / name)
    np.testing.assert_allclose(read(tmp_path / name), GREY, atol=1e-3)
    np.testing.assert_allclose(read(tmp_path / name, grey=False), np.dstack([GREY] * 3), atol=1e-3)


@pytest.mark.parametrize("mode", ["RGBA", "CMYK", "P"])
def test_colour_in_any_mode(tmp_path, mode):
    image = Image.fromarray(COLOUR)
    (image.quantize(24) if mode == "P" else image.convert(mode)).save(tmp_path / "a.tif")
    np.testing.assert_allclose(read(tmp_path / "a.tif", grey=False), COLOUR, atol=1)


def test_sixteen_bits_keep_their_precision_and_level(tmp_path):
    Image.fromarray(GREY.astype(np.uint16) + 1000).save(tmp_path / "a.png")
    pixels = read(tmp_path / "a.png", pixel_range=(0, 65_535))
    np.testing.assert_allclose(pixels, (GREY + 1000.0) / 257, rtol=1e-6)


def test_transparency_shows_white(tmp_path):
    Image.fromarray(np.dstack([0 * COLOUR, GREY])).save(tmp_path / "a.png")
    np.testing.assert_allclose(read(tmp_path / "a.png"), 255 - GREY, atol=1)


def test_exif_rotation(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # shown turned a quarter clockwise
    Image.fromarray(np.rot90(GREY)).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(read(tmp_path / "a.png"), GREY)


def test_resizing_and_cropping(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "a.png")
    assert read(tmp_path / "a.png", size=(9, 2)).shape == (9, 2)
    np.testing.assert_array_equal(read(tmp_path / "a.png", size=(4, 4), crop=1), GREY[:, 1:5])
    np.testing.assert_array_equal(read(tmp_path / "a.png", size=(2, 2), crop=0.5), GREY[1:3, 2:4])


def write_dicom(path, pixels, photometric="MONOCHROME2", bits=12, **tags):
    file = Dataset()
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    file.SOPClassUID, file.SOPInstanceUID = SecondaryCaptureImageStorage, generate_uid()
    file.set_pixel_data(pixels, photometric, bits)
    file.update(tags)
    file.save_as(path, enforce_file_format=True)
    return file


def test_dicom(tmp_path):
    path = tmp_path / "IM0001"
    deep = GREY.astype(np.uint16) * 16
    write_dicom(path, deep)
    with pytest.raises(FaultlineError, match="Set `preprocess.pixel_range`"):
        read(path)
    np.testing.assert_allclose(read(path, pixel_range=(0, 4095)), deep / 4095 * 255, atol=1e-3)
    write_dicom(path, deep, "MONOCHROME1")
    np.testing.assert_allclose(read(path, pixel_range="per_image"), 255 - GREY, atol=1e-3)
    write_dicom(path, GREY // 2, bits=8)
    np.testing.assert_allclose(read(path), GREY // 2, atol=1e-3)
    write_dicom(path, COLOUR, "RGB", bits=8)
    np.testing.assert_array_equal(read(path, grey=False), COLOUR)
    write_dicom(path, np.stack([deep, deep]))
    with pytest.raises(FaultlineError, match="several frames"):
        read(path)


def test_dicom_rescale_and_window_against_pydicom(tmp_path):
    tags = {
        "RescaleSlope": 0.5,
        "RescaleIntercept": -1000,
        "WindowCenter": [40, 0],
        "WindowWidth": [900, 9],
    }
    deep = GREY.astype(np.uint16) * 16
    expected = apply_voi_lut(deep * 0.5 - 1000, write_dicom(tmp_path / "a.dcm", deep, **tags))
    expected = (expected - expected.min()) / np.ptp(expected) * 255
    np.testing.assert_allclose(read(tmp_path / "a.dcm"), expected, atol=1e-3)


def test_damaged_and_huge_files(tmp_path):
    path = tmp_path / "a.png"
    Image.effect_noise((64, 64), 50).save(path)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(FaultlineError, match="cannot be read as an image"):
        read(path)
    Image.new("1", (9000, 9000)).save(path)
    with pytest.raises(FaultlineError, match="over 80,000,000 pixels"):
        read(path)
