"""`faultline check`: every problem at once, then what a run would do."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from faultline.annotation.store import read_answers
from faultline.config.loading import parse_config, read_yaml, salvage
from faultline.config.regions import Drawing
from faultline.data.availability import refuse, unavailable
from faultline.data.samples import Samples
from faultline.data.stored import finite_blocks, read_stored
from faultline.errors import FaultlineError
from faultline.mechanisms.plan import money
from faultline.mechanisms.saliency import DELETION_CALLS, MODEL_CALLS, Explainer
from faultline.models.conventions import advice, rank_conventions
from faultline.models.describe import describe
from faultline.models.extraction import extract
from faultline.models.image_input import ImageInput
from faultline.models.sanity import sanity_warning
from faultline.models.spec import ModelSpec
from faultline.planning.experiments import ExperimentsPlan
from faultline.planning.mechanisms import MechanismsPlan
from faultline.planning.plan import Plan
from faultline.planning.preflight import Check, problems_of, quick_checks, region_work
from faultline.planning.robustness import RobustnessPlan
from faultline.regions.groups import dataset_groups
from faultline.robustness.custom import load_function

THREADS = min(os.cpu_count() or 1, 8)
_DECODED, _SCORED, _GROUPS_SHOWN = 300, 200, 20


def check(path: Path) -> int:
    raw = read_yaml(path)
    problems = problems_of(iter([partial(parse_config, raw, str(path))]))
    config, undefined = salvage(raw)
    problems += [f"{path}: {problem}" for problem in undefined]
    if config is None:
        raise FaultlineError("\n".join(problems))
    inspection = _Inspection(Plan(config))
    if config.experiments.shift and not problems:  # it reads a folder of its own
        problems += problems_of(iter([partial(ExperimentsPlan, config)]))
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


class _Inspection:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.warnings: list[str] = []
        self._specs: dict[str, ModelSpec] = {}
        self._widths: dict[str, int] = {}

    def steps(self) -> Iterator[Check]:
        audits = list(self.plan.config.audits)
        models, datasets = self.plan.used(audits)
        yield from (partial(self._dataset, name) for name in datasets)
        yield from (partial(self._model, name) for name in models)
        for name in audits:
            yield partial(self._fits, name)
            yield partial(self._audit, name)

    def _pending(self, dataset: str) -> bool:
        return not all(Path(file).exists() for file in self.plan.generated_files(dataset))

    def _usable(self, samples: Samples) -> Samples:
        broken = unavailable(samples, decode=True, threads=THREADS)
        return samples.take([index for index in range(len(samples)) if index not in broken])

    def _dataset(self, name: str) -> None:
        dataset = self.plan.config.datasets[name]
        if self._pending(name):
            print(f"Dataset {name}: written by the run")
            return
        if dataset.embeddings:
            matrix, kept, samples = read_stored(dataset)
            next(finite_blocks(dataset, matrix, kept))
            self._widths[name] = matrix.shape[1]
            about = f"stored embeddings of {matrix.shape[1]} dimensions"
        else:
            samples = self.plan.samples(name)
            missing = unavailable(samples, decode=False)
            tried = _some(samples, _DECODED, [i not in missing for i in range(len(samples))])
            broken = unavailable(tried, decode=True, threads=THREADS)
            if dataset.unreadable == "stop":
                refuse(tried, broken)
            elif missing or broken:
                count = len(missing) + len(broken)
                self.warnings.append(
                    f"{name}: at least {count} unreadable sample(s) will be skipped."
                )
            about = f"samples ({len(tried)} opened)"
        ids = f", {samples.id_codes().max() + 1:,} ids" if samples.ids else ""
        blank = samples.labels.count("") if samples.labels else len(samples)
        print(f"Dataset {name}: {len(samples):,} {about}{ids}, {len(samples) - blank:,} labelled")
        for attribute, values in samples.subgroups.items():
            counts = Counter(values).most_common()
            rest = f", and {len(counts) - 10} more" * (len(counts) > 10)
            print(f"  {attribute}: {', '.join(f'{v} ({n:,})' for v, n in counts[:10])}{rest}")

    def _model(self, name: str) -> None:
        model = self.plan.config.models[name]
        fitted = model.train or self.plan.is_built(model.path or "")
        if fitted or not model.path or self.plan.downloads(name):
            print(f"Model {name}: {'fitted' if fitted else 'downloaded'} by the run")
            return
        spec = self._specs[name] = describe(Path(model.path), model.wiring())
        print(f"Model {name}: {model.path}")
        form = (f"{key} {value}" for key, value in vars(spec.input).items() if value is not None)
        print(f"  input: {', '.join(form)}")
        print(f"  output: {spec.output} ({spec.width} {spec.scores})")
        print(f"  embedding: {spec.embedding}")
        print(f"  batch: {spec.fixed_batch or spec.batch}{' (fixed)' * bool(spec.fixed_batch)}")
        print(f"  provider: {spec.provider}")

    def _fits(self, name: str) -> None:
        audit = self.plan.config.audits[name]
        if audit.model in self._specs:
            self.plan.decision(name).check(self._specs[audit.model])
        if len({self._widths[d] for d in audit.datasets if d in self._widths}) > 1:
            raise FaultlineError(
                f"audits.{name}: its stored embeddings differ in their number of dimensions. "
                "Take them all from the same layer of the same model."
            )

    def _audit(self, name: str) -> None:
        plan, audit = self.plan, self.plan.config.audits[name]
        print(f"Audit {name}:")
        if audit.mechanisms:
            self._mechanisms(name)
        if not audit.reference:
            return
        if any(map(self._pending, audit.datasets)):
            print("  its groups and work show once the run has written the data")
            return
        work = {"samples": sum(len(plan.samples(d)) for d in plan.scored(audit.datasets))}
        seconds = None
        if plan.scored([audit.reference]):
            if plan.config.datasets[audit.reference].columns.label:
                self._groups(name)
            if audit.model in self._specs:
                seconds = self._trial(name, self._specs[audit.model])
        if audit.regions:
            work["virtual images"] = region_work(plan, name)[1]
        if audit.robustness:
            stage = RobustnessPlan(plan, name)
            for own in stage.recipe(stage.perturbations)["custom"].values():
                if own.function:
                    load_function(own.function)
            print(f"  perturbations: {', '.join(stage.perturbations)}")
            work["model calls for robustness"] = stage.work()
        if viewing := audit.mechanisms:
            method: str = "occlusion" if viewing.saliency == "auto" else viewing.saliency
            if audit.model in self._specs:
                spec = self._specs[audit.model]
                method = Explainer(spec, plan.decision(name), viewing.saliency, np.zeros(1)).method
            count = min(viewing.images, len(plan.samples(audit.reference)))
            work[f"model calls for saliency ({method})"] = count * (
                MODEL_CALLS[method] + DELETION_CALLS
            )
        parts = [f"{count:,} {what}" for what, count in work.items()]
        if audit.shift:
            tests = len(audit.candidates) * len(audit.shift.tests) * len(audit.shift.distances)
            parts.append(f"{tests} shift tests")
        total = "" if seconds is None else f"; model time {_duration(seconds * sum(work.values()))}"
        print(f"  work: about {', '.join(parts)}{total}")

    def _mechanisms(self, name: str) -> None:
        stage = MechanismsPlan(self.plan, name)
        if stage.store.is_file():
            print(f"  answers: {len(read_answers(stage.store)):,} in {stage.store}")
        if stage.stage.budget:
            print(f"  budget: {money(stage.stage.budget)}, planned in mechanisms/plan.csv")

    def _groups(self, name: str) -> None:
        audit, decision = self.plan.config.audits[name], self.plan.decision(name)
        samples = self.plan.samples(audit.reference)
        drawing = audit.regions or Drawing()
        groups = dataset_groups(samples, decision.truth(samples), decision.classes, drawing)
        for group in groups[:_GROUPS_SHOWN]:
            skipped = " (too few ids for a triplet)" * bool(audit.regions and group.ids < 3)
            print(
                f"  group {group.name}: {len(group.members):,} samples, {group.ids:,} ids{skipped}"
            )
        if len(groups) > _GROUPS_SHOWN:
            few = sum(group.ids < 3 for group in groups)
            print(f"  and more: {len(groups):,} groups in all, {few:,} with fewer than three ids")

    def _trial(self, name: str, spec: ModelSpec) -> float | None:
        """Run the model on some of the reference. Returns the seconds that one sample takes."""
        decision = self.plan.decision(name)
        decision.check(spec)
        samples = self.plan.samples(self.plan.config.audits[name].reference)
        labelled = decision.truth(samples) >= 0
        tried = self._usable(_some(samples, _SCORED, labelled if labelled.any() else None))
        if not len(tried):
            return None
        batches, started = extract(spec, tried, THREADS), time.perf_counter()
        logits = decision.logits(np.vstack([scores for scores, _ in batches]), spec.scores)
        seconds = (time.perf_counter() - started) / len(tried)
        truth = decision.truth(tried)
        found = [sanity_warning(truth, logits, tried.id_codes(), decision.classes)]
        if labelled.any():
            print(
                f"  accuracy: {np.mean(logits.argmax(axis=1) == truth):.1%} on {len(tried)} samples"
            )
        if labelled.any() and isinstance(spec.input, ImageInput):
            trials = rank_conventions(spec, spec.input, decision, tried, THREADS)
            ranking = "; ".join(f"{trial.name}: {trial.accuracy:.1%}" for trial in trials)
            print(f"  preprocessing, best first: {ranking}")
            found.append(advice(trials))
        self.warnings += [f"{name}: {warning}" for warning in found if warning]
        return seconds


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
