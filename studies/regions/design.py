"""The models that the study fits, and the new data that it tries each on."""

from collections.abc import Iterator
from dataclasses import dataclass

from faultline.config.schema import Config
from faultline.config.scope import Scope
from faultline.data.kinds import IMAGES
from faultline.models.hub import RESNET_REPOSITORY
from studies.common.design import Case, Design, Keys
from studies.config import RegionsExperiment

_TOLERANCE = 0.02
_PREFIX = "regions."
# What each candidate stands for in the paper's terms.
CANDIDATE_KINDS = {
    "other_site": "population shift",
    "unseen_subgroup": "population shift",
    "unseen_digits": "population shift",
    "ages_between": "cross-reactivity",
    "clothes": "cross-reactivity",
}
# The two classes of each task.
XRAY_TASKS = {"sex": ["F", "M"], "view": ["AP", "PA"], "age": ["under 45", "60 and over"]}
DIGIT_TASKS = {"parity": ["even", "odd"], "size": ["under 5", "5 and over"]}


def _add_audit(design: Design, name: str, case: Case, roles: list[str], triplets: int) -> None:
    labelled = {"label": "label", "id": "id"}
    columns: dict[str, Keys] = {"train": labelled, "reference": labelled}
    for role in roles:
        columns[role] = labelled if CANDIDATE_KINDS[role] == "population shift" else {}
    design.add_case(name, case, columns)
    design.audits[name] = {
        "model": name,
        "reference": f"{name}.reference",
        "candidates": [f"{name}.{role}" for role in roles],
        "regions": _in_full(triplets),
    }


def _in_full(n_triplets: int) -> Keys:
    """The paper's figures need every triplet's composition."""
    return {"sampling": "full", "triplets": n_triplets, "tolerance": _TOLERANCE}


def _add_xray_model(design: Design, experiment: RegionsExperiment, task: str, seed: int) -> None:
    name = f"{_PREFIX}xrays.{task}.{seed}"
    public_sets = ["cxr_nih", "cxr_hannover", "fashion_mnist"]
    case = Case("xray_task", public_sets, {"task": task, "seed": seed})
    # Hannover gives no ages, and only age has X-rays of neither class.
    roles = ["ages_between" if task == "age" else "other_site", "unseen_subgroup", "clothes"]
    _add_audit(design, name, case, roles, experiment.xray_triplets)
    design.models[name] = {
        "train": {"dataset": f"{name}.train", "backbone": RESNET_REPOSITORY, "l2": 100},
        "classes": XRAY_TASKS[task],
        "preprocess": {"size": experiment.xray_size},
    }


def _add_digit_model(design: Design, experiment: RegionsExperiment, seed: int) -> None:
    task = list(DIGIT_TASKS)[seed % 2]
    name = f"{_PREFIX}digits.{task}.{seed}"
    case = Case("digit_task", ["mnist", "fashion_mnist"], {"task": task, "seed": seed})
    _add_audit(design, name, case, ["unseen_digits", "clothes"], experiment.digit_triplets)
    design.models[name] = {
        "train": {"dataset": f"{name}.train", "hidden": [128], "epochs": 30},
        "classes": DIGIT_TASKS[task],
        "preprocess": {"size": 28},
    }


@dataclass(frozen=True)
class StudiedModel:
    """What the tables call an audit and its candidates."""

    data: str
    task: str
    seed: int
    roles: list[str]  # of its candidates, in order
    kinds: list[str]


def studied_model(config: Config, name: str) -> StudiedModel:
    """In an audit of the user's own, a labelled candidate stands for a population shift."""
    audit = config.audits[name]
    candidates = audit.datasets[1:]
    if name.startswith(_PREFIX):
        _, data, task, seed = name.split(".")
        roles = [candidate.removeprefix(f"{name}.") for candidate in candidates]
        return StudiedModel(data, task, int(seed), roles, [CANDIDATE_KINDS[role] for role in roles])
    kinds = [
        "population shift" if config.datasets[candidate].columns.label else "cross-reactivity"
        for candidate in candidates
    ]
    return StudiedModel(name, str(audit.model), config.seed, candidates, kinds)


def suitable_audits(config: Config) -> list[str]:
    """Those of the config's own that the paper's claim is about."""
    names = []
    for name, audit in config.audits.items():
        scope = Scope(config, name)
        if scope.input_kind is not IMAGES or not scope.one_task or len(scope.scored) < 2:
            continue
        classes = scope.model.classes
        is_binary = audit.target or (isinstance(classes, list) and len(classes) == 2)
        if is_binary and scope.scored == audit.datasets and not name.startswith(_PREFIX):
            names.append(name)
    return names


def regions_problems(
    experiment: RegionsExperiment, config: Config, required: list[str]
) -> Iterator[str]:
    """The `required` audits must be among those that suit."""
    suitable = suitable_audits(config)
    needs = "a model file for images, with two `classes`, and `candidates`"
    for name in sorted((config.audits.keys() & required) - set(suitable)):
        yield f"audits.{name}: the regions experiment needs {needs}."
    if not (suitable or experiment.xray_seeds or experiment.digit_models):
        yield (
            f"experiments.regions: has no model. Set `digit_models`, or add an audit with {needs}."
        )


def design_regions(experiment: RegionsExperiment, config: Config) -> Design:
    design = Design()
    for name in suitable_audits(config):
        audit = config.audits[name]
        has_settings = "regions" in audit.model_fields_set
        regions = _in_full(experiment.xray_triplets)
        design.extended_audits[name] = {} if has_settings else {"regions": regions}
    first_seed = config.seed
    for seed in range(first_seed, first_seed + experiment.xray_seeds):
        for task in XRAY_TASKS:
            _add_xray_model(design, experiment, task, seed)
    for seed in range(first_seed, first_seed + experiment.digit_models):
        _add_digit_model(design, experiment, seed)
    return design
