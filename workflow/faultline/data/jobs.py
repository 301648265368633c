"""The jobs that list a dataset's samples. A user's table comes as the plan read it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from faultline.config.datasets import Dataset
from faultline.data.availability import refuse, unavailable, without
from faultline.data.datasets import read_samples
from faultline.data.features import FORMAT, Feature, encoded
from faultline.data.images import image_remarks
from faultline.data.npy import NpyWriter
from faultline.data.samples import Samples, load_samples
from faultline.data.stored import finite_blocks, read_stored
from faultline.data.tables import read_table
from faultline.digests import file_digests


def list_sources(
    dataset: Dataset, sources: Path, threads: int, planned: Samples | None = None
) -> None:
    listed, skip = planned or read_samples(dataset), dataset.unreadable == "skip"
    reasons = unavailable(listed, decode=skip, threads=threads)
    if not skip or len(reasons) == len(listed):
        refuse(listed, reasons)
    kept = without(listed, reasons)
    kept = replace(kept, remarks=[] if kept.text else list(image_remarks(kept.sources)))
    if not planned:
        kept = kept.with_contents([] if kept.text else file_digests(kept.sources, threads))
    kept.save(sources)


def read_attributes(
    dataset: Dataset, sources: Path, samples: Path, planned: Samples | None = None
) -> None:
    listed, described = load_samples(sources), planned or read_samples(dataset)
    usable = set(listed.rows)
    kept = described.take([index for index, row in enumerate(described.rows) if row in usable])
    kept = replace(kept, skipped=listed.skipped, contents=listed.contents, digest=listed.digest)
    replace(kept, remarks=kept.remarks + listed.remarks).save(samples)


def import_embeddings(dataset: Dataset, embeddings: Path, samples: Path) -> None:
    matrix, kept, described = read_stored(dataset)
    writer = NpyWriter(embeddings, len(kept))
    for block in finite_blocks(dataset, matrix, kept):
        writer.append(block)
    described.save(samples)


def import_table(dataset: Dataset, identify: bool, predictions: list[str], samples: Path) -> None:
    """`identify` says that people's work is tied to the rows."""
    listed = read_samples(dataset, files=False, identify=identify)
    listed.with_predictions_in(predictions).save(samples)


def import_features(dataset: Dataset, samples: Path, features: Path) -> None:
    rows = set(load_samples(samples).rows)
    table = read_table(
        Path(str(dataset.table)), dataset.columns.features, sheet=dataset.sheet, keep=rows
    )
    features.write_bytes(
        FORMAT.dump_json({name: Feature.of(cells) for name, cells in table.columns.items()})
    )


def encode_features(own: Path, every: list[Path], samples: Path, embeddings: Path) -> None:
    features = {path: FORMAT.validate_json(path.read_bytes()) for path in every}
    np.save(embeddings, encoded(features[own], list(features.values()), load_samples(samples)))
