"""The stage's jobs. Those that plot are in figures.py."""

import json
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.tables import TableFile, frame_of
from faultline.data.availability import load_shard
from faultline.data.samples import Samples, load_samples
from faultline.data.shards import NpyWriter, Span, join_arrays, nonempty_files, table_batches
from faultline.models.graph import Graph
from faultline.models.spec import load_spec
from faultline.parallel import batches, ordered_map
from faultline.stages.robustness.adaptive import SamplingDesign, ShiftForecast, sample_sets
from faultline.stages.robustness.config import Criteria, Layers, Search
from faultline.stages.robustness.coverage import Bounds
from faultline.stages.robustness.instrumented import InstrumentedModel, LayerBounds, choose_layers
from faultline.stages.robustness.outcomes import (
    ALL,
    CoverageMeter,
    Outcome,
    concatenate_outcomes,
    load_outcomes,
    save_outcomes,
)
from faultline.stages.robustness.perturbation import MAX_SEVERITY
from faultline.stages.robustness.perturbed_sets import (
    FlipSearcher,
    SetRunner,
    check_coverage_size,
    draw_search_starts,
    measure_extremes,
    subgroups_of,
)
from faultline.stages.robustness.replay import Replayer
from faultline.stages.robustness.selection import PerturbationSpecs, SampleSelector
from faultline.stages.robustness.summary import (
    breaking_points,
    compare_guides,
    noticed_sets,
    summarise,
)

_ADAPTIVE_BATCH_SIZE = 8  # so that even a first round keeps several threads busy


def measure_bounds(
    settings: Layers,
    skip_unreadable: bool,
    spec: Path,
    sources: Samples | Path,
    bounds: Path,
    threads: int,
) -> None:
    """An empty shard leaves an empty file."""
    model_spec = load_spec(spec)
    samples = load_shard(sources, skip_unreadable, threads)
    layers = choose_layers(Graph(Path(model_spec.path)), model_spec.output, settings.layers)
    model = InstrumentedModel(model_spec, layers, settings.unit)
    bounds.touch()
    if parts := table_batches(samples, model_spec.batch):
        LayerBounds(layers, measure_extremes(model, samples, parts, threads)).save(bounds)


def join_bounds(parts: list[Path], bounds: Path, table: TableFile) -> None:
    total = Bounds()
    for path in nonempty_files(parts):
        shard = LayerBounds.load(path)
        total.update(shard.extremes)
    extremes = total.extremes()
    LayerBounds(shard.layers, extremes).save(bounds)
    layout = extremes.layout
    table.write(
        pd.DataFrame({"layer": shard.layers, "unit": layout.unit, "neurons": layout.widths})
    )


def _load_runner(
    selector: SampleSelector,
    perturbations: PerturbationSpecs,
    criteria: Criteria,
    embedding_tensor: str | None,
    spec: Path,
    reference: Samples,
    bounds: Path,
    n_sets: int,
) -> SetRunner:
    layer_bounds = LayerBounds.load(bounds)
    model = layer_bounds.instrument(load_spec(spec), embedding_tensor)
    selection = selector.select(reference)
    selector.decision.check(model.spec)
    chains = perturbations.build(model.spec.input)
    calculators = layer_bounds.calculators(criteria)
    subgroups = subgroups_of(selection)
    check_coverage_size(calculators.layout, criteria, len(subgroups), n_sets)
    meter = CoverageMeter(calculators.by_criterion, subgroups, len(selection.samples))
    return SetRunner(model, selector.decision, selection, chains, meter)


def _load_predictions(clean: Path) -> Array:
    (outcome,) = load_outcomes([clean])
    return np.array(outcome.y_pred)


def run_perturbation(
    selector: SampleSelector,
    perturbations: PerturbationSpecs,
    severities: list[int],
    criteria: Criteria,
    embedding_tensor: str | None,
    span: Span,
    spec: Path,
    samples: Path,
    bounds: Path,
    outcomes: Path,
    embeddings: Path,
    threads: int,
) -> None:
    """One perturbation on one shard. An empty shard leaves an empty file."""
    (name,) = perturbations.names
    reference = load_samples(samples)
    runner = _load_runner(
        selector, perturbations, criteria, embedding_tensor, spec, reference, bounds, MAX_SEVERITY
    )
    all_parts = batches(len(runner.selection.samples), runner.model.spec.batch)
    parts = [part for part in all_parts if part.start in range(*span)]

    writer = NpyWriter(embeddings, sum(part.stop - part.start for part in parts))
    totals = [Outcome(name, severity) for severity in severities]
    run_batch = partial(runner.run_severities, name, severities)
    for batch_outcomes, batch_embeddings in ordered_map(run_batch, parts, threads):
        writer.append(batch_embeddings)
        for total, outcome in zip(totals, batch_outcomes, strict=True):
            total.extend(outcome.y_pred, outcome.coverage)
    outcomes.touch()
    if parts:
        save_outcomes(outcomes, totals)


