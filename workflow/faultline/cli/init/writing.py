"""A finished draft as the text of a config."""

import json
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from faultline.cli.init.draft import Draft, Keys
from faultline.cli.init.trials import are_colour_photos, seconds_per_call
from faultline.config.inputs import Preprocessing
from faultline.config.models import HUB_PREFIX, Model
from faultline.data.samples import Samples
from faultline.models.hub import DINO_REPOSITORY
from faultline.models.image_input import ImageInput
from faultline.models.row_input import RowInput
from faultline.models.spec import ModelSpec
from faultline.stages.probes.plan import suitable_probes
from faultline.stages.probes.stage import MIN_WRITING_SIDE
from faultline.stages.regions.plan import virtual_image_count
from faultline.stages.regions.stage import Regions

_ALWAYS_WRITTEN = ("size", "channels", "layout", "divide_by", "mean", "std")  # of `preprocess`
_MAX_MINUTES = 10  # a stage that would take longer is written as a comment
_ROBUSTNESS_CALLS_PER_SAMPLE = 16
_MIN_CLASS_SIZE = 20  # before what goes with a class can be told


@dataclass(frozen=True)
class _RegionsLine:
    triplets: int  # for each group
    why_off: str  # blank if the stage is on


@dataclass(frozen=True)
class _RobustnessLine:
    perturbations: list[str]  # empty for the defaults
    why_off: str


def render_config(
    draft: Draft,
    name: str,
    spec: ModelSpec | None,
    datasets: dict[str, Keys],
    samples: Samples,
    left_out: list[str],
) -> str:
    """`name` is the model's, and `samples` are the reference's. Logged predictions have no spec.

    `left_out` says why columns got no role.
    """
    model = draft.checked_model()
    model_keys = _model_keys(model, spec)
    preprocess = {}
    if spec and isinstance(spec.input, ImageInput):
        preprocess = _preprocess_keys(model, spec.input)
    regions = None
    robustness = None
    probes = []
    has_scenes = False
    has_one_task_per_audit = not model.multi_label or draft.targets
    is_weighted = any(keys["columns"].get("weight") for keys in datasets.values())
    if spec and has_one_task_per_audit and not is_weighted:
        seconds = seconds_per_call(spec, samples)
        robustness = _plan_robustness(draft, spec, seconds, samples)
        probes = _plan_probes(spec, model, datasets["reference"])
        has_scenes = _has_two_large_classes(samples) and are_colour_photos(spec, samples)
        if preprocess:
            regions = _plan_regions(draft, spec, seconds, samples)

    has_masks = samples.masks or samples.boxes

    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters.update(yaml=_to_yaml, wrapped=_wrap_list, comment=_to_one_line)
    return templates.get_template("config.yaml.jinja").render(
        name=name,
        model=model_keys,
        preprocess=preprocess,
        spec=spec,
        notes=draft.notes,
        spare_subgroups=draft.spare_subgroups,
        datasets=datasets,
        audits=_target_audits(draft.targets, model_keys["classes"]) or {name: None},
        labelled=bool(samples.labels) and not is_weighted,
        is_weighted=is_weighted,
        left_out=left_out,
        regions=regions,
        robustness=robustness,
        probes=probes,
        object_finder=HUB_PREFIX + DINO_REPOSITORY if has_scenes and not has_masks else "",
        describes=has_scenes and find_spec("tokenizers"),
    )


def name_from_path(path: Path, taken: Collection[str] = ()) -> str:
    """A name for a model, dataset or audit, after its file."""
    stem = path.absolute().parent.name if path.stem.lower() == "metadata" else path.stem
    name = re.sub(r"[^\w.-]+", "_", stem.removesuffix(".csv"))
    name = name.strip("_.-")[:60] or "unnamed"
    while name in taken:
        name += "_2"
    return name


def _target_audits(targets: list[str], classes: list[str]) -> dict[str, str]:
    """The target of each audit, by the audit's name."""
    audits = {}
    for target in targets:
        name = name_from_path(Path(f"{target}.x"))  # with a suffix to lose, so that it keeps dots
        audits[f"{name}_{classes.index(target)}"] = target
    return audits


