"""The jobs of the regions stage, in the order that they run."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.tables import TableFile, stacked
from faultline.data.samples import load_samples
from faultline.data.shards import Span
from faultline.models.decision import Decision
from faultline.models.predictions import PredictionFiles
from faultline.models.spec import load_spec
from faultline.parallel import ordered_map
from faultline.stages.regions.composition import Composition, lattice, virtual_images
from faultline.stages.regions.maps import MAP_STEPS, SHEET_WEIGHTS, Example, find_examples
from faultline.stages.regions.plan import virtual_image_count
from faultline.stages.regions.sampling import sample_triplets
from faultline.stages.regions.scoring import TripletScorer
from faultline.stages.regions.stage import Drawing, Grid
from faultline.stages.regions.summary import over_prediction, preference, summarise
from faultline.stages.regions.triplet_sets import (
    Compositions,
    DrawnTriplets,
    composition_table,
    corner_table,
    draw_from_groups,
    group_table,
)
from faultline.stages.regions.triplets import dataset_groups


def generate_triplets(
    drawing: Drawing,
    decision: Decision,
    seed: int,
    samples: Path,
    drawn: Path,
    corners_table: TableFile,
    groups_table: TableFile,
) -> None:
    reference = load_samples(samples)
    y_true = decision.truth(reference)
    ids = reference.id_codes()
    groups = dataset_groups(reference, y_true, decision.classes, drawing)
    triplets = draw_from_groups(groups, decision.classes, y_true, ids, drawing.triplets, seed)
    triplets.save(drawn)
    corners_table.write(corner_table(triplets, reference))
    groups_table.write(group_table(groups, triplets))


def _load_within_limit(drawn: Path, grid: Grid) -> DrawnTriplets:
    """Data that a rule writes could not be counted when the run was planned."""
    triplets = DrawnTriplets.load(drawn)
    virtual_image_count(len(triplets), grid, len(triplets.classes))
    return triplets


def score_regions(
    grid: Grid,
    decision: Decision,
    span: Span,
    spec: Path,
    sources: Path,
    drawn: Path,
    compositions: Path,
    threads: int,
) -> None:
    """Score all the triplets of one shard."""
    triplets = _load_within_limit(drawn, grid)
    scorer = TripletScorer(load_spec(spec), decision, load_samples(sources))
    shard = triplets.indices[slice(*span)]
    results = ordered_map(partial(scorer.composition, grid=grid), shard, threads)
    Compositions.stack(results, len(triplets.classes)).save(compositions)


def sample_regions(
    grid: Grid,
    decision: Decision,
    seed: int,
    spec: Path,
    sources: Path,
    drawn: Path,
    compositions: Path,
    threads: int,
) -> None:
    """Score triplets until the preferred class is settled."""
    triplets = _load_within_limit(drawn, grid)
    scorer = TripletScorer(load_spec(spec), decision, load_samples(sources))

    def score(batch: Sequence[list[int]]) -> Iterable[Composition]:
        return ordered_map(partial(scorer.composition, grid=grid), batch, threads, announced=False)

    sample_triplets(score, triplets, seed).save(compositions)


def join_regions(drawn: Path, shards: list[Path], shares: Path, table: TableFile) -> None:
    compositions = Compositions.load(shards)
    np.save(shares, compositions.shares)
    table.write(composition_table(DrawnTriplets.load(drawn), compositions))


def summarise_regions(
    adaptive: bool, drawn: Path, shares: Path, summary: TableFile, preferred: TableFile
) -> None:
    scored = DrawnTriplets.load(drawn).scored(np.load(shares), adaptive)
    summary.write(summarise(scored))
    preferred.write(preference(scored))


def check_over_prediction(
    prediction_files: PredictionFiles, preferred: TableFile, table: TableFile
) -> None:
    preferred_class = next(iter(preferred.read().query("preferred")["class"]), None)
    by_candidate = {
        name: over_prediction(task.predicted, task.truth, task.ids, task.classes, preferred_class)
        for name, (task,) in prediction_files.items()
    }
    table.write(stacked(by_candidate, "candidate"))


def map_regions(
    decision: Decision,
    spec: Path,
    sources: Path,
    drawn: Path,
    shares: Path,
    maps: TableFile,
    sheet: TableFile,
    sheet_images: Path,
    threads: int,
) -> None:
    triplets = DrawnTriplets.load(drawn)
    scorer = TripletScorer(load_spec(spec), decision, load_samples(sources))
    examples = find_examples(triplets, np.load(shares))

    def score_points(weights: Array, example: Example) -> pd.DataFrame:
        logits = scorer.logits(example.indices, weights)
        return example.point_table(weights, logits, triplets.classes)

    maps.write(pd.concat(ordered_map(partial(score_points, lattice(MAP_STEPS)), examples, threads)))
    sheet.write(pd.concat(score_points(SHEET_WEIGHTS, example) for example in examples))
    images = [virtual_images(scorer.pixels(example.indices), SHEET_WEIGHTS) for example in examples]
    np.save(sheet_images, np.round(images).astype(np.uint8))
