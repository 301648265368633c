"""A finished draft as the text of a config."""

import json
import re
import textwrap
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from faultline.cli.init.draft import Draft
from faultline.cli.init.trials import seconds_a_call
from faultline.config.inputs import Preprocessing
from faultline.data.samples import Samples
from faultline.models.image_input import ImageInput
from faultline.models.row_input import RowInput
from faultline.models.spec import ModelSpec
from faultline.stages.regions.plan import virtual_image_count
from faultline.stages.regions.stage import Regions

_ALWAYS = ("size", "channels", "layout", "divide_by", "mean", "std")
_CALLS_A_SAMPLE, _MINUTES = 16, 10


def config_text(
    draft: Draft,
    name: str,
    spec: ModelSpec | None,
    datasets: dict[str, dict[str, Any]],
    samples: Samples,
) -> str:
    model, form = draft.checked_model(), spec.input if spec else None
    # The model's own `features` settles their order, which matters only in a matrix.
    in_matrix = isinstance(form, RowInput) and len(form.columns) > len(form.ports)
    left_out = {"preprocess"} if in_matrix else {"features", "preprocess"}
    keys = model.model_dump(mode="json", exclude_unset=True, exclude=left_out)
    preprocess = {}
    if isinstance(form, ImageInput):
        # A default is written too if it was set, or the files beside the model would overrule it.
        given = model.preprocess.model_dump(exclude_unset=True)
        values = {key: getattr(form, key) for key in _ALWAYS} | given
        preprocess = {key: values[key] for key in Preprocessing.model_fields if key in values}
    perturbations = []
    if isinstance(form, RowInput):
        blanks = any(column.takes_blanks for column in form.columns)
        perturbations = [
            "measurement_noise",
            "rounding",
            "entry_errors",
            *["missing_cells"] * blanks,
        ]
    one_task = not model.multi_label or draft.targets
    pace = seconds_a_call(spec, samples) if spec and one_task else 0
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters.update(yaml=_flow, wrapped=_wrapped)
    templates.filters.update(comment=lambda text: " ".join(text.split()))
    return templates.get_template("config.yaml.jinja").render(
        name=name,
        model=keys,
        preprocess=preprocess,
        spec=spec,
        notes=draft.notes,
        spare=draft.spare,
        datasets=datasets,
        images=bool(preprocess and one_task),
        labelled=bool(samples.labels),
        called=bool(spec and one_task),
        **_regions(draft, spec, pace, samples) if spec and preprocess and one_task else {},
        perturbations=perturbations,
        robustness_off=_robustness_off(draft, pace, samples),
        audits={
            f"{file_name(Path(f'{target}.x'), set())}_{keys['classes'].index(target)}": target
            for target in draft.targets
        }
        or {name: None},
    )


def _robustness_off(draft: Draft, pace: float, samples: Samples) -> str:
    """Why it is left off, if it is. `pace` is the seconds of a model call."""
    calls = (len(samples) + _CALLS_A_SAMPLE * min(len(samples), 500)) * (len(draft.targets) or 1)
    if (minutes := calls * pace / 60) > _MINUTES and samples.labels:
        return f"what everyday changes cost; about {minutes:,.0f} minutes"
    return "" if samples.labels else "needs labels"


def _regions(draft: Draft, spec: ModelSpec, pace: float, samples: Samples) -> dict[str, Any]:
    """Its triplets for each group, and why it is left off, if it is."""
    labels = [""] * len(samples) if draft.targets else samples.labels or [""] * len(samples)
    groups: dict[tuple[str, ...], set[int]] = {}
    for id_code, *values in zip(
        samples.id_codes(), labels, *samples.subgroups.values(), strict=True
    ):
        groups.setdefault(tuple(values), set()).add(id_code)
    triplets = max(1, min(50, 500 // len(set(labels))))
    count = sum(len(ids) >= 3 for ids in groups.values()) * (2 * len(draft.targets) or 1)
    each = virtual_image_count(
        1, Regions(sampling="adaptive"), 2 if draft.targets else max(2, spec.width)
    )
    minutes = count * triplets * each * pace / 60
    off = f"where the model falls back between samples; up to {minutes:,.0f} minutes" * (
        minutes > _MINUTES
    )
    if not (samples.labels and count):
        off = "needs a class and subgroup with three labelled ids"
    return {"triplets": triplets, "regions_off": off}


def file_name(path: Path, taken: set[str]) -> str:
    stem = path.absolute().parent.name if path.stem.lower() == "metadata" else path.stem
    name = re.sub(r"[^\w.-]+", "_", stem.removesuffix(".csv")).strip("_.-")[:60] or "unnamed"
    while name in taken:
        name += "_2"
    return name


def _flow(value: Any) -> str:
    """As JSON, which is YAML in which text stays text."""
    return json.dumps(value, ensure_ascii=False, default=str)


def _wrapped(names: list[str], indent: int = 6) -> str:
    """A long list over several lines, broken only between names."""
    text = " ".join(_flow(name).replace(" ", "\0") + "," for name in names).rstrip(",")
    lines = textwrap.wrap(text, 84, break_long_words=False, break_on_hyphens=False)
    return "[" + f"\n{' ' * indent}".join(lines).replace("\0", " ") + "]"
