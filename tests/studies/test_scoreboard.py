"""The scoreboard gives a peer credit for the right alarm, and for no other."""

import json

import pandas as pd
import pytest

from board import cases, scoring


def row_for(tmp_path, fault, tool, *alarms):
    (case,) = (one for one in cases.cases(1) if one.fault == fault)
    starved = list(scoring.CLASS_OF[case.planted.data])[case.planted.kind]
    (folder := case.folder(tmp_path)).mkdir(parents=True)
    columns = {"role": ["train", *["reference"] * 4], "kind": ["x", starved, starved, "x", "x"]}
    pd.DataFrame(columns | {"changed": [False, True, True, False, False]}).to_csv(
        folder / "table.csv"
    )
    (folder / f"{tool}.json").write_text(json.dumps({"alarms": alarms, "seconds": 1}))
    return scoring.peer_row(tool, case, tmp_path)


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
    assert row_for(tmp_path, fault, "datalab", alarm)["named"] == named


def test_what_a_peer_does_not_check_is_neither_a_miss_nor_an_accusation(tmp_path):
    row = row_for(tmp_path, "preprocessing", "datalab", ("reference grayscale", [0]))
    assert (row["checked"], row["alarms"]) == (False, [])


def test_faultline_gets_no_workers_and_no_masks():
    config = cases.config_of(2)
    assert list(config["audits"]) == [one.planted.name for one in cases.cases(2)]
    assert not {"mechanisms", "mask", "simulated"} & set(json.dumps(config).split('"'))
