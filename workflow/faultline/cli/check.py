"""`faultline check`: every problem at once, then what a run would do."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from faultline.auditing.plan import Plan
from faultline.cli.check_logs import log_checks, read_logs_once
from faultline.config.datasets import Dataset
from faultline.config.reading import read_config
from faultline.config.scope import Scope
from faultline.data.availability import find_unavailable, refuse_unavailable
from faultline.data.images import image_remarks
from faultline.data.kinds import ROWS, kind_of_dataset
from faultline.data.samples import Samples
from faultline.data.stored_embeddings import finite_blocks, read_stored
from faultline.deferred import deferred_imports
from faultline.errors import FaultlineError, listing
from faultline.models.decision import reading_remarks
from faultline.models.spec import ModelSpec
from faultline.parallel import THREADS
from faultline.runner.config.loading import parse_config, salvage_config
from faultline.runner.outputs import STAGES
from faultline.runner.preflight import Check, collect_problems, extras_checks, quick_checks

with deferred_imports():  # onnx and scipy are slow to import, and a log needs neither
    from faultline.cli.check_models import load_all, print_spec, try_model
    from faultline.models.describe import describe

_N_DECODED = 300  # files of a dataset whose unreadable ones are skipped, to see if it has any
_MAX_LISTED = 10  # values of a subgroup


def check(path: Path, overrides: Sequence[str] = ()) -> int:
    """Print what the config's datasets, models and audits hold, and raise all its problems."""
    raw = read_config(path, overrides)
    problems = collect_problems([partial(parse_config, raw, str(path))])
    config, undefined = salvage_config(raw)
    problems += [f"{path}: {problem}" for problem in undefined]
    if config is None:
        raise FaultlineError("\n".join(problems))
    inspection = _Inspection(Plan(config, inspecting=True))
    read_logs_once(inspection.plan)
    problems += collect_problems(
        chain(quick_checks(inspection.plan), extras_checks(inspection.plan))
    )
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
        present = [index for index in range(len(samples)) if index not in missing]
        step = 1 if dataset.unreadable == "stop" else len(present) // _N_DECODED + 1
        opened = samples.take(present[::step])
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
        print_spec(spec)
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
            seconds = None
            if spec and scope.input_kind:
                seconds = try_model(self.plan, scope, spec, self.warnings)
            if seconds is not None:
                n_calls = n_samples + sum(preview.model_calls for preview in previews)
                summary += f"; model time {_format_duration(seconds * n_calls)}"
            print(summary)

    def _inspect_reading(self, scope: Scope, dataset: str, spec: ModelSpec | None) -> None:
        samples = self._samples[dataset]
        remarks = reading_remarks(samples, self.plan.decision(scope.name), spec)
        _print_notes([f"{dataset}: {remark}" for remark in remarks])
        if spec:
            skips = self.plan.config.datasets[dataset].unreadable == "skip"
            load_all(spec, samples, skips_unreadable=skips)


def _print_notes(remarks: list[str]) -> None:
    for remark in remarks:
        print(f"  note: {remark}")


def _print_dataset(name: str, samples: Samples, contents: str) -> None:
    ids = f", {samples.count_ids():,} ids" if samples.ids else ""
    n_labelled = len(samples) - samples.labels.count("") if samples.labels else 0
    print(f"Dataset {name}: {len(samples):,} {contents}{ids}, {n_labelled:,} labelled")
    for attribute, values in samples.subgroups.items():
        counts = Counter(values).most_common()
        parts = [f"{value} ({count:,})" for value, count in counts[:_MAX_LISTED]]
        if len(counts) > _MAX_LISTED:
            parts.append(f"and {len(counts) - _MAX_LISTED} more")
        print(f"  {attribute}: {', '.join(parts)}")


def _format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"
