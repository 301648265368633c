"""Faultline beside Datalab, deepchecks and Evidently, on the same planted faults and sound models.

    python benchmarks/scoreboard.py DATA FOLDER [--datalab P] [--deepchecks P] [--evidently P]

DATA holds mnist/ and fashion_mnist/. FOLDER keeps the work, and what is done there is not done
again. Each P is the Python of an environment with that tool, as docs/scoreboard.md describes.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import yaml

from board import cases, scoring
from studies.experiments.fault_design import CONTROL

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT"), "1")


def _run(root: Path, log: str, *command: object) -> float:
    start = time.perf_counter()
    with (root / f"{log}.log").open("a") as file:
        options = {"cwd": root, "env": os.environ | _ONE_THREAD, "stdout": file, "stderr": file}
        subprocess.run(list(map(str, command)), check=True, **options)
    return time.perf_counter() - start


def run_ours(data: Path, root: Path, seeds: int) -> None:
    """The time runs from the models' outputs, which the peers are given, to the findings."""
    chosen, config = cases.cases(seeds), cases.config_of(seeds)
    for case in (case for case in chosen if not case.folder(root).exists()):
        cases.write_case(case, data, root)
    (root / "config.yaml").write_text(yaml.safe_dump(config))
    until = [sys.executable, "-m", "faultline", "run", "config.yaml", "--cores", 1, "--until"]
    _run(root, "faultline", *until, "embed")
    seconds = _run(root, "faultline", *until, "collect_findings")
    for case in chosen:
        cases.share_outputs(case, config, root)
    (root / "faultline.json").write_text(json.dumps({"seconds": seconds / len(chosen)}))


def report(rows: pd.DataFrame) -> None:
    def counts(own: pd.Series) -> str:
        return f"{own.sum()} of {len(own)}"

    named = rows[rows["checked"]].groupby(["fault", "tool"], sort=False)["named"].agg(counts)
    print("Faults that are named", named.unstack().fillna("not checked").to_string(), sep="\n")
    sound = rows[rows["fault"] == CONTROL].assign(accused=lambda own: own["alarms"].map(bool))
    sound["mix"] = sound["variant"].isin(["class_mix", "rare_class"])
    print("\nSound audits with an alarm, without and with a new mix of classes")
    print(sound.groupby(["mix", "tool"])["accused"].agg(counts).unstack().to_string())
    print(sound.explode("alarms").groupby(["tool", "alarms", "mix"]).size().unstack(fill_value=0))
    print("\nSeconds a case", rows.groupby("tool")["seconds"].mean().round(1).to_string(), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=4)
    for tool in scoring.CHECKS:
        parser.add_argument(f"--{tool}", type=Path, metavar="PYTHON")
    given = parser.parse_args()
    root, chosen = given.folder.resolve(), cases.cases(given.seeds)
    root.mkdir(parents=True, exist_ok=True)
    if not (root / "faultline.json").exists():
        run_ours(given.data.resolve(), root, given.seeds)
    cost = json.loads((root / "faultline.json").read_bytes())
    found = [("faultline", case, scoring.our_row(case, root) | cost) for case in chosen]
    for tool in (tool for tool in scoring.CHECKS if getattr(given, tool)):
        folders = (case.folder(root) for case in chosen)
        if waiting := [one for one in folders if not (one / f"{tool}.json").exists()]:
            script = Path(__file__).resolve().parent / f"board/with_{tool}.py"
            _run(root, tool, getattr(given, tool).absolute(), script, *waiting)
        found += [(tool, case, scoring.peer_row(tool, case, root)) for case in chosen]
    rows = pd.DataFrame(
        {
            "tool": tool,
            "case": case.planted.name,
            "fault": case.fault,
            "variant": case.planted.variant,
        }
        | row
        for tool, case, row in found
    )
    rows.to_csv(root / "scoreboard.csv", index=False)
    report(rows)


if __name__ == "__main__":
    main()
