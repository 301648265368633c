"""The scoreboard gives a peer credit for the right alarm, and for no other."""

import json

import pandas as pd
import pytest

from studies.faults.data import starved_kind_name
from studies.scoreboard.cases import faultline_config, list_cases
from studies.scoreboard.scoring import score_peer


def row_for(tmp_path, fault, tool, *alarms):
    (case,) = (case for case in list_cases(1, tmp_path) if case.fault == fault)
    starved = starved_kind_name(case.planted)
    folder = case.folder
    folder.mkdir(parents=True)
    columns = {"role": ["train", *["reference"] * 4], "kind": ["x", starved, starved, "x", "x"]}
    pd.DataFrame(columns | {"changed": [False, True, True, False, False]}).to_csv(
        folder / "table.csv"
    )
    (folder / f"{tool}.json").write_text(json.dumps({"alarms": alarms, "seconds": 1}))
    return score_peer(tool, case)


@pytest.mark.parametrize(
    ("fault", "alarm", "named"),
    [
        ("wrong_labels", ("reference label", [0, 1, 2]), True),
        ("wrong_labels", ("reference label", [1, 2, 3]), False),
        ("wrong_labels", ("candidate label", [0, 1]), False),
        ("starved_subgroup", ("reference underperforming_group", [0, 1]), True),
        ("starved_subgroup", ("reference underperforming_group", [2, 3]), False),
    ],
)
def test_a_peer_must_point_at_the_fault(tmp_path, fault, alarm, named):
    assert row_for(tmp_path, fault, "datalab", alarm).named == named


def test_what_a_peer_does_not_check_is_neither_a_miss_nor_an_accusation(tmp_path):
    row = row_for(tmp_path, "preprocessing", "datalab", ("reference grayscale", [0]))
    assert (row.checked, row.alarms) == (False, [])


def test_faultline_gets_no_workers_and_no_masks(tmp_path):
    config = faultline_config(2)
    assert list(config["audits"]) == [case.planted.name for case in list_cases(2, tmp_path)]
    assert not {"mechanisms", "mask", "simulated"} & set(json.dumps(config).split('"'))
