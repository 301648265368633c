"""Error and model calls of the grids, on the triplets of a finished audit.

    python benchmarks/grids.py config/papers/chest-xray.yaml sex

The truth is the interpolated area on a lattice of 64 steps (2,145 model calls a triplet).
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.config.loading import parse_config, read_yaml
from faultline.data.samples import load_samples
from faultline.models.spec import load_spec
from faultline.parallel import ordered_map
from faultline.planning.plan import Plan
from faultline.regions.adaptive import adaptive_shares, cell_shares
from faultline.regions.grids import lattice
from faultline.regions.scoring import TripletScorer
from faultline.regions.stored import load_drawn

STEPS, TRIPLETS = 64, 12


def measure(scorer: TripletScorer, triplet: list[int]) -> list[tuple[str, float, int]]:
    known: dict[tuple[int, ...], np.ndarray] = {}

    def logits_at(weights: np.ndarray) -> np.ndarray:
        keys = list(map(tuple, (weights[:, 1:] * 2 * STEPS).round().astype(int).tolist()))
        if new := [index for index, key in enumerate(keys) if key not in known]:
            known.update(
                zip((keys[i] for i in new), scorer.logits(triplet, weights[new]), strict=True)
            )
        return np.array([known[key] for key in keys])

    truth = np.zeros(logits_at(lattice(STEPS)).shape[1])
    for j, k in list(known):
        for step in (2, -2):
            if set(cell := [(j, k), (j + step, k), (j, k + step)]) <= known.keys():
                for index, share in cell_shares(np.array([known[p] for p in cell])).items():
                    truth[index] += share / STEPS**2
    found = {
        f"adaptive, tolerance {t}": adaptive_shares(logits_at, t) for t in (0.05, 0.02, 0.01, 0.005)
    }
    for steps in (8, 16, 32, 64):
        classes = logits_at(lattice(steps)).argmax(axis=1)
        counts = np.bincount(classes, minlength=len(truth))
        found[f"lattice, {steps} steps"] = counts / len(classes), len(classes)
    return [(name, 100 * np.abs(s - truth).max(), calls) for name, (s, calls) in found.items()]


def main(config: str, audit: str) -> None:
    plan = Plan(parse_config(read_yaml(Path(config))))
    samples = load_samples(Path(plan.sources_file(plan.config.audits[audit].reference)))
    scorer = TripletScorer(load_spec(Path(plan.spec_file(audit))), plan.decision(audit), samples)
    drawn = load_drawn(Path(plan.layout.cache) / "audits" / audit / "triplets.json").indices
    triplets = drawn[:: max(1, len(drawn) // TRIPLETS)][:TRIPLETS]
    rows = [
        row for found in ordered_map(lambda t: measure(scorer, t), triplets, 2) for row in found
    ]
    table = pd.DataFrame(rows, columns=["grid", "error (points)", "model calls"])
    print(table.groupby("grid", sort=False).agg(["mean", "max"]).round(2))


if __name__ == "__main__":
    main(*sys.argv[1:])
