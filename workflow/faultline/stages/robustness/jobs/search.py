from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from faultline.auditing.tables import TableFile
from faultline.errors import FaultlineError
from faultline.parallel import batches, ordered_map
from faultline.stages.robustness.activations import Neurons
from faultline.stages.robustness.config import Criteria, Search
from faultline.stages.robustness.contest import contest
from faultline.stages.robustness.jobs.bounds import load_subject
from faultline.stages.robustness.jobs.perturbing import Choice, Recipe, load_calculators
from faultline.stages.robustness.outcomes import load_outcomes
from faultline.stages.robustness.perturbation import Perturbation
from faultline.stages.robustness.search import Guide, mildest_flip
from faultline.stages.robustness.selection import load_original
from faultline.stats.sampling import derive_seed


def search_flips(
    choice: Choice,
    recipe: Recipe,
    search: Search,
    criteria: Criteria,
    spec: Path,
    samples: Path,
    bounds: Path,
    clean: Path,
    table: TableFile,
    summary: TableFile,
    threads: int,
) -> None:
    subject, chosen = load_subject(spec, bounds), choice.select(samples)
    model, data, classes = subject.spec, chosen.samples, choice.decision.classes
    steps = Perturbation(tuple(recipe.build(model).items()))
    options = search.model_dump(include={"budget", "length"})
    options["calculators"] = load_calculators(bounds, criteria)[0]
    (outcome,) = load_outcomes([clean], {})
    rng = np.random.default_rng(derive_seed(choice.seed, "search"))
    right = np.flatnonzero(outcome.predicted == chosen.truth)
    starts = sorted(rng.permutation(right)[: search.samples].tolist())
    guides: list[Guide] = [*search.guides, "random"]

    def run(index: int) -> list[tuple[Any, ...]]:
        def predict(batch: list[Any]) -> tuple[Any, Neurons]:
            places = ["a perturbed copy of it"] * len(batch)
            parts = [subject.respond(batch[p], places) for p in batches(len(batch), model.batch)]
            active = [part.neurons for part in parts if part.neurons]
            logits = choice.decision.logits(np.vstack([p.scores for p in parts]), model.scores)
            return logits, Neurons(np.vstack([a.values for a in active]), active[0].layout)

        original, seed, rows = load_original(model.input, data, index), chosen.seeds[index], []
        about = data.rows[index], data.sources[index], classes[chosen.truth[index]]
        for guide in guides:
            try:
                flip = mildest_flip(predict, original, steps, guide=guide, seed=seed, **options)
            except FaultlineError as error:
                raise FaultlineError(f"{data.place(index)}: {error}") from error
            chain = " + ".join(f"{name} {severity}" for name, severity in flip.chain)
            cost = flip.cost if flip.chain else np.nan
            rows.append(
                (*about, guide, chain, cost, classes[flip.predicted], flip.model_calls, seed)
            )
        return rows

    found = [row for rows in ordered_map(run, starts, threads) for row in rows]
    table.write(frame := pd.DataFrame(found, columns=table.names))
    summary.write(contest(frame, chosen.ids[starts]))
