"""The settings and files of an audit's mechanisms jobs, and the checks before they start."""

from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from faultline.auditing.plan import Plan
from faultline.auditing.sharding import Shards
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.errors import FaultlineError, listing, suggestion
from faultline.models.spec import ModelSpec
from faultline.stages.mechanisms.annotation.store import annotated_image_names, read_answers
from faultline.stages.mechanisms.config import MAX_CLASSES, Mechanisms, SaliencySettings

_SHARD_DIVISOR = 64  # a saliency map costs many model calls, so its shards are this much smaller


class MechanismsPlan:
    def __init__(self, plan: Plan, scope: Scope) -> None:
        self._plan = plan
        self._name = scope.name
        self.audit = scope.audit
        self.settings = plan.once(("knowledge", scope.name), lambda: _with_knowledge(plan, scope))
        self.folder = f"{plan.layout.work(scope.name)}/mechanisms"
        self.store = Path(self.settings.answers) / f"{scope.name}.sqlite"
        n_images = partial(min, self.settings.images)
        self.shards = Shards(plan, self.audit.reference, _SHARD_DIVISOR, n_images)

    def saliency_files(self, name: str) -> list[str]:
        """That file of the rule map_saliency, or none where the audit has no model."""
        return [f"{self.folder}/{name}"] if self.audit.model else []

    def simulated_answer_files(self) -> list[str]:
        return [f"{self.folder}/simulated.json"] if self.settings.simulated else []

    def model_answer_files(self) -> list[str]:
        """The vision-language model's, which never mix with simulated ones."""
        takes_part = getattr(self.audit, "describe", None) and not self.settings.simulated
        return [f"{self.folder}/model_answers.json"] if takes_part else []

    def saliency_settings(self) -> SaliencySettings:
        values = {key: getattr(self.settings, key) for key in SaliencySettings.model_fields}
        # With few classes all are studied, so that a new expectation costs no model calls.
        if len(self._plan.decision(self._name).classes) > MAX_CLASSES:
            values["classes"] = self.settings.classes or list(self.settings.expected)
        return SaliencySettings(**values)

    def store_to_read(self) -> Path | None:
        """Simulated answers never mix with people's."""
        return None if self.settings.simulated else self.store

    def answers_digest(self) -> list[str]:
        """People may answer during a run. The store only grows, so the next run notices."""
        return [] if self.settings.simulated else self._plan.snapshot.digests([self.store])

    def annotated_images(self) -> list[str]:
        if self.settings.simulated:
            return []
        return self._plan.once(("answered", self.store), lambda: annotated_image_names(self.store))

    def check_class_names(self) -> None:
        if not self.audit.model:
            return
        classes = self._plan.decision(self._name).classes
        for key in ("classes", "expected"):
            for name in getattr(self.settings, key):
                if name not in classes:
                    raise FaultlineError(
                        f"audits.{self._name}.mechanisms.{key}: {name!r} is not one of the model's "
                        f"classes. {suggestion(name, classes)}"
                    )

    def check_for_orphaned_store(self) -> None:
        """A store is named after its audit, so an audit that was renamed would start afresh."""
        if self.settings.simulated:
            return
        orphans = [
            path
            for path in sorted(self.store.parent.glob("*.sqlite"))
            if path.stem not in self._plan.config.audits and _has_answers(path)
        ]
        if orphans and not read_answers(self.store):
            raise FaultlineError(
                f"{orphans[0]} has people's answers, and no audit is called {orphans[0].stem!r}. "
                f"If that audit is now {self._name!r}, rename the file to {self.store.name}. If "
                f"not, set audits.{self._name}.mechanisms.answers to another folder."
            )

    def check_for_lost_images(self) -> None:
        """An answer names its image by its path in the table."""
        reference = self.audit.reference
        if not self.audit.model or self._plan.is_generated(reference):
            return
        if not self.annotated_images():
            return
        samples = self._plan.samples(reference)
        present = set(map(samples.name, range(len(samples))))
        lost = [name for name in self.annotated_images() if name not in present]
        if len(lost) > self.settings.set_aside:
            raise FaultlineError(
                f"{self.store} has answers on {len(lost):,} image(s) that {reference!r} no longer "
                f"has: {listing(lost, 3)}. If they were moved or renamed, give them those paths "
                "again, relative to the dataset's `root`. If they are gone for good, set "
                f"audits.{self._name}.mechanisms.set_aside to {len(lost)}. The answers stay."
            )


def _has_answers(path: Path) -> bool:
    try:
        return bool(path.stat().st_size and read_answers(path))
    except FaultlineError:  # another program's database
        return False


def preview(plan: Plan, scope: Scope, spec: ModelSpec | None) -> Preview:
    stage_plan = MechanismsPlan(plan, scope)
    stage_plan.check_class_names()
    stage_plan.check_for_orphaned_store()
    stage_plan.check_for_lost_images()
    if not plan.inspecting:
        return Preview()
    from faultline.stages.mechanisms import budget, saliency  # these are slow to import

    settings = stage_plan.settings
    lines = []
    if stage_plan.store.is_file():
        lines.append(f"answers: {len(read_answers(stage_plan.store)):,} in {stage_plan.store}")
    if settings.budget:
        amount = budget.format_money(settings.budget)
        lines.append(f"budget: {amount}, planned in mechanisms/plan.csv")
    if not scope.input_kind or plan.is_pending(scope.audit.reference):
        return Preview(lines)

    method: str = "occlusion" if settings.saliency == "auto" else settings.saliency
    if spec:
        decision = plan.decision(scope.name)
        method = saliency.Explainer(spec, decision, settings.saliency, fill=np.zeros(1)).method
    n_images = min(settings.images, len(plan.samples(scope.audit.reference)))
    n_calls = n_images * (saliency.MODEL_CALLS[method] + saliency.DELETION_CALLS)
    return Preview(lines, f"{n_calls:,} model calls for saliency ({method})", n_calls)


class _Class(BaseModel):
    name: str
    expected: list[str]


class _Notes(BaseModel):
    """The part of the report's exported notes that this stage reads."""

    format: Literal["faultline-notes"]
    version: Literal[1]
    classes: list[_Class]


def _with_knowledge(plan: Plan, scope: Scope) -> Mechanisms:
    """The audit's settings, with the concepts of its `knowledge` file added to `expected`."""
    settings = scope.settings(Mechanisms)
    if not settings.knowledge:
        return settings
    classes = plan.decision(scope.name).classes if scope.audit.model else None
    expected = dict(settings.expected)
    for name, mechanisms in read_expected(Path(settings.knowledge), classes).items():
        expected[name] = list(dict.fromkeys([*expected.get(name, []), *mechanisms]))
    return settings.model_copy(update={"expected": expected})


def read_expected(path: Path, classes: list[str] | None) -> dict[str, list[str]]:
    """The expected mechanisms by class, from a file of notes that the report exported."""
    try:
        notes = _Notes.model_validate_json(path.read_text("utf-8-sig"))
    except (OSError, UnicodeDecodeError) as error:
        raise FaultlineError(f"{path} cannot be read ({error}). Correct `knowledge`.") from error
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "the file"
        raise FaultlineError(
            f"{path}: {place}: {problem['msg']}. Export it again from the report's Knowledge view."
        ) from error
    expected = {entry.name: entry.expected for entry in notes.classes if entry.expected}
    for name in expected:
        if classes and name not in classes:
            raise FaultlineError(
                f"{path}: {name!r} is not one of the model's classes. Remove it from that file, or "
                "export the notes of this audit's report."
            )
    return expected
