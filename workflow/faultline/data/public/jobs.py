import shutil
from pathlib import Path

from faultline.data.public.sources import SOURCES
from faultline.data.public.transfer import TransferFailed, fetch
from faultline.errors import FaultlineError


def download_set(name: str, parts: Path, mirror: str | None, folder: Path) -> None:
    """`parts` keeps what has arrived, from one run to the next."""
    start = f"{mirror.rstrip('/')}/" if mirror else "https://"
    own = f"put a copy in the folder {name} under `data`, as docs/reproduction.md describes."

    def fetched(address: str) -> Path:
        return fetch(start + address, parts / address.rpartition("/")[2])

    folder.mkdir()
    try:
        SOURCES[name](name, fetched, folder)
    except TransferFailed as error:
        raise FaultlineError(f"{error}. Run again to go on from there, or {own}") from error
    except Exception as error:  # each format fails in its own way on a damaged file
        shutil.rmtree(parts, ignore_errors=True)
        raise FaultlineError(
            f"The download of {name} failed its check: {error}. Run again to start afresh, or {own}"
        ) from error
    shutil.rmtree(parts)
