from dataclasses import replace
from pathlib import Path

from faultline.data.availability import load_shard
from faultline.data.npy import NpyWriter
from faultline.data.samples import Samples
from faultline.data.shards import table_batches
from faultline.models.describe import check_tensor
from faultline.models.graph import Graph
from faultline.models.inference import extract
from faultline.models.spec import load_spec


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
