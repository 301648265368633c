"""The shift paper's experiments: every audit with both calibrations, and the authors' files."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from faultline.config.schema import Audit
from faultline.data.pickles import read_pickle
from faultline.errors import FaultlineError
from studies.config import ShiftExperiment
from studies.experiments.design import Design

PUBLISHED = ".published"  # ends the name of an audit's twin


def splits_of(path: Path) -> list[str]:
    """Those with `train` or `test` in their name, the training split first."""
    content = read_pickle(path)
    keys = list(map(str, content)) if isinstance(content, dict) else []
    names = [key for key in keys if re.search("train|test", key, re.IGNORECASE)]
    if len(names) < 2 or not any("train" in name.lower() for name in names):
        raise FaultlineError(
            f"{path} lacks a training split and another with `train` or `test` in its name. Save "
            "it as {split: {'embeddings': array, 'ids': list}}, or move it out of the folder."
        )
    return sorted(names, key=lambda name: ("train" not in name.lower(), name.lower() != "train"))


def _name(*parts: str) -> str:
    return ".".join(re.sub(r"[^\w-]+", "_", part).strip("_-")[:34] or "x" for part in parts)


def design_shift(
    experiment: ShiftExperiment, given: Mapping[str, Audit], splits: Callable[[Path], list[str]]
) -> Design:
    design = Design()
    audits: dict[str, dict[str, Any]] = {
        name: {
            "model": audit.model,
            "target": audit.target,
            "reference": audit.reference,
            "candidates": audit.datasets,
        }
        for name, audit in given.items()
    }
    for path in _pickles(Path(experiment.folder)) if experiment.folder else ():
        found = splits(path)
        names = [_name(path.stem, split) for split in found]
        if len(set(names) - design.datasets.keys()) < len(names):
            raise FaultlineError(f"{path}: its name or a split's is too like another. Rename it.")
        for name, split in zip(names, found, strict=True):
            design.datasets[name] = {"embeddings": str(path), "split": split}
        for index, name in enumerate(names[:-1]):
            audits[name] = {"reference": name, "candidates": names[index + (index > 0) :]}
    for name, audit in audits.items():
        for ending, calibration in (("", "permutation"), (PUBLISHED, "published")):
            options = experiment.options.model_dump() | {"calibration": calibration}
            design.audits[name + ending] = audit | {"shift": options}
    return design


def _pickles(folder: Path) -> list[Path]:
    files = sorted(f for f in folder.glob("*") if f.suffix.lower() in (".pkl", ".pickle", ".p"))
    if not (files := [file for file in files if not file.name.startswith(".")]):
        raise FaultlineError(
            f"{folder} holds no .pkl, .pickle or .p file. Put the embeddings there, or correct "
            "`experiments.shift.folder`."
        )
    return files
