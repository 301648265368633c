"""One file over HTTP, taken up where an earlier try stopped."""

import shutil
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from faultline.errors import FaultlineError

_TRIES, _SECONDS = 3, 60


class TransferFailed(FaultlineError):
    """The file did not arrive whole. What did arrive is kept."""


def fetch(address: str, target: Path) -> Path:
    """`target` appears only when it is whole. Until then its start lies beside it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial, problem = target.with_name(f"{target.name}.part"), None
    for _ in range(_TRIES):
        try:
            if not target.is_file():
                _append(address, partial)
                partial.replace(target)
            return target
        except (OSError, HTTPException) as error:
            problem = error
            if isinstance(error, HTTPError) and error.code == 416:  # longer than the server's file
                partial.unlink(missing_ok=True)
    raise TransferFailed(f"{address} could not be downloaded ({problem})") from problem


def _append(address: str, partial: Path) -> None:
    start = partial.stat().st_size if partial.is_file() else 0
    request = Request(address, headers={"Range": f"bytes={start}-"} if start else {})
    with urlopen(request, timeout=_SECONDS) as response:
        with partial.open("ab" if response.status == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
            shutil.copyfileobj(response, file)
        if response.length:  # reading in pieces raises nothing where the connection is cut
            raise ConnectionError("the connection was cut")
