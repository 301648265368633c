"""Files named as hf://OWNER/MODEL/FILE, which come from Hugging Face."""

import re
from pathlib import Path
from urllib.parse import unquote

from faultline.core.errors import FaultlineError

PREFIX = "hf://"


def hub_name(address: str) -> str | None:
    """OWNER/MODEL/FILE, with any @REVISION after the model, or None for a local path."""
    if not address.startswith(PREFIX):
        return None
    name = address.removeprefix(PREFIX)
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(@\w[\w.%-]*)?(/\w[\w.-]*)+", name):
        raise FaultlineError(f"{address} names no file. Write it as {PREFIX}OWNER/MODEL/FILE.")
    return name


def fetch(name: str, *, optional: bool = False) -> Path | None:
    """Its place in the client's cache, or None if it is `optional` and the model lacks it."""
    from huggingface_hub import errors, hf_hub_download

    owner, model, file = name.split("/", 2)
    model, _, revision = model.partition("@")
    try:
        return Path(hf_hub_download(f"{owner}/{model}", file, revision=unquote(revision) or None))
    except Exception as error:  # the client's errors come from several libraries
        offline = isinstance(error, errors.LocalEntryNotFoundError)
        if optional and isinstance(error, errors.EntryNotFoundError) and not offline:
            return None
        raise FaultlineError(
            f"{PREFIX}{name} could not be downloaded ({type(error).__name__}). Check the name and "
            "the connection, or download the file yourself and give its path."
        ) from error
