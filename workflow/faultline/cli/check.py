"""`faultline check`: every problem at once, then what a run would do."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from faultline.auditing.plan import Plan
from faultline.config.scope import Scope
from faultline.data.availability import find_unavailable, refuse_unavailable
from faultline.data.images import image_remarks
from faultline.data.samples import Samples
from faultline.data.stored_embeddings import finite_blocks, read_stored
from faultline.data.tables import check_columns
from faultline.errors import FaultlineError, listing
from faultline.models.decision import reading_remarks
from faultline.models.describe import describe
from faultline.models.image_input import ImageInput
from faultline.models.inference import count_label_disagreements, extract
from faultline.models.logged import read_logged
from faultline.models.model_input import load_sample
from faultline.models.outcomes import Outcomes
from faultline.models.predictions import make_predictions
from faultline.models.spec import ModelSpec
from faultline.runner.config.loading import parse_config, salvage
from faultline.runner.config.reading import read_yaml
from faultline.runner.outputs import STAGES
from faultline.runner.preflight import Check, problems_of, quick_checks
from faultline.stages.performance.conventions import convention_note, rank_conventions
from faultline.stages.performance.sanity import label_warning, sanity_warning

THREADS = min(os.cpu_count() or 1, 8)
_DECODED, _SCORED, _LOADED = 300, 200, 50


def check(path: Path) -> int:
    raw = read_yaml(path)
    problems = problems_of(iter([partial(parse_config, raw, str(path))]))
    config, undefined = salvage(raw)
    problems += [f"{path}: {problem}" for problem in undefined]
    if config is None:
        raise FaultlineError("\n".join(problems))
    inspection = _Inspection(Plan(config, inspecting=True))
    problems += problems_of(quick_checks(inspection.plan)) + problems_of(inspection.steps())
    print()
    for warning in inspection.warnings:
        print(f"Warning: {warning}", flush=True)
    if problems:
        raise FaultlineError("\n".join(dict.fromkeys(problems)))
    count = len(inspection.warnings)
    print(
        f"No errors, {count or 'no'} warning{'' if count == 1 else 's'}. Next: faultline run {path}"
    )
    return 0


def _some(samples: Samples, count: int, among: object = None) -> Samples:
    """A fixed random choice of rows, in the table's order."""
    rows = np.arange(len(samples)) if among is None else np.flatnonzero(np.asarray(among))
    return samples.take(sorted(np.random.default_rng(0).permutation(rows)[:count].tolist()))


def _note(remarks: list[str]) -> None:
    for remark in remarks:
        print(f"  note: {remark}")


def _load_all(spec: ModelSpec, rows: Samples) -> None:
    """One blank cell, or one image on another scale, can stop a run."""
    for index in range(len(rows)):
        load_sample(spec.input, rows, index)


