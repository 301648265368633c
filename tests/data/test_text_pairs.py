"""A pair of texts is one sample, and stays a pair whatever edits it."""

import numpy as np
import pytest

from faultline import FaultlineError
from faultline.data.texts import MARK, shorten_texts, split_texts, text_sample
from faultline.robustness import perturb
from faultline.stages.robustness.perturbators import PERTURBATORS
from faultline.stages.shortcuts.tokens import propose_tokens


@pytest.mark.parametrize("cells", [["one"], ["a\tb\n", "c ‖ d ¶"], ["x ‖¶", "¶‖ y"]])
def test_the_texts_come_back_as_they_were(cells):
    assert split_texts(text_sample(cells)) == cells


def test_half_a_pair_is_blank_and_the_mark_is_refused():
    assert text_sample(["premise", ""]) == text_sample(["", "hypothesis"]) == ""
    with pytest.raises(FaultlineError, match="second text of a pair"):
        text_sample([f"a {MARK} b"])


def test_a_long_first_text_does_not_hide_the_second():
    assert split_texts(shorten_texts(text_sample(["a" * 99, "b"]), 10)) == ["aaaaa…", "b"]


@pytest.mark.parametrize("name", [*PERTURBATORS["text"], lambda text, *_: text[::-1]])
def test_no_perturbator_moves_a_word_to_the_other_text(name):
    pair = text_sample(["11 11 the 11", "the 22 22 22"])
    for seed in range(20):
        first, second = split_texts(perturb(pair, name, 5, seed))
        assert first and second and "2" not in first and "1" not in second


def test_a_shortcut_is_added_to_and_removed_from_the_text_that_has_it():
    rng = np.random.default_rng(0)
    predicted = np.arange(200) % 2

    def text(letter):
        return " ".join(f"{letter}{number}" for number in rng.integers(8, size=3))

    prefixes = ["never " if flag else "" for flag in predicted]
    pairs = [text_sample([text("p"), prefix + text("h")]) for prefix in prefixes]
    feature = next(propose_tokens(pairs, predicted))
    assert feature.name == "the word “never”"
    for plain, marked in zip(pairs[::2], pairs[1::2], strict=True):
        premise, hypothesis = split_texts(plain)
        added, sham = map(split_texts, feature.add(plain, rng))
        assert added == [premise, f"never {hypothesis}"] and sham[0] == premise
        assert MARK not in sham[1]
        removed, sham = map(split_texts, feature.remove(marked, rng))
        assert " ".join(removed).split() == [w for w in marked.split() if w not in (MARK, "never")]
        assert sham[0] == removed[0] and sham[1].startswith("never")
