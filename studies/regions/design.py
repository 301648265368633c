"""The models that the study fits, and the new data that it tries each on."""

from faultline.models.hub import RESNET_REPOSITORY
from studies.common.design import Case, Design, Keys
from studies.config import RegionsExperiment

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
        "regions": {"triplets": triplets, "tolerance": 0.02},
    }


def _add_xray_model(design: Design, experiment: RegionsExperiment, task: str, seed: int) -> None:
    name = f"regions.xrays.{task}.{seed}"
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
    name = f"regions.digits.{task}.{seed}"
    case = Case("digit_task", ["mnist", "fashion_mnist"], {"task": task, "seed": seed})
    _add_audit(design, name, case, ["unseen_digits", "clothes"], experiment.digit_triplets)
    design.models[name] = {
        "train": {"dataset": f"{name}.train", "hidden": [128], "epochs": 30},
        "classes": DIGIT_TASKS[task],
        "preprocess": {"size": 28},
    }


def design_regions(experiment: RegionsExperiment, first_seed: int) -> Design:
    design = Design()
    for seed in range(first_seed, first_seed + experiment.xray_seeds):
        for task in XRAY_TASKS:
            _add_xray_model(design, experiment, task, seed)
    for seed in range(first_seed, first_seed + experiment.digit_models):
        _add_digit_model(design, experiment, seed)
    return design
