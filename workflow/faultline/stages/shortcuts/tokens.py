"""Words and phrases that go with a class."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from faultline.arrays import Array
from faultline.data.texts import MARK, join_texts, split_texts
from faultline.stages.shortcuts.features import LEAST_SHOWING, Feature, correlation

# "Great" goes with praise, and rightly. So a plain word needs a far closer tie than a code, or
# than one that always opens or ends the text.
_PLAIN_WORD, _MARKER = 0.4, 0.2
_ALWAYS, _MOST, _LONGEST = 0.85, 5, 12
Phrase = tuple[str, ...]


def _keys(pieces: Sequence[str]) -> list[str]:
    return [piece.strip(".,;:!?\"'()").casefold() or piece for piece in pieces]


def _starts(keys: Sequence[str], phrase: Phrase) -> list[int]:
    return [
        i
        for i, key in enumerate(keys)
        if key == phrase[0] and tuple(keys[i : i + len(phrase)]) == phrase
    ]


def _whole_phrase(word: str, texts: list[list[str]]) -> Phrase:
    """With the words that nearly always stand beside it."""
    phrase: Phrase = (word,)
    for side in (-1, 1):
        while len(phrase) < _LONGEST:
            places = [(keys, i) for keys in texts for i in _starts(keys, phrase)[:1]]
            spots = ((keys, i + (len(phrase) if side > 0 else -1)) for keys, i in places)
            beside = Counter(keys[i] for keys, i in spots if 0 <= i < len(keys)).most_common(1)
            if not beside or beside[0][0] == MARK or beside[0][1] < _ALWAYS * len(places):
                break
            phrase = (*phrase, beside[0][0]) if side > 0 else (beside[0][0], *phrase)
    return phrase


@dataclass(frozen=True)
class _Place:
    """Where a phrase stands in a sample."""

    text: int  # 1 in the second text of a pair, and otherwise 0
    position: float  # from 0 at that text's start to 1 at its end


def _place(keys: list[str], start: int, phrase: Phrase) -> _Place:
    mark = keys.index(MARK) if MARK in keys else len(keys)
    if start < mark:
        return _Place(0, start / max(mark - len(phrase), 1))
    length = len(keys) - mark - 1
    return _Place(1, (start - mark - 1) / max(length - len(phrase), 1))


def _inserted(sample: str, words: Iterable[str], place: _Place) -> str:
    texts = split_texts(sample)
    index = min(place.text, len(texts) - 1)
    pieces = texts[index].split()
    at = round(place.position * len(pieces))
    texts[index] = " ".join([*pieces[:at], *words, *pieces[at:]])
    return join_texts(texts)


def _feature(
    phrase: Phrase, spelled: list[str], places: list[_Place], neutral: list[str]
) -> Feature:
    def add(sample: str, rng: np.random.Generator) -> tuple[str, str]:
        sham = rng.choice(neutral, len(phrase))
        place = places[rng.choice(len(places))]
        return _inserted(sample, spelled, place), _inserted(sample, sham, place)

    def remove_from_text(text: str, rng: np.random.Generator) -> tuple[str, str]:
        pieces = text.split()
        own = {i + step for i in _starts(_keys(pieces), phrase) for step in range(len(phrase))}
        others = rng.permutation([i for i in range(len(pieces)) if i not in own])[: len(own)]
        changed, shammed = (
            " ".join(piece for i, piece in enumerate(pieces) if i not in gone)
            for gone in (own, others)
        )
        return changed, shammed

    def remove(sample: str, rng: np.random.Generator) -> tuple[str, str]:
        edits = [remove_from_text(text, rng) for text in split_texts(sample)]
        changed, shammed = zip(*edits, strict=True)
        return join_texts(changed), join_texts(shammed)

    said = " ".join(phrase)
    name = f"the word{'s' * (len(phrase) > 1)} “{said}”"
    return Feature(
        name, "token", lambda text: bool(_starts(_keys(text.split()), phrase)), add, remove, (said,)
    )


def tokens(texts: Sequence[str], said: Array) -> Iterator[Feature]:
    split = [_keys(text.split()) for text in texts]
    counts = Counter(word for keys in split for word in dict.fromkeys(keys) if word != MARK)
    if not (common := [word for word, count in counts.most_common(5000) if count >= LEAST_SHOWING]):
        return
    having, strengths = np.array([counts[word] for word in common]), []
    for inside in (said == code for code in np.unique(said)):
        own = Counter(word for i in np.flatnonzero(inside) for word in set(split[i]))
        strengths.append(
            correlation(np.array([own[w] for w in common]), having, inside.sum(), len(said))
        )
    strength, taken = np.max(strengths, axis=0), list[Phrase]()
    order = np.argsort(-strength, kind="stable")
    neutral = [common[i] for i in order[len(order) // 2 :]]
    for index in order[strength[order] >= _MARKER]:
        if len(taken) == _MOST or any(common[index] in phrase for phrase in taken):
            continue
        phrase = _whole_phrase(common[index], split)
        seen = [(k, i) for k, keys in enumerate(split) for i in _starts(keys, phrase)[:1]]
        places = [_place(split[k], i, phrase) for k, i in seen]
        positions = [place.position for place in places]
        fixed = max(positions.count(0), positions.count(1)) >= _ALWAYS * len(places)
        plain = len(phrase) == 1 and re.fullmatch(r"[^\W\d_]+(['\u2019-][^\W\d_]+)*", phrase[0])
        if fixed or not plain or strength[index] >= _PLAIN_WORD:
            taken.append(phrase)
            first, start = seen[0]
            yield _feature(
                phrase, texts[first].split()[start : start + len(phrase)], places, neutral
            )