class _Inspection:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.warnings: list[str] = []
        self._specs: dict[str, ModelSpec] = {}
        self._widths: dict[str, int] = {}
        self._samples: dict[str, Samples] = {}

    def steps(self) -> Iterator[Check]:
        audits = list(self.plan.config.audits)
        models, datasets = self.plan.used(audits)
        yield from (partial(self._dataset, name) for name in datasets)
        yield from (partial(self._model, name) for name in models)
        for name in audits:
            yield partial(self._fits, name)
            yield partial(self._audit, name)

    def _usable(self, samples: Samples) -> Samples:
        broken = find_unavailable(samples, decode=True, threads=THREADS)
        return samples.take([index for index in range(len(samples)) if index not in broken])

    def _dataset(self, name: str) -> None:
        dataset = self.plan.config.datasets[name]
        if self.plan.is_pending(name):
            print(f"Dataset {name}: written by the run")
            return
        noted: list[str] = []
        if dataset.embeddings:
            matrix, kept, samples = read_stored(dataset)
            next(finite_blocks(dataset, matrix, kept))
            self._widths[name] = matrix.shape[1]
            about = f"stored embeddings of {matrix.shape[1]} dimensions"
        elif self.plan.config.is_bare(name):
            samples, about = self.plan.samples(name), "rows"
            if features := dataset.columns.features:
                check_columns(Path(str(dataset.table)), features, dataset.sheet)
        else:
            samples = self.plan.samples(name)
            missing = find_unavailable(samples, decode=False)
            tried = _some(samples, _DECODED, [i not in missing for i in range(len(samples))])
            broken = find_unavailable(tried, decode=True, threads=THREADS)
            if dataset.unreadable == "stop":
                refuse_unavailable(tried, broken)
            elif missing or broken:
                count = len(missing) + len(broken)
                self.warnings.append(
                    f"{name}: at least {count} unreadable sample(s) will be skipped."
                )
            about = "rows" if samples.features else f"samples ({len(tried)} opened)"
            noted = [] if samples.text else list(image_remarks(samples.sources))
        self._samples[name] = samples
        ids = f", {samples.id_codes().max() + 1:,} ids" if samples.ids else ""
        blank = samples.labels.count("") if samples.labels else len(samples)
        print(f"Dataset {name}: {len(samples):,} {about}{ids}, {len(samples) - blank:,} labelled")
        for attribute, values in samples.subgroups.items():
            counts = Counter(values).most_common()
            rest = f", and {len(counts) - 10} more" * (len(counts) > 10)
            print(f"  {attribute}: {', '.join(f'{v} ({n:,})' for v, n in counts[:10])}{rest}")
        _note(samples.remarks + noted)

    def _model(self, name: str) -> None:
        model = self.plan.config.models[name]
        if logged := model.predictions:
            print(f"Model {name}: predictions in {listing(logged.scores or [logged.label])}")
            return
        fitted = model.train or self.plan.is_built(model.path or "")
        if fitted or not model.path or self.plan.downloads(name):
            print(f"Model {name}: {'fitted' if fitted else 'downloaded'} by the run")
            _note(model.remarks)
            return
        rows = map(self.plan.samples, self.plan.typical_rows(name))
        spec = self._specs[name] = describe(Path(model.path), model.wiring(), *rows)
        print(f"Model {name}: {model.path}")
        form = (
            f"{key} {value}" for key, value in spec.input_summary().items() if value is not None
        )
        print(f"  input: {', '.join(form)}")
        print(f"  output: {spec.output} ({spec.width} {spec.scores})")
        print(f"  embedding: {spec.embedding or 'its features'}")
        print(f"  batch: {spec.fixed_batch or spec.batch}{' (fixed)' * bool(spec.fixed_batch)}")
        print(f"  provider: {spec.provider}")
        _note(model.remarks + spec.remarks)

    def _fits(self, name: str) -> None:
        audit = self.plan.config.audits[name]
        if audit.model in self._specs:
            self.plan.decision(name).check(self._specs[audit.model])
        for model, dataset in product(audit.models, Scope(self.plan.config, name).scored):
            if self.plan.config.models[model].predictions and not self.plan.is_pending(dataset):
                self._logged(name, model, dataset)
        if len({self._widths[d] for d in audit.datasets if d in self._widths}) > 1:
            raise FaultlineError(
                f"audits.{name}: its stored embeddings differ in their number of dimensions. "
                "Take them all from the same layer of the same model."
            )

    def _logged(self, audit: str, model: str, dataset: str) -> None:
        """Reads the predictions and the labels as the run will."""
        own, settings = self.plan.config.datasets[dataset], self.plan.config.models[model]
        samples = read_stored(own)[2] if own.embeddings else self.plan.samples(dataset)
        assert settings.predictions
        decision = self.plan.unthresholded(model)
        for _ in read_logged(own, settings.predictions, settings.scores, decision, samples):
            pass
        for task in self.plan.decision(audit).tasks():
            task.truth(samples)

    def _audit(self, name: str) -> None:
        plan, scope = self.plan, Scope(self.plan.config, name)
        spec, stages = self._specs.get(str(scope.audit.model)), (s for s in STAGES if s.runs(scope))
        print(f"Audit {name}:")
        for dataset in (one for one in scope.scored if one in self._samples):
            found = reading_remarks(self._samples[dataset], plan.decision(name), spec)
            _note([f"{dataset}: {remark}" for remark in found])
            if spec and self._samples[dataset].features:
                _load_all(spec, self._samples[dataset])
            elif spec and scope.kind == "image":  # whose depth or size the model may not take
                _load_all(spec, self._usable(_some(self._samples[dataset], _LOADED)))
        previews = [one.preview(plan, scope, spec) for one in stages if one.preview]
        for line in (line for preview in previews for line in preview.lines):
            print(f"  {line}")
        if any(map(plan.is_pending, scope.audit.datasets)):
            print("  its groups and work show once the run has written the data")
        elif scope.audit.reference:
            samples = sum(len(self._samples.get(dataset, ())) for dataset in scope.scored)
            seconds = self._trial(name, spec) if spec and scope.kind else None
            calls = samples + sum(preview.model_calls for preview in previews)
            work = ", ".join([f"{samples:,} samples", *(one.work for one in previews if one.work)])
            total = "" if seconds is None else f"; model time {_duration(seconds * calls)}"
            print(f"  work: about {work}{total}")

    def _trial(self, name: str, spec: ModelSpec) -> float | None:
        """Run the model on some of the reference. Returns the seconds that one sample takes."""
        whole = self.plan.decision(name).without_chosen_threshold()
        whole.check(spec)
        decision = whole.tasks()[0]
        samples = self.plan.samples(self.plan.config.audits[name].reference)
        labelled = (truth := decision.truth(samples)) >= 0
        if labelled.any() and len(whole.tasks()) == 1 and len(decision.classes) <= 10:
            names = ["unlabelled", *decision.classes]
            counts = zip(names, np.bincount(truth + 1, minlength=len(names)), strict=True)
            print(f"  labels: {', '.join(f'{name} ({n:,})' for name, n in counts if n)}")
        tried = self._usable(_some(samples, _SCORED, labelled if labelled.any() else None))
        if not len(tried):
            return None
        batches, started = extract(spec, tried, THREADS), time.perf_counter()
        raw = np.vstack([scores for scores, _ in batches])
        seconds = (time.perf_counter() - started) / len(tried)
        tasks = make_predictions(whole, tried, raw, spec.scores)
        notes = [
            sanity_warning(tasks),
            label_warning(*count_label_disagreements(spec, whole, tried)),
        ]
        outcomes = Outcomes.of(tasks)
        if len(right := outcomes.right[outcomes.labelled]):
            print(f"  accuracy: {right.mean():.1%} on {len(right)} samples")
        if labelled.any() and len(tasks) == 1 and isinstance(spec.input, ImageInput):
            trials = rank_conventions(spec, spec.input, decision, tried, THREADS)
            ranking = "; ".join(f"{trial.name}: {trial.accuracy:.1%}" for trial in trials)
            print(f"  preprocessing, best first: {ranking}")
            notes.append(convention_note(trials))
        self.warnings += [f"{name}: {note.text}" for note in notes if note]
        return seconds


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
