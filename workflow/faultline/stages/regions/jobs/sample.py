from pathlib import Path

import numpy as np

from faultline.data.samples import load_samples
from faultline.models.decision import Decision
from faultline.models.spec import load_spec
from faultline.parallel import ordered_map
from faultline.stages.regions.budget import virtual_image_count
from faultline.stages.regions.config import Grid
from faultline.stages.regions.sampling import sample_triplets
from faultline.stages.regions.scoring import TripletScorer
from faultline.stages.regions.stored import load_drawn


def sample_regions(
    grid: Grid, decision: Decision, seed: int, spec: Path, sources: Path, drawn: Path,
    scored: Path, threads: int,
) -> None:  # fmt: skip
    triplets = load_drawn(drawn)
    virtual_image_count(len(triplets.indices), grid, len(triplets.classes))
    scorer = TripletScorer(load_spec(spec), decision, load_samples(sources))
    found = sample_triplets(
        lambda own: ordered_map(
            lambda rows: scorer.composition(rows, grid), own, threads, announced=False
        ),
        triplets,
        seed,
    )
    np.save(scored, found)
