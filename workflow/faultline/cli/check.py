"""`faultline check`: every problem at once, then what a run would do."""

import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from faultline.arrays import Array
from faultline.auditing.plan import Plan
from faultline.cli.check_logs import log_checks, read_logs_once
from faultline.config.datasets import Dataset
from faultline.config.scope import Scope
from faultline.data.availability import find_unavailable, refuse_unavailable
from faultline.data.images import image_remarks
from faultline.data.kinds import ROWS, kind_of_dataset
from faultline.data.samples import Samples
from faultline.data.stored_embeddings import finite_blocks, read_stored
from faultline.errors import FaultlineError, listing
from faultline.models.decision import Decision, reading_remarks
from faultline.models.describe import describe
from faultline.models.image_input import ImageInput
from faultline.models.inference import count_label_disagreements, extract
from faultline.models.outcomes import Outcomes
from faultline.models.predictions import make_predictions
from faultline.models.spec import ModelSpec
from faultline.parallel import ordered_map
from faultline.runner.config.loading import parse_config, salvage_config
from faultline.runner.config.reading import read_yaml
from faultline.runner.outputs import STAGES
from faultline.runner.preflight import Check, collect_problems, quick_checks
from faultline.stages.performance.preprocessing import check_convention, rank_conventions
from faultline.stages.performance.wiring import check_label_output, check_wiring

THREADS = min(os.cpu_count() or 1, 8)
_N_DECODED = 300  # files of a dataset whose unreadable ones are skipped, to see if it has any
_N_SCORED = 200  # samples of each reference, for a trial of the model
_MAX_LISTED = 10  # classes, or values of a subgroup


def check(path: Path) -> int:
    """Print what the config's datasets, models and audits hold, and raise all its problems."""
    raw = read_yaml(path)
    problems = collect_problems([partial(parse_config, raw, str(path))])
    config, undefined = salvage_config(raw)
    problems += [f"{path}: {problem}" for problem in undefined]
    if config is None:
        raise FaultlineError("\n".join(problems))
    inspection = _Inspection(Plan(config, inspecting=True))
    read_logs_once(inspection.plan)
    problems += collect_problems(quick_checks(inspection.plan))
    problems += collect_problems(inspection.steps())
    print()
    for warning in inspection.warnings:
        print(f"Warning: {warning}", flush=True)
    if problems:
        raise FaultlineError("\n".join(dict.fromkeys(problems)))
    n_warnings = len(inspection.warnings)
    noun = "warning" if n_warnings == 1 else "warnings"
    print(f"No errors, {n_warnings or 'no'} {noun}. Next: faultline run {path}")
    return 0


