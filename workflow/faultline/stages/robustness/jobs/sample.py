from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from faultline.data.samples import load_samples
from faultline.parallel import ordered_map
from faultline.stages.robustness.config import Criteria
from faultline.stages.robustness.jobs.bounds import load_subject
from faultline.stages.robustness.jobs.perturbing import (
    Choice,
    Recipe,
    check_cells,
    load_calculators,
    perturbed,
)
from faultline.stages.robustness.outcomes import load_outcomes, save_outcomes, tally_of
from faultline.stages.robustness.sampling import Answer, Design, Request, sample_sets
from faultline.stages.robustness.screen import Screen
from faultline.stages.robustness.selection import load_original

_AT_ONCE = 8  # so that even a first look keeps several threads busy


def sample_perturbations(
    choice: Choice, recipe: Recipe, design: Design, criteria: Criteria, tensor: str | None,
    screened: bool, spec: Path, samples: Path, bounds: Path, clean: Path, reference: Path,
    scores: Path, outcomes: Path, embeddings: Path, threads: int,
) -> None:  # fmt: skip
    """`embeddings` gets (samples, sets, dimensions), with NaN for what was not run."""
    subject, chosen = load_subject(spec, bounds, tensor), choice.select(samples)
    model, count = subject.spec, len(chosen.samples)
    choice.decision.check(model)
    chains, groups = recipe.build(model), chosen.subgroups()
    blank, layout = load_calculators(bounds, criteria)
    check_cells(layout, criteria, len(groups), len(design.sets))
    flags = {subgroup: np.isin(np.arange(count), rows) for subgroup, rows in groups.items()}

    @lru_cache(maxsize=512)
    def original(index: int) -> Any:
        return load_original(model.input, chosen.samples, index)

    def run(request: Request) -> Answer:
        name, severity, rows = request.name, request.severity, request.rows.tolist()
        batch = [perturbed(chains[name], original(i), severity, chosen, i) for i in rows]
        places = [f"{chosen.samples.place(i)} ({name}, severity {severity})" for i in rows]
        response = subject.respond(batch, places)
        assert response.neurons
        members = {subgroup: inside[rows] for subgroup, inside in flags.items()}
        return Answer(
            choice.decision.logits(response.scores, model.scores).argmax(axis=1),
            response.embeddings,
            tally_of(response.neurons, members, blank),
        )

    unchanged = np.load(reference, "r")
    screen = Screen(unchanged, load_samples(samples).id_codes(), chosen.positions, choice.seed)
    shape = (count, len(design.sets), unchanged.shape[1])
    vectors = np.lib.format.open_memmap(embeddings, "w+", np.float32, shape)
    vectors[:] = np.nan
    (before,) = load_outcomes([clean], {})
    found = sample_sets(
        lambda requests: ordered_map(run, requests, threads, announced=False),
        design,
        chosen.truth,
        np.array(before.predicted),
        choice.decision.logits(np.load(scores, "r")[chosen.positions], model.scores),
        screen if screened else None,
        vectors,
        min(model.batch, _AT_ONCE),
    )
    vectors.flush()
    save_outcomes(outcomes, found)
