"""Fonts for users' names in figures, which may be in any script."""

from collections.abc import Container
from functools import cache

from matplotlib import font_manager

USUAL = "DejaVu Sans"
IN_USE = [USUAL]  # grows as names need more


@cache
def _characters(file: str) -> Container[int]:
    return frozenset(font_manager.get_font(file).get_charmap())


@cache
def can_draw(character: str) -> bool:
    """Whether an installed font has it. That font is then put to use."""
    if character.isascii() or ord(character) in _characters(font_manager.findfont(USUAL)):
        return True
    for font in font_manager.fontManager.ttflist:
        plain = font.style == "normal" and font.weight == 400 and "last" not in font.name.lower()
        if plain and ord(character) in _characters(font.fname):  # Last Resort draws only boxes
            IN_USE.extend({font.name} - set(IN_USE))
            return True
    return False


def drawable(text: str) -> str:
    """A character that no font has is written as its code point, so that names still differ."""
    return "".join(one if can_draw(one) else f"<{ord(one):X}>" for one in text)
