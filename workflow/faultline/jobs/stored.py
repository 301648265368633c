from pathlib import Path

import numpy as np

from faultline.config.datasets import Dataset
from faultline.data.npy import NpyWriter
from faultline.data.stored import read_stored
from faultline.errors import FaultlineError
from faultline.parallel import batches


def import_embeddings(dataset: Dataset, embeddings: Path, samples: Path) -> None:
    matrix, kept, described = read_stored(dataset)
    writer = NpyWriter(embeddings, len(kept))
    for part in batches(len(kept), max(1, 2**22 // matrix.shape[1])):
        block = matrix[kept[part]]
        if not (finite := np.isfinite(block).all(axis=1)).all():
            row = kept[part][finite.argmin()] + 1
            raise FaultlineError(
                f"{dataset.embeddings}: embedding {row} is blank, NaN or infinite. Remove it."
            )
        writer.append(block.astype(np.result_type(block, np.float32)))
    described.save(samples)