def _model_keys(model: Model, spec: ModelSpec | None) -> Keys:
    """Those that were set, apart from `preprocess`."""
    model_input = spec.input if spec else None
    # The model's own `features` settles their order, which matters only in a matrix.
    takes_matrix = isinstance(model_input, RowInput) and (
        len(model_input.columns) > len(model_input.ports)
    )
    left_out = {"preprocess"} if takes_matrix else {"features", "preprocess"}
    return model.model_dump(mode="json", exclude_unset=True, exclude=left_out)


def _preprocess_keys(model: Model, image_input: ImageInput) -> Keys:
    values = {key: getattr(image_input, key) for key in _ALWAYS_WRITTEN}
    # A default is written too if it was set, or the files beside the model would overrule it.
    values |= model.preprocess.model_dump(exclude_unset=True)
    return {key: values[key] for key in Preprocessing.model_fields if key in values}


def _plan_probes(spec: ModelSpec, model: Model, reference: Keys) -> list[str]:
    is_tiny = isinstance(spec.input, ImageInput) and min(spec.input.size) < MIN_WRITING_SIDE
    reads_pairs = isinstance(reference["columns"].get("text"), list)
    if is_tiny or reads_pairs:
        return []
    classes = model.classes if isinstance(model.classes, list) else []
    columns = spec.input.columns if isinstance(spec.input, RowInput) else []
    return [*suitable_probes(spec.input.input_kind, classes, [column.name for column in columns])]


def _has_two_large_classes(samples: Samples) -> bool:
    sizes = Counter(filter(None, samples.labels or []))
    return sum(size >= _MIN_CLASS_SIZE for size in sizes.values()) >= 2


def _plan_robustness(
    draft: Draft, spec: ModelSpec, call_seconds: float, samples: Samples
) -> _RobustnessLine:
    perturbations = []
    if isinstance(spec.input, RowInput):
        perturbations = ["measurement_noise", "rounding", "entry_errors"]
        if any(column.takes_blanks for column in spec.input.columns):
            perturbations.append("missing_cells")
    calls_per_audit = len(samples) + _ROBUSTNESS_CALLS_PER_SAMPLE * min(len(samples), 500)
    n_audits = len(draft.targets) or 1
    minutes = calls_per_audit * n_audits * call_seconds / 60
    why_off = ""
    if not samples.labels:
        why_off = "needs labels"
    elif minutes > _MAX_MINUTES:
        why_off = f"what everyday changes cost; about {minutes:,.0f} minutes"
    return _RobustnessLine(perturbations, why_off)


def _plan_regions(
    draft: Draft, spec: ModelSpec, call_seconds: float, samples: Samples
) -> _RegionsLine:
    labels = samples.labels if samples.labels and not draft.targets else [""] * len(samples)
    group_of_sample = zip(labels, *samples.subgroups.values(), strict=True)
    ids_by_group = defaultdict(set)
    for group, id_code in zip(group_of_sample, samples.id_codes(), strict=True):
        ids_by_group[group].add(id_code)
    n_groups = sum(len(ids) >= 3 for ids in ids_by_group.values())
    n_classes = max(2, spec.width)
    if draft.targets:  # each target has an audit of two classes
        n_groups *= 2 * len(draft.targets)
        n_classes = 2
    triplets = max(1, min(50, 500 // len(set(labels))))
    calls_per_triplet = virtual_image_count(1, Regions(), n_classes)
    minutes = n_groups * triplets * calls_per_triplet * call_seconds / 60
    why_off = ""
    if not (samples.labels and n_groups):
        why_off = "needs a class and subgroup with three labelled ids"
    elif minutes > _MAX_MINUTES:
        why_off = f"where the model falls back between samples; up to {minutes:,.0f} minutes"
    return _RegionsLine(triplets, why_off)


def _to_yaml(value: object) -> str:
    """As JSON, which is YAML in which text stays text."""
    return json.dumps(value, ensure_ascii=False, default=str)


def _to_one_line(text: str) -> str:
    return " ".join(text.split())


def _wrap_list(names: list[str], indent: int = 6) -> str:
    """A long list over several lines, broken only between names."""
    # Meanwhile, NUL stands in for the spaces within a name.
    text = ", ".join(_to_yaml(name).replace(" ", "\0") for name in names)
    lines = textwrap.wrap(text, 84, break_long_words=False, break_on_hyphens=False)
    line_break = "\n" + " " * indent
    return "[" + line_break.join(lines).replace("\0", " ") + "]"
