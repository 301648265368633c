import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from faultline.arrays import Array
from faultline.auditing.findings import FORMAT
from faultline.auditing.tables import TableFile
from faultline.data.samples import Samples
from faultline.data.subgroups import subgroup_rows
from faultline.errors import FaultlineError
from faultline.models.predictions import PredictionFiles, Predictions
from faultline.models.spec import load_spec
from faultline.stages.repair import delivery
from faultline.stages.repair.config import Repair
from faultline.stages.repair.material import Material
from faultline.stages.repair.rows import Outcome
from faultline.stages.repair.self_training import MOST_GUESSED
from faultline.stats.sampling import derive_seed, subsample

_MOST_ROWS, _MOST_CELLS = 100_000, 60_000_000  # labelled, of all datasets together


def _labelled(task: Predictions, name: str, drawn: list[TableFile]) -> tuple[Predictions, Array]:
    """With the labels from `labelling`, and what each row weighs."""
    truth, weights = task.truth.copy(), np.ones(len(task.truth))
    for own in (
        table.read().query("dataset == @name", local_dict={"name": name}) for table in drawn
    ):
        at = np.searchsorted(task.samples.rows, own["row"])
        truth[at], weights[at] = own["label"].map(task.classes.index), own["weight"]
    return replace(task, truth=truth), weights


def _members(samples: dict[str, Samples], slices: list[TableFile]) -> dict[tuple[str, str], Array]:
    found = {
        (name, subgroup): rows
        for name, own in samples.items()
        for subgroup, rows in subgroup_rows(own.subgroups, len(own))
    }
    for table in slices:
        for (name, number), own in table.read().groupby(["dataset", "slice"]):
            found[name, f"slice {number}"] = np.searchsorted(samples[name].rows, own["row"])
    return found


def repair(
    evaluated: PredictionFiles, settings: Repair, tensor: str | None, seed: int, model: Path,
    shipped: dict[str, Path], findings: Path, embeddings: list[Path], drawn: list[TableFile],
    slices: list[TableFile], changed: list[Path], results: TableFile, targets: TableFile,
    attempts: TableFile, fitted: TableFile, numbers: TableFile, written: Path, threads: int,
) -> None:  # fmt: skip
    """The reference comes first. With no `embeddings`, only the scores are corrected. `model` is no
    declared output, since it is absent where no repair is verified."""
    assert evaluated.decision
    delivery.remove(model)
    spec = load_spec(evaluated.spec) if evaluated.spec else None
    spec = spec and replace(spec, embedding=tensor or spec.embedding)
    embeddings = embeddings if spec and spec.embedding not in ("", spec.output) else []
    rng, parts, pools, samples = np.random.default_rng(0), [], {}, {}
    for place, (name, (task,)) in enumerate(evaluated.items()):
        (task, weights), samples[name] = _labelled(task, name, drawn), task.samples
        vectors = np.load(embeddings[place], "r") if embeddings else None
        width = 8 * len(task.classes) + (0 if vectors is None else vectors.shape[1])
        most = min(_MOST_ROWS, _MOST_CELLS // width) // len(evaluated.files)
        parts.append(
            Material.of(
                name, task, vectors, subsample(np.flatnonzero(task.truth >= 0), most, rng), weights
            )
        )
        if len(spare := subsample(np.flatnonzero(task.truth < 0), MOST_GUESSED, rng)):
            pools[name] = Material.of(name, task, vectors, spare, weights)
    for arrays in (np.load(path) for path in changed):
        if len(arrays["rows"]):
            parts.append(parts[0].changed(arrays["rows"], arrays["logits"], arrays["embeddings"]))
    every = Material.joined(parts)
    del parts
    final = np.isin(every.datasets, settings.hold_out)
    data, held_out = (every.take(~final) if final.any() else every), every.take(final)
    found = [
        one
        for one in FORMAT.validate_json(findings.read_bytes())
        if one.dataset not in settings.hold_out
    ]
    outcome = Outcome.of(
        found, data, _members(samples, slices), pools, settings.margin, derive_seed(seed, "repair")
    )
    classes = evaluated.decision.classes
    problem = ""
    beside: list[str] = []
    if kept := outcome.kept:
        held_out = held_out.take(~np.isin(held_out.ids, data.ids[kept.split.fitted]))
    if kept and spec:
        kinds = sorted({finding.kind for finding, aim in outcome.aims if aim in kept.targets})
        try:
            beside = delivery.deliver(
                spec, evaluated.decision, kept, kinds, samples, shipped, model, threads
            )
        except FaultlineError as error:  # the audit itself stands
            problem = str(error)
    results.write(outcome.result_rows(held_out, classes))
    targets.write(outcome.target_rows())
    attempts.write(outcome.attempt_rows())
    fitted.write(
        (name, samples[name].rows[i], ids[i] if (ids := samples[name].ids) else "")
        for name, own in (kept.fitted() if kept else {}).items()
        for i in own.tolist()
    )
    plain = kept.correction if kept and kept.correction.weights is None else None
    numbers.write(
        [(one, plain.slope, plain.bias[code]) for code, one in enumerate(classes)] if plain else [],
        10,
    )
    written.write_text(json.dumps({"model": model.is_file(), "beside": beside, "problem": problem}))
