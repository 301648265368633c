"""The settings of each mechanisms job, and the files that they depend on."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from faultline.auditing.plan import Plan
from faultline.auditing.sharding import Shards
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.errors import FaultlineError, listing, suggestion
from faultline.models.spec import ModelSpec
from faultline.stages.mechanisms.annotation.store import answered_images, read_answers
from faultline.stages.mechanisms.config import MOST_CLASSES, Mechanisms, Viewing
from faultline.stages.mechanisms.notes import read_expected


def _with_knowledge(plan: Plan, scope: Scope) -> Mechanisms:
    stage = scope.settings(Mechanisms)
    classes = plan.decision(scope.name).classes if scope.audit.model else None
    expected = dict(stage.expected)
    for name, more in (
        read_expected(Path(stage.knowledge), classes).items() if stage.knowledge else ()
    ):
        expected[name] = list(dict.fromkeys([*expected.get(name, []), *more]))
    return stage.model_copy(update={"expected": expected})


def _has_answers(path: Path) -> bool:
    try:
        return bool(path.stat().st_size and read_answers(path))
    except FaultlineError:  # another program's database
        return False


class MechanismsPlan:
    def __init__(self, plan: Plan, scope: Scope) -> None:
        self._plan, self._name, self.audit = plan, scope.name, scope.audit
        self.stage = plan.once(("knowledge", scope.name), lambda: _with_knowledge(plan, scope))
        self.folder = f"{plan.layout.work(scope.name)}/mechanisms"
        self.store = Path(self.stage.answers) / f"{scope.name}.sqlite"
        self.shards = Shards(plan, self.audit.reference, 64, partial(min, self.stage.images))

    def casebook(self) -> list[str]:
        """With no model, the cases come with the imported answers."""
        return [f"{self.folder}/cases.json"] if self.audit.model else []

    def simulated_answers(self) -> list[str]:
        return [f"{self.folder}/simulated.json"] if self.stage.simulated else []

    def viewing(self) -> dict[str, Any]:
        settings = self.stage.model_dump(include=set(Viewing.model_fields))
        # With few classes all are studied, so that a new expectation costs no model calls.
        if len(self._plan.decision(self._name).classes) > MOST_CLASSES:
            settings["classes"] = self.stage.classes or list(self.stage.expected)
        return settings

    def study(self) -> dict[str, Any]:
        """Simulated answers never mix with people's. What the simulation knows is left out."""
        return {
            "inquiry": self.stage.inquiry(),
            "store": None if self.stage.simulated else self.store,
        }

    def answers_digest(self) -> list[str]:
        """People may answer during a run. The store only grows, so the next run notices."""
        return [] if self.stage.simulated else self._plan.snapshot.digests([self.store])

    def answered_images(self) -> list[str]:
        if self.stage.simulated:
            return []
        return self._plan.once(("answered", self.store), lambda: answered_images(self.store))

    def refuse_stray_answers(self) -> None:
        """A store is named after its audit, so an audit that was renamed would start afresh."""
        if self.stage.simulated:
            return
        config = self._plan.config
        stores = sorted(self.store.parent.glob("*.sqlite"))
        strays = [path for path in stores if path.stem not in config.audits and _has_answers(path)]
        if strays and not read_answers(self.store):
            raise FaultlineError(
                f"{strays[0]} has people's answers, and no audit is called {strays[0].stem!r}. If "
                f"that audit is now {self._name!r}, rename the file to {self.store.name}. If not, "
                f"set audits.{self._name}.mechanisms.answers to another folder."
            )

    def refuse_lost_images(self) -> None:
        """An answer names its image by its path in the table."""
        reference = self.audit.reference
        if not self.audit.model or self._plan.is_generated(reference) or not self.answered_images():
            return
        samples = self._plan.samples(reference)
        present = set(map(samples.name, range(len(samples))))
        lost = [name for name in self.answered_images() if name not in present]
        if len(lost) > self.stage.set_aside:
            raise FaultlineError(
                f"{self.store} has answers on {len(lost):,} image(s) that {reference!r} no longer "
                f"has: {listing(lost, 3)}. If they were moved or renamed, give them those paths "
                "again, relative to the dataset's `root`. If they are gone for good, set "
                f"audits.{self._name}.mechanisms.set_aside to {len(lost)}. The answers stay."
            )

    def masks(self) -> list[str]:
        planned = self._plan.planned(self.audit.reference)
        return list(filter(None, planned.masks or [])) if planned else []

    def check(self) -> None:
        if not self.audit.model:
            return
        known = self._plan.decision(self._name).classes
        for key, names in (("classes", self.stage.classes), ("expected", self.stage.expected)):
            for name in (name for name in names if name not in known):
                raise FaultlineError(
                    f"audits.{self._name}.mechanisms.{key}: {name!r} is not one of the model's "
                    f"classes. {suggestion(name, known)}"
                )


def preview(plan: Plan, scope: Scope, spec: ModelSpec | None) -> Preview:
    own = MechanismsPlan(plan, scope)
    own.check()
    own.refuse_stray_answers()
    own.refuse_lost_images()
    if not plan.inspecting:
        return Preview()
    from faultline.stages.mechanisms import purchase, saliency  # these are slow to import

    lines = (
        [f"answers: {len(read_answers(own.store)):,} in {own.store}"] if own.store.is_file() else []
    )
    if own.stage.budget:
        lines.append(f"budget: {purchase.money(own.stage.budget)}, planned in mechanisms/plan.csv")
    if not scope.kind or plan.is_pending(scope.audit.reference):
        return Preview(lines)
    method: str = "occlusion" if own.stage.saliency == "auto" else own.stage.saliency
    if spec:
        method = saliency.Explainer(
            spec, plan.decision(scope.name), own.stage.saliency, np.zeros(1)
        ).method
    images = min(own.stage.images, len(plan.samples(scope.audit.reference)))
    calls = images * (saliency.MODEL_CALLS[method] + saliency.DELETION_CALLS)
    return Preview(lines, f"{calls:,} model calls for saliency ({method})", calls)
