"""The decision-region paper's experiment: which models it fits, and what it tries them on."""

from faultline.models.hub import RESNET_REPOSITORY
from studies.config import RegionsExperiment
from studies.experiments.design import Case, Design

# What each candidate stands for in the paper's terms.
CANDIDATES = {
    "other_site": "population shift",
    "unseen_subgroup": "population shift",
    "unseen_digits": "population shift",
    "ages_between": "cross-reactivity",
    "clothes": "cross-reactivity",
}
XRAY_TASKS = {"sex": ["F", "M"], "view": ["AP", "PA"], "age": ["under 45", "60 and over"]}
DIGIT_TASKS = {"parity": ["even", "odd"], "size": ["under 5", "5 and over"]}


def _add(design: Design, name: str, case: Case, candidates: list[str], triplets: int) -> None:
    known = {"label": "label", "id": "id"}
    columns = {role: known if CANDIDATES[role] == "population shift" else {} for role in candidates}
    design.add_case(name, case, {"train": known, "reference": known, **columns})
    design.audits[name] = {
        "model": name,
        "reference": f"{name}.reference",
        "candidates": [f"{name}.{role}" for role in candidates],
        "regions": {"triplets": triplets, "tolerance": 0.02},
    }


def design_regions(experiment: RegionsExperiment, seed: int) -> Design:
    design = Design()
    for own in range(seed, seed + experiment.xray_seeds):
        for task, classes in XRAY_TASKS.items():
            name, sets = f"regions.xrays.{task}.{own}", ["cxr_nih", "cxr_hannover", "fashion_mnist"]
            # Hannover gives no ages, and only age has X-rays of neither class.
            roles = [
                "ages_between" if task == "age" else "other_site",
                "unseen_subgroup",
                "clothes",
            ]
            case = Case("xray_task", sets, {"task": task, "seed": own})
            _add(design, name, case, roles, experiment.xray_triplets)
            design.models[name] = {
                "train": {"dataset": f"{name}.train", "backbone": RESNET_REPOSITORY, "l2": 100},
                "classes": classes,
                "preprocess": {"size": experiment.xray_size},
            }
    for own in range(seed, seed + experiment.digit_models):
        task = list(DIGIT_TASKS)[own % 2]
        name = f"regions.digits.{task}.{own}"
        case = Case("digit_task", ["mnist", "fashion_mnist"], {"task": task, "seed": own})
        _add(design, name, case, ["unseen_digits", "clothes"], experiment.digit_triplets)
        design.models[name] = {
            "train": {"dataset": f"{name}.train", "hidden": [128], "epochs": 30},
            "classes": DIGIT_TASKS[task],
            "preprocess": {"size": 28},
        }
    return design
