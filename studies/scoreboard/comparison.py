"""Runs each tool on the cases. What an earlier run has finished is not done again."""

import json
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import yaml

from studies.common.datasets import Folders
from studies.common.results import Measurements, Row
from studies.common.timing import CHECKOUT, FAULTLINE, Workspace, time_command
from studies.config import Scoreboard
from studies.faults.design import CONTROL
from studies.scoreboard.cases import (
    Case,
    export_for_peers,
    faultline_config,
    list_cases,
    write_case,
)
from studies.scoreboard.scoring import Score, score_faultline, score_peer

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT"), "1")


def _run_faultline(n_seeds: int, folders: Folders, root: Path) -> float:
    """The seconds a case, from the models' outputs, which the peers are given, to the findings."""
    record = root / "faultline.json"
    if record.exists():
        return json.loads(record.read_bytes())["seconds"]
    cases = list_cases(n_seeds, root)
    for case in cases:
        if not case.folder.exists():
            write_case(case, folders)
    config = faultline_config(n_seeds)
    (root / "config.yaml").write_text(yaml.safe_dump(config))
    run_until = [*FAULTLINE, "run", "config.yaml", "--cores", 1, "--until"]
    time_command([*run_until, "embed"], root, _ONE_THREAD)
    seconds = time_command([*run_until, "collect_findings"], root, _ONE_THREAD) / len(cases)
    for case in cases:
        export_for_peers(case, config["audits"][case.planted.name])
    record.write_text(json.dumps({"seconds": seconds}))
    return seconds


def _run_peer(tool: str, python: Path, cases: list[Case], root: Path) -> None:
    unchecked = [case.folder for case in cases if not (case.folder / f"{tool}.json").exists()]
    if unchecked:
        command = [python, "-m", f"studies.scoreboard.with_{tool}", *unchecked]
        time_command(command, root, _ONE_THREAD | {"PYTHONPATH": str(CHECKOUT)})


def _row(tool: str, case: Case, score: Score) -> Row:
    return {
        "tool": tool,
        "case": case.planted.name,
        "fault": case.fault,
        "variant": case.planted.variant,
        "checked": score.checked,
        "named": bool(score.named),
        "alarms": " | ".join(score.alarms),
        "seconds": score.seconds,
    }


def _count(flags: pd.Series) -> str:
    return f"{flags.sum()} of {len(flags)}"


def _verdicts(table: pd.DataFrame) -> Iterator[str]:
    for tool, rows in table.groupby("tool", sort=False):
        by_fault = rows[rows["checked"]].groupby("fault", sort=False)["named"]
        named = "; ".join(f"{fault} {_count(flags)}" for fault, flags in by_fault)
        yield f"{tool} names: {named}. It takes {rows['seconds'].mean():.1f} s a case."
        sound = rows[rows["fault"] == CONTROL]
        alarmed = sound["alarms"] != ""
        new_mix = sound["variant"].isin(["class_mix", "rare_class"])
        yield (
            f"{tool} raises an alarm in {_count(alarmed[~new_mix])} sound audits in which nothing "
            f"differs, and in {_count(alarmed[new_mix])} with a new mix of classes."
        )


def measure(settings: Scoreboard, workspace: Workspace) -> Measurements:
    root = workspace.kept / f"{settings.seeds}-seeds"
    root.mkdir(exist_ok=True)
    cases = list_cases(settings.seeds, root)
    seconds = _run_faultline(settings.seeds, workspace.folders, root)
    rows = [_row("faultline", case, score_faultline(case, seconds)) for case in cases]
    for tool, python in settings.pythons.items():
        _run_peer(tool, Path(python).absolute(), cases, root)
        rows += [_row(tool, case, score_peer(tool, case)) for case in cases]
    table = pd.DataFrame(rows)
    return Measurements(table, list(_verdicts(table)))
