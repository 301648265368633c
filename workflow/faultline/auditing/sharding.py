"""How many shards a piece of work has, and which samples each one takes."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from faultline import limits
from faultline.auditing.plan import Plan
from faultline.data.samples import Samples


@dataclass(frozen=True)
class Shards:
    """Splits work on a dataset into jobs of consecutive items.

    Data that a rule writes cannot be counted beforehand, so it is a single shard.
    """

    plan: Plan
    dataset: str
    divisor: int = 1  # where an item costs many model calls, a shard is so many times smaller
    items: Callable[[int], int] = lambda n_rows: n_rows  # the number of items of work

    def files(self, folder: str, file: str) -> list[str]:
        """The path of `file` in each shard's folder."""
        n_shards = max(1, math.ceil(self.count() / self._shard_size))
        return [f"{folder}/shards/{shard}/{file}" for shard in range(n_shards)]

    def span(self, shard: str) -> tuple[int, int]:
        """The start and stop of a shard's items. The last stop may lie beyond the end."""
        start = int(shard) * self._shard_size
        return start, start + self._shard_size

    def count(self, shard: str | None = None) -> int:
        """The number of items in one shard or in all. It is 0 if they cannot be counted yet."""
        if self._is_generated:
            return 0
        n_items = self.items(len(self.plan.samples(self.dataset)))
        return n_items if shard is None else len(self._indices(shard, n_items))

    def sources_file(self) -> str | list[str]:
        """The rule's input that lists generated samples. A user's dataset needs none."""
        return self.plan.sources_file(self.dataset) if self._is_generated else []

    def rows(self, shard: str) -> dict[str, Samples]:
        """The shard's rows of a user's table, as the keyword argument `sources` of its job."""
        samples = self.plan.samples_with_digests(self.dataset)
        if not samples:
            return {}
        return {"sources": samples.listing().take(self._indices(shard, len(samples)))}

    def content(self, shard: str) -> object:
        """What decides on a rerun: only the shard's rows, so that others can change freely."""
        return [(samples.sources, samples.contents) for samples in self.rows(shard).values()]

    @property
    def _is_generated(self) -> bool:
        return self.plan.is_generated(self.dataset)

    @property
    def _shard_size(self) -> int:
        if self._is_generated:
            return limits.VIRTUAL_IMAGES
        return self.plan.config.shard_size // self.divisor

    def _indices(self, shard: str, n_items: int) -> range:
        start, stop = self.span(shard)
        return range(n_items)[start:stop]
