"""The jobs that read a dataset into the cache.

A user's table is read once, when the run is planned, and reaches a job as `planned`. Only a table
that the workflow itself writes is read here.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from faultline.config.datasets import Dataset
from faultline.data.availability import find_unavailable, refuse_unavailable, skip_samples
from faultline.data.cell_cache import CellCache
from faultline.data.datasets import read_dataset_table, read_samples
from faultline.data.features import FEATURES_JSON, feature_matrix, read_feature
from faultline.data.images import image_remarks
from faultline.data.joins import TableReader
from faultline.data.samples import Samples, load_samples
from faultline.data.shards import NpyWriter
from faultline.data.stored_embeddings import finite_blocks, read_stored
from faultline.digests import file_digests


def list_sources(
    dataset: Dataset, sources: Path, threads: int, planned: Samples | None = None
) -> None:
    """Save the samples that can be read, without their attributes."""
    samples = planned or read_samples(dataset)
    skip_unreadable = dataset.unreadable == "skip"
    reasons = find_unavailable(samples, decode=skip_unreadable, threads=threads)
    if not skip_unreadable or len(reasons) == len(samples):
        refuse_unavailable(samples, reasons)
    readable = skip_samples(samples, reasons)
    remarks = [] if readable.text else list(image_remarks(readable.sources))
    readable = replace(readable, remarks=remarks)
    if not planned:
        digests = [] if readable.text else file_digests(readable.sources, threads)
        readable = readable.with_contents(digests)
    readable.save(sources)


def read_attributes(
    dataset: Dataset, sources: Path, samples: Path, planned: Samples | None = None
) -> None:
    """Save the samples that `list_sources` kept, with their labels, ids and subgroups."""
    readable = load_samples(sources)
    all_samples = planned or read_samples(dataset)
    readable_rows = set(readable.rows)
    indices = [index for index, row in enumerate(all_samples.rows) if row in readable_rows]
    kept = replace(
        all_samples.take(indices),
        skipped=readable.skipped,
        contents=readable.contents,
        digest=readable.digest,
        remarks=all_samples.remarks + readable.remarks,
    )
    kept.save(samples)


def import_embeddings(dataset: Dataset, embeddings: Path, samples: Path) -> None:
    matrix, indices, kept_samples = read_stored(dataset)
    writer = NpyWriter(embeddings, len(indices))
    for block in finite_blocks(dataset, matrix, indices):
        writer.append(block)
    kept_samples.save(samples)


def import_table(
    dataset: Dataset, identify: bool, predictions: list[str], cells: CellCache, samples: Path
) -> None:
    """Save the rows of logged predictions. With `identify`, people's labels can follow them."""
    if dataset.where or dataset.part:  # the rows that they leave out must not reach the results
        cells.file.unlink(missing_ok=True)
        cells = CellCache(cells.file)
    table = read_dataset_table(dataset, TableReader(dataset, cells), files=False)
    logged = read_samples(dataset, table, files=False, identify=identify)
    logged.with_predictions_in(predictions).save(samples)


def import_features(dataset: Dataset, cells: CellCache, samples: Path, features: Path) -> None:
    names = dataset.columns.features
    table = TableReader(dataset, cells).read(names).with_rows(load_samples(samples).rows)
    columns = {name: read_feature(table, dataset, name) for name in names}
    features.write_bytes(FEATURES_JSON.dump_json(columns))


def encode_features(own: Path, every: list[Path], samples: Path, embeddings: Path) -> None:
    """Embed one dataset's features (`own`), in an encoding that `every` dataset shares."""
    features = {path: FEATURES_JSON.validate_json(path.read_bytes()) for path in every}
    matrix = feature_matrix(features[own], list(features.values()), load_samples(samples))
    np.save(embeddings, matrix)
