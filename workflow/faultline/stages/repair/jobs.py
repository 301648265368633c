"""The job that searches for a repair, and how it loads what the other stages have made."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from faultline.arrays import Array
from faultline.auditing.findings import FORMAT, Finding
from faultline.auditing.tables import TableFile
from faultline.data.samples import Samples
from faultline.data.subgroups import subgroup_mask, subgroup_rows
from faultline.errors import FaultlineError
from faultline.models.predictions import PredictionFiles, Predictions
from faultline.models.spec import load_spec
from faultline.stages.repair.corrections import MAX_PSEUDO_LABELS, Unlabelled
from faultline.stages.repair.delivery import remove_model, write_model
from faultline.stages.repair.outcome import Outcome
from faultline.stages.repair.samples import RepairSamples
from faultline.stages.repair.sites import Sites
from faultline.stages.repair.stage import Delivery, Repair
from faultline.stages.repair.targets import Members
from faultline.stats.sampling import derive_seed, subsample

# Of the labelled samples of all datasets together.
_MAX_SAMPLES = 100_000
_MAX_VALUES = 60_000_000


def repair_model(
    prediction_files: PredictionFiles,
    settings: Repair,
    embedding_tensor: str | None,
    seed: int,
    model: Path,
    companions: dict[str, Path],
    findings: Path,
    embeddings: list[Path],
    chosen_labels: list[TableFile],
    slices: list[TableFile],
    score_shifts: list[TableFile],
    edited: list[Path],
    results: TableFile,
    targets: TableFile,
    attempts: TableFile,
    fitted: TableFile,
    correction: TableFile,
    thresholds: TableFile,
    delivery: Path,
    threads: int,
) -> None:
    """`chosen_labels`, `slices`, `score_shifts` and `edited` have a file each, if that is made.

    With no `embeddings`, only the scores are corrected. `model` is where the repaired one goes.
    """
    decision = prediction_files.decision
    assert decision
    remove_model(model)
    spec = load_spec(prediction_files.spec) if prediction_files.spec else None
    if spec and embedding_tensor:
        spec = replace(spec, embedding=embedding_tensor)
    if not spec or spec.embedding in ("", spec.output):
        embeddings = []  # there is no hidden layer to refit

    data = _load_data(prediction_files, embeddings, chosen_labels, edited)
    is_final_test = np.isin(data.labelled.datasets, settings.hold_out)
    final_test = data.labelled.take(is_final_test)
    # The samples can be large, so they are not copied without need.
    development = data.labelled.take(~is_final_test) if is_final_test.any() else data.labelled
    all_findings = FORMAT.validate_json(findings.read_bytes())
    outcome = Outcome.of(
        findings=[finding for finding in all_findings if finding.dataset not in settings.hold_out],
        samples=development,
        members=_load_members(data.datasets, slices, all_findings),
        unlabelled=data.unlabelled,
        margin=settings.margin,
        seed=derive_seed(seed, "repair"),
        sites=data.sites,
    )

    beside: list[str] = []
    problem = ""
    if outcome.kept and spec and not outcome.kept.sites:
        kinds = outcome.answered_kinds()
        try:
            beside = write_model(
                spec, decision, outcome.kept, kinds, data.datasets, companions, model, threads
            )
        except FaultlineError as error:  # the audit itself stands
            problem = str(error)
    Delivery(model.is_file(), beside, problem).save(delivery)
    results.write(outcome.result_rows(final_test, decision.classes))
    targets.write(outcome.target_rows())
    attempts.write(outcome.attempt_rows())
    fitted.write(outcome.fitted_rows(data.datasets))
    correction.write(outcome.correction_rows(decision.classes), digits=10)
    moved = _sites_with_moved_scores(score_shifts, all_findings)
    site_rows = outcome.site_rows(data.sites, moved, data.labelled) if data.sites else []
    thresholds.write(site_rows, digits=10)


@dataclass(frozen=True)
class _AuditData:
    datasets: dict[str, Samples]
    labelled: RepairSamples
    unlabelled: Unlabelled
    sites: Sites | None  # for a binary model


def _load_data(
    prediction_files: PredictionFiles,
    embedding_files: list[Path],
    chosen_labels: list[TableFile],
    edited_files: list[Path],
) -> _AuditData:
    """Load as many samples as fit in memory. The reference comes first."""
    rng = np.random.default_rng(0)
    datasets = {}
    labelled = []
    unlabelled = {}
    binary_tasks = {}
    for index, (name, (task,)) in enumerate(prediction_files.items()):
        datasets[name] = task.samples
        if task.is_binary and task.scored:
            binary_tasks[name] = task
        task, weights = _add_chosen_labels(task, name, chosen_labels)
        embeddings = np.load(embedding_files[index], "r") if embedding_files else None
        n_dimensions = 0 if embeddings is None else embeddings.shape[1]
        values_per_sample = 8 * len(task.classes) + n_dimensions
        max_samples = min(_MAX_SAMPLES, _MAX_VALUES // values_per_sample) // len(
            prediction_files.files
        )

        with_label = subsample(np.flatnonzero(task.truth >= 0), max_samples, rng)
        labelled.append(RepairSamples.of(name, task, embeddings, with_label, weights))
        without_label = subsample(np.flatnonzero(task.truth < 0), MAX_PSEUDO_LABELS, rng)
        if len(without_label):
            unlabelled[name] = RepairSamples.of(name, task, embeddings, without_label, weights)

    reference = labelled[0]
    for path in edited_files:
        edits = np.load(path)
        if len(edits["rows"]):
            labelled.append(reference.changed(edits["rows"], edits["logits"], edits["embeddings"]))
    sites = None
    if reference_task := binary_tasks.pop(next(iter(datasets)), None):
        sites = Sites.of(
            reference_task, {name: task.log_odds for name, task in binary_tasks.items()}
        )
    return _AuditData(datasets, RepairSamples.joined(labelled), unlabelled, sites)


def _add_chosen_labels(
    task: Predictions, dataset: str, chosen_labels: list[TableFile]
) -> tuple[Predictions, Array]:
    """Return the task with the labels from the stage `labelling`, and each sample's weight."""
    y_true = task.truth.copy()
    weights = np.ones(len(y_true))
    for table in chosen_labels:
        rows = table.read()
        rows = rows[rows["dataset"] == dataset]
        positions = np.searchsorted(task.samples.rows, rows["row"])
        y_true[positions] = rows["label"].map(task.classes.index)
        weights[positions] = rows["weight"]
    return replace(task, truth=y_true), weights


