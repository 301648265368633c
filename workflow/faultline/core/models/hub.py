"""Files named as hf://OWNER/MODEL/FILE, which come from Hugging Face."""

import re
import shutil
from pathlib import Path

from faultline.core.errors import FaultlineError

PREFIX = "hf://"


def hub_name(address: str) -> str | None:
    """OWNER/MODEL/FILE, or None for a local path."""
    if not address.startswith(PREFIX):
        return None
    name = address.removeprefix(PREFIX)
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*){2,}", name):
        raise FaultlineError(f"{address} names no file. Write it as {PREFIX}OWNER/MODEL/FILE.")
    return name


def download(name: str, target: Path) -> None:
    from huggingface_hub import hf_hub_download

    owner, model, file = name.split("/", 2)
    try:
        shutil.copyfile(hf_hub_download(f"{owner}/{model}", file), target)
    except Exception as error:  # the client's errors come from several libraries
        raise FaultlineError(
            f"{PREFIX}{name} could not be downloaded ({type(error).__name__}). Check the name and "
            "the connection, or download the file yourself and give its path."
        ) from error
