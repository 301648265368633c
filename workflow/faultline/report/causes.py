"""Which findings probably have one cause, so that they can stand together."""

from faultline.auditing.findings import Finding

_FOLLOW_WIRING = ("weak_class", "requirement", "preferred_class", "regression")
_FOLLOW_SHIFT = ("weak_class", "weak_subgroup", "weak_slice", "requirement", "miscalibrated")


def _alike(first: Finding, second: Finding) -> bool:
    """About one class, or one subgroup attribute. To be about one dataset is no common cause."""
    if first.subject == first.dataset or not first.subject:
        return False
    subgroups = first.kind == second.kind == "weak_subgroup"
    return first.subject == second.subject or (
        subgroups and first.subject.partition("=")[0] == second.subject.partition("=")[0]
    )


def _explains(cause: Finding, other: Finding, findings: list[Finding]) -> bool:
    if cause.cause and cause.cause == other.cause:
        return True
    if cause.kind == "preprocessing":
        return other.kind in _FOLLOW_WIRING
    if cause.kind == "threshold":
        return other.kind == "weak_class"
    if cause.kind == "shift" and cause.severity != "low" and other.kind in _FOLLOW_SHIFT:
        elsewhere = any(
            one.dataset != other.dataset and one.subject == other.subject for one in findings
        )
        return other.dataset == cause.dataset and not elsewhere
    return _alike(cause, other)


def by_cause(findings: list[Finding]) -> list[list[int]]:
    """Positions in `findings`, which are worst first. So is each group, and so are the groups."""
    groups: list[list[int]] = []
    for place, one in enumerate(findings):
        for group in groups:
            first = findings[group[0]]
            if _explains(first, one, findings) or _explains(one, first, findings):
                group.append(place)
                break
        else:
            groups.append([place])
    return groups
