"""`faultline init`: a commented config, from what a model and a table show."""

import json
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from faultline.cli import guessing
from faultline.cli.check import THREADS
from faultline.core.config.datasets import Columns, Dataset
from faultline.core.config.models import Model, Wiring
from faultline.core.data.availability import unavailable
from faultline.core.data.datasets import read_samples
from faultline.core.data.images import open_image
from faultline.core.data.labels import read_classes
from faultline.core.data.samples import Samples
from faultline.core.data.sounds import is_sound
from faultline.core.data.spelling import fold_header
from faultline.core.data.tables import Table
from faultline.core.errors import FaultlineError, listing
from faultline.core.models.decision import Decision
from faultline.core.models.describe import describe
from faultline.core.models.graph import Graph
from faultline.core.models.image_input import ImageInput
from faultline.core.models.spec import ModelSpec
from faultline.runner.config.loading import parse_config
from faultline.stages.performance.conventions import CONFIGURED, Trial, rank_conventions

_TRIED, _USUAL_SIDE = 200, 224


@dataclass
class _Classes:
    names: list[str]
    origin: str
    by_index: bool = False
    guessed: bool = False


def init(
    model: Path,
    table: Path,
    candidate: list[Path],
    label: str | None,
    classes: list[str] | None,
    settings: list[str],
    output: Path,
) -> int:
    if output.exists():
        raise FaultlineError(f"{output} exists already. Remove it, or name another file with -o.")
    keys, whole = _keys(settings), guessing.read_whole(table, label)
    notes: list[str] = []
    given = _model(keys)
    plain = Dataset(table=str(table), columns=Columns(path=guessing.path_column(whole)))
    listed = read_samples(plain)
    if given.kind != "image" or all(map(is_sound, listed.sources)):
        raise FaultlineError(f"`init` writes configs for images. {guessing.OTHER_KINDS}")
    spec = _described(model, given.wiring(), listed, notes)
    assert isinstance(spec.input, ImageInput)
    columns, spare = guessing.guess_columns(whole, label, max(spec.width, 2))
    named = _classes(classes, Graph(model), whole, columns.label, max(spec.width, 2))
    dataset = Dataset(table=str(table), columns=columns, label_is_index=named.by_index)
    samples = read_samples(dataset)
    multi_label = spec.independent if given.multi_label is None else given.multi_label

    form, origin = spec.input, "Not checked, for lack of labels: confirm these values."
    if columns.label:
        threshold = given.threshold if isinstance(given.threshold, float) else 0.5
        best = _best_convention(spec, named, samples, threshold, bool(multi_label))
        if not {"channels", "divide_by", "mean", "std"} & given.preprocess.model_fields_set:
            form = best.input
        origin = f"Of the common conventions, {best.name} did best: {best.accuracy:.1%} right."
    notes += [
        f"Label: {columns.label or 'none'}. Classes: {named.origin}",
        f"Preprocessing: {origin}",
    ]

    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters.update(yaml=_flow, wrapped=_wrapped)
    groups = _largest_group(samples)
    text = templates.get_template("config.yaml.jinja").render(
        output=output,
        name=_name(model, set()),
        model=model,
        spec=spec,
        form=form,
        origin=origin,
        extra={
            key: getattr(given, key) for key in keys if key not in ("preprocess", "multi_label")
        },
        multi_label=multi_label if spec.independent or multi_label else None,
        classes=named,
        datasets={"reference": dataset} | _candidates(candidate, dataset),
        spare=spare,
        regions=bool(columns.label) and groups >= 3,
        triplets=max(1, min(50, 500 // len(set(samples.labels or [""])))),
        targets={_name(Path(f"{c}.x"), set()) + f"_{i}": c for i, c in enumerate(named.names)},
    )
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text + "\n", "utf-8")
    except OSError as error:
        raise FaultlineError(f"{output}: {error.strerror}. Name another file with -o.") from error
    print("\n".join([*notes, f"Wrote {output}. Read it, then: faultline check {output}"]))
    return 0


def _keys(settings: list[str]) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for setting in settings:
        key, _, value = setting.partition("=")
        section, _, last = key.rpartition(".")
        try:
            (keys.setdefault(section, {}) if section else keys)[last] = yaml.load(
                value, yaml.BaseLoader
            )
        except yaml.YAMLError as error:
            raise FaultlineError(f"--set {setting}: write the value as in the config.") from error
    return keys


def _model(keys: dict[str, Any]) -> Model:
    """The keys of --set, checked as they would be in a config."""
    if taken := {"path", "classes", "train", "pretrained"} & set(keys):
        raise FaultlineError(f"--set cannot give {listing(taken)}. Use --model and --classes.")
    raw = {
        "models": {"model": {"path": "-", "classes": ["0", "1"], **keys}},
        "datasets": {"d": {"table": "-"}},
        "audits": {"a": {"model": "model", "reference": "d"}},
    }
    if str(keys.get("multi_label")).lower() in ("true", "yes"):
        raw["audits"] = {"a": {"model": "model", "reference": "d", "target": "1"}}
    return parse_config(raw, "--set").models["model"]


def _described(model: Path, wiring: Wiring, samples: Samples, notes: list[str]) -> ModelSpec:
    graph = Graph(model)
    free = sum(axis is None for axis in (graph.inputs[0].shape or (None,) * 4)[1:]) >= 2
    if free and not wiring.preprocess.size:
        sizes = {open_image(Path(source)).size for source in _readable(samples, 10).sources}
        width, height = sizes.pop() if len(sizes) == 1 else (_USUAL_SIDE,) * 2
        wiring.preprocess.size = (
            (height, width) if max(width, height) <= 512 else (_USUAL_SIDE,) * 2
        )
        notes.append(
            f"Size: the model takes any, so {list(wiring.preprocess.size)} is a guess. "
            "Set the size that it was trained at."
        )
    try:
        return describe(model, wiring)
    except FaultlineError as error:
        raise FaultlineError(f"{error} Here, use --set KEY=VALUE for any key.") from error


def _readable(samples: Samples, most: int) -> Samples:
    rows = [i for i in range(len(samples)) if not samples.labels or samples.labels[i]]
    spread = samples.take(
        [rows[i * len(rows) // most] for i in range(most)] if len(rows) > most else rows
    )
    broken = unavailable(spread, decode=True, threads=THREADS)
    if len(broken) == len(spread):
        raise FaultlineError(
            f"{spread.place(0)}: {spread.sources[0]}: {broken[0]}. Check the files."
        )
    return spread.take([index for index in range(len(spread)) if index not in broken])


def _classes(
    given: list[str] | None, graph: Graph, table: Table, label: str | None, count: int
) -> _Classes:
    labels = guessing.values_of(table, label) if label else []
    numbered = guessing.are_positions(labels, count)
    names = read_classes(Path(given[0]), None) if given and len(given) == 1 else given or []
    if names and len(names) != count:
        raise FaultlineError(f"--classes gives {len(names)} names, and the model needs {count}.")
    if names or len(names := guessing.stored_classes(graph)) == count:
        by_index = bool(labels) and numbered and not any(name.isdigit() for name in names)
        return _Classes(names, "as given." if given else "from the model's metadata.", by_index)
    if numbered:
        names = (
            guessing.position_names(table, label, count) if label else list(map(str, range(count)))
        )
        return _Classes(names, "numbered in output order.", names[0] != "0")
    if len(labels) != count:
        raise FaultlineError(
            f"{table.path}: the column {label!r} holds {len(labels)} classes ({listing(labels)}), "
            f"and the model has {count}. Give all of them, in output order, with --classes."
        )
    return _Classes(labels, "a guess, in alphabetical order. Confirm it.", guessed=True)


def _best_convention(
    spec: ModelSpec, classes: _Classes, samples: Samples, threshold: float, multi_label: bool
) -> Trial:
    """Also turns a guessed order of two classes round, where that fits the labels better."""
    assert isinstance(spec.input, ImageInput)
    tried, form = _readable(samples, _TRIED), spec.input

    def best(names: list[str]) -> Trial:
        decision = Decision(names, threshold, multi_label, names[0] if multi_label else None)
        decision.truth(samples)
        trials = rank_conventions(spec, form, decision, tried, THREADS)
        usual = next(trial for trial in trials if trial.name == CONFIGURED)
        usual.name = "the default"
        return trials[0]

    found = best(classes.names)
    if classes.guessed and len(classes.names) == 2 and found.accuracy < 0.8:
        turned = best(classes.names[::-1])
        if turned.beats(found) and turned.accuracy > max(0.7, found.accuracy + 0.1):
            classes.names, found = classes.names[::-1], turned
            classes.origin = "a guess, in the order that fits the labels. Confirm it."
    return found


def _largest_group(samples: Samples) -> int:
    groups: dict[tuple[str, ...], set[int]] = {}
    columns = [samples.labels or [""] * len(samples), *samples.subgroups.values()]
    for id_code, *values in zip(samples.id_codes(), *columns, strict=True):
        groups.setdefault(tuple(values), set()).add(id_code)
    return max(map(len, groups.values()))


def _candidates(paths: list[Path], reference: Dataset) -> dict[str, Dataset]:
    """Each with those of the reference's columns that it has."""
    found: dict[str, Dataset] = {}
    for path in paths:
        table, like = guessing.read_whole(path, reference.columns.label), reference.columns
        has = {fold_header(name): name for name, cells in table.columns.items() if any(cells)}
        columns = Columns(
            path=guessing.path_column(table),
            label=has.get(fold_header(like.label or "")),
            id=has.get(fold_header(like.id or "")),
            subgroups=[has[n] for n in map(fold_header, like.subgroups) if n in has],
        )
        changes = {"table": str(path), "columns": columns}
        found[_name(path, {"reference", *found})] = reference.model_copy(update=changes)
    return found


def _name(path: Path, taken: set[str]) -> str:
    stem = path.absolute().parent.name if path.stem.lower() == "metadata" else path.stem
    name = re.sub(r"[^\w.-]+", "_", stem).strip("_.-")[:60] or "unnamed"
    while name in taken:
        name += "_2"
    return name


def _flow(value: Any) -> str:
    """As JSON, which is YAML in which text stays text."""
    return json.dumps(value, ensure_ascii=False, default=str)


def _wrapped(names: list[str]) -> str:
    """A long list over several lines, broken only between names."""
    text = " ".join(_flow(name).replace(" ", "\0") + "," for name in names).rstrip(",")
    lines = textwrap.wrap(text, 84, break_long_words=False, break_on_hyphens=False)
    return "[" + "\n      ".join(lines).replace("\0", " ") + "]"
