"""Model calls for a mean error of 0.5 points: the adaptive grid beside counting on a lattice.

The truth is the interpolated area on a lattice of 64 steps (2,145 model calls a triplet).
"""

from pathlib import Path

import numpy as np
import pandas as pd

from faultline.parallel import ordered_map
from faultline.stages.regions.adaptive import adaptive_shares, cell_shares
from faultline.stages.regions.grids import lattice
from faultline.stages.regions.scoring import TripletScorer
from rows import xrays

STEPS, ERROR = 64, 0.5


def errors(scorer: TripletScorer, triplet: list[int]) -> list[tuple]:
    known: dict[tuple[int, ...], np.ndarray] = {}

    def logits_at(weights: np.ndarray) -> np.ndarray:
        keys = list(map(tuple, (weights[:, 1:] * 2 * STEPS).round().astype(int).tolist()))
        if new := [index for index, key in enumerate(keys) if key not in known]:
            found = scorer.logits(triplet, weights[new])
            known.update(zip((keys[i] for i in new), found, strict=True))
        return np.array([known[key] for key in keys])

    truth = np.zeros(logits_at(lattice(STEPS)).shape[1])
    for j, k in list(known):
        for step in (2, -2):
            if set(cell := [(j, k), (j + step, k), (j, k + step)]) <= known.keys():
                for index, share in cell_shares(np.array([known[p] for p in cell])).items():
                    truth[index] += share / STEPS**2
    tolerances = (0.05, 0.02, 0.01, 0.005, 0.0025)
    found = {("adaptive", t): adaptive_shares(logits_at, t) for t in tolerances}
    for steps in (8, 16, 32, 64):
        classes = logits_at(lattice(steps)).argmax(axis=1)
        found["lattice", steps] = np.bincount(classes, minlength=2) / len(classes), len(classes)
    return [(*key, 100 * np.abs(s - truth).max(), calls) for key, (s, calls) in found.items()]


def model_calls(data: Path, scratch: Path):
    scorer = TripletScorer(xrays.model(data, scratch, 128), xrays.DECISION, xrays.samples(data))
    each = ordered_map(lambda three: errors(scorer, three), xrays.triplets(data, 10), xrays.THREADS)
    columns = ["grid", "setting", "error", "calls"]
    rows = pd.DataFrame([row for found in each for row in found], columns=columns)
    table = rows.groupby(["grid", "setting"]).mean()
    print(table.assign(largest=rows.groupby(["grid", "setting"])["error"].max()).round(2))
    needed = []
    for _, own in table.sort_values("error").groupby("grid"):
        assert own["error"].min() < ERROR < own["error"].max(), "no setting lies on each side"
        needed.append(np.exp(np.interp(np.log(ERROR), np.log(own["error"]), np.log(own["calls"]))))
    return *needed, needed[1] / needed[0]
