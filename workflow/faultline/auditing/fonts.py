"""Fonts for users' names in figures, which may be in any script."""

from collections.abc import Container
from functools import cache

from matplotlib import font_manager

DEFAULT_FONT = "DejaVu Sans"
FONTS_IN_USE = [DEFAULT_FONT]  # grows as names need more


@cache
def _code_points(file: str) -> Container[int]:
    return frozenset(font_manager.get_font(file).get_charmap())


@cache
def can_draw(character: str) -> bool:
    """Whether an installed font has this character. If so, that font joins `FONTS_IN_USE`."""
    if character.isascii() or ord(character) in _code_points(font_manager.findfont(DEFAULT_FONT)):
        return True
    for font in font_manager.fontManager.ttflist:
        is_regular = font.style == "normal" and font.weight == 400
        is_last_resort = "last" in font.name.lower()  # that font draws only boxes
        if is_regular and not is_last_resort and ord(character) in _code_points(font.fname):
            if font.name not in FONTS_IN_USE:
                FONTS_IN_USE.append(font.name)
            return True
    return False


def drawable(text: str) -> str:
    """A character that no font has is written as its code point, so that names still differ."""
    return "".join(char if can_draw(char) else f"<{ord(char):X}>" for char in text)
