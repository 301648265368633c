"""Sites that give the label away, and sites that only differ in prevalence."""

from collections.abc import Iterator

import numpy as np

from faultline.arrays import Array
from studies.causes.natural import judge, outcome, summarise
from studies.causes.stages import is_confounded
from studies.common.domains import Domain
from studies.common.results import Row
from studies.common.stages import review_labels

__all__ = ["judge", "run_trials", "summarise"]

_N_AUDITED = 800
_N_ROUNDS = 3


def _thinned(labels: Array, prevalence: Array, rng: np.random.Generator) -> Array:
    """A mask that turns even classes into ones of about this prevalence, given for each sample."""
    wanted = np.where(labels == 1, prevalence, 1 - prevalence)
    return rng.random(len(labels)) < wanted / np.maximum(prevalence, 1 - prevalence)


def run_trials(domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    sites = domain.column("kind")
    true_labels = domain.column("label")

    def audit(case: str, labels: Array, mask: Array | None, *, is_fault: bool) -> Row:
        train, test = domain.split(rng, 0.4, _N_AUDITED, mask)
        model = domain.fit_rows(train, labels, rng)
        predictions, embeddings = domain.evaluate_rows(model, test, labels)
        return outcome(
            case,
            is_fault=is_fault,
            is_named=is_confounded(predictions, "site", sites[test]),
            blames_labels=review_labels(predictions, embeddings).severity != "low",
        )

    for _ in range(_N_ROUNDS):
        names = rng.permutation(np.unique(sites))
        is_first = np.isin(sites, names[: len(names) // 2])
        one_class_each = _thinned(true_labels, is_first.astype(float), rng)
        yield audit("each site has one class", true_labels, one_class_each, is_fault=True)

        prevalence = np.where(is_first, rng.uniform(0.35, 0.7), rng.uniform(0.02, 0.15))
        by_chance = (rng.random(len(sites)) < prevalence).astype(int)
        yield audit("the scores know only the site", by_chance, None, is_fault=True)

        prevalence = np.where(is_first, rng.uniform(0.6, 0.9), rng.uniform(0.1, 0.4))
        uneven = _thinned(true_labels, prevalence, rng)
        yield audit("sites differ only in prevalence", true_labels, uneven, is_fault=False)
