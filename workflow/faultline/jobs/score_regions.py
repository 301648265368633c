from pathlib import Path

import numpy as np

from faultline.config.regions import Grid
from faultline.data.results import write_result
from faultline.data.samples import load_samples
from faultline.models.decision import Decision
from faultline.models.spec import load_spec
from faultline.parallel import ordered_map
from faultline.regions.budget import virtual_image_count
from faultline.regions.scoring import TripletScorer
from faultline.regions.stored import MANY_CLASSES, load_drawn
from faultline.shards import Span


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


def join_regions(drawn: Path, parts: list[Path], shares: Path, table: Path) -> None:
    triplets, scored = load_drawn(drawn), np.vstack([np.load(path) for path in parts])
    matrix = scored[:, :-1]
    np.save(shares, matrix)
    triplet, index = np.nonzero((matrix > 0) | (matrix.shape[1] <= MANY_CLASSES))
    rows = triplets.table().iloc[triplet]
    rows["class"] = np.array(triplets.classes, dtype=object)[index]
    rows["share"] = matrix[triplet, index]
    rows["model_calls"] = scored[triplet, -1].astype(int)
    write_result(rows, table)
