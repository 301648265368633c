"""Words and phrases that go with a class."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from faultline.core.arrays import Array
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
            if not beside or beside[0][1] < _ALWAYS * len(places):
                break
            phrase = (*phrase, beside[0][0]) if side > 0 else (beside[0][0], *phrase)
    return phrase


def _feature(
    phrase: Phrase, spelled: list[str], places: list[float], neutral: list[str]
) -> Feature:
    """`places` run from 0 at a text's start to 1 at its end."""

    def add(text: str, rng: np.random.Generator) -> tuple[str, str]:
        pieces, sham = text.split(), rng.choice(neutral, len(phrase))
        at = round(rng.choice(places) * len(pieces))
        changed, shammed = (" ".join([*pieces[:at], *own, *pieces[at:]]) for own in (spelled, sham))
        return changed, shammed

    def remove(text: str, rng: np.random.Generator) -> tuple[str, str]:
        pieces = text.split()
        own = {i + step for i in _starts(_keys(pieces), phrase) for step in range(len(phrase))}
        others = rng.permutation([i for i in range(len(pieces)) if i not in own])[: len(own)]
        changed, shammed = (
            " ".join(piece for i, piece in enumerate(pieces) if i not in gone)
            for gone in (own, others)
        )
        return changed, shammed

    said = " ".join(phrase)
    name = f"the word{'s' * (len(phrase) > 1)} “{said}”"
    return Feature(
        name, "token", lambda text: bool(_starts(_keys(text.split()), phrase)), add, remove, (said,)
    )


def tokens(texts: Sequence[str], said: Array) -> Iterator[Feature]:
    split = [_keys(text.split()) for text in texts]
    counts = Counter(word for keys in split for word in dict.fromkeys(keys))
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
        places = [i / max(len(split[k]) - len(phrase), 1) for k, i in seen]
        fixed = max(places.count(0), places.count(1)) >= _ALWAYS * len(places)
        plain = len(phrase) == 1 and re.fullmatch(r"[^\W\d_]+(['\u2019-][^\W\d_]+)*", phrase[0])
        if fixed or not plain or strength[index] >= _PLAIN_WORD:
            taken.append(phrase)
            first, start = seen[0]
            yield _feature(
                phrase, texts[first].split()[start : start + len(phrase)], places, neutral
            )
