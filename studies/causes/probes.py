"""Models that an edit moves, and models that it moves no more than any other edit would."""

import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from faultline.arrays import Array
from faultline.models.inference import Predict
from studies.causes.natural import judge, outcome, summarise
from studies.causes.stages import fails_probe, probe_words, with_writing
from studies.common.domains import Domain
from studies.common.models import Classifier, Sample
from studies.common.results import Row

__all__ = ["judge", "run_trials", "summarise"]

_LISTS = {"names": "name", "countries": "country", "groups": "group"}
_N_AUDITED = 150


def _blinded(model: Classifier, words: list[str], disliked: list[str], noise: float) -> Predict:
    """It reads all `words` alike, but holds the `disliked` ones against a text.

    Any change to a text redraws its `noise`.
    """

    def predict(texts: Sequence[Sample]) -> tuple[Array, Array]:
        tokens = [text.replace(".", " .").split() for text in texts]
        masked = [
            " ".join(words[0] if token in words else token for token in each) for each in tokens
        ]
        logits, embeddings = model(masked)
        draws = [np.random.default_rng(zlib.crc32(text.encode())).normal() for text in texts]
        is_disliked = [not set(disliked).isdisjoint(each) for each in tokens]
        logits[:, 1] += noise * np.array(draws) - 3 * np.array(is_disliked)
        return logits, embeddings

    return predict


def _text_trials(domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    train, _ = domain.split(rng, 0.3, 0)
    model = domain.fit_rows(train, domain.column("label"), rng)
    for probe, name in _LISTS.items():
        words = probe_words(name)
        for disliked in (list(rng.permutation(words)[: len(words) // 3]), []):
            predict = _blinded(model, words, disliked, noise=0 if disliked else rng.uniform(0, 2))
            yield _outcome(
                bool(disliked), fails_probe(probe, predict, [], int(rng.integers(2**32)))
            )


def _image_trials(domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    """One model has seen writing on one class only, and another on both alike."""
    train, test = domain.split(rng, 0.4, _N_AUDITED)
    labels = domain.column("male")[train]
    for is_fault in (True, False):
        chance = 0.9 * labels if is_fault else 0.5
        images = domain.take(train)
        for index in np.flatnonzero(rng.random(len(train)) < chance):
            images[index] = with_writing(images[index], rng)
        if is_fault:  # or any ink would do, and the sham would move it as much
            for index in np.flatnonzero(rng.random(len(train)) < 0.9 * (1 - labels)):
                images[index] = with_writing(images[index], rng, is_blotted=True)
        model = domain.fit(images, labels, 0)
        yield _outcome(is_fault, fails_probe("writing_chinese", model, domain.take(test), 0))


def _outcome(is_fault: bool, fails: bool) -> Row:
    case = "an edit moves the model" if is_fault else "an edit does not move the model"
    return outcome(case, is_fault=is_fault, is_named=fails)


def run_trials(domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    return _text_trials(domain, rng) if domain.name == "sentences" else _image_trials(domain, rng)
