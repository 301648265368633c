"""What no single stage measures: gaps, accuracy without labels, a shift's sources, and leakage."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from faultline.data.results import write_result
from faultline.data.samples import load_samples
from faultline.findings import leakage
from faultline.findings.estimates import TRUSTED_WITHIN, log_odds, thresholded_confidence
from faultline.findings.gaps import gaps
from faultline.findings.sources import subgroup_parts, witness
from faultline.models.decision import Decision
from faultline.models.predictions import load_predictions
from faultline.models.spec import load_spec
from faultline.seeds import derive_seed
from faultline.shift.comparison import Comparison

_SAMPLES_LISTED = 100
_ESTIMATES = [
    "candidate", "estimate", "estimate_low", "estimate_high", "mean_confidence", "accuracy",
    "effect_size", "trusted",
]  # fmt: skip


def diagnose(
    decision: Decision | None,
    datasets: list[str],
    scored: list[str],
    training: list[str],
    seed: int,
    spec: list[Path],
    samples: list[Path],
    embeddings: list[Path],
    scores: list[Path],
    tables: tuple[Path, Path, Path, Path, Path],
) -> None:
    """The reference comes first. `samples` and `embeddings` end with any training data's."""
    reference, *candidates = datasets
    data = dict(zip(datasets + training, map(load_samples, samples), strict=True))
    vectors = dict(zip(datasets + training, (np.load(p, "r") for p in embeddings), strict=True))
    found = {
        name: load_predictions(decision, spec[0], samples[datasets.index(name)], path)
        for name, path in zip(scored, scores, strict=True)
        if decision
    }
    estimates, subgroups, worst, shared = [], [], [], []
    for name in candidates:
        own = derive_seed(seed, "shift", name)
        both = vectors[reference], vectors[name]
        rows, parts = witness(*both, np.random.default_rng(own))
        subgroups += [
            (name, *row) for row in subgroup_parts(data[reference], data[name], rows, parts)
        ]
        top = np.argsort(-parts, kind="stable")[:_SAMPLES_LISTED]
        worst += [(name, data[name].rows[rows[i]], parts[i]) for i in top]
        if name in found and reference in found:
            old, new = found[reference], found[name]
            known, odds = old.truth >= 0, log_odds(new.logits)
            hits = (old.truth == old.logits.argmax(axis=1))[known]
            guess = thresholded_confidence(
                log_odds(old.logits)[known], hits, old.ids[known], odds, new.ids
            )
            right = pd.Series(new.truth == new.logits.argmax(axis=1))[new.truth >= 0].mean()
            ids = old.ids if old.samples.ids else None, new.ids if new.samples.ids else None
            size = Comparison(
                *both,
                ids,
                distance="energy",
                calibration="permutation",
                subsample=500,
                level=0.05,
                seed=own,
            ).effect.value
            estimates.append(
                (name, *guess, expit(odds).mean(), right, size, size <= TRUSTED_WITHIN)
            )

    pairs = [(name, other) for other in training for name in datasets]
    for name, other in dict.fromkeys([*pairs, *((name, reference) for name in candidates)]):
        matches = list(leakage.shared_ids(data[name], data[other]))
        if {name, other} <= {*scored, *training}:
            sides = data[name], data[other], vectors[name], vectors[other]
            matches += leakage.near_duplicates(load_spec(spec[0]).input, *sides)
        shared += [
            (name, data[name].rows[i], other, data[other].rows[j], *how) for i, j, *how in matches
        ]

    shares = ["reference_share", "candidate_share", "shift_share"]
    frames = (
        gaps(found, reference),
        pd.DataFrame(estimates, columns=_ESTIMATES),
        pd.DataFrame(subgroups, columns=["candidate", "subgroup", *shares]),
        pd.DataFrame(worst, columns=["candidate", "row", "contribution"]),
        pd.DataFrame(shared, columns=leakage.COLUMNS),
    )
    for frame, path in zip(frames, tables, strict=True):
        write_result(frame, path)
