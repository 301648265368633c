"""The job that runs an audit's probes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from faultline.auditing import cases as test_cases
from faultline.auditing.blocks import Card
from faultline.auditing.media import captioned
from faultline.auditing.tables import TableFile, frame_of
from faultline.data.kinds import Sample, kind_of_sample
from faultline.errors import FaultlineError
from faultline.models.inference import Predict, make_predictor
from faultline.models.predictions import PredictionFiles, Predictions
from faultline.models.row_input import RowInput
from faultline.models.spec import Input, load_spec
from faultline.parallel import report_progress
from faultline.stages.probes.definitions import NamedProbe, Probe
from faultline.stages.probes.edits import Editor
from faultline.stages.probes.experiment import (
    Case,
    Original,
    filled_templates,
    is_example,
    run_probe,
)
from faultline.stages.probes.outcome import Outcome, assess
from faultline.stages.probes.pairs import PairProbe, pair_probes
from faultline.stages.probes.report import EXAMPLES_FORMAT
from faultline.stats.sampling import derive_seed, one_per_group

_MAX_EXAMPLES = 2
_MAX_TRIED_FILES = 1000  # of which an edit may suit none


@dataclass(frozen=True)
class CaseRow:
    probe: str
    row: int | None
    original: str
    edited: str
    predicted: str
    edited_predicted: str
    failed: bool
    sham_failed: bool | None = None


@dataclass
class ProbeTables:
    outcomes: list[Outcome] = field(default_factory=list)
    cases: list[CaseRow] = field(default_factory=list)
    examples: dict[str, list[Card]] = field(default_factory=dict)
    failures: dict[str, list[test_cases.Case]] = field(default_factory=dict)  # of failed probes


def _as_text(sample: Sample, beside: Sample) -> str:
    """A text, or the cells in which a row differs."""
    kind = kind_of_sample(sample)
    shown = kind.changes(sample, beside)
    return shown if isinstance(shown, str) else kind.preview(shown)


def _case_row(name: str, case: Case, classes: list[str]) -> CaseRow:
    original = edited = ""
    if case.samples and kind_of_sample(case.samples[0]).medium == "text":
        original = _as_text(case.samples[0], case.samples[1])
        edited = _as_text(case.samples[1], case.samples[0])
    before, after = classes[case.before.argmax()], classes[case.after.argmax()]
    return CaseRow(name, case.row, original, edited, before, after, case.failed, case.sham_failed)


def _card(name: str, case: Case, classes: list[str]) -> Card:
    original, edited, *sham = case.samples
    kind = kind_of_sample(original)
    items = [captioned(original, "As it is", classes[case.before.argmax()])]
    if sham and case.after_sham is not None:
        items += [
            captioned(kind.changes(edited, original), "Edited", classes[case.after.argmax()]),
            captioned(kind.changes(sham[0], original), "Sham", classes[case.after_sham.argmax()]),
        ]
    return Card(name if case.row is None else f"{name}, row {case.row}", items)


def _test_case(probe: Probe, case: Case, reference: str) -> test_cases.Case:
    is_from_template = case.row is None and probe.expect != "class"
    return test_cases.Case(
        dataset=reference,
        row=case.row,
        expect=probe.expect,
        class_=probe.class_ or "",
        edited=case.saved,
        original=test_cases.SampleFile.of(case.samples[0]) if is_from_template else None,
    )


def _originals(
    task: Predictions, model_input: Input, rng: np.random.Generator
) -> Iterator[Original]:
    indices = one_per_group(task.ids, rng)
    for index in indices[: _MAX_TRIED_FILES if model_input.input_kind.in_files else None]:
        sample = model_input.load_sample(task.samples, index)
        yield Original(sample, task.samples.rows[index], task.logits[np.array([index])][0])


def probe_model(
    probes: list[NamedProbe],
    task: Predictions,
    model_input: Input,
    predict: Predict,
    calls: int,
    seed: int,
    reference: str = "reference",
) -> ProbeTables:
    """`task` is on the reference. The probes share `calls` evenly."""
    columns = model_input.columns if isinstance(model_input, RowInput) else []
    tables = ProbeTables()
    for number, named in enumerate(probes, 1):
        probe = named.probe
        rng = np.random.default_rng(derive_seed(seed, "probes", named.name))
        editor = Editor(named.words, {column.name: column for column in columns}, rng)
        if probe.templates:
            originals = filled_templates(probe, editor)
        else:
            originals = _originals(task, model_input, rng)
        class_index = task.classes.index(probe.class_) if probe.class_ else 0
        try:
            cases = run_probe(probe, class_index, originals, editor, predict, calls // len(probes))
        except FaultlineError as error:
            raise FaultlineError(f"The probe {named.name!r}: {error}") from error
        tables.outcomes.append(assess(named, cases, task.classes))
        tables.cases += [_case_row(named.name, case, task.classes) for case in cases]
        examples = list(filter(is_example, cases))[:_MAX_EXAMPLES]
        tables.examples[named.name] = [_card(named.name, case, task.classes) for case in examples]
        if tables.outcomes[-1].verdict == "failed":
            failures = [_test_case(probe, case, reference) for case in cases if case.failed]
            tables.failures[named.name] = failures
        report_progress(number, len(probes))
    return tables


def _add_pairs(tables: ProbeTables, pairs: PairProbe, task: Predictions, dataset: str) -> None:
    name = pairs.outcome.probe
    samples = task.samples
    predicted = np.array(task.classes, dtype=object)[task.predicted]
    rows = [
        CaseRow(
            name,
            samples.rows[j],
            samples.name(i),
            samples.name(j),
            predicted[i],
            predicted[j],
            failed,
        )
        for i, j, failed in zip(pairs.originals, pairs.edited, pairs.failed, strict=True)
    ]
    tables.outcomes.append(pairs.outcome)
    tables.cases += rows
    tables.failures[name] = [
        test_cases.Case(dataset=dataset, row=samples.rows[index], class_=task.classes[wanted])
        for index, wanted in zip(
            pairs.edited[pairs.failed], pairs.wanted[pairs.failed], strict=True
        )
    ]
    failures = sorted((row for row in rows if row.failed), key=lambda row: len(row.original))
    tables.examples[name] = [
        Card(
            f"{name}, row {row.row}",
            [
                captioned(row.original, "As it is", row.predicted),
                captioned(row.edited, "Edited", row.edited_predicted),
            ],
        )
        for row in failures[:_MAX_EXAMPLES]
        if row.original
    ]


def run_probes(
    *,
    probes: list[NamedProbe],
    prediction_files: PredictionFiles,
    pair_files: PredictionFiles,
    calls: int,
    seed: int,
    results: TableFile,
    cases: TableFile,
    examples: Path,
    failures: Path,
    threads: int,
) -> None:
    tables = ProbeTables()
    if probes:
        assert prediction_files.spec and prediction_files.decision
        ((reference, (task,)),) = prediction_files.items()
        spec = load_spec(prediction_files.spec)
        predict = make_predictor(spec, prediction_files.decision, threads)
        tables = probe_model(probes, task, spec.input, predict, calls, seed, reference)
    for dataset, (task,) in pair_files.items():
        for pairs in pair_probes(task):
            _add_pairs(tables, pairs, task, dataset)
    results.write(tables.outcomes)
    cases.write(frame_of(tables.cases, cases.names).astype({"row": "Int64"}))
    examples.write_bytes(EXAMPLES_FORMAT.dump_json(tables.examples))
    failures.write_bytes(test_cases.CASES_FORMAT.dump_json(tables.failures))
