"""The scoreboard's cases: those of config/papers/faults.yaml, and wrong labels."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import scipy

from studies.config import FaultsExperiment
from studies.experiments.design import TABLE
from studies.experiments.fault_cases import write_fault
from studies.experiments.fault_design import (
    CLASSES,
    VARIANTS,
    Planted,
    design_faults,
    planted_audits,
)

FIRST_SEED = 20  # as in that config
_CHANGED = 0.1  # the share of the labels that are made wrong
# What `faultline init` turns on, but for regions and robustness, which no peer has.
_STAGES = {"shift": {}, "slices": {}, "shortcuts": {}, "wrong_labels": {}}


@dataclass(frozen=True)
class Case:
    planted: Planted

    @property
    def fault(self) -> str:
        """The last control is a second plain one, which gets the wrong labels."""
        return "wrong_labels" if self.planted.strength == str(len(VARIANTS)) else self.planted.fault

    def folder(self, root: Path) -> Path:
        return root / "results/_data" / self.planted.name


def _experiment(seeds: int) -> FaultsExperiment:
    return FaultsExperiment(seeds=seeds, strengths=["moderate"], controls=len(VARIANTS) + 1)


def cases(seeds: int) -> list[Case]:
    return list(map(Case, planted_audits(_experiment(seeds), FIRST_SEED)))


def write_case(case: Case, data: Path, root: Path) -> None:
    folder, planted = case.folder(root), case.planted
    write_fault({planted.data: data / planted.data}, folder, planted)
    table, (first, second) = pd.read_csv(folder / TABLE), CLASSES[planted.data]
    share = _CHANGED if case.fault == "wrong_labels" else 0
    chance = np.random.default_rng(planted.draw("wrong labels")).random(len(table))
    table["changed"] = changed = (table["role"] == "reference") & (chance < share)
    table.loc[changed, "label"] = table["label"][changed].map({first: second, second: first})
    table.to_csv(folder / TABLE, index=False)


def config_of(seeds: int) -> dict:
    """With no workers and no masks, since the peers have neither."""
    design = design_faults(_experiment(seeds), FIRST_SEED)
    for one in design.datasets.values():
        one["columns"].pop("mask", None)
    kept = ("model", "compare", "reference", "candidates")
    audits = {
        name: {key: own[key] for key in kept} | _STAGES for name, own in design.audits.items()
    }
    config = {"models": design.models, "datasets": design.datasets, "audits": audits}
    return json.loads(json.dumps(config | {"seed": FIRST_SEED}).replace("{results}", "results"))


def share_outputs(case: Case, config: dict, root: Path) -> None:
    """Gives the peers each dataset's table, with the model's probabilities and embeddings."""
    folder, planted = case.folder(root), case.planted
    table, audit = pd.read_csv(folder / TABLE), config["audits"][planted.name]
    for role in ("train", "reference", "candidate"):
        own = table[table["role"] == role].reset_index(drop=True)
        columns = own[["kind", "site"]].assign(path=[str(folder / path) for path in own["path"]])
        if role != "candidate" or planted.labelled:
            columns["label"] = own["label"].map(CLASSES[planted.data].index)
        for name, model in (("probability", audit["model"]), ("rival", audit["compare"])):
            cached = root / "results/_cache/extracted" / str(model) / f"{planted.name}.{role}"
            if cached.is_dir():
                columns[name] = scipy.special.expit(np.load(cached / "scores.npy")[:, 0])
            if cached.is_dir() and name == "probability":
                shutil.copy(cached / "embeddings.npy", folder / f"{role}.npy")
        columns.to_csv(folder / f"{role}.csv", index=False)
