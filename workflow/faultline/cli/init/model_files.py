"""The files of the model that `init` is given, which may first have to be downloaded."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from faultline.config.models import HUB_PREFIX
from faultline.models.hub import hub_name
from faultline.models.jobs import download_file
from faultline.models.shipped import shipped_addresses


@dataclass(frozen=True)
class ModelFiles:
    path: Path | None
    mirror: str = ""  # the folder that stands for the hub, for as long as `init` runs

    def with_addresses(self, text: str) -> str:
        """With each downloaded file named as a config names it."""
        return text.replace(f"{self.mirror}/", HUB_PREFIX) if self.mirror else text


@contextmanager
def model_files(model: str | None) -> Iterator[ModelFiles]:
    name = hub_name(model or "")
    if not (model and name):
        yield ModelFiles(Path(model) if model else None)
        return
    with tempfile.TemporaryDirectory() as mirror:
        path = Path(mirror, name)
        path.parent.mkdir(parents=True)
        download_file(name, path)
        for address, cached in shipped_addresses(model).items():
            shutil.copyfile(cached, Path(mirror, address.removeprefix(HUB_PREFIX)))
        yield ModelFiles(path, mirror)
