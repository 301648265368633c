"""Files named as hf://OWNER/MODEL/FILE, which come from Hugging Face."""

import re
from pathlib import Path
from urllib.parse import unquote

from faultline.config.models import HUB_PREFIX
from faultline.errors import FaultlineError


def hub_name(address: str) -> str | None:
    """OWNER/MODEL/FILE, with any @REVISION after the model, or None for a local path."""
    if not address.startswith(HUB_PREFIX):
        return None
    name = address.removeprefix(HUB_PREFIX)
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(@\w[\w.%-]*)?(/\w[\w.-]*)+", name):
        raise FaultlineError(f"{address} names no file. Write it as {HUB_PREFIX}OWNER/MODEL/FILE.")
    return name


class NotCached(FaultlineError):
    """Hugging Face cannot be reached, and the client's cache knows nothing of the file."""


def _parts(name: str) -> tuple[str, str, str | None]:
    """The repository, the file and the revision."""
    owner, model, file = name.split("/", 2)
    model, _, revision = model.partition("@")
    return f"{owner}/{model}", file, unquote(revision) or None


def cached(name: str) -> Path | None:
    """Its place in the client's cache, with no use of the network."""
    from huggingface_hub import try_to_load_from_cache

    repository, file, revision = _parts(name)
    entry = try_to_load_from_cache(repository, file, revision=revision)
    return Path(entry) if isinstance(entry, str) else None


def fetch(name: str, *, optional: bool = False) -> Path | None:
    """Its place in the client's cache, or None if it is `optional` and the model lacks it."""
    from huggingface_hub import _CACHED_NO_EXIST, errors, hf_hub_download, try_to_load_from_cache

    repository, file, revision = _parts(name)
    # The cache records which files a revision lacks, but a download never looks at that record.
    if optional and try_to_load_from_cache(repository, file, revision=revision) is _CACHED_NO_EXIST:
        return None
    try:
        return Path(hf_hub_download(repository, file, revision=revision))
    except Exception as error:  # the client's errors come from several libraries
        offline = isinstance(error, errors.LocalEntryNotFoundError)
        if optional and isinstance(error, errors.EntryNotFoundError) and not offline:
            return None
        raise (NotCached if offline else FaultlineError)(
            f"{HUB_PREFIX}{name} could not be downloaded ({type(error).__name__}). Check the name "
            "and the connection, or download the file yourself and give its path."
        ) from error
