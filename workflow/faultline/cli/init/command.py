"""The steps of `faultline init`, in order."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from faultline.cli.init.columns import (
    find_column,
    find_label_column,
    find_training_split,
    guess_display_column,
    guess_file_column,
    guess_id,
    guess_key_column,
    guess_subgroups,
    guess_text_columns,
    held_out_filter,
    lists_files,
    names_each_row,
    read_whole_table,
)
from faultline.cli.init.draft import Draft, Keys
from faultline.cli.init.features import guess_categories, guess_features, guess_weight
from faultline.cli.init.inputs import check_score_output, guess_input_settings, guess_sample_columns
from faultline.cli.init.joining import draft_join, with_joined_columns
from faultline.cli.init.labels import guess_classes, guess_labels, parse_classes
from faultline.cli.init.logged import complete_scale, describe_predictions, guess_predictions
from faultline.cli.init.logged_classes import find_log_columns, guess_log_classes
from faultline.cli.init.model_files import model_files
from faultline.cli.init.roles import describe_roles
from faultline.cli.init.trials import try_on_labels
from faultline.cli.init.verification import verify_log
from faultline.cli.init.writing import name_from_path, render_config
from faultline.config.datasets import Dataset
from faultline.config.schema import overlaid
from faultline.data.availability import find_unavailable
from faultline.data.column_roles import Split, guess_training_split, is_split_name, plain_attributes
from faultline.data.datasets import read_samples
from faultline.data.folders import canonical_split
from faultline.data.kinds import IMAGES
from faultline.data.samples import Samples
from faultline.data.tables import Table
from faultline.errors import FaultlineError, listing
from faultline.models.decision import Decision, reading_remarks
from faultline.models.graph import Graph
from faultline.models.shipped import ShippedSettings, find_onnx_file
from faultline.models.spec import ModelSpec

# The topic of the note on each key that can come with a model.
_NOTE_TOPICS = {
    "classes": "Classes",
    "preprocess": "Preprocessing",
    "multi_label": "Multi-label",
    "text": "Tokenizer",
    "audio": "Sound",
}
# Keys of the reference that do not go for other rows of its table, and for another table.
_KEYS_OF_ITS_ROWS = ("where", "part", "corrections")
_KEYS_OF_ITS_TABLE = ("root", "suffix", "where", "part", "sheet")


def init(
    model: str | None,
    tables: list[Path],
    join: Path | None,
    candidate: list[Path],
    label: str | None,
    classes: list[str] | None,
    settings: list[str],
    output: Path,
) -> int:
    """Write a config, and print what was guessed. The parameters are the command's flags."""
    if output.exists():
        raise FaultlineError(f"{output} exists already. Remove it, or name another file with -o.")
    with model_files(model) as files:
        draft = Draft.from_settings(settings)
        config, lines = _draft_config(draft, files.path, tables, join, candidate, label, classes)
    _write(output, files.with_addresses(config))
    lines.append(f"Wrote {output}. Read it, then: faultline check {output}")
    print(files.with_addresses("\n".join(lines)))
    return 0


def _draft_config(
    draft: Draft,
    model: Path | None,
    tables: list[Path],
    join: Path | None,
    candidate: list[Path],
    label: str | None,
    classes: list[str] | None,
) -> tuple[str, list[str]]:
    """The config's text, and the lines that say what was guessed."""
    table, join, label = _sort_out_files(tables, join, label)
    label = label or draft.columns.get("label")
    reference = read_whole_table(table, label, draft.user_dataset.get("sheet"))
    reference = draft_join(draft, reference, join)
    draft.dataset["table"] = table.as_posix()
    split = find_training_split(reference, draft.user_dataset.get("where", {}), [str(label)])
    if split:
        draft.dataset["where"] = held_out_filter(split)
    elif canonical_split(table.stem) == "train":
        draft.notes["Rows"] = f"all of {table.name}. The model must have been fitted on other data."
    if class_names := parse_classes(classes):
        draft.model["classes"] = class_names
        draft.are_classes_given = True
        draft.notes["Classes"] = "as given."

    spec = None
    if model:
        spec = _draft_onnx_model(draft, reference, model, label)
    else:
        _draft_logged_model(draft, reference, label)
    datasets = _draft_datasets(draft, candidate, split)
    if not model:
        verify_log(draft, datasets)

    samples = draft.read_samples()
    checked_model = draft.checked_model()
    assert isinstance(checked_model.classes, list)
    decision = Decision(checked_model.classes, multi_label=checked_model.multi_label)
    draft.targets = _choose_targets(draft, decision, samples)
    roles, left_out = describe_roles(draft, reference)
    name = name_from_path(model or table)
    config = render_config(draft, name, spec, datasets, samples, left_out)

    if draft.targets:
        decision = replace(decision, target=draft.targets[0])
    lines = ["Columns:", *(f"  {line}" for line in roles + left_out)]
    lines += [f"{topic}: {note}" for topic, note in draft.notes.items()]
    lines += samples.remarks
    lines += reading_remarks(samples, decision, spec)
    if spec:
        lines += spec.remarks
    return config, lines


