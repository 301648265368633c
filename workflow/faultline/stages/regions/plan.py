"""How much work the regions stage has before it, and which settings each job needs."""

import math
from collections.abc import Sequence
from typing import TypeVar

from faultline import limits
from faultline.auditing.plan import Plan
from faultline.auditing.sharding import Shards
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.errors import FaultlineError
from faultline.models.spec import ModelSpec
from faultline.stages.regions.stage import Drawing, Grid, Regions
from faultline.stages.regions.triplets import Group, dataset_groups

MAX_MAP_CALLS = 960  # six triangles of 160 points
_SHARD_DIVISOR = 64  # a triplet costs about so many model calls
_MAX_GROUPS_SHOWN = 20

Part = TypeVar("Part", Drawing, Grid)


def narrow_settings(scope: Scope, part: type[Part]) -> Part:
    """Only that part of the section, so that a change to another does not rerun the job."""
    return part(**scope.settings(Regions).model_dump(include=set(part.model_fields)))


def virtual_image_count(n_triplets: int, grid: Grid, classes: int = 2) -> int:
    """Exact for a lattice and a typical figure otherwise. Refuses a count past the limit."""
    if grid.grid == "adaptive":
        # More classes draw more boundaries: 1,000 take some 14 times the calls of two.
        per_triplet = round((15 + 0.4 / grid.tolerance) * (1.5 * math.log2(classes) - 0.5))
    elif grid.grid == "lattice":
        per_triplet = math.comb(grid.steps + 2, 2)
    else:
        per_triplet = grid.steps**2 // (2 if grid.shape == "triangle" else 1)
    count = n_triplets * per_triplet
    if count > limits.VIRTUAL_IMAGES:
        raise FaultlineError(
            f"`regions` asks for about {count:,} virtual images, and the limit is "
            f"{limits.VIRTUAL_IMAGES:,}. Lower `triplets` or `steps`, or raise `tolerance`."
        )
    return count


def _reference_groups(plan: Plan, scope: Scope) -> list[Group]:
    def find_groups() -> list[Group]:
        decision = plan.decision(scope.name)
        samples = plan.samples(scope.audit.reference)
        y_true = decision.truth(samples)
        return dataset_groups(samples, y_true, decision.classes, scope.settings(Regions))

    return plan.once(("groups", scope.name), find_groups)


def _max_triplets(plan: Plan, scope: Scope) -> int:
    per_group = scope.settings(Regions).triplets
    groups = [group for group in _reference_groups(plan, scope) if group.has_triplets]
    return sum(min(per_group, math.comb(len(group.members), 3)) for group in groups)


def triplet_shards(plan: Plan, scope: Scope) -> Shards:
    return Shards(plan, scope.audit.reference, _SHARD_DIVISOR, lambda _: _max_triplets(plan, scope))


def scoring_calls(plan: Plan, scope: Scope, shard: str | None = None) -> int:
    """The model calls for one shard or for all, which is 0 where they cannot be counted yet."""
    n_triplets = triplet_shards(plan, scope).count(shard)
    if not n_triplets:
        return 0
    n_classes = len(plan.decision(scope.name).classes)
    return virtual_image_count(n_triplets, scope.settings(Regions), n_classes)


def _list_groups(groups: Sequence[Group]) -> list[str]:
    lines = []
    for group in groups[:_MAX_GROUPS_SHOWN]:
        line = f"group {group.name}: {len(group.members):,} samples, {group.n_ids:,} ids"
        lines.append(line if group.has_triplets else f"{line} (too few ids for a triplet)")
    if len(groups) > _MAX_GROUPS_SHOWN:
        n_skipped = sum(not group.has_triplets for group in groups)
        lines.append(
            f"and more: {len(groups):,} groups in all, {n_skipped:,} with fewer than three ids"
        )
    return lines


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    if plan.is_pending(scope.audit.reference):
        return Preview()
    settings = scope.settings(Regions)
    lines = _list_groups(_reference_groups(plan, scope))
    n_classes = len(plan.decision(scope.name).classes)
    model_calls = virtual_image_count(_max_triplets(plan, scope), settings, n_classes)
    work = f"{model_calls:,} virtual images"
    if settings.sampling == "adaptive":
        work = f"at most about {work}"
    return Preview(lines, work, model_calls)
