"""Models from Hugging Face: files named as hf://OWNER/MODEL/FILE, and the pretrained ResNet-18."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

from faultline.config.inputs import Preprocessing
from faultline.config.models import HUB_PREFIX
from faultline.errors import FaultlineError
from faultline.parallel import report_progress

if TYPE_CHECKING:
    from tqdm import tqdm

# The only pretrained backbone that a config can name.
RESNET_REPOSITORY = "timm/resnet18.a1_in1k"
WEIGHTS_FILE = "model.safetensors"
SIGLIP_REPOSITORY = "google/siglip-base-patch16-224"  # says what images show
DINO_REPOSITORY = "facebook/dinov2-small"  # finds their objects
_RESNET_PREPROCESS = {
    "size": (224, 224),
    "mean": [0.485, 0.456, 0.406],
    "std": [0.229, 0.224, 0.225],
}


class NotCached(FaultlineError):
    """Hugging Face cannot be reached, and the client's cache knows nothing of the file."""


class _HubFile(NamedTuple):
    repository: str
    file: str
    revision: str | None


def hub_name(address: str) -> str | None:
    """Return OWNER/MODEL/FILE, with any @REVISION after the model, or None for a local path."""
    if not address.startswith(HUB_PREFIX):
        return None
    name = address.removeprefix(HUB_PREFIX)
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(@\w[\w.%-]*)?(/\w[\w.-]*)+", name):
        raise FaultlineError(f"{address} names no file. Write it as {HUB_PREFIX}OWNER/MODEL/FILE.")
    return name


def _parse_name(name: str) -> _HubFile:
    owner, model, file = name.split("/", 2)
    model, _, revision = model.partition("@")
    return _HubFile(f"{owner}/{model}", file, unquote(revision) or None)


def find_in_cache(name: str) -> Path | None:
    """Look a file up in the client's cache, without using the network."""
    from huggingface_hub import try_to_load_from_cache

    repository, file, revision = _parse_name(name)
    entry = try_to_load_from_cache(repository, file, revision=revision)
    return Path(entry) if isinstance(entry, str) else None


@cache
def _progress_bar() -> "type[tqdm]":
    """A bar for the client that draws nothing, and reports to the run's own display."""
    from tqdm import tqdm

    class ReportingBar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if self.total:
                report_progress(int(self.n), int(self.total), int(n or 0))

    return ReportingBar


def fetch(name: str, *, optional: bool = False) -> Path | None:
    """Download a file to the client's cache. Return None if it is `optional` and does not exist."""
    from huggingface_hub import _CACHED_NO_EXIST, errors, hf_hub_download, try_to_load_from_cache

    repository, file, revision = _parse_name(name)
    # The cache records which files a revision lacks, but a download never looks at that record.
    if optional and try_to_load_from_cache(repository, file, revision=revision) is _CACHED_NO_EXIST:
        return None
    try:
        return Path(
            hf_hub_download(repository, file, revision=revision, tqdm_class=_progress_bar())
        )
    except Exception as error:  # the client's errors come from several libraries
        offline = isinstance(error, errors.LocalEntryNotFoundError)
        if optional and isinstance(error, errors.EntryNotFoundError) and not offline:
            return None
        error_type = NotCached if offline else FaultlineError
        raise error_type(
            f"{HUB_PREFIX}{name} could not be downloaded ({type(error).__name__}). Check the name "
            "and the connection, or download the file yourself and give its path."
        ) from error


def source_problem(source: str, repository: str, files: Iterable[str]) -> str:
    """Why `source` is neither this repository nor a folder with its files. Blank if it is."""
    if source == HUB_PREFIX + repository:
        return ""
    missing = [file for file in files if not Path(source, file).is_file()]
    remedy = f"Give {HUB_PREFIX}{repository}, or a folder with its files."
    return f"{source} has no {missing[0]}. {remedy}" if missing else ""


def is_resnet(source: str) -> bool:
    """Whether a backbone is given as ResNet's weights, rather than as an ONNX file."""
    return source == RESNET_REPOSITORY or Path(source).is_dir()


def with_resnet_defaults(preprocess: Preprocessing) -> Preprocessing:
    """Fill in the preprocessing that the weights were trained with, where the config sets none."""
    defaults = {
        key: value
        for key, value in _RESNET_PREPROCESS.items()
        if key not in preprocess.model_fields_set
    }
    return preprocess.model_copy(update=defaults)


def resnet_weights_file(source: str) -> Path:
    """Locate the weights in a folder, or download them if `source` is a repository."""
    if Path(source).is_dir():
        return Path(source) / WEIGHTS_FILE
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(source, WEIGHTS_FILE))
    except Exception as error:  # the client's errors come from several libraries
        raise FaultlineError(
            f"{source} could not be downloaded ({type(error).__name__}). Fetch its "
            f"{WEIGHTS_FILE} from huggingface.co into a folder, and name that folder instead."
        ) from error
