"""The work that the regions stage has before it."""

from faultline.auditing.plan import Plan
from faultline.auditing.sharding import Shards
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.models.spec import ModelSpec
from faultline.stages.regions.budget import most_triplets, virtual_image_count
from faultline.stages.regions.config import Regions
from faultline.stages.regions.groups import Group, dataset_groups

_GROUPS_SHOWN = 20
MAP_CALLS = 960  # the most: six triangles of 160 points


def _groups(plan: Plan, scope: Scope) -> list[Group]:
    def grouped() -> list[Group]:
        decision, samples = plan.decision(scope.name), plan.samples(scope.audit.reference)
        return dataset_groups(
            samples, decision.truth(samples), decision.classes, scope.settings(Regions)
        )

    return plan.once(("groups", scope.name), grouped)


def triplet_shards(plan: Plan, scope: Scope) -> Shards:
    asked = scope.settings(Regions).triplets
    return Shards(
        plan, scope.audit.reference, 64, lambda _: most_triplets(_groups(plan, scope), asked)
    )


def scoring_calls(plan: Plan, scope: Scope, shard: str | None = None) -> int:
    if not (triplets := triplet_shards(plan, scope).count(shard)):
        return 0
    classes = len(plan.decision(scope.name).classes)
    return virtual_image_count(triplets, scope.settings(Regions), classes)


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    if plan.is_pending(scope.audit.reference):
        return Preview()
    groups, settings = _groups(plan, scope), scope.settings(Regions)
    lines = [
        f"group {group.name}: {len(group.members):,} samples, {group.ids:,} ids"
        + " (too few ids for a triplet)" * (group.ids < 3)
        for group in groups[:_GROUPS_SHOWN]
    ]
    if len(groups) > _GROUPS_SHOWN:
        few = sum(group.ids < 3 for group in groups)
        lines.append(f"and more: {len(groups):,} groups in all, {few:,} with fewer than three ids")
    classes = len(plan.decision(scope.name).classes)
    calls = virtual_image_count(most_triplets(groups, settings.triplets), settings, classes)
    most = "at most about " * (settings.sampling == "adaptive")
    return Preview(lines, f"{most}{calls:,} virtual images", calls)
