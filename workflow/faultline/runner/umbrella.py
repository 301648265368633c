from pathlib import Path


def mark_done(marker: Path) -> None:
    """The job of a rule that only stands for those before it."""
    marker.touch()
