from pathlib import Path

from faultline.config.datasets import Dataset
from faultline.data.npy import NpyWriter
from faultline.data.stored import finite_blocks, read_stored


def import_embeddings(dataset: Dataset, embeddings: Path, samples: Path) -> None:
    matrix, kept, described = read_stored(dataset)
    writer = NpyWriter(embeddings, len(kept))
    for block in finite_blocks(dataset, matrix, kept):
        writer.append(block)
    described.save(samples)
