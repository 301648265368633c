"""Runs every audit with both calibrations, and adds audits for the authors' files."""

import re
from collections.abc import Iterator
from pathlib import Path

from faultline import FaultlineError
from faultline.config.schema import Config
from faultline.data.pickles import read_pickle
from faultline.digests import Memo, Snapshot
from faultline.errors import suggestion
from faultline.layout import Layout
from studies.common.design import Design, Keys
from studies.config import ShiftExperiment

PUBLISHED = ".published"  # ends the name of an audit's copy with the paper's calibration
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".p")


def shift_problems(experiment: ShiftExperiment, config: Config) -> Iterator[str]:
    if not config.audits and not experiment.folder:
        yield "experiments.shift: needs `audits` to test, or a `folder` of embeddings."
    for name, audit in config.audits.items():
        if not audit.candidates:
            yield f"audits.{name}: the shift experiment needs `candidates` in every audit."
    if not experiment.ablation:
        return
    key = "experiments.shift.ablation"
    if experiment.ablation not in config.audits:
        remedy = "Add it to the config."
        if config.audits:
            remedy = suggestion(experiment.ablation, config.audits)
        yield f"{key}: {experiment.ablation!r} is not defined. {remedy}"
        return
    candidates = config.audits[experiment.ablation].candidates
    if candidates and not config.datasets[candidates[0]].columns.label:
        yield f"{key}: the audit's first candidate needs `columns.label`."


def _list_pickles(folder: Path) -> list[Path]:
    files = [file for file in folder.glob("[!.]*") if file.suffix.lower() in _PICKLE_SUFFIXES]
    if not files:
        raise FaultlineError(
            f"{folder} holds no .pkl, .pickle or .p file. Put the embeddings there, or correct "
            "`experiments.shift.folder`."
        )
    return sorted(files)


def _read_splits(path: Path) -> list[str]:
    """The splits with `train` or `test` in their name, the training split first."""
    content = read_pickle(path)
    keys = [str(key) for key in content] if isinstance(content, dict) else []
    names = [key for key in keys if re.search("train|test", key, re.IGNORECASE)]
    if len(names) < 2 or not any("train" in name.lower() for name in names):
        raise FaultlineError(
            f"{path} lacks a training split and another with `train` or `test` in its name. Save "
            "it as {split: {'embeddings': array, 'ids': list}}, or move it out of the folder."
        )
    return sorted(names, key=lambda name: ("train" not in name.lower(), name.lower() != "train"))


def _splits_by_file(folder: Path, layout: Layout) -> dict[Path, list[str]]:
    """They are remembered by each file's content, since a pickle can only be read whole."""
    files = _list_pickles(folder)
    digests = Memo(Path(layout.cache, "experiments", "digests.json"))
    splits = Memo(Path(layout.cache, "experiments", "splits.json"))
    by_file = {}
    for file, digest in zip(files, Snapshot(digests).digests(files), strict=True):
        if digest not in splits:
            splits[digest] = _read_splits(file)
        by_file[file] = splits[digest]
    if Path(layout.cache).is_dir():  # a dry run makes no folder of results
        digests.save()
        splits.save()
    return by_file


def _safe_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", text).strip("_-")[:34] or "x"


def _add_pickle(design: Design, path: Path, splits: list[str]) -> dict[str, Keys]:
    """Add a dataset for each split. Return audits that compare each with all that follow it."""
    names = [f"{_safe_name(path.stem)}.{_safe_name(split)}" for split in splits]
    if len(set(names) - design.datasets.keys()) < len(names):
        raise FaultlineError(f"{path}: its name or a split's is too like another. Rename it.")
    for name, split in zip(names, splits, strict=True):
        design.datasets[name] = {"embeddings": str(path), "split": split}
    # The training split is also compared with itself, for the rate of false alarms.
    audits: dict[str, Keys] = {names[0]: {"reference": names[0], "candidates": names}}
    for index in range(1, len(names) - 1):
        audits[names[index]] = {"reference": names[index], "candidates": names[index + 1 :]}
    return audits


def design_shift(experiment: ShiftExperiment, config: Config) -> Design:
    """The config's own audits get the tests, and each audit a copy with the paper's calibration."""
    design = Design()
    audits: dict[str, Keys] = {
        name: {
            "model": audit.model,
            "target": audit.target,
            "reference": audit.reference,
            "candidates": audit.datasets,
        }
        for name, audit in config.audits.items()
    }
    if experiment.folder:
        folder = Path(experiment.folder)
        for path, splits in _splits_by_file(folder, Layout(config.results)).items():
            audits |= _add_pickle(design, path, splits)
    options = experiment.options.model_dump()
    for name, audit in audits.items():
        section = design.extended_audits if name in config.audits else design.audits
        section[name] = audit | {"shift": options | {"calibration": "permutation"}}
        design.audits[name + PUBLISHED] = audit | {"shift": options | {"calibration": "published"}}
    return design
