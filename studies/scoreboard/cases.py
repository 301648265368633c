"""The cases: those of the study `faults` at moderate strength, and one with wrong labels."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import scipy

from studies.common.datasets import Folders
from studies.common.design import CASE_TABLE, Keys
from studies.config import FaultsExperiment
from studies.faults.data import write_fault
from studies.faults.design import CLASSES, VARIANTS, PlantedFault, design_faults, planted_faults

_FIRST_SEED = 20  # as in config/papers/faults.yaml
_WRONG_LABEL_SHARE = 0.1
# What `faultline init` turns on, but for regions and robustness, which no peer has.
_STAGES: Keys = {"shift": {}, "slices": {}, "shortcuts": {}, "wrong_labels": {}}


@dataclass(frozen=True)
class Case:
    planted: PlantedFault
    root: Path  # the folder that Faultline runs in

    @property
    def fault(self) -> str:
        """The last control is a second plain one, which gets the wrong labels."""
        return "wrong_labels" if self.planted.strength == str(len(VARIANTS)) else self.planted.fault

    @property
    def folder(self) -> Path:
        return self.root / "results/_data" / self.planted.name

    def read_table(self) -> pd.DataFrame:
        return pd.read_csv(self.folder / CASE_TABLE)


def _experiment(n_seeds: int) -> FaultsExperiment:
    return FaultsExperiment(seeds=n_seeds, strengths=["moderate"], controls=len(VARIANTS) + 1)


def list_cases(n_seeds: int, root: Path) -> list[Case]:
    return [Case(planted, root) for planted in planted_faults(_experiment(n_seeds), _FIRST_SEED)]


def write_case(case: Case, folders: Folders) -> None:
    write_fault(folders, case.folder, case.planted)
    table = case.read_table()
    share = _WRONG_LABEL_SHARE if case.fault == "wrong_labels" else 0
    chance = np.random.default_rng(case.planted.seed_for("wrong labels")).random(len(table))
    changed = (table["role"] == "reference") & (chance < share)
    first, second = CLASSES[case.planted.data]
    table.loc[changed, "label"] = table["label"][changed].map({first: second, second: first})
    table.assign(changed=changed).to_csv(case.folder / CASE_TABLE, index=False)


def faultline_config(n_seeds: int) -> Keys:
    """Faultline gets no workers and no masks, since the peers have neither."""
    design = design_faults(_experiment(n_seeds), _FIRST_SEED)
    for dataset in design.datasets.values():
        dataset["columns"].pop("mask", None)
    audits = {}
    for name, audit in design.audits.items():
        subjects = {key: audit[key] for key in ("model", "compare", "reference", "candidates")}
        audits[name] = subjects | _STAGES
    config = {
        "models": design.models,
        "datasets": design.datasets,
        "audits": audits,
        "seed": _FIRST_SEED,
    }
    return json.loads(json.dumps(config).replace("{results}", "results"))


def export_for_peers(case: Case, audit: Keys) -> None:
    """Write each dataset's table, with the model's probabilities, and its embeddings."""
    planted = case.planted
    table = case.read_table()
    extracted = case.root / "results/_cache/extracted"
    models = {"probability": audit["model"], "other_probability": audit["compare"]}
    for role in ("train", "reference", "candidate"):
        rows = table[table["role"] == role].reset_index(drop=True)
        paths = [str(case.folder / path) for path in rows["path"]]
        exported = rows[["kind", "site"]].assign(path=paths)
        if role != "candidate" or planted.labelled:
            exported["label"] = rows["label"].map(CLASSES[planted.data].index)
        for column, model in models.items():
            outputs = extracted / str(model) / f"{planted.name}.{role}"
            if not outputs.is_dir():
                continue
            exported[column] = scipy.special.expit(np.load(outputs / "scores.npy")[:, 0])
            if column == "probability":
                shutil.copy(outputs / "embeddings.npy", case.folder / f"{role}.npy")
        exported.to_csv(case.folder / f"{role}.csv", index=False)
