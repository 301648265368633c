"""How a job's errors and progress reach the terminal, past Snakemake's own output."""

from pathlib import Path

ERROR = "Faultline error: "
PROGRESS = "Faultline progress: "
NOTICE = "Faultline notice: "
REPORTS = "Faultline reports: "
LAUNCHED = "FAULTLINE_LAUNCHED"  # set in the environment by `faultline run`
WARM = "FAULTLINE_WARM"  # the socket of the run's warm process. Set it to nothing to do without


def failures(logs: Path, since: float) -> str:
    """The errors that jobs have logged since a time, each once."""
    recent = [log for log in sorted(logs.rglob("*.log")) if log.stat().st_mtime >= since]
    lines = [line for log in recent for line in log.read_text("utf-8", "replace").split("\n")]
    return "\n".join(dict.fromkeys(line for line in lines if line.startswith(ERROR)))
