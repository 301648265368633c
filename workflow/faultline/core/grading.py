"""How severe each kind of finding is. Every bar stands here, and in docs/report.md."""

import scipy

from faultline.core.findings import SEVERITIES, Effect, Finding, Severity

LEVEL = 0.05  # of false discoveries, within each kind
CLEAR_SHIFT = 0.1  # an effect size that needs no allowance for the number of candidates
TRUSTED_WITHIN = 0.25  # the effect size up to which accuracy without labels is trusted
MILD = 2  # the perturbations' severity that a model should bear. Any model breaks at some
NOTABLE_LEAK = 0.01
WRONG_WIRING: Severity = "high"
# Within a severity, what spoils the other results comes first.
_ORDER = (
    "preprocessing", "leakage", "shortcut", "shift", "weak_subgroup", "preferred_class", "fragile",
)  # fmt: skip


def worst_first(findings: list[Finding]) -> list[Finding]:
    def rank(one: Finding) -> tuple[int, int, float]:
        kind = (*_ORDER, one.kind).index(one.kind)
        return SEVERITIES.index(one.severity), kind, -one.effect.low

    return sorted(findings, key=rank)


def _graded(high: object, medium: object) -> Severity:
    return "high" if high else "medium" if medium else "low"


def leakage(share: float, *, sure: bool, fitted: bool) -> Severity:
    """`sure` is false where only id numbers match, which two sites may both use."""
    return _graded(sure and fitted and share >= 0.05, share >= (NOTABLE_LEAK if sure else 0.05))


def unexpected_mechanism(typicality: Effect, *, attribute: bool) -> Severity:
    return _graded(typicality.value >= 0.3 and typicality.low >= 0.2 and not attribute, True)


def stray_saliency(excess: Effect) -> Severity:
    return _graded(False, excess.low >= 0.05)


def labelled_shift(fall: Effect, *, clear: bool) -> Severity:
    if clear:
        return _graded(fall.value >= 0.1 and fall.low >= 0.05, fall.value >= 0.03)
    return _graded(False, fall.high >= 0.15)


def unlabelled_shift(size: Effect, moved: float) -> Severity:
    """The rest of a candidate dilutes the shift of the share that has `moved`."""
    return _graded(size.low >= 0.3, size.low >= CLEAR_SHIFT * moved)


def weak_subgroup(gap: Effect, subgroups: int) -> Severity:
    """Of many subgroups one is always the worst, and looks worse than it is. So its interval is
    widened for their number, and must clear the bar."""
    wider = scipy.special.ndtri(1 - LEVEL / max(subgroups, 2)) / 1.96
    sure = gap.value - (gap.value - gap.low) * wider
    clear = sure >= 0.05 if subgroups > 2 else gap.value >= 0.05 and gap.low > 0
    return _graded(gap.value >= 0.15 and sure >= 0.05, clear)


def preferred_class(excess: Effect) -> Severity:
    return _graded(excess.low >= 0.15, excess.value >= 0.02)


def fragile(fall: Effect, *, unnoticed: bool) -> Severity:
    return _graded(fall.low >= (0.1 if unnoticed else 0.25), unnoticed or fall.low >= 0.05)
