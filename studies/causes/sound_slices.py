"""Do the weak slices of models with no planted fault hold on fresh data?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from studies.common.domains import Domain
from studies.common.results import Row, Verdict
from studies.common.stages import SliceFinder

_N_AUDITED = 800
_N_FRESH = 3000
_MIN_REAL_GAP = 0.1  # in accuracy
_MIN_FRESH_MEMBERS = 10


def run_trials(domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    for labels in (domain.column("label"), domain.fine_labels):
        train, rest = domain.split(rng, 0.3, _N_AUDITED + _N_FRESH)
        rest = rest[np.argsort(rng.permutation(len(labels))[domain.column("id")[rest]])]
        n_audited = min(_N_AUDITED, len(rest) // 2)  # the first ids, and the later ones are fresh
        outputs = domain.evaluate_rows(domain.fit_rows(train, labels, rng), rest, labels)
        audited = outputs.take(np.arange(n_audited)).predictions
        y_true = labels[rest][n_audited:]
        is_right = y_true == outputs.predictions.predicted[n_audited:]
        gaps = []
        for classes, is_held in SliceFinder(domain.take(rest), outputs.embeddings).find_serious(
            audited
        ):
            in_classes = np.isin(y_true, classes)
            members = is_right[in_classes & is_held]
            others = is_right[in_classes & ~is_held]
            is_measured = min(len(members), len(others)) >= _MIN_FRESH_MEMBERS
            gaps.append(others.mean() - members.mean() if is_measured else 0)
        yield {"slices": len(gaps), "unconfirmed": sum(gap < _MIN_REAL_GAP for gap in gaps)}


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    flags = runs[["slices", "unconfirmed"]] > 0
    counts = flags.assign(audits=1).groupby(runs["domain"]).sum()
    return counts.rename(columns={"slices": "with_a_slice"}).reset_index()


def judge(runs: pd.DataFrame) -> Iterator[Verdict]:
    yield Verdict.of_share("Sound models with a high or medium slice", runs["slices"] > 0)
    measure = "Sound models with such a slice that fresh data does not confirm"
    yield Verdict.of_share(measure, runs["unconfirmed"] > 0, 0.05)
