"""Which findings have one cause. To be about the same class or dataset is not enough."""

from faultline.auditing.findings import Finding
from faultline.stages import all_kinds


def group_by_cause(findings: list[Finding]) -> list[list[int]]:
    """Group the indices of the findings that probably have one cause.

    The findings are worst first. So is each group, and so are the groups.
    """
    groups: list[list[int]] = []
    for index, finding in enumerate(findings):
        for group in groups:
            if _have_one_cause(findings[group[0]], finding, findings):
                group.append(index)
                break
        else:
            groups.append([index])
    return groups


def _have_one_cause(first: Finding, second: Finding, findings: list[Finding]) -> bool:
    if first.cause and first.cause == second.cause:
        return True
    return is_caused_by(first, second, findings) or is_caused_by(second, first, findings)


def is_caused_by(effect: Finding, cause: Finding, findings: list[Finding]) -> bool:
    kind = all_kinds()[cause.kind]
    if effect.kind not in kind.explains or cause.severity == "low":
        return False
    if kind.within == "audit":
        return True
    if kind.within == "subject":
        attribute = effect.subject.partition("=")[0]
        return cause.subject in (effect.subject, attribute)
    if effect.dataset != cause.dataset:
        return False
    if kind.question != "new":
        return True
    # New data accounts for what shows in that dataset alone: all over it, or where it has changed.
    is_of_subgroup = effect.kind in ("weak_subgroup", "disparity")
    is_where_changed = not is_of_subgroup or effect.subject == cause.origin
    return is_where_changed and not _occurs_elsewhere(effect, findings)


def _occurs_elsewhere(finding: Finding, findings: list[Finding]) -> bool:
    return any(
        (other.kind, other.subject) == (finding.kind, finding.subject)
        and other.dataset != finding.dataset
        for other in findings
    )
