"""Checks that span the config's sections: what an audit names must exist and suit it."""

from collections.abc import Iterator, Mapping

from faultline.config.schema import Audit, Config
from faultline.errors import suggestion


def reference_problems(config: Config) -> Iterator[str]:
    if not config.audits and not config.experiments.chosen():
        yield "audits: missing. Add it; config/README.md says what it holds."
    for name in config.audits.keys() & config.experiments.chosen():
        yield f"audits.{name}: the experiment writes to this folder. Rename the audit."
    yield from _shift_experiment(config)
    for name, model in config.models.items():
        if model.train:
            key, used = f"models.{name}.train.dataset", model.train.dataset
            yield from _unknown(key, used, config.datasets)
            dataset = config.datasets.get(used)
            if dataset and (dataset.embeddings or not dataset.columns.label):
                yield f"{key}: {used!r} needs a `table` of samples and `columns.label`."
            elif dataset:
                yield from (f"{key}{problem}" for problem in _other_kind(name, [used], config))
    for name, audit in config.audits.items():
        key = f"audits.{name}"
        if not audit.reference:
            others = (
                audit.model,
                audit.candidates,
                audit.regions,
                audit.shift,
                audit.robustness,
                audit.report.compare,
            )
            if any(others) or not audit.mechanisms or audit.mechanisms.simulated:
                yield f"{key}.reference: missing. Add it; config/README.md says what it holds."
            elif audit.mechanisms.attribute:
                yield f"{key}.mechanisms.attribute: needs a `reference` that has it."
            continue
        unknown = [*_unknown(f"{key}.reference", audit.reference, config.datasets)]
        for candidate in audit.candidates:
            unknown += _unknown(f"{key}.candidates", candidate, config.datasets)
        if audit.model:
            unknown += _unknown(f"{key}.model", audit.model, config.models)
        if audit.report.compare:
            unknown += _unknown(f"{key}.report.compare", audit.report.compare, config.models)
        if audit.robustness and (bounds := audit.robustness.bounds):
            unknown += _unknown(f"{key}.robustness.bounds", bounds, config.datasets)
        yield from unknown or (f"{key}{problem}" for problem in _unsuited(audit, config))


def _shift_experiment(config: Config) -> Iterator[str]:
    if not (experiment := config.experiments.shift):
        return
    if not config.audits and not experiment.folder:
        yield "experiments.shift: needs `audits` to test, or a `folder` of embeddings."
    for name in (name for name, audit in config.audits.items() if not audit.candidates):
        yield f"audits.{name}: the shift experiment needs `candidates` in every audit."
    if experiment.ablation:
        yield from _unknown("experiments.shift.ablation", experiment.ablation, config.audits)
        audit = config.audits.get(experiment.ablation)
        first = config.datasets.get(audit.candidates[0]) if audit and audit.candidates else None
        if first and not first.columns.label:
            yield "experiments.shift.ablation: the audit's first candidate needs `columns.label`."


def _unknown(key: str, name: str, known: Mapping[str, object]) -> Iterator[str]:
    if name not in known:
        remedy = suggestion(name, known) if known else "Add it to the config."
        yield f"{key}: {name!r} is not defined. {remedy}"


def _other_kind(model: str, datasets: list[str], config: Config) -> Iterator[str]:
    reads_text = config.models[model].kind == "text"
    for name in datasets:
        dataset = config.datasets[name]
        if reads_text and not dataset.columns.text and not dataset.embeddings:
            yield f": the model reads text. Set datasets.{name}.columns.text."
        if dataset.columns.text and not reads_text and not dataset.embeddings:
            yield f": {name!r} holds text. Set models.{model}.text.tokenizer."


def _unsuited(audit: Audit, config: Config) -> Iterator[str]:
    reference = config.datasets[audit.reference]
    model = config.models[audit.model] if audit.model else None
    needs_labels = f"needs labels. Set datasets.{audit.reference}.columns.label."
    if not model and not all(config.datasets[name].embeddings for name in audit.datasets):
        yield ": add `model`. Only stored embeddings can be audited without one."
    if reference.embeddings and not audit.shift:
        yield ": stored embeddings serve only the shift tests. Add `shift: {}`."
    if model and model.multi_label and not audit.target:
        yield ": the model is multi-label. Set `target` to the one class that this audit is about."
    if audit.target and not (model and model.multi_label):
        yield ".target: only for a model with `multi_label: true`. Set that, or remove `target`."
    if audit.model:
        yield from _other_kind(audit.model, audit.datasets, config)
    if audit.regions and (reference.embeddings or (model and model.kind != "image")):
        yield ".regions: needs images as the reference. Remove `regions`."
    elif audit.regions and not reference.columns.label:
        yield f".regions: {needs_labels}"
    if audit.shift and not audit.candidates:
        yield ".shift: needs `candidates` to compare with the reference."
    if audit.shift and audit.shift.criterion == "accuracy" and not reference.columns.label:
        yield f".shift.criterion: `accuracy` {needs_labels}"
    if audit.robustness and reference.embeddings:
        yield ".robustness: needs samples to perturb, not stored embeddings. Remove `robustness`."
    elif audit.robustness and audit.model and model:
        if not reference.columns.label:
            yield f".robustness: {needs_labels}"
        yield from (f".robustness.{problem}" for problem in audit.robustness.problems(model.kind))
        if bounds := audit.robustness.bounds:
            yield from _other_kind(audit.model, [bounds], config)
            if config.datasets[bounds].embeddings:
                yield ".robustness.bounds: needs samples, not stored embeddings. Remove it."
    if rival := audit.report.compare:
        other = config.models[rival]
        if (
            not model
            or reference.embeddings
            or (other.classes, other.kind) != (model.classes, model.kind)
        ):
            yield ".report.compare: both models must have the same `classes` and kind of input."
    for name in audit.datasets if audit.report.anonymous else ():
        columns = config.datasets[name].columns
        if {columns.id, columns.source} & set(columns.subgroups):
            yield f".report.anonymous: the subgroups of {name} would show its ids. Remove that one."
    if stage := audit.mechanisms:
        if reference.embeddings or (model and model.kind != "image"):
            yield ".mechanisms: needs images as the reference. Remove `mechanisms`."
        elif stage.goal in ("errors", "confusion") and not reference.columns.label:
            yield f".mechanisms.goal: `{stage.goal}` {needs_labels}"
        elif stage.attribute and stage.attribute not in reference.columns.subgroups:
            yield f".mechanisms.attribute: add it to datasets.{audit.reference}.columns.subgroups."
        if stage.simulated and not stage.budget:
            yield ".mechanisms.simulated: needs a `budget` to spend."
