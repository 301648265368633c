from dataclasses import replace
from pathlib import Path

from faultline.core.config.models import Wiring
from faultline.core.digests import file_digest
from faultline.core.models.describe import describe
from faultline.core.models.graph import Graph


def describe_model(wiring: Wiring, model: Path, spec: Path) -> None:
    replace(describe(model, wiring), digest=file_digest(*Graph(model).files())).save(spec)
