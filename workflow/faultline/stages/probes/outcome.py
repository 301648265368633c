"""From a probe's cases to its verdict, and to the class that its failures go to."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from faultline.auditing.cases import Expect
from faultline.auditing.grading import FAMILY_LEVEL
from faultline.stages.probes.definitions import NamedProbe
from faultline.stages.probes.experiment import Case
from faultline.stages.probes.pull import MIN_CLASSES, strongest_pull
from faultline.stats.intervals import UNKNOWN, Estimate
from faultline.stats.proportions import PairedProportions, Proportion

Verdict = Literal["failed", "passed", "undecided", "untested"]
STRICT_TAIL = FAMILY_LEVEL / 5  # an audit has about five probes
_MIN_EXCESS = 0.05
_MIN_SURE_EXCESS = 0.02
_MAX_PASSING_EXCESS = 0.1


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """A row of results.csv."""

    probe: str
    n: int
    failure_rate: float = np.nan
    sham_rate: float = np.nan
    verdict: Verdict = "untested"
    excess: Estimate = UNKNOWN  # the failures that a sham does not account for
    expect: Expect
    class_: str | None = None
    change: str
    family: str
    builtin: bool = False
    towards: str | None = None
    towards_share: float | None = None  # of the failures
    pulled: float | None = None  # the cases in which it joins the leading classes
    sham_pulled: float | None = None
    rank_before: float | None = None  # its median rank
    rank_after: float | None = None
    strongest: str | None = None  # the word or value that pulls most towards it
    weakest: str | None = None


def judge(excess: Estimate, strict_low: float) -> Verdict:
    """`strict_low` is the excess's lower bound at `STRICT_TAIL`."""
    if excess.value >= _MIN_EXCESS and excess.low >= _MIN_SURE_EXCESS and strict_low > 0:
        return "failed"
    return "passed" if excess.high < _MAX_PASSING_EXCESS else "undecided"


def _with_pull(outcome: Outcome, cases: list[Case], classes: list[str]) -> Outcome | None:
    """Failed, if one class rises clearly more than with the sham, even where flips do not."""
    pull = strongest_pull(
        np.array([case.before for case in cases]),
        np.array([case.after for case in cases]),
        np.array([case.after_sham for case in cases]),
    )
    excess = pull.paired.difference()
    if judge(excess, pull.paired.difference(STRICT_TAIL / len(classes)).low) != "failed":
        return None
    return replace(
        outcome,
        verdict="failed",
        excess=excess,
        towards=classes[pull.class_index],
        pulled=pull.share,
        sham_pulled=pull.sham_share,
        rank_before=pull.rank_before,
        rank_after=pull.rank_after,
    )


def _with_direction(outcome: Outcome, cases: list[Case], classes: list[str]) -> Outcome:
    destinations = pd.Series([case.after.argmax() for case in cases if case.failed])
    towards = int(destinations.mode()[0])
    moves = np.array([case.after - case.before for case in cases])
    pulls = moves[:, towards] - moves.mean(axis=1)
    by_insertion = pd.Series(pulls).groupby([case.inserted for case in cases]).mean()
    if len(by_insertion) > 1:
        outcome = replace(outcome, strongest=by_insertion.idxmax(), weakest=by_insertion.idxmin())
    return replace(
        outcome, towards=classes[towards], towards_share=(destinations == towards).mean()
    )


def assess(named: NamedProbe, cases: list[Case], classes: list[str]) -> Outcome:
    """The cases are of distinct ids, or are distinct fillings of the templates."""
    probe = named.probe
    outcome = Outcome(
        probe=named.name,
        n=len(cases),
        expect=probe.expect,
        class_=probe.class_,
        change=probe.change or f"the edit “{named.name}”",
        family=probe.family or named.name,
        builtin=named.is_builtin,
    )
    if not cases:
        return outcome
    failed = np.array([case.failed for case in cases])
    sham_failed = np.array([bool(case.sham_failed) for case in cases])
    groups = np.arange(len(cases))
    if probe.expect in ("changes", "class"):
        interval = Proportion.of(failed, groups).interval
    else:
        interval = PairedProportions(failed, sham_failed, groups).difference
    excess = interval()
    outcome = replace(
        outcome,
        failure_rate=failed.mean(),
        sham_rate=sham_failed.mean() if probe.edit else np.nan,
        verdict=judge(excess, interval(STRICT_TAIL).low),
        excess=excess,
    )
    may_pull = probe.expect == "same" and len(classes) >= MIN_CLASSES
    if (
        may_pull
        and failed.mean() >= _MIN_EXCESS
        and (pulled := _with_pull(outcome, cases, classes))
    ):
        return pulled
    has_direction = outcome.verdict == "failed" and probe.expect in ("same", "class")
    return _with_direction(outcome, cases, classes) if has_direction else outcome
