"""Perturbators of texts: InSynth's, on 20 % of words or letters at severity 3. Spacing is kept."""

import re
from collections.abc import Callable

from numpy.random import Generator

from faultline.arrays import Array

# Its `split` gives gaps and words in turn, with a gap at each end.
_WORD = re.compile(r"(\w+(?:['\u2019]\w+)*)")
_MARKS = ",.;:!?"
_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
# English. Negations are left out, since removing one changes the true class.
_STOP_WORDS_TEXT = (
    "a about am an and are as at be been being by did do does for from had has have he her "
    "here him his i if in into is it its me my of on or our she so that the their them then "
    "there these they this those to us was we were what when where which while who will "
    "with you your"
)
_STOP_WORDS = frozenset(_STOP_WORDS_TEXT.split())


def _neighbouring_keys(row: int, column: int) -> str:
    """Each row of the keyboard starts half a key further right than the one above."""
    neighbours = ""
    for other_row, keys in enumerate(_KEYBOARD):
        for other_column, key in enumerate(keys):
            rows_apart = other_row - row
            keys_apart = other_column - column + rows_apart / 2
            if key != _KEYBOARD[row][column] and abs(rows_apart) <= 1 and abs(keys_apart) <= 1:
                neighbours += key
    return neighbours


_NEIGHBOURS = {
    key: _neighbouring_keys(row, column)
    for row, keys in enumerate(_KEYBOARD)
    for column, key in enumerate(keys)
}


def _draw_hits(count: int, severity: int, rng: Generator) -> Array:
    """What changes. With one seed, a higher severity hits all that a lower one does."""
    return rng.random(count) < (0.05, 0.1, 0.2, 0.35, 0.5)[severity - 1]


def _edit_words(
    text: str, severity: int, rng: Generator, edit: Callable[[str, float, float], str]
) -> str:
    """`edit` takes a word and two random numbers from 0 to 1."""
    parts = _WORD.split(text)
    words = parts[1::2]
    hits = _draw_hits(len(words), severity, rng)
    draws = rng.random((len(words), 2))
    for index in hits.nonzero()[0]:
        parts[2 * index + 1] = edit(words[index], *draws[index])
    return "".join(parts)


def typos(text: str, severity: int, rng: Generator) -> str:
    """A neighbouring key in place of a letter. A letter that is not on QWERTY is doubled."""

    def mistype(word: str, position_draw: float, key_draw: float) -> str:
        position = int(position_draw * len(word))
        letter = word[position]
        neighbours = _NEIGHBOURS.get(letter.lower())
        typed = neighbours[int(key_draw * len(neighbours))] if neighbours else letter * 2
        if letter.isupper():
            typed = typed.upper()
        return word[:position] + typed + word[position + 1 :]

    return _edit_words(text, severity, rng, mistype)


def character_swap(text: str, severity: int, rng: Generator) -> str:
    def swap(word: str, position_draw: float, _: float) -> str:
        start = int(position_draw * (len(word) - 1))
        return word[:start] + word[start : start + 2][::-1] + word[start + 2 :]

    return _edit_words(text, severity, rng, swap)


def letter_case(text: str, severity: int, rng: Generator) -> str:
    hits = _draw_hits(len(text), severity, rng)
    return "".join(
        letter.swapcase() if hit else letter for letter, hit in zip(text, hits, strict=True)
    )


def _remove_words(
    text: str, severity: int, rng: Generator, is_removable: Callable[[str], bool]
) -> str:
    """A word goes with the space after it, or else the one before. One word always stays."""
    parts = _WORD.split(text)
    n_words = len(parts) // 2
    hit_positions = 2 * _draw_hits(n_words, severity, rng).nonzero()[0] + 1
    removable = [position for position in hit_positions if is_removable(parts[position])]
    for position in removable[: n_words - 1]:
        parts[position] = ""
        if parts[position + 1].startswith(" "):
            parts[position + 1] = parts[position + 1][1:]
        else:
            previous = next((i for i in range(position - 1, 0, -1) if parts[i]), 0)
            parts[previous] = parts[previous].removesuffix(" ")
    return "".join(parts)


def word_removal(text: str, severity: int, rng: Generator) -> str:
    return _remove_words(text, severity, rng, lambda word: True)


def stop_word_removal(text: str, severity: int, rng: Generator) -> str:
    return _remove_words(text, severity, rng, lambda word: word.lower() in _STOP_WORDS)


def word_swap(text: str, severity: int, rng: Generator) -> str:
    """A word changes places with the next."""
    parts = _WORD.split(text)
    words = parts[1::2]
    n_pairs = max(len(words) - 1, 0)
    for index in _draw_hits(n_pairs, severity, rng).nonzero()[0]:
        words[index], words[index + 1] = words[index + 1], words[index]
    parts[1::2] = words
    return "".join(parts)


def punctuation(text: str, severity: int, rng: Generator) -> str:
    """The mark after a word is dropped, or one is added where there is none."""
    parts = _WORD.split(text)
    gaps = parts[2::2]  # what follows each word
    hits = _draw_hits(len(gaps), severity, rng)
    marks = rng.integers(len(_MARKS), size=len(gaps))
    for index in hits.nonzero()[0]:
        gap = gaps[index]
        gaps[index] = gap[1:] if gap.startswith(tuple(_MARKS)) else _MARKS[marks[index]] + gap
    parts[2::2] = gaps
    return "".join(parts)
