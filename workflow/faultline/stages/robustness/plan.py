"""The settings of each robustness job, and the work and files that they depend on."""

from functools import partial
from pathlib import Path

from faultline import limits
from faultline.auditing.plan import Plan
from faultline.auditing.sharding import Shards
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.errors import FaultlineError
from faultline.models.spec import ModelSpec
from faultline.stages.robustness.adaptive import SamplingDesign
from faultline.stages.robustness.config import Criteria, Layers, Robustness
from faultline.stages.robustness.outcomes import CLEAN
from faultline.stages.robustness.selection import PerturbationSpecs, SampleSelector
from faultline.stages.robustness.stage import MILD_SEVERITY
from faultline.user_code import load_function, source_file


class RobustnessPlan:
    def __init__(self, plan: Plan, scope: Scope) -> None:
        self._plan = plan
        self._scope = scope
        self.settings = scope.settings(Robustness)
        self.perturbations = self.settings.perturbation_names(scope.model.kind)
        self.severities = sorted(self.settings.severities)
        self.is_adaptive = self.settings.sampling == "adaptive"
        self.bounds_dataset = self.settings.bounds or scope.audit.reference
        self.folder = f"{plan.layout.work(scope.name)}/robustness"
        self.bounds_shards = Shards(plan, self.bounds_dataset)
        self.sample_shards = Shards(
            plan, scope.audit.reference, divisor=4, items=partial(min, self.settings.samples)
        )

    def set_files(self, file: str) -> list[str]:
        """The clean set's file first. Adaptive sampling has one file for all the others."""
        perturbed = [f"sets/{name}" for name in self.perturbations]
        folders = [f"sets/{CLEAN}", *(["sampled"] if self.is_adaptive else perturbed)]
        return [f"{self.folder}/{folder}/{file}" for folder in folders]

    def severities_of(self, perturbation: str) -> list[int]:
        return [0] if perturbation == CLEAN else self.severities

    def threads(self, cores: int) -> int:
        """Jobs side by side use the cores better than threads, which share Python's lock."""
        return max(1, min(8, cores // len(self.perturbations)))

    # Each job gets only the settings that it uses, so that a change to another does not rerun it.

    def design(self) -> SamplingDesign:
        return SamplingDesign(
            perturbations=self.perturbations,
            severities=self.severities,
            max_drop=self.settings.max_drop,
            mild_severity=MILD_SEVERITY,
            seed=self._plan.config.seed,
        )

    def selector(self) -> SampleSelector:
        decision = self._plan.decision(self._scope.name)
        return SampleSelector(decision, self.settings.samples, self._plan.config.seed)

    def layers(self) -> Layers:
        coverage = self.settings.coverage
        return Layers(unit=coverage.unit, layers=coverage.layers)

    def criteria(self) -> Criteria:
        coverage = self.settings.coverage
        return Criteria(**{key: getattr(coverage, key) for key in Criteria.model_fields})

    def criteria_files(self) -> list[Path]:
        return [source_file(function) for function in self.settings.coverage.custom]

    def specs(self, perturbation: str | None = None) -> PerturbationSpecs:
        """Of one perturbation, or of all."""
        names = [perturbation] if perturbation else self.perturbations
        custom = self.settings.custom
        used = set(names)
        for name in custom.keys() & names:
            used.update(custom[name].chain)
        folders = self.settings.recordings.model_dump(exclude_none=True)
        return PerturbationSpecs(
            names,
            custom={name: definition for name, definition in custom.items() if name in used},
            recordings={name: folder for name, folder in folders.items() if name in used},
        )

    def search_calls(self, n_selected: int) -> int:
        search = self.settings.search
        return min(search.samples, n_selected) * search.budget * (1 + len(search.guides))

    def model_calls(self) -> int:
        """The most that the stage makes, or with adaptive sampling the usual number."""
        n_reference = len(self._plan.samples(self._scope.audit.reference))
        n_selected = min(self.settings.samples, n_reference)
        perturbed_calls = n_selected * len(self.design().sets)
        other_calls = n_selected + self.search_calls(n_selected)
        if perturbed_calls + other_calls > limits.PERTURBED_SAMPLES:
            raise FaultlineError(
                f"audits.{self._scope.name}.robustness: {perturbed_calls + other_calls:,} "
                f"perturbed samples are over the limit of {limits.PERTURBED_SAMPLES:,}. "
                "Lower `samples` or `search.budget`."
            )
        if self.is_adaptive:
            perturbed_calls = self.design().expected_calls(n_selected)
        return perturbed_calls + other_calls + len(self._plan.samples(self.bounds_dataset))


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    robustness = RobustnessPlan(plan, scope)
    specs = robustness.specs()
    specs.files()  # raises if any is missing
    robustness.criteria_files()
    if plan.inspecting:
        for function in (*specs.functions, *robustness.settings.coverage.custom):
            load_function(function)
    datasets = [scope.audit.reference, robustness.bounds_dataset]
    calls = 0 if any(map(plan.is_pending, datasets)) else robustness.model_calls()
    lines = [f"perturbations: {', '.join(robustness.perturbations)}"]
    return Preview(lines, f"{calls:,} model calls for robustness", calls)
