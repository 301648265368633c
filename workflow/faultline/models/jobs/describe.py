from dataclasses import replace
from pathlib import Path

from faultline.config.models import Wiring
from faultline.data.samples import load_samples
from faultline.digests import file_digest
from faultline.models.describe import describe
from faultline.models.graph import Graph


def describe_model(wiring: Wiring, model: Path, rows: list[Path], spec: Path) -> None:
    found = describe(model, wiring, *map(load_samples, rows))
    replace(found, digest=file_digest(*Graph(model).files())).save(spec)
