"""Whether an adaptive run has the full run's high and medium findings."""

from faultline.auditing import grading
from faultline.auditing.findings import Effect, Finding

SAME, NOISE, DIFFERENT = "same", "within noise", "different"


def _slot(one: Finding) -> str:
    """An audit has at most one finding in each."""
    return "unnoticed" if "no warning" in one.title else one.kind


def _error(one: Finding) -> float:
    return (one.effect.value - one.effect.low) / 1.96


def _grades_nearby(one: Finding, max_drop: float) -> set[str]:
    """Its grades if its effect were a standard error lower or higher. No finding counts as low."""
    grades = {one.severity}
    for step in (-_error(one), _error(one)):
        moved = Effect("", one.effect.value + step, one.effect.low + step, one.effect.high + step)
        if one.kind == "preferred_class":
            grades.add(grading.preferred_class(moved))
        elif moved.value <= max_drop or moved.low <= 0:
            grades.add("low")
        else:
            grades.add(grading.fragile(moved, unnoticed=_slot(one) == "unnoticed"))
    return grades


def _compare(full: Finding | None, adaptive: Finding | None, max_drop: float) -> str:
    theirs, ours = (one.severity if one else "low" for one in (full, adaptive))
    if theirs == ours == "low":
        return SAME
    if not full or ours not in _grades_nearby(full, max_drop):
        return DIFFERENT
    if adaptive and ours != "low" and adaptive.subject != full.subject:
        tied = abs(adaptive.effect.value - full.effect.value) <= _error(full)
        return NOISE if tied and full.kind == "fragile" else DIFFERENT
    return SAME if ours == theirs else NOISE


def agreement(full: list[Finding], adaptive: list[Finding], max_drop: float) -> str:
    """The worst over the findings. Noise is one standard error of the full run's effect."""
    theirs, ours = ({_slot(one): one for one in run} for run in (full, adaptive))
    found = [_compare(theirs.get(slot), ours.get(slot), max_drop) for slot in theirs | ours]
    return max(found, key=[SAME, NOISE, DIFFERENT].index, default=SAME)
