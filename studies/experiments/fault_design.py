"""The planted-fault benchmark: which audits it runs. Each has one fault, or none."""

from dataclasses import asdict, dataclass
from typing import Any, get_args

from faultline.stats.sampling import derive_seed
from studies.config import FaultsExperiment, Strength
from studies.experiments.design import Case, Design

CONTROL = "control"
RARE = 0.05  # the share of a rare class in the audited data
_PLAIN: dict[str, Any] = {}
_STANDARD, _SIGNED = {"mean": 0.1307, "std": 0.3081}, {"mean": 0.5, "std": 0.5}
# At the strengths weak, moderate and strong.
LEVELS: dict[str, tuple[Any, Any, Any]] = {
    "starved_subgroup": (0.1, 0.02, 0),  # the share of one kind of picture that training keeps
    "class_prior": (0.2, 0.05, 0.01),  # the same for one class
    "shortcut": (0.5, 0.8, 1),  # the share of one class that carries a mark
    "corrupted_site": (40, 70, 110),  # noise on half of the candidate, in grey levels
    "leakage": (0.02, 0.1, 0.3),  # the share of the reference that is copied from training
    "preprocessing": ((_STANDARD, _PLAIN), (_SIGNED, _PLAIN), (_PLAIN, _SIGNED)),  # fitted, fed
    "rare_class": (
        0.5,
        0.75,
        1,
    ),  # the share of the candidate's rare class that looks like the other
    "worse_model": (
        200,
        100,
        50,
    ),  # its training rows. The model that it is compared with has 3,000
}
VARIANTS = ("plain", "file", "class_mix", "rare_class", "twin")
CLASSES = {"mnist": ["even", "odd"], "fashion_mnist": ["top", "other"]}
# Trousers, dresses and bags. The other clothes have look-alikes that would stand in for them.
_DISTINCT = {"mnist": range(10), "fashion_mnist": (1, 3, 8)}


@dataclass(frozen=True)
class Planted:
    fault: str
    strength: str  # for a control, its number
    seed: int

    @property
    def name(self) -> str:
        return f"faults.{self.seed}.{self.fault}.{self.strength}"

    def draw(self, what: str) -> int:
        return derive_seed(self.seed, self.fault, self.strength, what)

    @property
    def data(self) -> str:
        return "fashion_mnist" if self.seed % 2 else "mnist"

    @property
    def split(self) -> str:
        return "test" if self.seed % 2 else "train"

    @property
    def level(self) -> Any:
        return LEVELS[self.fault][get_args(Strength).index(self.strength)]

    @property
    def kind(self) -> int:
        """The kind of picture that is starved."""
        return _DISTINCT[self.data][self.draw("kind") % len(_DISTINCT[self.data])]

    @property
    def favoured(self) -> str:
        """The class that is kept whole, marked, rare, or more common."""
        return CLASSES[self.data][self.draw("class") % 2]

    @property
    def labelled(self) -> bool:
        """Whether the audit sees the candidate's labels. A look-alike shows in nothing else."""
        return bool(self.draw("labels") % 2) or self.fault == "rare_class"

    @property
    def variant(self) -> str:
        """What a control has that could be taken for a fault."""
        return VARIANTS[int(self.strength) % len(VARIANTS)] if self.fault == CONTROL else ""


def planted_audits(experiment: FaultsExperiment, seed: int) -> list[Planted]:
    faults = [(fault, strength) for fault in LEVELS for strength in experiment.strengths]
    controls = [(CONTROL, str(number)) for number in range(experiment.controls)]
    seeds = range(seed, seed + experiment.seeds)
    return [Planted(*pair, own) for own in seeds for pair in (*faults, *controls)]


def design_faults(experiment: FaultsExperiment, seed: int) -> Design:
    design = Design()
    for planted in planted_audits(experiment, seed):
        name, subgroups = planted.name, {"subgroups": ["kind", "site"]}
        labelled = {"label": "label", **subgroups}
        design.add_case(
            name,
            Case("fault", [planted.data], {"planted": asdict(planted)}),
            {
                "train": {"label": "label"},
                "reference": labelled | {"mask": "mask"},
                "candidate": labelled if planted.labelled else subgroups,
            },
        )
        model, fitted, fed = name, _PLAIN, None
        if planted.fault == "preprocessing":
            fitted, fed = planted.level
        elif planted.variant == "file":
            fed = _PLAIN  # only a model that comes as a file has its preprocessing tried
        classes = {"classes": CLASSES[planted.data]}
        design.models[name] = classes | {
            "train": {"dataset": f"{name}.train", "hidden": [64], "epochs": 30},
            "preprocess": {"size": 28, **fitted},
        }
        if fed is not None:
            model, path = f"{name}.file", f"{{results}}/_models/{name}.onnx"
            design.models[model] = classes | {"path": path, "preprocess": fed}
        if compared := planted.fault == "worse_model" or planted.variant == "twin":
            recipe = design.models[name]["train"] | {"dataset": f"{name}.other"}
            design.models[f"{name}.other"] = design.models[name] | {"train": recipe}
            design.datasets[f"{name}.other"] = design.datasets[f"{name}.train"] | {
                "where": {"role": "other"}
            }
        design.audits[name] = {
            "model": model,
            "compare": f"{name}.other" if compared else None,
            "reference": f"{name}.reference",
            "candidates": [f"{name}.candidate"],
            "regions": {"triplets": 150, "mix_subgroups": True},
            "shift": {},
            "mechanisms": {
                "budget": 30,
                "proposals": 0,
                "simulated": {"truth": f"{{results}}/_data/{name}/truth.json"},
            },
        }
    return design
