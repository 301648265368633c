"""The job that downloads a public data set, resuming where an earlier attempt stopped."""

import shutil
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from faultline.data.public.sources import BUILDERS
from faultline.errors import FaultlineError

_N_ATTEMPTS = 3
_TIMEOUT_SECONDS = 60


class TransferFailed(FaultlineError):
    """The file did not arrive whole. What did arrive is kept."""


def download_set(name: str, parts: Path, mirror: str | None, folder: Path) -> None:
    """Builds the set's folder. `parts` keeps what has arrived, from one run to the next."""
    prefix = f"{mirror.rstrip('/')}/" if mirror else "https://"
    remedy = f"put a copy in the folder {name} under `data`, as docs/evidence.md describes."

    def fetch_part(address: str) -> Path:
        file_name = address.rpartition("/")[2]
        return fetch(prefix + address, parts / file_name)

    folder.mkdir()
    try:
        BUILDERS[name](name, fetch_part, folder)
    except TransferFailed as error:
        raise FaultlineError(f"{error}. Run again to go on from there, or {remedy}") from error
    except Exception as error:  # each format fails in its own way on a damaged file
        shutil.rmtree(parts, ignore_errors=True)
        raise FaultlineError(
            f"The download of {name} failed its check: {error}. Run again to start afresh, or "
            f"{remedy}"
        ) from error
    shutil.rmtree(parts)


def fetch(url: str, target: Path) -> Path:
    """Downloads one file. `target` appears only when it is whole; until then it ends in `.part`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{target.name}.part")
    last_error = None
    for _ in range(_N_ATTEMPTS):
        try:
            if not target.is_file():
                _resume_download(url, partial)
                partial.replace(target)
            return target
        except (OSError, HTTPException) as error:
            last_error = error
            status = error.code if isinstance(error, HTTPError) else None
            if status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                partial.unlink(missing_ok=True)  # it is longer than the server's file
    raise TransferFailed(f"{url} could not be downloaded ({last_error})") from last_error


def _resume_download(url: str, partial: Path) -> None:
    offset = partial.stat().st_size if partial.is_file() else 0
    request = Request(url, headers={"Range": f"bytes={offset}-"} if offset else {})
    with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
        mode = "ab" if response.status == HTTPStatus.PARTIAL_CONTENT else "wb"
        with partial.open(mode) as file:
            shutil.copyfileobj(response, file)
        if response.length:  # reading in pieces raises nothing where the connection is cut
            raise ConnectionError("the connection was cut")
