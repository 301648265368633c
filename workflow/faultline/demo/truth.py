"""What simulated workers know: each image's regions, how terms relate, and what should count."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from faultline.errors import FaultlineError
from faultline.stages.mechanisms.config import Terms


class Scene(BaseModel):
    model_config = ConfigDict(extra="forbid")
    mask: str  # an image whose values are positions in `regions`
    regions: list[str]  # concepts, the background first


class Truth(BaseModel):
    model_config = ConfigDict(extra="forbid")
    version: Literal[1]
    expected: dict[str, list[str]]
    terms: Terms = Terms()
    images: dict[str, Scene] = {}


def load_truth(path: Path) -> Truth:
    try:
        return Truth.model_validate_json(path.read_bytes())
    except OSError as error:
        raise FaultlineError(f"{path}: {error.strerror}. Correct `simulated.truth`.") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise FaultlineError(f"{path}: {place}: {first['msg']}. See docs/annotation.md.") from error