def _sort_out_files(
    tables: list[Path], join: Path | None, label: str | None
) -> tuple[Path, Path | None, str | None]:
    """A second `--table`, or a file after `--label`, is what `--join` is for."""
    table, *second_files = tables
    if label and Path(label).suffix and Path(label).is_file():
        second_files.append(Path(label))
        label = None
    second_files += [join] if join else []
    if len(second_files) > 1:
        raise FaultlineError("Only one file can be joined. Give new data with --candidate.")
    return table, next(iter(second_files), None), label


def _write(output: Path, text: str) -> None:
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text + "\n", "utf-8")
    except OSError as error:
        raise FaultlineError(f"{output}: {error.strerror}. Name another file with -o.") from error


def _choose_targets(draft: Draft, decision: Decision, samples: Samples) -> list[str]:
    """One audit takes all of a multi-label model's classes, unless a row may lack some of them."""
    # Reading the labels also refuses any that name no class.
    is_labelled = {task.target: task.truth(samples) >= 0 for task in decision.tasks()}
    if not decision.multi_label:
        return []
    if draft.targets:
        return draft.targets
    if len({mask.tobytes() for mask in is_labelled.values()}) == 1:
        return []
    return [str(target) for target, mask in is_labelled.items() if mask.any()]


# The model and its reference


def _draft_onnx_model(draft: Draft, table: Table, model: Path, label: str | None) -> ModelSpec:
    graph = Graph(Path(find_onnx_file(model.as_posix())))
    _add_shipped_settings(draft, graph)
    spec = None
    with draft.collecting_questions():
        check_score_output(draft, graph)
    with draft.collecting_questions():
        guess_sample_columns(draft, table, graph, find_label_column(table, label))
        if not draft.questions:
            spec = guess_input_settings(draft, graph)
    if spec and spec.independent and "multi_label" not in draft.model_keys:
        draft.model["multi_label"] = True
        draft.notes["Multi-label"] = "its scores do not sum to 1."

    n_outputs = spec.width if spec else _guess_n_outputs(draft, graph)
    n_classes = 2 if n_outputs == 1 else n_outputs
    sum_to_one = bool(spec and spec.scores == "probabilities" and not spec.independent)
    with draft.collecting_questions():
        guess_labels(draft, table, label, _taken_columns(draft), n_classes)
        order_guessed = guess_classes(draft, table, n_outputs, scores_sum_to_one=sum_to_one)
    draft.raise_questions()
    assert spec

    _draft_groups(draft, table, [])
    _draft_categories(draft, table)
    samples = draft.read_samples()
    if _repeats_files_with_one_label(samples):  # such as a row for each box
        draft.dataset["repeated_files"] = "merge"
        samples = draft.read_samples()
    if samples.labels:
        try_on_labels(draft, spec, samples, order_guessed=order_guessed)
    if spec.input.input_kind is IMAGES:
        note = "as given." if samples.labels else "not checked, for lack of labels. Confirm it."
        draft.notes.setdefault("Preprocessing", note)
    return spec


def _add_shipped_settings(draft: Draft, graph: Graph) -> None:
    """Take the keys that the model's metadata and the files beside it give."""
    shipped = ShippedSettings(graph.path.as_posix())
    draft.model = overlaid(shipped.keys, draft.model) | {"path": graph.path.as_posix()}
    for key, source in shipped.sources.items():
        draft.notes.setdefault(_NOTE_TOPICS[key], f"from {source}.")
    if shipped.unsupported and not {"preprocess", "audio"} & set(draft.user_model):
        draft.questions.append(f"{shipped.unsupported} Give it with --set preprocess.KEY=VALUE.")


