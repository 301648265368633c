"""The thresholds and grades that several stages share, most of them for the verdict on harm.

A grade that only one kind of finding uses stands in its stage's `stage.py`.
docs/reference/findings.md lists them all.
"""

from collections.abc import Iterable

from faultline.auditing.findings import SEVERITIES, Effect, Severity
from faultline.stats.intervals import Estimate

LEVEL = 0.05  # of false discoveries, where a finding must also clear a bar that chance rarely does
# The share of false discoveries within each family of tests. An audit has several families, and
# together they should accuse a sound model at most once in 20 audits.
FAMILY_LEVEL = 0.0125
MOSTLY = 0.5  # the recall below which a class is mostly missed
HARM = 0.15  # the drop that labels must rule out before they clear a shifted candidate
NOTABLE_DROP = 0.05
SCORE_LOSS = 0.03  # the loss of recall that moved scores must imply, before they matter
CALIBRATION_ERROR = 0.05  # that must be sure before it matters
NEW_MIX = 0.05  # the change in a class's share from which a mix of classes counts as different
CLEAR_SHIFT = 0.1  # the effect size from which a shift matters
LARGE_SHIFT = 0.3
MILD = 2  # the perturbations' severity that a model should bear. Any model breaks at some
CLASS_MIX: Severity = "low"  # a drop in accuracy that a new mix of classes explains
IGNORED: Severity = "low"  # a feature that goes with a class, and that the model does not use


def worst(severities: Iterable[Severity]) -> Severity:
    return min(severities, key=SEVERITIES.index, default="low")


def graded(high: object, medium: object) -> Severity:
    """The worst grade whose condition holds."""
    if high:
        return "high"
    return "medium" if medium else "low"


def is_used(removed: Estimate, added: Estimate) -> bool:
    """The flips beyond a sham's. Adding a feature also harms a sample, so its bar is higher."""
    flips_when_removed = removed.value >= 0.1 and removed.low >= 0.03
    flips_when_added = added.value >= 0.3 and added.low >= 0.15
    return flips_when_removed or flips_when_added


def is_ignored(flips: float, removed: Estimate, added: Estimate) -> bool:
    """`flips` are all that the two changes cause, a sham's included. Adding may be untried."""
    return flips < 0.075 and removed.high < 0.18 and not added.high >= 0.25


def labelled_shift(drop: float, sure_drop: float, *, one_class: bool) -> Severity:
    """`sure_drop` is its lower bound, allowing for the number of measures that were tested."""
    return graded(
        high=drop >= 0.1 and sure_drop >= 0.05,
        medium=drop >= (0.05 if one_class else 0.03),
    )


def unexplained_drop(drop: Effect) -> Severity:
    """Accuracy is clearly lower, and too few samples share a class to say why."""
    return graded(high=False, medium=drop.low >= 0.05)


def unlabelled_shift(size: Effect, moved: float) -> Severity:
    """The rest of a candidate dilutes the shift of the share that has `moved`."""
    return graded(high=size.low >= LARGE_SHIFT, medium=size.low >= CLEAR_SHIFT * moved)


def estimated_drop(drop: Effect, *, mix_ruled_out: bool) -> Severity:
    """Without labels. Where a new mix of classes was not tested for, the drop must be sure."""
    return graded(
        high=drop.value >= 0.1 and drop.low >= NOTABLE_DROP,
        medium=drop.value >= NOTABLE_DROP and (mix_ruled_out or drop.low > 0),
    )


def unexplained_gain(gain: Effect) -> Severity:
    """A class gains predictions, and all of them may be errors."""
    return graded(high=False, medium=gain.low >= NOTABLE_DROP)


def score_shift(loss: Effect, *, is_explained: bool) -> Severity:
    """`loss` is that of one class's recall, if the prevalence is unchanged."""
    if is_explained:
        return "low"
    return graded(
        high=loss.value >= 0.1 and loss.low >= NOTABLE_DROP, medium=loss.value >= SCORE_LOSS
    )


def outliers(*, is_harmless: bool) -> Severity:
    return graded(high=False, medium=not is_harmless)


def stopped_answering(tied_share: float) -> Severity:
    return graded(high=tied_share >= 0.1, medium=True)


def drift(*, ongoing: bool) -> Severity:
    return graded(high=ongoing, medium=False)


def weak_class(*, traded: bool) -> Severity:
    """`traded` where the user's own rule for the threshold gave the class up for the other."""
    return graded(high=not traded, medium=True)
