"""The settings of each mechanisms job, and the files that they depend on."""

from pathlib import Path
from typing import Any

from faultline.config.mechanisms import MOST_CLASSES, Mechanisms, Viewing
from faultline.data.notes import read_expected
from faultline.errors import FaultlineError, suggestion
from faultline.planning.plan import Plan


def _with_knowledge(stage: Mechanisms) -> Mechanisms:
    expected = dict(stage.expected)
    for name, more in read_expected(Path(stage.knowledge)).items() if stage.knowledge else ():
        expected[name] = list(dict.fromkeys([*expected.get(name, []), *more]))
    return stage.model_copy(update={"expected": expected})


class MechanismsPlan:
    def __init__(self, plan: Plan, name: str) -> None:
        self._plan, self._name, self.audit = plan, name, plan.config.audits[name]
        assert self.audit.mechanisms
        self.stage = _with_knowledge(self.audit.mechanisms)
        self.folder = f"{plan.layout.cache}/audits/{name}/mechanisms"
        self.store = Path(self.stage.answers) / f"{name}.sqlite"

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
        return [] if self.stage.simulated else self._plan.digests.of([self.store])

    def masks_digest(self) -> list[str]:
        if not self._plan.config.datasets[self.audit.reference].columns.mask:
            return []
        if self._plan.is_generated(self.audit.reference):
            return []
        return self._plan.digests.of(
            filter(None, self._plan.samples(self.audit.reference).masks or [])
        )

    def truth_digest(self) -> list[str]:
        """Of the file and the masks that it names. The demo's are inputs of the rule instead."""
        if not self.stage.simulated or self._plan.is_generated(self.audit.reference):
            return []
        from faultline.simulation.truth import load_truth

        path = Path(self.stage.simulated.truth)
        masks = (path.parent / scene.mask for scene in load_truth(path).images.values())
        return self._plan.digests.of([path, *masks])

    def check(self) -> None:
        self.truth_digest()
        if not self.audit.model:
            return
        known = self._plan.decision(self._name).classes
        for key, names in (("classes", self.stage.classes), ("expected", self.stage.expected)):
            for name in (name for name in names if name not in known):
                raise FaultlineError(
                    f"audits.{self._name}.mechanisms.{key}: {name!r} is not one of the model's "
                    f"classes. {suggestion(name, known)}"
                )
