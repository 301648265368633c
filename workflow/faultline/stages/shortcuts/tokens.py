"""Words and phrases that go with a class."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from faultline.arrays import Array
from faultline.data.texts import MARK, join_texts, split_texts
from faultline.stages.shortcuts.features import MIN_SUPPORT, Feature, class_masks, phi_coefficient

# "Great" goes with praise, and rightly. So a plain word needs a far closer association than a
# code, or than a word that always opens or ends the text.
_MIN_PLAIN_WORD_ASSOCIATION = 0.4
_MIN_ASSOCIATION = 0.2
_PLAIN_WORD = re.compile(r"[^\W\d_]+(['\u2019-][^\W\d_]+)*")
_NEARLY_ALWAYS = 0.85
_MAX_VOCABULARY = 5000
_MAX_PHRASES = 5
_MAX_PHRASE_LENGTH = 12

Tokens = list[str]
Phrase = tuple[str, ...]


class _Occurrence(NamedTuple):
    sample: int
    start: int


@dataclass(frozen=True)
class _Place:
    """Where a phrase stands in a sample."""

    text: int  # 1 in the second text of a pair, and otherwise 0
    position: float  # from 0 at that text's start to 1 at its end


def _tokenise(text: str) -> Tokens:
    """A token for each word of `text.split()`, without its case and punctuation."""
    return [word.strip(".,;:!?\"'()").casefold() or word for word in text.split()]


def _starts(tokens: Tokens, phrase: Phrase) -> list[int]:
    return [
        start
        for start, token in enumerate(tokens)
        if token == phrase[0] and tuple(tokens[start : start + len(phrase)]) == phrase
    ]


def _first_occurrences(corpus: list[Tokens], phrase: Phrase) -> list[_Occurrence]:
    """One for each sample that has the phrase."""
    all_starts = [_starts(tokens, phrase) for tokens in corpus]
    return [_Occurrence(sample, starts[0]) for sample, starts in enumerate(all_starts) if starts]


def _constant_neighbour(corpus: list[Tokens], phrase: Phrase, offset: int) -> str | None:
    """The token that nearly always stands at this offset from the phrase's start, if any does."""
    occurrences = _first_occurrences(corpus, phrase)
    neighbours = Counter(
        corpus[sample][start + offset]
        for sample, start in occurrences
        if 0 <= start + offset < len(corpus[sample])
    )
    if not neighbours:
        return None
    token, count = neighbours.most_common(1)[0]
    return token if token != MARK and count >= _NEARLY_ALWAYS * len(occurrences) else None


def _extend_to_phrase(token: str, corpus: list[Tokens]) -> Phrase:
    phrase: Phrase = (token,)
    while len(phrase) < _MAX_PHRASE_LENGTH:
        before = _constant_neighbour(corpus, phrase, -1)
        if before is None:
            break
        phrase = (before, *phrase)
    while len(phrase) < _MAX_PHRASE_LENGTH:
        after = _constant_neighbour(corpus, phrase, len(phrase))
        if after is None:
            break
        phrase = (*phrase, after)
    return phrase


def _place_of(tokens: Tokens, start: int, phrase: Phrase) -> _Place:
    first_length = tokens.index(MARK) if MARK in tokens else len(tokens)
    if start < first_length:
        return _Place(0, start / max(first_length - len(phrase), 1))
    second_length = len(tokens) - first_length - 1
    return _Place(1, (start - first_length - 1) / max(second_length - len(phrase), 1))


def _insert(sample: str, new_words: Iterable[str], place: _Place) -> str:
    texts = split_texts(sample)
    index = min(place.text, len(texts) - 1)
    words = texts[index].split()
    start = round(place.position * len(words))
    texts[index] = " ".join([*words[:start], *new_words, *words[start:]])
    return join_texts(texts)


def _delete(words: list[str], positions: Container[int]) -> str:
    return " ".join(word for position, word in enumerate(words) if position not in positions)


def _phrase_feature(
    phrase: Phrase, spelling: list[str], places: list[_Place], neutral_words: list[str]
) -> Feature[str]:
    """The sham adds as many neutral words, or removes as many others."""

    def has(sample: str) -> bool:
        return bool(_starts(_tokenise(sample), phrase))

    def add(sample: str, rng: np.random.Generator) -> tuple[str, str]:
        sham_words = rng.choice(neutral_words, len(phrase))
        place = places[rng.choice(len(places))]
        return _insert(sample, spelling, place), _insert(sample, sham_words, place)

    def remove(sample: str, rng: np.random.Generator) -> tuple[str, str]:
        changed = []
        shams = []
        for text in split_texts(sample):
            words = text.split()
            in_phrase: set[int] = set()
            for start in _starts(_tokenise(text), phrase):
                in_phrase.update(range(start, start + len(phrase)))
            others = rng.permutation([i for i in range(len(words)) if i not in in_phrase])
            changed.append(_delete(words, in_phrase))
            shams.append(_delete(words, others[: len(in_phrase)]))
        return join_texts(changed), join_texts(shams)

    quoted = " ".join(phrase)
    noun = "words" if len(phrase) > 1 else "word"
    return Feature(f"the {noun} “{quoted}”", "token", has, add, remove, terms=(quoted,))


def _associations(corpus: list[Tokens], y_pred: Array) -> tuple[list[str], Array]:
    """The common tokens, and each one's association with the class that it goes with best."""
    counts = Counter(token for tokens in corpus for token in dict.fromkeys(tokens) if token != MARK)
    vocabulary = [token for token, n in counts.most_common(_MAX_VOCABULARY) if n >= MIN_SUPPORT]
    n_samples_with = np.array([counts[token] for token in vocabulary])
    by_class = []
    for in_class in class_masks(y_pred):
        class_counts = Counter(token for i in np.flatnonzero(in_class) for token in set(corpus[i]))
        n_both = np.array([class_counts[token] for token in vocabulary])
        by_class.append(phi_coefficient(n_both, n_samples_with, in_class.sum(), len(y_pred)))
    return vocabulary, np.max(by_class, axis=0)


def _is_plain_word(phrase: Phrase, places: list[_Place]) -> bool:
    positions = [place.position for place in places]
    opens_or_ends = max(positions.count(0), positions.count(1)) >= _NEARLY_ALWAYS * len(places)
    return len(phrase) == 1 and bool(_PLAIN_WORD.fullmatch(phrase[0])) and not opens_or_ends


def propose_tokens(texts: Sequence[str], y_pred: Array) -> Iterator[Feature[str]]:
    corpus = [_tokenise(text) for text in texts]
    vocabulary, associations = _associations(corpus, y_pred)
    order = np.argsort(-associations, kind="stable")
    neutral_words = [vocabulary[i] for i in order[len(order) // 2 :]]
    proposed: list[Phrase] = []
    for index in order[associations[order] >= _MIN_ASSOCIATION]:
        if len(proposed) == _MAX_PHRASES:
            return
        if any(vocabulary[index] in phrase for phrase in proposed):
            continue
        phrase = _extend_to_phrase(vocabulary[index], corpus)
        occurrences = _first_occurrences(corpus, phrase)
        places = [_place_of(corpus[sample], start, phrase) for sample, start in occurrences]
        if _is_plain_word(phrase, places) and associations[index] < _MIN_PLAIN_WORD_ASSOCIATION:
            continue
        proposed.append(phrase)
        sample, start = occurrences[0]
        spelling = texts[sample].split()[start : start + len(phrase)]
        yield _phrase_feature(phrase, spelling, places, neutral_words)
