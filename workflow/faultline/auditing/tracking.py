"""Following a finding from run to run: its id, and whether it has clearly changed."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from statistics import NormalDist

from faultline.auditing.findings import Effect, Finding
from faultline.digests import text_digest

_ONE_TAIL = 0.025
_MIN_CHANGE = 0.01  # on very many samples, any change is beyond chance


def with_ids(findings: Iterable[Finding]) -> Iterator[Finding]:
    """An id goes by what the finding is about, and by nothing that was measured.

    Accepted files hold these ids and the names in `covers`, so their recipes must never change.
    """
    occurrences = Counter[str]()
    for finding in findings:
        about = finding.about or finding.subject
        digest = text_digest([finding.kind, finding.dataset, about])[:6]
        name = id_prefix(finding.kind) + digest
        occurrences[name] += 1
        if occurrences[name] > 1:
            name += f"-{occurrences[name]}"
        whole = finding.effect.named(problem_name(finding.effect.measure, about, finding.dataset))
        yield replace(finding, id=name, about=about, covers=finding.covers or [whole])


def id_prefix(kind: str) -> str:
    return f"{kind.replace('_', '-')}-"


def problem_name(measure: str, subject: str, dataset: str) -> str:
    """For `Finding.covers`, as in “gap in accuracy for site=north in new”."""
    name = measure if subject in ("", "all", dataset) else f"{measure} for {subject}"
    return f"{name} in {dataset}" if dataset else name


def is_clearly_larger(size: Effect, other: Effect, n_compared: int = 1) -> bool:
    """Whether the 95 % interval of their difference lies above zero (Newcombe, 1998).

    It takes the two to be independent, which is cautious where they come from the same samples.
    The interval is widened for the number of such comparisons (Bonferroni).
    """
    normal = NormalDist()
    widening = normal.inv_cdf(_ONE_TAIL / n_compared) / normal.inv_cdf(_ONE_TAIL)
    margin = widening * math.hypot(size.value - size.low, other.high - other.value)
    return size.value - other.value > max(margin, _MIN_CHANGE)


def grown_problems(covers: Collection[Effect], earlier: Iterable[Effect]) -> list[Effect]:
    """Those of `covers` that `earlier` lacks, or has at a clearly smaller size."""
    earlier_sizes = {size.measure: size for size in earlier}
    return [
        size
        for size in covers
        if size.measure not in earlier_sizes
        or is_clearly_larger(size, earlier_sizes[size.measure], len(covers))
    ]
