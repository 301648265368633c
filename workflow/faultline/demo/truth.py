"""What simulated workers know: each image's regions, how terms relate, and what should count."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from faultline.auditing.plan import Plan
from faultline.config.scope import Scope
from faultline.errors import FaultlineError
from faultline.stages.mechanisms.config import Mechanisms, Terms


class Scene(BaseModel):
    """What one image shows, and where."""

    model_config = ConfigDict(extra="forbid")
    mask: str  # an image whose values are positions in `regions`
    regions: list[str]  # concepts, the background first


class Truth(BaseModel):
    """The file that `simulated.truth` names."""

    model_config = ConfigDict(extra="forbid")
    version: Literal[1]
    expected: dict[str, list[str]]  # by class, the mechanisms that a model should use
    terms: Terms = Terms()
    images: dict[str, Scene] = {}


def load_truth(path: Path) -> Truth:
    try:
        return Truth.model_validate_json(path.read_bytes())
    except OSError as error:
        raise FaultlineError(f"{path}: {error.strerror}. Correct `simulated.truth`.") from error
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"])) or "the file"
        raise FaultlineError(
            f"{path}: {key}: {problem['msg']}. See docs/reference/annotation.md."
        ) from error


def truth_files(plan: Plan, scope: Scope) -> list[Path]:
    """The user's truth file and its masks. The demo's own are inputs of the rule instead."""
    simulated = scope.settings(Mechanisms).simulated
    if not simulated or plan.is_generated(scope.audit.reference):
        return []
    path = Path(simulated.truth)
    masks = [path.parent / scene.mask for scene in load_truth(path).images.values()]
    return [path, *masks]
