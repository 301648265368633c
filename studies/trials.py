"""The jobs of `causes` and `new_data`, which run the stages in memory on small models.

Each of their parts is a module with `run_trials`, `summarise` and `judge`.
"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from faultline.auditing.plotting import save
from faultline.auditing.tables import write_result
from faultline.stats.sampling import derive_seed
from studies.causes import (
    backgrounds,
    columns,
    copies,
    label_errors,
    probes,
    shortcuts,
    slices,
    sound_slices,
    sources,
    training_mix,
    wrong_labels,
)
from studies.common.datasets import Folders
from studies.common.domains import DOMAINS, Domain
from studies.common.figures import aims_figure
from studies.common.results import Row, Verdict, read_rows, write_summary, write_verdicts
from studies.new_data import census_event, estimate, labelling, monitor, repair, screening


class Part(Protocol):
    def summarise(self, runs: pd.DataFrame) -> pd.DataFrame: ...

    def judge(self, runs: pd.DataFrame) -> Iterator[Verdict]: ...


class FittingPart(Part, Protocol):
    """A part that fits models, with other random draws for each seed."""

    def run_trials(self, domain: Domain, rng: np.random.Generator) -> Iterator[Row]: ...


class LoggedPart(Part, Protocol):
    """A part that reads logged predictions, which are the same for every seed."""

    def run_trials(self, folder: Path) -> Iterator[Row]: ...


FITTING_PARTS: dict[str, FittingPart] = {
    "slices": slices,
    "shortcuts": shortcuts,
    "wrong_labels": wrong_labels,
    "sound_slices": sound_slices,
    "sources": sources,
    "columns": columns,
    "backgrounds": backgrounds,
    "copies": copies,
    "training_mix": training_mix,
    "probes": probes,
    "estimate": estimate,
    "labelling": labelling,
    "monitor": monitor,
    "repair": repair,
}
LOGGED_PARTS: dict[str, LoggedPart] = {
    "label_errors": label_errors,
    "census_event": census_event,
    "screening": screening,
}


def _trial_rows(part: str, domain: str, folders: Folders, seeds: list[int]) -> Iterator[Row]:
    if part in LOGGED_PARTS:
        (folder,) = folders.values()
        for row in LOGGED_PARTS[part].run_trials(folder):
            yield {"domain": domain, "seed": seeds[0], **row}
        return
    with tempfile.TemporaryDirectory() as scratch:
        data = DOMAINS[domain](folders, Path(scratch))
        for seed in seeds:
            rng = np.random.default_rng(derive_seed(seed, part, domain))
            for row in FITTING_PARTS[part].run_trials(data, rng):
                yield {"domain": domain, "seed": seed, **row}


def run_part(part: str, domain: str, folders: Folders, seeds: list[int], rows: Path) -> None:
    pd.DataFrame(_trial_rows(part, domain, folders, seeds)).to_json(rows, orient="records")


def score_trials(
    part: str, rows: list[Path], runs: Path, summary: list[Path], verdicts: Path
) -> None:
    module: Part = LOGGED_PARTS[part] if part in LOGGED_PARTS else FITTING_PARTS[part]
    table = read_rows(rows)
    write_result(table, runs)
    write_summary(module.summarise(table), summary)
    verdicts.write_text(json.dumps([verdict._asdict() for verdict in module.judge(table)]))


def plot_trials(parts: list[Path], figure: list[Path], verdicts: Path) -> None:
    """`parts` are the files of verdicts that `score_trials` wrote."""
    judged = [Verdict(**fields) for path in parts for fields in json.loads(path.read_bytes())]
    save(aims_figure(judged), figure)
    write_verdicts((verdict.sentence for verdict in judged), verdicts)