class _Inspection:
    """The slow checks, which open files and call models. They print as they go."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.warnings: list[str] = []
        # These hold only the models and datasets that could be read.
        self._specs: dict[str, ModelSpec] = {}
        self._samples: dict[str, Samples] = {}
        self._embedding_widths: dict[str, int] = {}

    def steps(self) -> Iterator[Check]:
        audits = list(self.plan.config.audits)
        models, datasets = self.plan.used_names(audits)
        for name in datasets:
            yield partial(self._inspect_dataset, name)
        for name in models:
            yield partial(self._inspect_model, name)
        for name in audits:
            scope = Scope(self.plan.config, name)
            yield partial(self._check_compatible, scope)
            yield from log_checks(self.plan, scope)
            yield partial(self._inspect_audit, scope)

    def _inspect_dataset(self, name: str) -> None:
        dataset = self.plan.config.datasets[name]
        if self.plan.is_pending(name):
            print(f"Dataset {name}: written by the run")
            return
        file_remarks: list[str] = []
        if dataset.embeddings:
            matrix, kept, samples = read_stored(dataset)
            for _ in finite_blocks(dataset, matrix, kept):
                pass
            self._embedding_widths[name] = matrix.shape[1]
            contents = f"stored embeddings of {matrix.shape[1]} dimensions"
        elif self.plan.config.is_bare(name):
            samples = self.plan.samples(name)
            contents = "rows"
        else:
            samples = self.plan.samples(name)
            n_opened = self._open_some(name, dataset, samples)
            is_tabular = kind_of_dataset(samples) is ROWS
            contents = "rows" if is_tabular else f"samples ({n_opened} opened)"
            if not samples.text:
                file_remarks = list(image_remarks(samples.sources))
        self._samples[name] = samples
        _print_dataset(name, samples, contents)
        _print_notes(samples.remarks + file_remarks)

    def _open_some(self, name: str, dataset: Dataset, samples: Samples) -> int:
        """Look for unreadable samples. Returns how many were opened."""
        missing = find_unavailable(samples, decode=False)
        is_present = np.array([index not in missing for index in range(len(samples))])
        n_opened = len(samples) if dataset.unreadable == "stop" else _N_DECODED
        opened = _subsample(samples, n_opened, is_present)
        broken = find_unavailable(opened, decode=True, threads=THREADS)
        if dataset.unreadable == "stop":
            refuse_unavailable(opened, broken)
        elif missing or broken:
            count = len(missing) + len(broken)
            self.warnings.append(f"{name}: at least {count} unreadable sample(s) will be skipped.")
        return len(opened)

    def _inspect_model(self, name: str) -> None:
        model = self.plan.config.models[name]
        if logged := model.predictions:
            print(f"Model {name}: predictions in {listing(logged.columns)}")
            return
        is_fitted = model.train or self.plan.is_built(model.path or "")
        if is_fitted or not model.path or self.plan.downloads(name):
            print(f"Model {name}: {'fitted' if is_fitted else 'downloaded'} by the run")
            _print_notes(model.remarks)
            return
        typical_rows = map(self.plan.samples, self.plan.trial_datasets(name))
        spec = describe(Path(model.path), model.wiring(), *typical_rows)
        self._specs[name] = spec
        print(f"Model {name}: {model.path}")
        _print_spec(spec)
        _print_notes(model.remarks + spec.remarks)

    def _check_compatible(self, scope: Scope) -> None:
        """Check that the audit's models, classes and datasets fit each other."""
        audit = scope.audit
        if audit.model in self._specs:
            self.plan.decision(scope.name).check(self._specs[audit.model])
        widths = {self._embedding_widths.get(name) for name in audit.datasets} - {None}
        if len(widths) > 1:
            raise FaultlineError(
                f"audits.{scope.name}: its stored embeddings differ in their number of dimensions. "
                "Take them all from the same layer of the same model."
            )

    def _inspect_audit(self, scope: Scope) -> None:
        spec = self._specs.get(str(scope.audit.model))
        print(f"Audit {scope.name}:")
        if scope.weighted:
            _print_notes(["Only the stages that can allow for `columns.weight` will run."])
        for dataset in scope.scored:
            if dataset in self._samples:
                self._inspect_reading(scope, dataset, spec)
        previews = [
            stage.preview(self.plan, scope, spec)
            for stage in STAGES
            if stage.runs(scope) and stage.preview
        ]
        for preview in previews:
            for line in preview.lines:
                print(f"  {line}")
        if any(map(self.plan.is_pending, scope.audit.datasets)):
            print("  its groups and work show once the run has written the data")
        elif scope.audit.reference:
            n_samples = sum(len(self._samples.get(dataset, ())) for dataset in scope.scored)
            work = [f"{n_samples:,} samples"]
            work += [preview.work for preview in previews if preview.work]
            summary = f"  work: about {', '.join(work)}"
            seconds = self._try_model(scope, spec) if spec and scope.input_kind else None
            if seconds is not None:
                n_calls = n_samples + sum(preview.model_calls for preview in previews)
                summary += f"; model time {_format_duration(seconds * n_calls)}"
            print(summary)

    def _inspect_reading(self, scope: Scope, dataset: str, spec: ModelSpec | None) -> None:
        """Load every sample as the model takes it. Rows are cheap, so the model runs on them too.

        One blank cell can stop a run, and so can an image of another depth, scale or size.
        """
        samples = self._samples[dataset]
        remarks = reading_remarks(samples, self.plan.decision(scope.name), spec)
        _print_notes([f"{dataset}: {remark}" for remark in remarks])
        if not spec:
            return
        if kind_of_dataset(samples) is ROWS:
            loaded: Iterable[object] = extract(spec, samples, THREADS)
        else:
            if self.plan.config.datasets[dataset].unreadable == "skip":
                samples = _drop_unreadable(samples)
            load = partial(spec.input.load_sample, samples)
            loaded = ordered_map(load, range(len(samples)), THREADS)
        for _ in loaded:
            pass

    def _try_model(self, scope: Scope, spec: ModelSpec) -> float | None:
        """Run the model on some of the reference. Returns the seconds that one sample takes."""
        decision = self.plan.decision(scope.name).without_chosen_threshold()
        decision.check(spec)
        first_task, *other_tasks = decision.tasks()
        reference = self.plan.samples(scope.audit.reference)
        y_true = first_task.truth(reference)
        is_labelled = y_true >= 0
        is_one_labelled_task = is_labelled.any() and not other_tasks
        if is_one_labelled_task and len(first_task.classes) <= _MAX_LISTED:
            _print_label_counts(first_task, y_true)

        eligible = is_labelled if is_labelled.any() else None
        samples = _drop_unreadable(_subsample(reference, _N_SCORED, eligible))
        if not len(samples):
            return None
        batches = extract(spec, samples, THREADS)
        started = time.perf_counter()
        raw_scores = np.vstack([scores for scores, _ in batches])
        seconds = (time.perf_counter() - started) / len(samples)

        predictions = make_predictions(decision, samples, raw_scores, spec.scores)
        notes = [
            check_wiring(predictions),
            check_label_output(*count_label_disagreements(spec, decision, samples)),
        ]
        outcomes = Outcomes.of(predictions)
        is_correct = outcomes.right[outcomes.labelled]
        if len(is_correct):
            print(f"  accuracy: {is_correct.mean():.1%} on {len(is_correct)} samples")
        if is_one_labelled_task and isinstance(spec.input, ImageInput):
            trials = rank_conventions(spec, spec.input, first_task, samples, THREADS)
            ranking = "; ".join(f"{trial.name}: {trial.accuracy:.1%}" for trial in trials)
            print(f"  preprocessing, best first: {ranking}")
            notes.append(check_convention(trials))
        self.warnings += [f"{scope.name}: {note.text}" for note in notes if note]
        return seconds


