"""The job that judges the model on each test set."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from faultline.arrays import Array
from faultline.auditing.cases import fails
from faultline.auditing.tables import TableFile
from faultline.config.datasets import Dataset
from faultline.data.datasets import read_samples
from faultline.data.samples import Samples
from faultline.models.decision import Decision
from faultline.models.image_input import ImageInput
from faultline.models.predictions import PredictionFiles
from faultline.models.spec import load_spec
from faultline.parallel import batches
from faultline.stages.test_sets.folder import StoredSet, read_test_set
from faultline.stages.test_sets.matching import Answer, expected_answers, locate_in_logs


@dataclass(frozen=True)
class CaseRow:
    test_set: str
    row: int  # of the test set's table
    expect: str
    class_: str
    predicted: str
    passed: bool


@dataclass(frozen=True)
class SetRow:
    test_set: str
    n: int
    passed: int
    at_least: float
    verdict: str


def _logits_by_model(stored: StoredSet, spec_file: Path, decision: Decision) -> Array:
    """Of shape (n_tasks, n_samples, n_classes)."""
    from faultline.models.network import Network  # a log does without onnxruntime

    spec = load_spec(spec_file)
    samples = stored.samples()
    for_edited = spec.input
    if isinstance(for_edited, ImageInput):  # they were cropped and scaled before they were edited
        for_edited = replace(for_edited, crop=None, squash=True, resize=True, pixel_range=None)
    network = Network(spec, [spec.output])
    scores = []
    for part in batches(len(samples), spec.batch):
        batch = [
            (for_edited if stored.is_edited(index) else spec.input).load_sample(samples, index)
            for index in range(part.start, part.stop)
        ]
        scores.append(network.run(spec.input.feed(batch))[0])
    return np.array([task.logits(np.vstack(scores), spec.scores) for task in decision.tasks()])


def _logits_from_logs(stored: StoredSet, logs: dict[str, Samples], files: PredictionFiles) -> Array:
    places = locate_in_logs(stored, logs)
    tasks = {name: files.load(name) for name in {place.dataset for place in places}}
    by_sample = [
        [task.logits[np.array([position])][0] for task in tasks[name]] for name, position in places
    ]
    return np.swapaxes(by_sample, 0, 1)


def judge_cases(stored: StoredSet, logits: Array, decision: Decision) -> Iterator[CaseRow]:
    tasks = decision.tasks()
    for case, answers in zip(stored.cases, expected_answers(stored, decision), strict=True):
        answers = answers or [Answer(position, 0) for position in range(len(tasks))]
        after = logits[:, case.index]
        before = after if case.original is None else logits[:, case.original]
        has_failed = any(
            fails(case.expect, class_index, before[task], after[task])
            for task, class_index in answers
        )
        predicted = "|".join(tasks[task].classes[after[task].argmax()] for task, _ in answers)
        row = stored.table.rows[case.index]
        yield CaseRow(stored.name, row, case.expect, case.class_name, predicted, not has_failed)


def judge_test_sets(
    folders: list[Path],
    decision: Decision,
    log_files: PredictionFiles,
    logs: dict[str, Dataset],
    prediction_columns: list[str],
    spec: list[Path],
    sets: TableFile,
    cases: TableFile,
) -> None:
    """With no `spec`, the predictions are looked up in the `logs`."""
    identified = {
        name: read_samples(log, files=False, identify=True).with_predictions_in(prediction_columns)
        for name, log in logs.items()
    }
    set_rows = []
    case_rows = []
    for stored in map(read_test_set, folders):
        if spec:
            logits = _logits_by_model(stored, spec[0], decision)
        else:
            logits = _logits_from_logs(stored, identified, log_files)
        judged = list(judge_cases(stored, logits, decision))
        n_passed = sum(case.passed for case in judged)
        at_least = stored.settings.at_least
        verdict = "met" if n_passed / len(judged) >= at_least else "unmet"
        set_rows.append(SetRow(stored.name, len(judged), n_passed, at_least, verdict))
        case_rows += judged
    sets.write(set_rows)
    cases.write(case_rows)
