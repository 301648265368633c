from dataclasses import replace
from pathlib import Path

from faultline.config.datasets import Dataset
from faultline.data.availability import refuse, unavailable, without
from faultline.data.datasets import read_samples
from faultline.data.samples import load_samples
from faultline.planning.file_digests import file_digest, text_digest


def list_sources(dataset: Dataset, digest: str | None, sources: Path, threads: int) -> None:
    listed = read_samples(dataset)
    skip = dataset.unreadable == "skip"
    reasons = unavailable(listed, decode=skip, threads=threads)
    if not skip or len(reasons) == len(listed):
        refuse(listed, reasons)
    kept = without(listed, reasons)
    if digest is None:
        content = [] if kept.text else [file_digest(Path(source)) for source in kept.sources]
        digest = text_digest([kept.rows, kept.sources, content])
    replace(kept, digest=digest).save(sources)


def read_attributes(dataset: Dataset, sources: Path, samples: Path) -> None:
    listed, described = load_samples(sources), read_samples(dataset)
    usable = set(listed.rows)
    kept = described.take([index for index, row in enumerate(described.rows) if row in usable])
    replace(kept, skipped=listed.skipped, digest=listed.digest).save(samples)
