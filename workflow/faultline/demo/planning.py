"""The files that simulated workers read."""

from pathlib import Path

from faultline.auditing.plan import Plan
from faultline.config.scope import Scope
from faultline.demo.truth import load_truth
from faultline.stages.mechanisms.config import Mechanisms


def truth_files(plan: Plan, scope: Scope) -> list[Path]:
    """The file of known masks, and those masks. The demo's are inputs of the rule instead."""
    simulated = scope.settings(Mechanisms).simulated
    if not simulated or plan.is_generated(scope.audit.reference):
        return []
    path = Path(simulated.truth)
    return [path, *(path.parent / scene.mask for scene in load_truth(path).images.values())]
