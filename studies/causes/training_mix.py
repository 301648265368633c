"""A training set that nearly lacks a class."""

from collections.abc import Iterator

import numpy as np

from studies.causes.natural import judge, outcome, summarise
from studies.causes.stages import underrepresented_classes
from studies.common.domains import Domain
from studies.common.results import Row

__all__ = ["judge", "run_trials", "summarise"]

_N_AUDITED = 800


def run_trials(domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    for labels in (domain.column("label"), domain.fine_labels):
        train, test = domain.split(rng, 0.5, _N_AUDITED)
        starved = rng.choice(np.unique(labels))
        in_class = np.flatnonzero(labels[train] == starved)
        n_kept = max(2, round(rng.uniform(0.02, 0.1) * len(in_class)))
        for is_fault in (True, False):
            rows = np.delete(train, in_class[n_kept:]) if is_fault else train
            model = domain.fit_rows(rows, labels, rng)
            predictions, _ = domain.evaluate_rows(model, test, labels)
            named = underrepresented_classes(predictions, labels[rows])
            yield outcome(
                "training nearly lacks a class" if is_fault else "training has the usual mix",
                is_fault=is_fault,
                is_named=named == [starved] if is_fault else bool(named),
            )
