"""Probes from a table of samples and their edited versions, as in Kaushik et al. (ICLR 2020)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.cases import Expect
from faultline.errors import FaultlineError
from faultline.models.predictions import Predictions
from faultline.stages.probes.outcome import STRICT_TAIL, Outcome, judge
from faultline.stats.proportions import Proportion, difference_interval, difference_lower_bound

PAIRS_FAMILY = "pairs of samples"  # no probe's name has a space


class PairProbe(NamedTuple):
    """The arrays have an entry for each pair that counts."""

    outcome: Outcome
    originals: Array  # indices
    edited: Array
    failed: Array
    wanted: Array  # the class that each edited sample should get


def _assess(task: Predictions, originals: Array, edited: Array, expect: Expect) -> PairProbe:
    """A pair counts if the model gets its original right.

    No sham comes with the pairs, so the model's rate of errors on the originals stands for one.
    """
    is_wrong = (task.truth[originals] >= 0) & (task.truth[originals] != task.predicted[originals])
    baseline = Proportion.of(is_wrong, task.ids[originals])
    originals = originals[~is_wrong]
    edited = edited[~is_wrong]
    wanted = task.truth[edited] if expect == "changes" else task.predicted[originals]
    failed = task.predicted[edited] != wanted
    does = "turns" if expect == "changes" else "keeps"
    outcome = Outcome(
        probe=f"pairs that {does.removesuffix('s')} the label",
        n=len(failed),
        expect=expect,
        change=f"an edit that {does} the label",
        family=f"{PAIRS_FAMILY}: {expect}",
    )
    if len(failed):
        rate = Proportion.of(failed, task.ids[edited])
        excess = difference_interval(rate, baseline)
        outcome = replace(
            outcome,
            failure_rate=rate.share,
            sham_rate=baseline.share,
            verdict=judge(excess, difference_lower_bound(rate, baseline, STRICT_TAIL)),
            excess=excess,
        )
    return PairProbe(outcome, originals, edited, failed, wanted)


def pair_probes(task: Predictions) -> Iterator[PairProbe]:
    """An id's first row is the original, and each later one an edit of it."""
    indices = np.arange(len(task.ids))
    firsts = pd.Series(indices).groupby(task.ids).transform("first").to_numpy()
    edited = indices[firsts != indices]
    if not len(edited):
        raise FaultlineError(
            f"{task.samples.table}: no id has two rows, so there is no pair to probe with. Set "
            "`columns.id` to the column that names each pair."
        )
    originals = firsts[edited]
    is_labelled = (task.truth[originals] >= 0) & (task.truth[edited] >= 0)
    turns = is_labelled & (task.truth[originals] != task.truth[edited])
    if turns.any():
        yield _assess(task, originals[turns], edited[turns], "changes")
    if not turns.all():
        yield _assess(task, originals[~turns], edited[~turns], "same")
