"""What a rule runs, and everything that should make it run again."""

import shlex
import sys
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from faultline.auditing.plan import Plan

SHELL = "{params.job} {log:q} {threads}"


@dataclass(frozen=True, eq=False)
class Job:
    """`name` is `module:function` within the package. The other functions take the wildcards.

    The job's arguments are the rule's named files, bar the input `after`, then its `settings`
    and what is `given`. It reruns when its code, libraries, settings or files' content change.
    """

    plan: Plan
    name: str
    settings: Callable[[Any], dict[str, Any]] = lambda _: {}
    _: KW_ONLY
    reads: Callable[[Any], Iterable[str | Path]] = lambda _: ()  # the user's files that it opens
    given: Callable[[Any], dict[str, Any]] = lambda _: {}  # too large to compare, so set `watch`
    watch: Callable[[Any], object] = lambda _: None  # a change of this reruns it too
    imports: Callable[[Any], Iterable[str]] = lambda _: ()  # modules that it loads by name
    calls: Callable[[Any], int] | None = None  # about how many of the model, for the time left
    download: bool = False  # its files are good whoever fetched them
    umbrella: bool = False  # it does no work, and forcing it forces the jobs before it

    def __repr__(self) -> str:
        return self.name

    def __format__(self, _: str) -> str:
        return shlex.join([sys.executable, "-P", "-m", "faultline.runner"])

    def __str__(self) -> str:
        return format(self)
