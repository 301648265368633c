"""Text samples, which hold one text or a pair, such as a premise and a hypothesis.

A pair is one string with a mark between its texts, so that it is stored, compared and shown
like any other text. The tokenizer never sees the mark: it is given the two texts.
"""

import re
from collections.abc import Callable, Sequence

from faultline.errors import FaultlineError

# Stored labels are keyed by their sample's text, so the mark must never change.
MARK = "‖¶‖"
_SEPARATOR = f" {MARK} "
_WORD = re.compile(r"\w+(?:['\u2019]\w+)?")


def text_sample(cells: Sequence[str]) -> str:
    """The sample of a row's one or two text cells. It is blank if either of them is."""
    if any(MARK in cell for cell in cells):
        raise FaultlineError(
            f"the text holds {MARK}, which marks where the second text of a pair starts. Remove it"
        )
    return join_texts(cells) if all(cells) else ""


def split_texts(sample: str) -> list[str]:
    """Its one text, or the two of a pair."""
    return sample.split(_SEPARATOR, 1)


def join_texts(texts: Sequence[str]) -> str:
    return _SEPARATOR.join(texts)


def edit_texts(sample: str, edit: Callable[[str], str]) -> str:
    """Edit each text by itself, so that a pair stays a pair and no word changes sides."""
    return join_texts([edit(text) for text in split_texts(sample)])


def shorten_texts(sample: str, max_characters: int) -> str:
    """For display. The texts of a pair share the room, so that both are seen."""
    room = max_characters // len(split_texts(sample))
    return edit_texts(sample, lambda text: text if len(text) <= room else text[:room] + "…")


def split_words(text: str) -> list[str]:
    """The words, with their case folded."""
    return _WORD.findall(text.casefold())
