"""Cases of the scoreboard, one command each, from the model's outputs to each tool's report."""

from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import pandas as pd
import yaml

from studies.common.timing import CHECKOUT, Workspace, time_command
from studies.config import PeerTool, Waiting
from studies.scoreboard import WRITES_REPORTS
from studies.scoreboard.cases import export_for_peers, faultline_config, list_cases, write_case
from studies.waiting.costs import RUN, Cost


def audits(settings: Waiting, workspace: Workspace) -> Iterator[Cost]:
    root = workspace.scratch
    config = faultline_config(n_seeds=1)
    cases = list_cases(1, root)
    peers = [tool for tool in get_args(PeerTool) if tool in settings.pythons]
    environment = {"PYTHONPATH": str(CHECKOUT), "MPLBACKEND": "Agg", WRITES_REPORTS: "1"}
    for case in cases:
        write_case(case, workspace.folders)
    rows = []
    for case in cases[:: max(1, len(cases) // settings.rounds)][: settings.rounds]:
        audit = config["audits"][case.planted.name]
        alone = config | {"audits": {case.planted.name: audit}}
        (root / "faultline.yaml").write_text(yaml.safe_dump(alone))
        time_command([*RUN, "--until", "embed"], root)
        seconds = {"faultline": time_command(RUN, root)}
        export_for_peers(case, audit)
        for tool in peers:
            python = Path(settings.pythons[tool]).absolute()
            command = [python, "-m", f"studies.scoreboard.with_{tool}", case.folder]
            seconds[tool] = time_command(command, case.folder, environment)
        rows.append(seconds)

    means = pd.DataFrame(rows).mean()
    fastest = means[peers].idxmin()
    for tool in peers:
        goal = 1 if tool == fastest else None
        yield Cost("A case of the scoreboard", tool, "s", means["faultline"], means[tool], goal)
