from pathlib import Path

import numpy as np

from faultline.auditing.tables import TableFile
from faultline.data.samples import load_samples
from faultline.data.shards import Span
from faultline.models.decision import Decision
from faultline.models.spec import load_spec
from faultline.parallel import ordered_map
from faultline.stages.regions.budget import virtual_image_count
from faultline.stages.regions.config import Grid
from faultline.stages.regions.scoring import TripletScorer
from faultline.stages.regions.stored import MANY_CLASSES, load_drawn


def score_regions(
    grid: Grid,
    decision: Decision,
    span: Span,
    spec: Path,
    sources: Path,
    drawn: Path,
    scored: Path,
    threads: int,
) -> None:
    """`scored` gets a row a triplet: its shares, then its model calls."""
    triplets = load_drawn(drawn)
    virtual_image_count(len(triplets.indices), grid, len(triplets.classes))
    scorer = TripletScorer(load_spec(spec), decision, load_samples(sources))
    own = triplets.indices[slice(*span)]
    found = ordered_map(lambda rows: scorer.composition(rows, grid), own, threads)
    rows = [[*one.shares, one.model_calls] for one in found]
    np.save(scored, np.reshape(rows, (len(own), len(triplets.classes) + 1)))


def join_regions(drawn: Path, parts: list[Path], shares: Path, table: TableFile) -> None:
    triplets, scored = load_drawn(drawn), np.vstack([np.load(path) for path in parts])
    matrix = scored[:, :-1]
    np.save(shares, matrix)
    triplet, index = np.nonzero((matrix > 0) | (matrix.shape[1] <= MANY_CLASSES))
    rows = triplets.table().iloc[triplet]
    rows["class"] = np.array(triplets.classes, dtype=object)[index]
    rows["share"] = matrix[triplet, index]
    rows["model_calls"] = scored[triplet, -1].astype(int)
    table.write(rows)
