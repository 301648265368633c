"""The steps of `faultline init`, in order."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from faultline.cli.init import inputs, labelling, logged, roles
from faultline.cli.init.candidates import candidate_keys
from faultline.cli.init.draft import Draft
from faultline.cli.init.trials import try_on_labels
from faultline.cli.init.writing import config_text, file_name
from faultline.config.datasets import Dataset
from faultline.config.schema import overlaid
from faultline.data.availability import find_unavailable
from faultline.data.column_roles import Split, plain_attributes
from faultline.data.datasets import read_samples
from faultline.data.folders import canonical_split
from faultline.data.samples import Samples
from faultline.data.tables import Table
from faultline.errors import FaultlineError, listing
from faultline.models.decision import Decision, reading_remarks
from faultline.models.graph import Graph
from faultline.models.shipped import ShippedSettings, find_onnx_file
from faultline.models.spec import ModelSpec

_TOPICS = {"classes": "Classes", "preprocess": "Preprocessing", "multi_label": "Multi-label"}
_TOPICS |= {"text": "Tokenizer", "audio": "Sound"}
_CHOOSING = ("where", "part", "corrections")  # these are about the reference's rows


def init(
    model: Path | None,
    table: Path,
    candidate: list[Path],
    label: str | None,
    classes: list[str] | None,
    settings: list[str],
    output: Path,
) -> int:
    if output.exists():
        raise FaultlineError(f"{output} exists already. Remove it, or name another file with -o.")
    draft = Draft.of(settings)
    label = label or draft.columns.get("label")
    whole = roles.read_whole(table, label, draft.set_dataset.get("sheet"))
    draft.dataset["table"] = table.as_posix()
    split = roles.training_rows(whole, draft.set_dataset.get("where", {}), [str(label)])
    if split:
        draft.dataset["where"] = roles.held_out(split)
    elif canonical_split(table.stem) == "train":
        draft.notes["Rows"] = f"all of {table.name}. The model must have been fitted on other data."
    if names := labelling.given_classes(classes):
        draft.model["classes"], draft.notes["Classes"] = names, "as given."
    spec = _with_model(draft, whole, model, label) if model else None
    if not model:
        _with_log(draft, whole, label)
    datasets = {"reference": draft.dataset_keys | {"columns": draft.columns}}
    for path in candidate:
        with draft.asking():
            datasets[file_name(path, {*datasets, "training"})] = candidate_keys(draft, path)
    draft.ask()
    if split:
        datasets |= _training_data(draft, split)

    samples, own = draft.samples(), draft.checked_model()
    assert isinstance(own.classes, list)
    decision = Decision(own.classes, multi_label=own.multi_label)
    draft.targets = _targets(draft, decision, samples)
    decision = replace(decision, target=next(iter(draft.targets), None))
    text = config_text(draft, file_name(model or table, set()), spec, datasets, samples)
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text + "\n", "utf-8")
    except OSError as error:
        raise FaultlineError(f"{output}: {error.strerror}. Name another file with -o.") from error
    remarks = (
        samples.remarks + reading_remarks(samples, decision, spec) + (spec.remarks if spec else [])
    )
    notes = [f"{topic}: {note}" for topic, note in draft.notes.items()]
    print("\n".join([*notes, *remarks, f"Wrote {output}. Read it, then: faultline check {output}"]))
    return 0


def _training_data(draft: Draft, split: Split) -> dict[str, dict[str, Any]]:
    """The dataset of the training rows, by its name, unless all their files are absent."""
    keys = {key: value for key, value in draft.dataset_keys.items() if key not in _CHOOSING}
    keys |= {"columns": draft.columns, "where": {split.column: split.training}}
    called = "path" in draft.model
    samples = read_samples(Dataset.model_validate(keys), files=called)
    absent = find_unavailable(samples, decode=False) if called else {}
    if len(absent) == len(samples):
        draft.notes["Rows"] = "those of the training split are left out, and have no files here."
        return {}
    draft.notes["Rows"] = f"the {len(samples):,} of the training split are the `training` data."
    return {"training": keys | {"unreadable": "skip"} if absent else keys}


def _with_model(draft: Draft, table: Table, model: Path, label: str | None) -> ModelSpec:
    graph, spec = Graph(Path(find_onnx_file(model.as_posix()))), None
    shipped = ShippedSettings(graph.path.as_posix())
    draft.model = overlaid(shipped.keys, draft.model) | {"path": graph.path.as_posix()}
    for key, source in shipped.sources.items():
        draft.notes.setdefault(_TOPICS[key], f"from {source}.")
    if shipped.unsupported and not {"preprocess", "audio"} & set(draft.set_model):
        draft.questions.append(f"{shipped.unsupported} Give it with --set preprocess.KEY=VALUE.")
    with draft.asking():
        inputs.check_output(draft, graph)
    with draft.asking():
        inputs.find_samples(draft, table, graph, labelling.label_column(table, label))
        if not draft.questions:
            spec = inputs.described(draft, graph)
    if spec and spec.independent and "multi_label" not in draft.model_keys:
        draft.model["multi_label"], draft.notes["Multi-label"] = True, "its scores do not sum to 1."
    declared = next((p.shape[-1] for p in graph.outputs if p.shape and "float" in p.dtype), None)
    count = spec.width if spec else len(draft.model.get("classes", [])) or declared or 0
    with draft.asking():
        labelling.find_labels(draft, table, label, _taken(draft), count and max(count, 2))
        exclusive = bool(spec and spec.scores == "probabilities" and not spec.independent)
        guessed = labelling.name_classes(draft, table, count, exclusive=exclusive)
    draft.ask()
    assert spec
    _group(draft, table)
    samples = draft.samples()
    pairs = set(zip(samples.sources, samples.labels or samples.sources, strict=True))
    if not samples.text and len(set(samples.sources)) == len(pairs) < len(samples):
        draft.dataset["repeated_files"] = "merge"  # such as a row for each box
        samples = draft.samples()
    if samples.labels:
        try_on_labels(draft, spec, samples, order_guessed=guessed)
    if spec.input.kind == "image":
        untried = "as given." if samples.labels else "not checked, for lack of labels. Confirm it."
        draft.notes.setdefault("Preprocessing", untried)
    return spec


def _with_log(draft: Draft, table: Table, label: str | None) -> None:
    given = draft.set_model.get("predictions", {})
    names = draft.model.get("classes", [])
    scores, answers = logged.prediction_columns(table, labelling.label_column(table, label), names)
    if given:
        own = draft.checked_model().predictions
        scores, answers = (own.scores, [own.label] if own.label else []) if own else ([], [])
    draft.model["predictions"] = given or {"label": "-"}  # until the classes are known
    count = len(names) or (len(scores) if len(scores) > 2 else 0)
    with draft.asking():
        labelling.find_labels(draft, table, label, scores + answers, count or 2 * bool(scores))
        labelling.name_classes(draft, table, count, exclusive=False)
    if not given and (not draft.questions or not scores + answers):
        with draft.asking():
            logged.find_predictions(draft, table, scores, answers)
    draft.ask()
    draft.dataset["columns"] |= roles.name_column(table)
    _group(draft, table, scores + answers)
    taken = [*_taken(draft), *scores, *answers, str(draft.columns["id"])]
    if not roles.lists_files(table):
        draft.dataset["columns"]["features"] = roles.plain_features(table, taken)


def _taken(draft: Draft) -> list[str]:
    """The columns that hold the samples, and any labels."""
    columns, label = draft.columns, draft.columns.get("label")
    labels = draft.dataset_keys.get("one_hot", {}).get(label, [label])
    features = columns.get("features", []) if "label" not in draft.dataset["columns"] else []
    text = columns.get("text")
    texts = text if isinstance(text, list) else [text]
    return [name for name in (columns.get("path"), *texts, *features, *labels) if name]


def _group(draft: Draft, table: Table, predictions: list[str] | None = None) -> None:
    columns, taken = draft.dataset["columns"], _taken(draft) + (predictions or [])
    attributes = plain_attributes(columns.get("features", []))
    columns["id"], pattern = roles.id_keys(table, draft.columns.get("path"), taken + attributes)
    if not (draft.columns.get("path") or draft.columns.get("text")):
        columns["key"] = roles.key_column(table, [*taken, str(draft.columns["id"])])
    if pattern and "id" not in draft.set_dataset.get("columns", {}):
        draft.dataset["id_pattern"] = pattern
    labels = table.columns.get(draft.columns["label"], [""] * len(table.rows))
    taken += [
        name for name in table.columns if name in (*draft.model["classes"], draft.columns["id"])
    ]
    columns["subgroups"], bins, draft.spare = roles.subgroup_keys(table, taken, labels)
    draft.dataset["bins"] = {k: v for k, v in bins.items() if k in draft.columns["subgroups"]}
    within = f"`{pattern}` within " * ("id_pattern" in draft.dataset)
    draft.notes["Ids"] = f"{within}{draft.columns['id'] or 'none, so each row stands alone'}."
    draft.notes["Subgroups"] = f"{listing(draft.checked_dataset().columns.subgroups) or 'none'}."


def _targets(draft: Draft, decision: Decision, samples: Samples) -> list[str]:
    """One audit takes all of a multi-label model's classes, unless a row may lack some of them."""
    truths = {task.target: task.truth(samples) >= 0 for task in decision.tasks()}
    if not decision.multi_label or draft.targets:
        return draft.targets if decision.multi_label else []
    even = len({own.tobytes() for own in truths.values()}) == 1
    return [] if even else [str(name) for name, own in truths.items() if own.any()]
