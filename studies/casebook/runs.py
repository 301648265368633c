"""Runs the cases as a user would, and scores Faultline and its peers on them."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from faultline.auditing.findings import Finding
from studies.casebook.cases import CASES, N_LEADING
from studies.casebook.crowd import compare_with_crowd
from studies.casebook.peers import score_peer
from studies.common.results import Measurements, Row
from studies.common.timing import CHECKOUT, FAULTLINE, Workspace, time_command
from studies.config import Casebook
from studies.faults.scoring import read_findings

_N_SUSPECTS = 100


def _run(case: str, data: Path, results: Path) -> dict[str, list[Finding]]:
    """The findings by audit. A case that is up to date costs only the check of that."""
    config = CHECKOUT / f"config/casebook/{case}.yaml"
    settings = [f"data={data}", f"results={results}", f"download={results}"]
    time_command([*FAULTLINE, "run", config, "--config", *settings], CHECKOUT)
    audits = dict.fromkeys(claim.audit for claim in CASES[case])
    return {audit: read_findings(results / audit / "findings.json") for audit in audits}


def _faultline_rows(case: str, by_audit: dict[str, list[Finding]]) -> Iterator[Row]:
    is_found = all(claim.is_made_by(by_audit[claim.audit]) for claim in CASES[case])
    for findings in by_audit.values():
        said = [f"{finding.severity}: {finding.title}" for finding in findings[:N_LEADING]]
        yield {"tool": "faultline", "case": case, "found": is_found, "said": " | ".join(said)}


def _confirmed_suspects(data: Path, audit: Path) -> str:
    votes = pd.read_csv(data / "label_errors/imdb.csv.gz")["votes_for_label"]
    rows = pd.read_csv(audit / "wrong_labels.csv")["row"].head(_N_SUSPECTS)
    n_confirmed = (votes.iloc[rows - 2] < 3).sum()  # the header is row 1
    return f"The crowd confirmed {n_confirmed} of the first {len(rows)} suspects in IMDb."


def measure(settings: Casebook, workspace: Workspace) -> Measurements:
    data = workspace.folders["fish"].parent
    rows: list[Row] = []
    remarks: list[str] = []
    for case in settings.cases or CASES:
        results = workspace.kept / case
        rows += _faultline_rows(case, _run(case, data, results))
        for tool, python in settings.pythons.items():
            rows += score_peer(tool, Path(python).absolute(), case, data, results)
        if case == "fishermen":
            remarks += compare_with_crowd(data / "fish", results / "fishermen")
        if case == "wrong-labels":
            remarks.append(_confirmed_suspects(data, results / "wrong_labels"))
    table = pd.DataFrame(rows)
    verdicts = []
    for tool, its_rows in table.drop_duplicates(["tool", "case"]).groupby("tool", sort=False):
        found = its_rows["case"][its_rows["found"]]
        verdicts.append(f"{tool} finds {len(found)} of {len(its_rows)}: {', '.join(found)}.")
    return Measurements(table, verdicts + remarks)
