"""Half-transparent writing across the middle of an image, and a sham with the same ink."""

from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
import scipy
from PIL import Image, ImageDraw, ImageFont

from faultline.arrays import Array

_HEIGHT = 36 / 224  # of the letters, as a share of the image's height
_OPACITY = 0.5
_BLOT_SPREAD = 0.15  # as a share of a letter
_DEJAVU = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")
_CHINESE_FONT = Path(__file__).parent / "fonts/chinese.otf"  # it has only the characters below
ALPHABETS = {
    "chinese": (
        "天地山水风云花草树木春夏秋冬东西南北学校家园城市道路时间朋友工作生活世界文明历史图书音乐"
    ),
    "latin": "ABCDEFGHKMNOPRSTUVWXYZabcdeghkmnopqrsuvwxyz",
    "arabic": "بتثجحخدذرزسشصضطظعغفقكلمنوي",
}


@cache
def _font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    # The basic layout is the same on every machine.
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def _draw(text: str, font: ImageFont.FreeTypeFont, shape: tuple[int, ...]) -> Array:
    height, width = shape[:2]
    canvas = Image.new("L", (width, height))
    ImageDraw.Draw(canvas).text((width / 2, height / 2), text, 255, font, anchor="mm")
    return np.asarray(canvas, np.float32) / 255


def random_writing(script: str, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """The ink (height, width) of as many random letters as fit on a line."""
    font = _font(_CHINESE_FONT if script == "chinese" else _DEJAVU, round(_HEIGHT * shape[0]))
    text = ""
    while font.getlength(longer := text + rng.choice(list(ALPHABETS[script]))) <= shape[1]:
        text = longer
    return _draw(text, font, shape)


def given_writing(text: str, shape: tuple[int, ...]) -> Array:
    """The ink of this text, made smaller if it would not fit."""
    size = _HEIGHT * shape[0]
    size *= min(1, shape[1] / max(_font(_DEJAVU, round(size)).getlength(text), 1))
    return _draw(text, _font(_DEJAVU, max(int(size), 1)), shape)


def undrawable(text: str) -> list[str]:
    """The characters that `given_writing` has no glyph for."""
    from matplotlib.ft2font import FT2Font

    known = FT2Font(str(_DEJAVU)).get_charmap()
    return [character for character in text if ord(character) not in known]


def blotted(ink: Array) -> Array:
    """As much ink in the same places, run together into solid blots that have no strokes."""
    density = scipy.ndimage.gaussian_filter(ink, _BLOT_SPREAD * _HEIGHT * len(ink))
    blots = np.zeros_like(ink)
    blots.flat[np.argsort(-density, axis=None, kind="stable")[: round(float(ink.sum()))]] = 1
    return blots


def overlay(image: Array, ink: Array) -> Array:
    """`image` is (height, width, 1 or 3), from 0 to 255."""
    return image + _OPACITY * ink[..., None] * (255 - image)
