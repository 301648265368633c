from pathlib import Path

from faultline.data.shards import join_arrays


def join_embeddings(
    score_parts: list[Path], embedding_parts: list[Path], scores: Path, embeddings: Path
) -> None:
    join_arrays(score_parts, scores)
    join_arrays(embedding_parts, embeddings)
