"""InSynth's text perturbators: 20 % of words or letters at severity 3. Spacing is kept."""

import re
from collections.abc import Callable

from numpy.random import Generator

from faultline.arrays import Array

_WORD = re.compile(r"(\w+(?:['\u2019]\w+)*)")
_MARKS = ",.;:!?"
_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_NEIGHBOURS = {
    key: "".join(
        other
        for r, near in enumerate(_KEYBOARD)
        for c, other in enumerate(near)
        if other != key and abs(r - row) <= 1 and abs(c + r / 2 - column - row / 2) <= 1
    )
    for row, keys in enumerate(_KEYBOARD)
    for column, key in enumerate(keys)
}
# English. Negations are left out, since removing one changes the true class.
_STOP_WORDS = {
    "a", "about", "am", "an", "and", "are", "as", "at", "be", "been", "being", "by", "did", "do",
    "does", "for", "from", "had", "has", "have", "he", "her", "here", "him", "his", "i", "if", "in",
    "into", "is", "it", "its", "me", "my", "of", "on", "or", "our", "she", "so", "that", "the",
    "their", "them", "then", "there", "these", "they", "this", "those", "to", "us", "was", "we",
    "were", "what", "when", "where", "which", "while", "who", "will", "with", "you", "your",
}  # fmt: skip


def _touched(count: int, severity: int, rng: Generator) -> Array:
    """With one seed, a higher severity touches all that a lower one does."""
    return rng.random(count) < (0.05, 0.1, 0.2, 0.35, 0.5)[severity - 1]


def _edit_words(
    text: str, severity: int, rng: Generator, edit: Callable[[str, float, float], str]
) -> str:
    """`edit` takes a word and two numbers from 0 to 1."""
    parts = _WORD.split(text)
    words = parts[1::2]
    chosen = zip(
        words, _touched(len(words), severity, rng), rng.random((len(words), 2)), strict=True
    )
    parts[1::2] = [edit(word, *draws) if hit else word for word, hit, draws in chosen]
    return "".join(parts)


def typos(text: str, severity: int, rng: Generator) -> str:
    """A neighbouring key in place of a letter. A letter that is not on QWERTY is doubled."""

    def mistype(word: str, where: float, which: float) -> str:
        at = int(where * len(word))
        near = _NEIGHBOURS.get(word[at].lower())
        typed = near[int(which * len(near))] if near else word[at] * 2
        return word[:at] + (typed.upper() if word[at].isupper() else typed) + word[at + 1 :]

    return _edit_words(text, severity, rng, mistype)


def character_swap(text: str, severity: int, rng: Generator) -> str:
    def swap(word: str, where: float, _: float) -> str:
        at = int(where * (len(word) - 1))
        return word[:at] + word[at : at + 2][::-1] + word[at + 2 :]

    return _edit_words(text, severity, rng, swap)


def letter_case(text: str, severity: int, rng: Generator) -> str:
    hits = _touched(len(text), severity, rng)
    return "".join(c.swapcase() if hit else c for c, hit in zip(text, hits, strict=True))


def _without(text: str, severity: int, rng: Generator, removable: Callable[[str], bool]) -> str:
    """A word goes with the space after it, or else the one before. One word always stays."""
    parts = _WORD.split(text)
    hits = _touched(len(parts) // 2, severity, rng)
    gone = [2 * i + 1 for i, hit in enumerate(hits) if hit and removable(parts[2 * i + 1])]
    for at in gone[: len(hits) - 1]:
        parts[at] = ""
        if parts[at + 1].startswith(" "):
            parts[at + 1] = parts[at + 1][1:]
        else:
            last = next((i for i in range(at - 1, 0, -1) if parts[i]), 0)
            parts[last] = parts[last].removesuffix(" ")
    return "".join(parts)


def word_removal(text: str, severity: int, rng: Generator) -> str:
    return _without(text, severity, rng, lambda word: True)


def stop_word_removal(text: str, severity: int, rng: Generator) -> str:
    return _without(text, severity, rng, lambda word: word.lower() in _STOP_WORDS)


def word_swap(text: str, severity: int, rng: Generator) -> str:
    """A word changes places with the next."""
    parts = _WORD.split(text)
    for i in _touched(max(len(parts) // 2 - 1, 0), severity, rng).nonzero()[0]:
        parts[2 * i + 1], parts[2 * i + 3] = parts[2 * i + 3], parts[2 * i + 1]
    return "".join(parts)


def punctuation(text: str, severity: int, rng: Generator) -> str:
    """The mark after a word is dropped, or one is added where there is none."""
    parts = _WORD.split(text)
    count = len(parts) // 2
    hits, marks = _touched(count, severity, rng), rng.integers(len(_MARKS), size=count)
    for i in hits.nonzero()[0]:
        gap = parts[2 * i + 2]
        parts[2 * i + 2] = gap[1:] if gap.startswith(tuple(_MARKS)) else _MARKS[marks[i]] + gap
    return "".join(parts)
