"""How severe each kind of finding is. Every bar stands here, and in docs/findings.md."""

from collections.abc import Iterable

from faultline.auditing.findings import SEVERITIES, Effect, Severity
from faultline.stats.intervals import Estimate

LEVEL = 0.05  # of false discoveries, where a finding must also clear a bar that chance rarely does
# The share of false discoveries within each family of tests. An audit has several families, and
# together they should accuse a sound model at most once in 20 audits.
FAMILY_LEVEL = 0.0125
MOSTLY = 0.5  # the recall below which a class is mostly missed
HARM = 0.15  # the fall that labels must rule out before they clear a shifted candidate
NOTABLE_FALL = 0.05
CALIBRATION_ERROR = 0.05  # that must be sure before it matters
NEW_MIX = 0.05  # the change in a class's share from which a mix of classes counts as different
CLEAR_SHIFT = 0.1  # the effect size from which a shift matters
LARGE_SHIFT = 0.3
TRUSTED_WITHIN = 0.25  # the effect size up to which accuracy without labels is trusted
MILD = 2  # the perturbations' severity that a model should bear. Any model breaks at some
NOTABLE_LEAK = 0.01
SLICE_GAP = 0.1  # the least by which a slice is behind the rest of its classes
NOTABLE_NOISE = 0.02  # the share of wrong labels that must be sure before it is a finding
WRONG_WIRING: Severity = "high"
POOR_THRESHOLD: Severity = "medium"  # a class that it mostly misses is a finding of its own
CLASS_MIX: Severity = "low"
IGNORED: Severity = "low"  # a feature that goes with a class, and that the model does not use


def worst(severities: Iterable[Severity]) -> Severity:
    return min(severities, key=SEVERITIES.index, default="low")


def graded(high: object, medium: object) -> Severity:
    return "high" if high else "medium" if medium else "low"


def leakage(share: float, *, sure: bool, fitted: bool) -> Severity:
    """`sure` is false where only id numbers match, which two sites may both use."""
    return graded(sure and fitted and share >= 0.05, share >= (NOTABLE_LEAK if sure else 0.05))


def may_be_training(share: float, size: int, other_size: int) -> bool:
    """Whether a set that holds this share of another looks like unnamed training data."""
    return other_size > (1 if share >= 0.5 else 2) * size


def unexpected_mechanism(typicality: Effect, *, attribute: bool) -> Severity:
    return graded(typicality.value >= 0.3 and typicality.low >= 0.2 and not attribute, True)


def is_used(removed: Estimate, added: Estimate) -> bool:
    """The flips beyond a sham's. Adding a feature also harms a sample, so its bar is higher."""
    return (removed.value >= 0.1 and removed.low >= 0.03) or (
        added.value >= 0.3 and added.low >= 0.15
    )


def is_ignored(flips: float, removed: Estimate, added: Estimate) -> bool:
    """`flips` are all that the two changes cause, a sham's included. Adding may be untried."""
    return flips < 0.075 and removed.high < 0.18 and not added.high >= 0.25


def used_feature(removed: float, added: float) -> Severity:
    """The least that the flips beyond a sham's can be."""
    return graded(removed >= 0.1 or added >= 0.3, True)


def stray_saliency(excess: Effect) -> Severity:
    return graded(False, excess.low >= 0.05)


def labelled_shift(fall: float, sure: float, *, one_class: bool) -> Severity:
    """`sure` is the least that a clear fall can be, allowing for the number that were looked at."""
    return graded(fall >= 0.1 and sure >= 0.05, fall >= (0.05 if one_class else 0.03))


def unexplained_fall(fall: Effect) -> Severity:
    """Accuracy is clearly lower, and too few samples share a class to say why."""
    return graded(False, fall.low >= 0.05)


def unlabelled_shift(size: Effect, moved: float) -> Severity:
    """The rest of a candidate dilutes the shift of the share that has `moved`."""
    return graded(size.low >= LARGE_SHIFT, size.low >= CLEAR_SHIFT * moved)


def estimated_fall(fall: Effect, *, mix_ruled_out: bool) -> Severity:
    """Without labels. Where a new mix of classes was not tested for, the fall must be sure."""
    is_notable = fall.value >= NOTABLE_FALL and (mix_ruled_out or fall.low > 0)
    return graded(fall.value >= 0.1 and fall.low >= NOTABLE_FALL, is_notable)


def unexplained_gain(gain: Effect) -> Severity:
    """A class gains predictions, and all of them may be errors."""
    return graded(False, gain.low >= NOTABLE_FALL)


def stopped_answering(tied_share: float) -> Severity:
    return graded(tied_share >= 0.1, True)


def explained_by_mix(size: Effect, remaining: Effect) -> bool:
    """Whether most of a shift goes once the reference has the candidate's mix of classes."""
    return remaining.low <= size.low / 2 and remaining.value < 0.7 * size.value


def drift(*, ongoing: bool) -> Severity:
    return graded(ongoing, False)


def weak_subgroup(gap: float, sure: float, subgroups: int) -> Severity:
    """Of many subgroups one is always the worst, so there its lower bound must clear the bar."""
    return graded(gap >= 0.15 and sure >= 0.05, (sure if subgroups > 2 else gap) >= 0.05)


def weak_slice(gap: Effect, share_of_errors: float) -> Severity:
    """Every large dataset has a tiny corner where all goes wrong, so its weight counts too."""
    return graded(
        gap.value >= 0.3 and gap.low >= 0.2 and share_of_errors >= 0.2,
        gap.value >= 0.15 and gap.low >= 0.05 and share_of_errors >= 0.05,
    )


def weak_class(*, traded: bool) -> Severity:
    """`traded` where the user's own rule for the threshold gave the class up for the other."""
    return graded(not traded, True)


def miscalibrated(sure: float, sure_at_own_mix: float) -> Severity:
    """A new mix of classes upsets even a sound model's calibration, so what remains at that mix
    counts. `sure_at_own_mix` is NaN where the mix is the reference's."""
    return graded(False, sure >= CALIBRATION_ERROR and not sure_at_own_mix < CALIBRATION_ERROR)


def requirement(verdict: str) -> Severity:
    return graded(verdict == "unmet", True)


def regression(loss: Effect, margin: float) -> Severity:
    return graded(loss.value >= max(0.1, margin) and loss.low >= 0.05, loss.value >= margin)


def preferred_class(excess: Effect) -> Severity:
    return graded(excess.low >= 0.15, excess.low >= 0.02)


def fragile(fall: Effect, *, unnoticed: bool) -> Severity:
    return graded(fall.low >= (0.1 if unnoticed else 0.25), unnoticed or fall.low >= 0.05)


def wrong_labels(sure: float, copies: float) -> Severity:
    """The share that is surely wrong, and the share whose exact copy has another label."""
    return graded(max(sure, copies) >= 0.08, sure >= NOTABLE_NOISE or copies >= NOTABLE_NOISE)
