"""How errors and progress reach the terminal, past Snakemake's own output."""

import json
import os
from pathlib import Path

ERROR = "Faultline error: "
EVENT = "Faultline event: "  # then JSON, for the launcher
LAUNCHED = "FAULTLINE_LAUNCHED"  # set in the environment by the launcher
WARM = "FAULTLINE_WARM"  # the socket of the run's warm process. Set it to nothing to do without


def error_lines(message: object) -> str:
    return "\n".join(ERROR + line for line in str(message).split("\n"))


def job_label(log: str) -> str:
    return "/".join(Path(log).with_suffix("").parts[-2:])


def tell(kind: str, descriptor: int = 2, **content: object) -> None:
    """Tell the launcher, if there is one."""
    if os.environ.get(LAUNCHED):
        with os.fdopen(descriptor, "w", closefd=False) as stream:
            stream.write(f"{EVENT}{json.dumps({kind: content})}\n")


def failures(logs: Path, since: float) -> str:
    """The errors that jobs have logged since a time, each once."""
    errors: list[str] = []
    for log in sorted(logs.rglob("*.log")):
        if log.stat().st_mtime >= since:
            lines = log.read_text("utf-8", "replace").split("\n")
            errors += [line for line in lines if line.startswith(ERROR)]
    return "\n".join(dict.fromkeys(errors))
