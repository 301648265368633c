"""The planted faults, and the audit that is run on each."""

from dataclasses import asdict, dataclass
from typing import get_args

from faultline.stats.sampling import derive_seed
from studies.common.design import Case, Design, Keys, case_path
from studies.config import FaultsExperiment, Strength

CONTROL = "control"
FAULTS = (
    "starved_subgroup",
    "class_prior",
    "shortcut",
    "corrupted_site",
    "leakage",
    "preprocessing",
    "rare_class",
    "worse_model",
)
# What a control has that could be taken for a fault.
VARIANTS = ("plain", "file", "class_mix", "rare_class", "twin")
CLASSES = {"mnist": ["even", "odd"], "fashion_mnist": ["top", "other"]}

# The size of each fault when it is weak, moderate and strong.
_LEVELS: dict[str, tuple[float, float, float]] = {
    # The share of one kind of image that training keeps.
    "starved_subgroup": (0.1, 0.02, 0),
    # The share of one class that training keeps.
    "class_prior": (0.2, 0.05, 0.01),
    # The share of one class that carries a mark.
    "shortcut": (0.5, 0.8, 1),
    # The noise on half of the candidate, in grey levels.
    "corrupted_site": (40, 70, 110),
    # The share of the reference that is copied from training.
    "leakage": (0.02, 0.1, 0.3),
    # The share of the candidate's rare class that looks like the other class.
    "rare_class": (0.5, 0.75, 1),
    # The model's training rows. The model that it is compared with has 3,000.
    "worse_model": (200, 100, 50),
}
_STANDARDISED = {"mean": 0.1307, "std": 0.3081}
_SIGNED = {"mean": 0.5, "std": 0.5}
# The preprocessing in training, and in the audit.
_MISMATCHES: dict[str, tuple[Keys, Keys]] = {
    "weak": (_STANDARDISED, {}),
    "moderate": (_SIGNED, {}),
    "strong": ({}, _SIGNED),
}
# Among the clothes: trousers, dresses and bags. The others have look-alikes to stand in for them.
_STARVABLE_KINDS = {"mnist": range(10), "fashion_mnist": (1, 3, 8)}


@dataclass(frozen=True)
class PlantedFault:
    fault: str
    strength: str  # for a control, its number
    seed: int

    @property
    def name(self) -> str:
        return f"faults.{self.seed}.{self.fault}.{self.strength}"

    def seed_for(self, purpose: str) -> int:
        return derive_seed(self.seed, self.fault, self.strength, purpose)

    @property
    def data(self) -> str:
        return "fashion_mnist" if self.seed % 2 else "mnist"

    @property
    def split(self) -> str:
        return "test" if self.seed % 2 else "train"

    @property
    def level(self) -> float:
        return _LEVELS[self.fault][get_args(Strength).index(self.strength)]

    @property
    def starved_kind(self) -> int:
        kinds = _STARVABLE_KINDS[self.data]
        return kinds[self.seed_for("kind") % len(kinds)]

    @property
    def target_class(self) -> str:
        """The class that is kept whole, marked, rare, or more common."""
        return CLASSES[self.data][self.seed_for("class") % 2]

    @property
    def labelled(self) -> bool:
        """Whether the audit sees the candidate's labels. A look-alike shows in nothing else."""
        return bool(self.seed_for("labels") % 2) or self.fault == "rare_class"

    @property
    def variant(self) -> str:
        """One of `VARIANTS` for a control, and otherwise empty."""
        return VARIANTS[int(self.strength) % len(VARIANTS)] if self.fault == CONTROL else ""

    @property
    def has_second_model(self) -> bool:
        return self.fault == "worse_model" or self.variant == "twin"


def planted_faults(experiment: FaultsExperiment, first_seed: int) -> list[PlantedFault]:
    planted = []
    for seed in range(first_seed, first_seed + experiment.seeds):
        for fault in FAULTS:
            planted += [PlantedFault(fault, strength, seed) for strength in experiment.strengths]
        planted += [PlantedFault(CONTROL, str(n), seed) for n in range(experiment.controls)]
    return planted


def _add_datasets(design: Design, planted: PlantedFault) -> None:
    unlabelled = {"subgroups": ["kind", "site"]}
    labelled = {"label": "label", **unlabelled}
    columns: dict[str, Keys] = {
        "train": {"label": "label"},
        "reference": {**labelled, "mask": "mask"},
        "candidate": labelled if planted.labelled else unlabelled,
    }
    if planted.has_second_model:
        columns["other"] = {"label": "label"}
    case = Case("fault", [planted.data], {"planted": asdict(planted)})
    design.add_case(planted.name, case, columns)


def _add_models(design: Design, planted: PlantedFault) -> str:
    """Return the name of the model under audit."""
    name = planted.name
    classes = CLASSES[planted.data]
    in_training: Keys = {}
    in_audit: Keys = {}
    if planted.fault == "preprocessing":
        in_training, in_audit = _MISMATCHES[planted.strength]

    def network(dataset: str) -> Keys:
        return {
            "classes": classes,
            "train": {"dataset": dataset, "hidden": [64], "epochs": 30},
            "preprocess": {"size": 28, **in_training},
        }

    design.models[name] = network(f"{name}.train")
    if planted.has_second_model:
        design.models[f"{name}.other"] = network(f"{name}.other")
    if planted.fault != "preprocessing" and planted.variant != "file":
        return name
    # Only a model that comes as a file has its preprocessing tried.
    design.models[f"{name}.file"] = {
        "classes": classes,
        "path": f"{{results}}/_models/{name}.onnx",
        "preprocess": in_audit,
    }
    return f"{name}.file"


def design_faults(experiment: FaultsExperiment, first_seed: int) -> Design:
    design = Design()
    for planted in planted_faults(experiment, first_seed):
        name = planted.name
        _add_datasets(design, planted)
        design.audits[name] = {
            "model": _add_models(design, planted),
            "compare": f"{name}.other" if planted.has_second_model else None,
            "reference": f"{name}.reference",
            "candidates": [f"{name}.candidate"],
            "regions": {"sampling": "full", "triplets": 150, "mix_subgroups": True},
            "shift": {},
            "mechanisms": {
                "budget": 30,
                "proposals": 0,
                "simulated": {"truth": case_path(name, "truth.json")},
            },
        }
    return design
