"""How many shards a piece of work has, and which samples each one takes."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from faultline import limits
from faultline.auditing.plan import Plan
from faultline.data.samples import Samples


@dataclass(frozen=True)
class Shards:
    """Of work on a dataset. Data that a rule writes cannot be counted beforehand, so it is one."""

    plan: Plan
    dataset: str
    divisor: int = 1  # where an item costs many model calls, a shard is so many times smaller
    items: Callable[[int], int] = lambda rows: rows

    @property
    def _size(self) -> int:
        whole = self.plan.is_generated(self.dataset)
        return limits.VIRTUAL_IMAGES if whole else self.plan.config.shard_size // self.divisor

    def files(self, folder: str, file: str) -> list[str]:
        whole = self.plan.is_generated(self.dataset)
        items = 1 if whole else self.items(len(self.plan.samples(self.dataset)))
        count = max(1, math.ceil(items / self._size))
        return [f"{folder}/shards/{shard}/{file}" for shard in range(count)]

    def span(self, shard: str) -> tuple[int, int]:
        return int(shard) * self._size, (int(shard) + 1) * self._size

    def count(self, shard: str | None = None) -> int:
        """The items of one shard or of all, which is 0 where they cannot be counted yet."""
        if self.plan.is_generated(self.dataset):
            return 0
        items = range(self.items(len(self.plan.samples(self.dataset))))
        return len(items if shard is None else items[slice(*self.span(shard))])

    def sources_file(self) -> str | list[str]:
        return self.plan.sources_file(self.dataset) if self.plan.is_generated(self.dataset) else []

    def rows(self, shard: str) -> dict[str, Samples]:
        """The shard's own rows of a user's table, for its job."""
        if not (planned := self.plan.planned(self.dataset)):
            return {}
        return {"sources": planned.listing().take(range(len(planned))[slice(*self.span(shard))])}

    def content(self, shard: str) -> object:
        """Of its own rows only, so that rows added elsewhere leave it alone."""
        return [(own.sources, own.contents) for own in self.rows(shard).values()]
