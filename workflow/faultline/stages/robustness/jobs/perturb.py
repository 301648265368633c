from collections.abc import Iterable
from pathlib import Path

import numpy as np

from faultline.arrays import Array
from faultline.data.shards import NpyWriter, Span, join_arrays, nonempty_files
from faultline.parallel import batches, ordered_map
from faultline.stages.robustness.config import Criteria
from faultline.stages.robustness.jobs.bounds import load_subject
from faultline.stages.robustness.jobs.perturbing import (
    Choice,
    Recipe,
    check_cells,
    load_calculators,
    perturbed,
)
from faultline.stages.robustness.outcomes import (
    Outcome,
    load_outcomes,
    merge_into,
    save_outcomes,
    tally_of,
)
from faultline.stages.robustness.selection import load_original


def run_perturbation(
    choice: Choice,
    recipe: Recipe,
    severities: list[int],
    criteria: Criteria,
    tensor: str | None,
    span: Span,
    spec: Path,
    samples: Path,
    bounds: Path,
    outcomes: Path,
    embeddings: Path,
    threads: int,
) -> None:
    """One model call a sample and severity gives its prediction, embedding and all coverage."""
    subject, chosen = load_subject(spec, bounds, tensor), choice.select(samples)
    model, count = subject.spec, len(chosen.samples)
    choice.decision.check(model)
    ((name, chain),) = recipe.build(model).items()
    blank, layout = load_calculators(bounds, criteria)
    groups = chosen.subgroups()
    check_cells(layout, criteria, len(groups), 5)
    flags = {subgroup: np.isin(np.arange(count), rows) for subgroup, rows in groups.items()}

    def run(part: slice) -> tuple[list[Outcome], Array]:
        indices = range(part.start, part.stop)
        originals = {index: load_original(model.input, chosen.samples, index) for index in indices}
        members = {subgroup: inside[part] for subgroup, inside in flags.items()}
        found, vectors = [], []
        for severity in severities:
            batch = [perturbed(chain, one, severity, chosen, i) for i, one in originals.items()]
            places = [f"{chosen.samples.place(i)} ({name}, severity {severity})" for i in indices]
            response = subject.respond(batch, places)
            assert response.neurons
            predicted = choice.decision.logits(response.scores, model.scores).argmax(axis=1)
            tally = tally_of(response.neurons, members, blank)
            found.append(Outcome(name, severity, predicted.tolist(), tally))
            vectors.append(response.embeddings)
        return found, np.stack(vectors, axis=1)

    own = [part for part in batches(count, model.batch) if part.start in range(*span)]
    writer = NpyWriter(embeddings, sum(part.stop - part.start for part in own))
    totals: dict[int, Outcome] = {}
    for parts, vectors in ordered_map(run, own, threads):
        writer.append(vectors)
        _add(totals, parts)
    outcomes.touch()
    if own:
        save_outcomes(outcomes, list(totals.values()))


def _add(totals: dict[int, Outcome], parts: Iterable[Outcome]) -> None:
    for part in parts:
        total = totals.setdefault(part.severity, Outcome(part.perturbation, part.severity))
        total.predicted += part.predicted
        merge_into(total.tally, part.tally)


def join_perturbation(
    criteria: Criteria,
    bounds: Path,
    outcome_parts: list[Path],
    embedding_parts: list[Path],
    outcomes: Path,
    embeddings: Path,
) -> None:
    totals: dict[int, Outcome] = {}
    _add(totals, load_outcomes(nonempty_files(outcome_parts), *load_calculators(bounds, criteria)))
    save_outcomes(outcomes, list(totals.values()))
    join_arrays(embedding_parts, embeddings)
