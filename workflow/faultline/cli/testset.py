"""`faultline testset`: write a finding's samples as a test set for later models."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from faultline.auditing.cases import Case
from faultline.auditing.findings import Finding
from faultline.auditing.link_filters import answers_in, errors_in
from faultline.auditing.links import Link, Selected
from faultline.auditing.plan import Plan
from faultline.auditing.results import Results
from faultline.cli.lookup import look_up
from faultline.data.joins import TableReader
from faultline.data.samples import load_samples
from faultline.errors import FaultlineError, counted, unwritable
from faultline.models.outcomes import Outcomes
from faultline.runner.finished import results_of
from faultline.stages import all_stages
from faultline.stages.test_sets.folder import CLASS, TABLE_FILE
from faultline.stages.test_sets.writing import Source, write_test_set


def testset(
    config: Path,
    finding_id: str,
    folder: Path,
    at_least: float,
    audit: str | None,
    overrides: list[str],
) -> int:
    if not 0 < at_least <= 1:
        raise FaultlineError("--at-least must lie between 0 and 1. Write 90 % as 0.9.")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise FaultlineError(f"{folder} is not empty. Name a new folder.")
    found = look_up(config, overrides, audit, finding_id)
    plan = found.plan
    if plan.config.is_in_results(folder):
        raise FaultlineError(f"{folder} lies inside `results`, which is not kept. Name another.")
    results = results_of(found.finished)
    _refuse_changed_audit(plan, results, config)
    cases = finding_cases(plan, results, found.finding)
    sources = {name: _source(plan, name) for name in dict.fromkeys(case.dataset for case in cases)}
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:  # so that it is whole
            write_test_set(cases, sources, found.finding, at_least, Path(scratch))
            shutil.copytree(scratch, folder, dirs_exist_ok=True)
    except OSError as error:
        raise unwritable(error, folder) from error

    print(
        f"Wrote {counted(len(cases), 'case')} to {folder}. The folder holds samples of your data."
    )
    if any(case.expect == "class" and not case.class_ for case in cases):
        print(f"Their labels are not known. First fill in {CLASS} in {folder / TABLE_FILE}.")
    print(
        f"To hold a later model to them, add to its audit: test_sets: {json.dumps([str(folder)])}"
    )
    return 0


def _refuse_changed_audit(plan: Plan, results: Results, config: Path) -> None:
    """A row's number would then name another sample."""
    recorded = results.provenance
    hashes = {
        name: digests for name, digests in plan.dataset_hashes(results.name).items() if digests
    }
    is_same_data = all(recorded.hashes.datasets.get(name) == each for name, each in hashes.items())
    now = plan.recorded_config(results.name)
    is_same_config = all(now[key] == recorded.config[key] for key in ("models", "datasets"))
    if not (is_same_data and is_same_config and results.cache.is_dir()):
        raise FaultlineError(
            f"The audit has changed since it last ran. First: faultline run {config}"
        )


def _source(plan: Plan, name: str) -> Source:
    dataset = plan.config.datasets[name]
    if not plan.config.is_bare(name):
        return Source(load_samples(Path(plan.samples_file(name))), features={})
    samples = plan.samples_with_identities(name)
    names = [
        each for each in dataset.columns.features if each not in plan.config.prediction_columns()
    ]
    features = TableReader(dataset).read(names).with_rows(samples.rows).columns if names else {}
    return Source(samples, features)


def finding_cases(plan: Plan, results: Results, finding: Finding) -> list[Case]:
    """Its edited samples that fail, or else the errors among the samples that it links to."""
    stages = {stage.name: stage for stage in all_stages()}
    stage = stages[finding.stage]
    if stage.name == "test_sets":
        raise FaultlineError(f"{finding.id} is about a test set already.")
    if stage.edited_cases and (edited := list(stage.edited_cases(plan, results, finding))):
        return edited

    scored = results.scope.scored
    predictions = plan.prediction_files(results.name, scored)
    links = [evidence.parameters for evidence in finding.evidence]
    links.append({"view": "images", "dataset": finding.dataset or results.reference})
    for link in links:
        select = stages[link.get("of", stage.name)].select
        selected = None
        if link["view"] == "images" and link["dataset"] in scored:
            selected = _filtered(plan, results, link)
        elif select and link["view"] not in ("images", "stages", "matrix"):
            selected = select(results, predictions, link)
        if selected and len(selected.rows) and selected.dataset in scored:
            outcomes = Outcomes.of(predictions.load(selected.dataset))
            return list(_row_cases(selected, outcomes, link))
    raise FaultlineError(f"{finding.id} has no samples with predictions to make a test set of.")


def _filtered(plan: Plan, results: Results, link: Link) -> Selected:
    """As the explorer's view of samples selects them."""
    dataset = link["dataset"]
    outcomes = Outcomes.of(plan.prediction_files(results.name, [dataset]).load(dataset))
    select = errors_in if link.get("outcome") == "wrong" else answers_in
    passes = select(outcomes, link).any(axis=1)
    if "rival" in link:
        compared = plan.prediction_files(
            results.name, [dataset], results.scope.audit.compared_model
        )
        passes &= Outcomes.of(compared.load(dataset)).right
    return Selected(dataset, np.array(outcomes.samples.rows)[passes].tolist())


def _row_cases(selected: Selected, outcomes: Outcomes, link: Link) -> Iterator[Case]:
    """Only the errors, if there are any."""
    if selected.labels:
        for row, label in zip(selected.rows, selected.labels, strict=True):
            yield Case(dataset=selected.dataset, row=row, class_=label)
        return
    positions = np.searchsorted(outcomes.samples.rows, selected.rows)
    answers = errors_in(outcomes, link)
    if not answers[positions].any():
        answers = outcomes.truth >= 0
    else:
        positions = positions[answers[positions].any(axis=1)]
    for position in positions:
        names = [outcomes.classes[code] for code in outcomes.truth[position][answers[position]]]
        row = outcomes.samples.rows[position]
        yield Case(dataset=selected.dataset, row=row, class_="|".join(names))