def join_perturbation(
    criteria: Criteria,
    bounds: Path,
    outcome_parts: list[Path],
    embedding_parts: list[Path],
    outcomes: Path,
    embeddings: Path,
) -> None:
    calculators = LayerBounds.load(bounds).calculators(criteria)
    parts = load_outcomes(nonempty_files(outcome_parts), calculators)
    save_outcomes(outcomes, concatenate_outcomes(parts))
    join_arrays(embedding_parts, embeddings)


def sample_perturbations(
    selector: SampleSelector,
    perturbations: PerturbationSpecs,
    design: SamplingDesign,
    criteria: Criteria,
    embedding_tensor: str | None,
    forecasts_shift: bool,
    spec: Path,
    samples: Path,
    bounds: Path,
    clean: Path,
    reference_embeddings: Path,
    reference_scores: Path,
    outcomes: Path,
    embeddings: Path,
    threads: int,
) -> None:
    """`embeddings` gets (n_samples, n_sets, n_features), with NaN for what was not run."""
    reference = load_samples(samples)
    n_sets = len(design.sets)
    runner = _load_runner(
        selector, perturbations, criteria, embedding_tensor, spec, reference, bounds, n_sets
    )
    positions = runner.selection.positions
    clean_scores = np.load(reference_scores, "r")[positions]
    clean_embeddings = np.load(reference_embeddings, "r")
    forecast = ShiftForecast(clean_embeddings, reference.id_codes(), positions, selector.seed)

    shape = (len(positions), n_sets, clean_embeddings.shape[1])
    perturbed_embeddings = np.lib.format.open_memmap(embeddings, "w+", np.float32, shape)
    perturbed_embeddings[:] = np.nan
    sampled = sample_sets(
        runner.on_request(threads),
        design,
        y_true=runner.selection.y_true,
        clean_pred=_load_predictions(clean),
        clean_logits=selector.decision.logits(clean_scores, runner.model.spec.scores),
        forecast=forecast if forecasts_shift else None,
        embeddings=perturbed_embeddings,
        batch_size=min(runner.model.spec.batch, _ADAPTIVE_BATCH_SIZE),
    )
    perturbed_embeddings.flush()
    save_outcomes(outcomes, sampled)


def summarise_robustness(
    selector: SampleSelector,
    criteria: Criteria,
    max_drop: float,
    samples: Path,
    bounds: Path,
    outcomes: list[Path],
    summary: TableFile,
    subgroups: TableFile,
    breaking: TableFile,
    positions: Path,
) -> None:
    selection = selector.select(load_samples(samples))
    sets = load_outcomes(outcomes, LayerBounds.load(bounds).calculators(criteria))
    table = summarise(sets, selection.y_true, selection.groups, subgroups_of(selection))
    summary.write(table[table["subgroup"] == ALL].drop(columns="subgroup"))
    subgroups.write(table)
    breaking.write(breaking_points(table, max_drop))
    np.save(positions, selection.positions)


def notice_perturbations(
    max_drop: float, summary: TableFile, verdicts: Path, table: TableFile
) -> None:
    """`verdicts` has the shift tests' result for each set, in the summary's order."""
    rows = noticed_sets(summary.read(), json.loads(verdicts.read_bytes()), max_drop)
    table.write(rows.reindex(columns=table.names))


def search_flips(
    selector: SampleSelector,
    perturbations: PerturbationSpecs,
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
    layer_bounds = LayerBounds.load(bounds)
    model = layer_bounds.instrument(load_spec(spec))
    selection = selector.select(load_samples(samples))
    chains = perturbations.build(model.spec.input)
    calculators = layer_bounds.calculators(criteria).by_criterion
    searcher = FlipSearcher(model, selector.decision, selection, chains, calculators, search)

    is_correct = _load_predictions(clean) == selection.y_true
    starts = draw_search_starts(is_correct, search.samples, selector.seed)
    rows_by_sample = ordered_map(searcher.search, starts, threads)
    searches = frame_of(chain.from_iterable(rows_by_sample), table.names)
    table.write(searches)
    summary.write(compare_guides(searches, selection.groups[starts]))


def replay_samples(
    selector: SampleSelector,
    perturbations: PerturbationSpecs,
    max_saved: int,
    spec: Path,
    samples: Path,
    outcomes: list[Path],
    failures: TableFile,
    examples: TableFile,
    folder: Path,
) -> None:
    model_input = load_spec(spec).input
    selection = selector.select(load_samples(samples))
    chains = perturbations.build(model_input)
    clean, *sets = (outcome for outcome in load_outcomes(outcomes) if outcome.perturbation != ALL)
    was_correct = selection.y_true == clean.y_pred

    folder.mkdir()
    replayer = Replayer(model_input, selection, chains, selector.decision.classes, folder)
    failures.write(
        row
        for outcome in sets
        for row in replayer.failures(outcome, was_correct, max_saved, selector.seed)
    )
    examples.write(replayer.examples(sets, was_correct))
