from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from faultline.config.robustness import Criteria, Search
from faultline.data.results import write_result
from faultline.errors import FaultlineError
from faultline.jobs.bounds import load_subject
from faultline.jobs.perturbing import Choice, Recipe, load_calculators
from faultline.parallel import batches, ordered_map
from faultline.robustness.activations import Neurons
from faultline.robustness.contest import contest
from faultline.robustness.outcomes import load_outcomes
from faultline.robustness.perturbation import Perturbation
from faultline.robustness.search import Guide, mildest_flip
from faultline.robustness.selection import load_original
from faultline.seeds import derive_seed

_COLUMNS = [
    "row", "source", "true_class", "guide", "chain", "cost", "predicted_class", "model_calls",
    "seed",
]  # fmt: skip


def search_flips(
    choice: Choice,
    recipe: Recipe,
    search: Search,
    criteria: Criteria,
    spec: Path,
    samples: Path,
    bounds: Path,
    clean: Path,
    table: Path,
    summary: Path,
    threads: int,
) -> None:
    subject, chosen = load_subject(spec, bounds), choice.select(samples)
    model, data, classes = subject.spec, chosen.samples, choice.decision.classes
    steps = Perturbation(tuple(recipe.build(model).items()))
    calculators = load_calculators(bounds, criteria)[0]
    (outcome,) = load_outcomes([clean], {})
    rng = np.random.default_rng(derive_seed(choice.seed, "search"))
    right = np.flatnonzero(outcome.predicted == chosen.truth)
    starts = sorted(rng.permutation(right)[: search.samples].tolist())
    guides: list[Guide] = [*search.guides, "random"]

    def run(index: int) -> list[tuple[Any, ...]]:
        def predict(batch: list[Any]) -> tuple[Any, Neurons]:
            places = [f"a perturbed copy of {data.place(index)}"] * len(batch)
            parts = [subject.respond(batch[p], places) for p in batches(len(batch), model.batch)]
            active = [part.neurons for part in parts if part.neurons]
            logits = choice.decision.logits(np.vstack([p.scores for p in parts]), model.scores)
            return logits, Neurons(np.vstack([a.values for a in active]), active[0].layout)

        original, seed, rows = load_original(model.input, data, index), chosen.seeds[index], []
        about = data.rows[index], data.sources[index], classes[chosen.truth[index]]
        for guide in guides:
            flip = mildest_flip(
                predict, original, steps,
                guide=guide, budget=search.budget, length=search.length, calculators=calculators,
                seed=seed,
            )  # fmt: skip
            chain = " + ".join(f"{name} {severity}" for name, severity in flip.chain)
            cost = flip.cost if flip.chain else np.nan
            rows.append(
                (*about, guide, chain, cost, classes[flip.predicted], flip.model_calls, seed)
            )
        return rows

    def placed(index: int) -> list[tuple[Any, ...]]:
        try:
            return run(index)
        except FaultlineError as error:
            named = data.place(index) in str(error)
            raise FaultlineError(error if named else f"{data.place(index)}: {error}") from error

    found = [row for rows in ordered_map(placed, starts, threads) for row in rows]
    write_result(frame := pd.DataFrame(found, columns=_COLUMNS), table)
    write_result(contest(frame, chosen.ids[starts]), summary)
