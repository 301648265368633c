"""Saved samples in a form that a browser shows or plays, and of bounded size."""

from pathlib import Path

from faultline.auditing.blocks import Media
from faultline.data.kinds import Sample, kind_of_sample, load_saved


def as_media(sample: Sample, label: str) -> Media:
    kind = kind_of_sample(sample)
    return Media(kind.medium, kind.preview(sample), label)


def media(path: Path, label: str, beside: Path | None = None) -> Media:
    """Of a table's row, only the cells that differ from the one `beside` it."""
    sample = load_saved(path)
    if beside:
        sample = kind_of_sample(sample).changes(sample, load_saved(beside))
    return as_media(sample, label)