def _subsample(samples: Samples, size: int, mask: Array | None = None) -> Samples:
    """A fixed random choice of rows, among those of `mask`, in the table's order."""
    indices = np.arange(len(samples)) if mask is None else np.flatnonzero(mask)
    chosen = np.random.default_rng(0).permutation(indices)[:size]
    return samples.take(sorted(chosen.tolist()))


def _drop_unreadable(samples: Samples) -> Samples:
    broken = find_unavailable(samples, decode=True, threads=THREADS)
    return samples.take([index for index in range(len(samples)) if index not in broken])


def _print_notes(remarks: list[str]) -> None:
    for remark in remarks:
        print(f"  note: {remark}")


def _print_dataset(name: str, samples: Samples, contents: str) -> None:
    ids = f", {samples.id_codes().max() + 1:,} ids" if samples.ids else ""
    n_labelled = len(samples) - samples.labels.count("") if samples.labels else 0
    print(f"Dataset {name}: {len(samples):,} {contents}{ids}, {n_labelled:,} labelled")
    for attribute, values in samples.subgroups.items():
        counts = Counter(values).most_common()
        parts = [f"{value} ({count:,})" for value, count in counts[:_MAX_LISTED]]
        if len(counts) > _MAX_LISTED:
            parts.append(f"and {len(counts) - _MAX_LISTED} more")
        print(f"  {attribute}: {', '.join(parts)}")


def _print_spec(spec: ModelSpec) -> None:
    summary = spec.input_summary()
    settings = [f"{key} {value}" for key, value in summary.items() if value is not None]
    batch = f"{spec.fixed_batch} (fixed)" if spec.fixed_batch else spec.batch
    print(f"  input: {', '.join(settings)}")
    print(f"  output: {spec.output} ({spec.width} {spec.scores})")
    print(f"  embedding: {spec.embedding or 'its features'}")
    print(f"  batch: {batch}")
    print(f"  provider: {spec.provider}")


def _print_label_counts(task: Decision, y_true: Array) -> None:
    names = ["unlabelled", *task.classes]
    counts = np.bincount(y_true + 1, minlength=len(names))
    parts = [f"{name} ({count:,})" for name, count in zip(names, counts, strict=True) if count]
    print(f"  labels: {', '.join(parts)}")


def _format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"
