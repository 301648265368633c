from dataclasses import replace
from pathlib import Path

from faultline.core.data.availability import load_shard
from faultline.core.data.npy import NpyWriter
from faultline.core.data.samples import Samples
from faultline.core.models.describe import check_tensor
from faultline.core.models.extraction import extract
from faultline.core.models.graph import Graph
from faultline.core.models.spec import load_spec
from faultline.core.shards import table_batches


def embed(
    tensor: str | None,
    skip: bool,
    spec: Path,
    sources: Samples | Path,
    scores: Path,
    embeddings: Path,
    threads: int,
) -> None:
    model, samples = load_spec(spec), load_shard(sources, skip, threads)
    if tensor:
        check_tensor(Graph(Path(model.path)), tensor)
        model = replace(model, embedding=tensor)
    writers = [NpyWriter(path, len(samples)) for path in (scores, embeddings)]
    for outputs in extract(model, samples, threads, table_batches(samples, model.batch)):
        for writer, batch in zip(writers, outputs, strict=True):
            writer.append(batch)
