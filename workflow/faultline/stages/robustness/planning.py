"""The settings of each robustness job, and the work and files that they depend on."""

from functools import partial
from pathlib import Path
from typing import Any

from faultline import limits
from faultline.auditing import grading
from faultline.auditing.plan import Plan
from faultline.auditing.sharding import Shards
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.data.sounds import sound_files
from faultline.errors import FaultlineError
from faultline.models.spec import ModelSpec
from faultline.stages.robustness.config import Criteria, Robustness
from faultline.stages.robustness.custom import load_function, source_file
from faultline.stages.robustness.outcomes import CLEAN
from faultline.stages.robustness.sampling import Design


class RobustnessPlan:
    def __init__(self, plan: Plan, scope: Scope) -> None:
        self._plan, self._name, self.audit = plan, scope.name, scope.audit
        self.stage, self.model = scope.settings(Robustness), scope.model
        self.perturbations = self.stage.chosen(self.model.kind)
        self.adaptive = self.stage.sampling == "adaptive"
        self.bounded = self.stage.bounds or self.audit.reference
        self.folder = f"{plan.layout.work(scope.name)}/robustness"
        self.shards = Shards(plan, self.audit.reference, 4, partial(min, self.stage.samples))

    def sets(self, file: str) -> list[str]:
        """The clean set's file first. Adaptive sampling has one file for all the others."""
        others = ["sampled"] if self.adaptive else [f"sets/{name}" for name in self.perturbations]
        return [f"{self.folder}/{one}/{file}" for one in (f"sets/{CLEAN}", *others)]

    def design(self) -> Design:
        stage, seed = self.stage, self._plan.config.seed
        return Design(
            self.perturbations, sorted(stage.severities), stage.max_drop, grading.MILD, seed
        )

    def threads(self, cores: int) -> int:
        """Jobs side by side use the cores better than threads, which share Python's lock."""
        return max(1, min(8, cores // len(self.perturbations)))

    def choice(self) -> dict[str, Any]:
        decision = self._plan.decision(self._name)
        return {"decision": decision, "most": self.stage.samples, "seed": self._plan.config.seed}

    def criteria(self) -> dict[str, Any]:
        return self.stage.coverage.model_dump(include=set(Criteria.model_fields))

    def recipe(self, names: list[str]) -> dict[str, Any]:
        """Only the definitions that these perturbations use."""
        custom = self.stage.custom
        used = {*names, *(step for name in names if name in custom for step in custom[name].chain)}
        folders = self.stage.recordings.model_dump(exclude_none=True)
        return {
            "names": names,
            "custom": {name: own for name, own in custom.items() if name in used},
            "recordings": {name: folder for name, folder in folders.items() if name in used},
        }

    def files(self, names: list[str]) -> list[Path]:
        recipe = self.recipe(names)
        code = [source_file(own.function) for own in recipe["custom"].values() if own.function]
        return code + [f for one in recipe["recordings"].values() for f in sound_files(Path(one))]

    def search_calls(self, chosen: int) -> int:
        search = self.stage.search
        return min(search.samples, chosen) * search.budget * (1 + len(search.guides))

    def sampled_calls(self) -> int:
        return self.design().usual_calls(self.shards.count())

    def work(self) -> int:
        """The most model calls that the stage makes, or with adaptive sampling the usual number."""
        stage, count = self.stage, len(self._plan.samples(self.audit.reference))
        chosen = min(stage.samples, count)
        calls = chosen * (1 + len(self.perturbations) * len(stage.severities))
        calls += self.search_calls(chosen)
        if calls > limits.PERTURBED_SAMPLES:
            raise FaultlineError(
                f"audits.{self._name}.robustness: {calls:,} perturbed samples are over the limit "
                f"of {limits.PERTURBED_SAMPLES:,}. Lower `samples` or `search.budget`."
            )
        if self.adaptive:
            calls += self.design().usual_calls(chosen) - chosen * len(self.design().sets)
        return calls + len(self._plan.samples(self.bounded))


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    stage = RobustnessPlan(plan, scope)
    stage.files(stage.perturbations)
    for own in stage.recipe(stage.perturbations)["custom"].values() if plan.inspecting else ():
        if own.function:
            load_function(own.function)
    calls = 0 if any(map(plan.is_pending, [scope.audit.reference, stage.bounded])) else stage.work()
    lines = [f"perturbations: {', '.join(stage.perturbations)}"]
    return Preview(lines, f"{calls:,} model calls for robustness", calls)
