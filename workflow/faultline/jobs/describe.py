import hashlib
from dataclasses import replace
from pathlib import Path

from faultline.config.models import Wiring
from faultline.models.describe import describe
from faultline.models.graph import Graph


def describe_model(wiring: Wiring, model: Path, spec: Path) -> None:
    described = describe(model, wiring)
    digest = hashlib.sha256()
    for path in Graph(model).files():
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    replace(described, digest=digest.hexdigest()).save(spec)