def _sites_with_moved_scores(score_shifts: list[TableFile], findings: list[Finding]) -> set[str]:
    """The harmed candidates whose flagged share no credible prevalence explains."""
    harmed = {
        finding.dataset
        for finding in findings
        if finding.kind in ("shift", "score_shift") and finding.severity != "low"
    }
    unexplained = [
        table.read().query("changed == True and credible != True") for table in score_shifts
    ]
    return {name for rows in unexplained for name in rows["candidate"]} & harmed


def _load_members(
    datasets: dict[str, Samples], slices: list[TableFile], findings: list[Finding]
) -> Members:
    members = {}
    for name, samples in datasets.items():
        for subgroup, positions in subgroup_rows(samples.subgroups, len(samples)):
            members[name, subgroup] = positions
    for finding in findings:
        if finding.kind == "disparity" and (finding.dataset, finding.subject) not in members:
            samples = datasets[finding.dataset]
            intersection = subgroup_mask(samples.subgroups, finding.subject, len(samples))
            members[finding.dataset, finding.subject] = np.flatnonzero(intersection)
    for table in slices:
        for (name, number), rows in table.read().groupby(["dataset", "slice"]):
            members[name, f"slice {number}"] = np.searchsorted(datasets[name].rows, rows["row"])
    return members