def _guess_n_outputs(draft: Draft, graph: Graph) -> int:
    """For a model that could not be run. It is 0 if nothing tells."""
    if draft.model.get("classes"):
        return len(draft.model["classes"])
    for port in graph.outputs:
        if port.shape and "float" in port.dtype:
            return port.shape[-1] or 0
    return 0


def _repeats_files_with_one_label(samples: Samples) -> bool:
    if samples.text:
        return False
    n_files = len(set(samples.sources))
    pairs = set(zip(samples.sources, samples.labels or samples.sources, strict=True))
    return n_files < len(samples) and len(pairs) == n_files


def _draft_logged_model(draft: Draft, table: Table, label: str | None) -> None:
    draft.model["predictions"] = {} if draft.names_predictions else {"scores": ["-"]}  # for now
    given_scale = {} if draft.names_predictions else draft.user_model.pop("predictions", {})
    columns = find_log_columns(draft, table, label)
    with draft.collecting_questions():
        guess_log_classes(draft, table, label, columns)
    # Matching columns to classes needs the classes, but that there are no columns is clear anyway.
    if not draft.questions or not columns.names:
        draft.model.setdefault("classes", ["0", "1"])
        with draft.collecting_questions():
            if draft.names_predictions:
                complete_scale(draft, table, columns)
            else:
                guess_predictions(draft, table, columns, given_scale)
    draft.raise_questions()
    describe_predictions(draft)

    logged = draft.checked_model().predictions
    assert logged
    used = [str(find_column(table, name)) for name in logged.columns]
    draft.prediction_columns = list(dict.fromkeys([*used, *columns.names]))
    draft.dataset["columns"] |= guess_display_column(table)
    _draft_groups(draft, table, draft.prediction_columns)
    if not lists_files(table):
        taken = [*_taken_columns(draft), *draft.prediction_columns, *draft.joined_columns]
        taken += [str(draft.columns[role]) for role in ("id", "weight")]
        draft.dataset["columns"]["features"] = guess_features(table, taken)
    _draft_categories(draft, table)


def _draft_categories(draft: Draft, table: Table) -> None:
    if not draft.is_settled("columns.categories"):
        features = draft.checked_dataset().columns.features
        draft.dataset["columns"]["categories"] = guess_categories(table, features)


def _taken_columns(draft: Draft) -> list[str]:
    """The columns that hold the samples, and any labels."""
    columns = draft.columns
    text = columns.get("text")
    taken = [columns.get("path")]
    taken += text if isinstance(text, list) else [text]
    if "label" not in draft.dataset["columns"]:  # later, a feature may also be a subgroup
        taken += columns.get("features", [])
    taken += draft.one_hot_columns or [columns.get("label")]
    return [name for name in taken if name]


def _draft_groups(draft: Draft, table: Table, prediction_columns: list[str]) -> None:
    """Fill in the weights, the id, the key and the subgroups."""
    guessed = draft.dataset["columns"]
    taken = _taken_columns(draft) + prediction_columns
    guessed["weight"] = guess_weight(draft, table, taken + guessed.get("features", []))
    taken += filter(None, [draft.columns["weight"]])
    attributes = plain_attributes(guessed.get("features", []))
    guessed["id"], pattern = guess_id(table, draft.columns.get("path"), taken + attributes)
    id_column = draft.columns["id"]
    if not (draft.columns.get("path") or draft.columns.get("text")):
        guessed["key"] = guess_key_column(table, [*taken, str(id_column)])
    if not id_column:
        draft.notes["Ids"] = "none, so each row stands alone."
    if pattern and "id" not in draft.user_dataset.get("columns", {}):
        draft.dataset["id_pattern"] = pattern
        draft.notes["Ids"] = f"`{pattern}` within {id_column}."

    labels = table.columns.get(draft.columns["label"], [""] * len(table.rows))
    subgroups = guess_subgroups(
        table,
        [*taken, *draft.model["classes"], id_column],
        labels,
        draft.user_dataset.get("decimal"),
    )
    guessed["subgroups"] = subgroups.columns
    draft.spare_subgroups = subgroups.spare
    draft.dataset["bins"] = {
        name: cuts for name, cuts in subgroups.bins.items() if name in draft.columns["subgroups"]
    }


# The other datasets


