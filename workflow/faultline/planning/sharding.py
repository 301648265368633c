"""How many shards each stage has, and which samples each one takes."""

import math
from dataclasses import dataclass
from pathlib import Path

from faultline import limits
from faultline.data.samples import Samples
from faultline.planning.file_digests import remember, text_digest
from faultline.planning.plan import Plan
from faultline.planning.preflight import region_work

# A sample costs these stages many model calls, so their shards are so many times smaller.
_DIVISORS = {"rows": 1, "perturbation": 4, "regions": 64, "saliency": 64}


@dataclass(frozen=True)
class Shards:
    """`name` is a dataset for the stage `rows`, and otherwise an audit."""

    plan: Plan
    stage: str
    name: str

    @property
    def _dataset(self) -> str:
        return self.name if self.stage == "rows" else self.plan.config.audits[self.name].reference

    @property
    def _whole(self) -> bool:
        """Data that a rule writes cannot be counted beforehand."""
        return self.plan.is_generated(self._dataset)

    @property
    def _size(self) -> int:
        return self.plan.config.shard_size // _DIVISORS[self.stage]

    def _most(self) -> int:
        if self.stage == "regions":
            return region_work(self.plan, self.name)[0]
        count, audit = len(self.plan.samples(self._dataset)), self.plan.config.audits.get(self.name)
        if self.stage == "perturbation" and audit and audit.robustness:
            return min(count, audit.robustness.samples)
        if self.stage == "saliency" and audit and audit.mechanisms:
            return min(count, audit.mechanisms.images)
        return count

    def _numbers(self) -> list[str]:
        count = 1 if self._whole else max(1, math.ceil(self._most() / self._size))
        return list(map(str, range(count)))

    def files(self, folder: str, file: str) -> list[str]:
        return [f"{folder}/shards/{shard}/{file}" for shard in self._numbers()]

    def sources_file(self, shard: str) -> str:
        whole = self.plan.sources_file(self.name)
        return whole if self._whole else f"{Path(whole).parent}/shards/{shard}.json"

    def write_sources(self) -> None:
        """No rule writes these. Snakemake would rerun every shard after it, or with `ancient`
        overlook the shards that have changed."""
        for shard in () if self._whole else self._numbers():
            samples, own = self.plan.samples(self.name), slice(*self.span(shard))
            listed = Samples(
                samples.table, samples.rows[own], samples.sources[own], text=samples.text
            )
            remember(vars(listed), Path(self.sources_file(shard)))

    def span(self, shard: str) -> tuple[int, int]:
        start = int(shard) * self._size
        return start, limits.VIRTUAL_IMAGES if self._whole else start + self._size

    def digest(self, shard: str) -> str | None:
        """Of its own rows' content, so that rows added elsewhere leave it alone."""
        if self._whole:
            return None
        own = slice(*self.span(shard))
        return text_digest(
            [self.plan.samples(self.name).sources[own], self.plan.content(self.name)[own]]
        )