def _draft_datasets(draft: Draft, candidates: list[Path], split: Split | None) -> dict[str, Keys]:
    datasets = {"reference": draft.dataset_keys | {"columns": draft.columns}}
    for path in candidates:
        with draft.collecting_questions():
            name = name_from_path(path, taken={*datasets, "training"})
            datasets[name] = _draft_candidate(draft, path)
    draft.raise_questions()
    training = _draft_training(draft, split) if split else None
    if training:
        datasets["training"] = training
    return datasets


def _draft_training(draft: Draft, split: Split) -> Keys | None:
    """The dataset of the reference table's training rows, unless all their files are absent."""
    keys = {key: value for key, value in draft.dataset_keys.items() if key not in _KEYS_OF_ITS_ROWS}
    keys |= {"columns": draft.columns, "where": {split.column: split.training}}
    needs_files = "path" in draft.model
    samples = read_samples(Dataset.model_validate(keys), files=needs_files)
    absent = find_unavailable(samples, decode=False) if needs_files else {}
    if len(absent) == len(samples):
        draft.notes["Rows"] = "those of the training split are left out, and have no files here."
        return None
    draft.notes["Rows"] = f"the {len(samples):,} of the training split are the `training` data."
    if absent:
        keys["unreadable"] = "skip"
    return keys


def _draft_candidate(draft: Draft, path: Path) -> Keys:
    """A further table, read as the reference is, with those of its columns that it has."""
    reference = draft.checked_dataset()
    table = read_whole_table(path, reference.columns.label)
    join = None
    if reference.join:
        with suppress(FaultlineError):  # the second file has nothing on these rows
            second = read_whole_table(Path(reference.join.table), sheet=reference.join.sheet)
            table = with_joined_columns(table, second, reference.join)
            join = draft.dataset_keys["join"]
    if missing := [name for name in reference.columns.features if not find_column(table, name)]:
        raise FaultlineError(f"{path} lacks the feature(s) {listing(missing)}. Add them.")
    keys = {
        key: value for key, value in draft.dataset_keys.items() if key not in _KEYS_OF_ITS_TABLE
    }
    subgroups = [name for name in reference.columns.subgroups if _filled_column(table, name)]
    key_column = _filled_column(table, reference.columns.key)
    columns: Keys = draft.columns | {
        "subgroups": subgroups,
        "label": _filled_column(table, reference.columns.label),
        "id": _filled_column(table, reference.columns.id),
        "weight": _filled_column(table, reference.columns.weight),
        "key": key_column if key_column and names_each_row(table.columns[key_column]) else None,
    }
    one_hot = reference.one_hot.get(reference.columns.label or "")
    if one_hot and all(find_column(table, name) for name in one_hot):
        columns["label"] = reference.columns.label
    else:
        keys.pop("one_hot", None)

    if "predictions" in draft.model:
        columns |= {"text": None, "path": None}
        columns |= guess_display_column(table)
    elif reference.columns.text:
        has_same_texts = all(_filled_column(table, name) for name in reference.columns.texts)
        columns["text"] = reference.columns.text if has_same_texts else guess_text_columns(table)
    elif columns.get("path"):
        file_column = guess_file_column(table, {})
        columns["path"] = file_column.name
        keys |= file_column.dataset_keys

    if reference.id_pattern or not (columns["id"] or reference.independent_rows):
        attributes = plain_attributes([*subgroups, *reference.columns.features])
        taken = [columns["label"], *attributes, *reference.columns.texts]
        columns["id"], keys["id_pattern"] = guess_id(table, columns.get("path"), taken)
    return keys | {
        "table": path.as_posix(),
        "join": join,
        "columns": columns,
        "bins": {name: cuts for name, cuts in reference.bins.items() if name in subgroups},
        "where": _candidate_filter(draft, reference, table, taken=[columns["label"]]),
    }


def _filled_column(table: Table, name: str | None) -> str | None:
    """The table's column of this name, if it has one with any value."""
    column = find_column(table, name) if name else None
    return column if column and any(table.columns[column]) else None


def _candidate_filter(draft: Draft, reference: Dataset, table: Table, taken: list[str]) -> Keys:
    """The `where` that leaves out a candidate's training rows."""
    if split := find_training_split(table, reference.where, taken):
        return held_out_filter(split)
    if not guess_training_split(table, taken):
        return {}
    # What was said of the reference's splits goes for a candidate's that are just as unclear.
    split_columns = filter(is_split_name, reference.where)
    return {name: draft.dataset_keys["where"][name] for name in split_columns}
