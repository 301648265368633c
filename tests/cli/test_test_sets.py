"""A test set's folder: its stored format, edits by hand, and mistakes."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from builders import ROOT
from faultline import FaultlineError
from faultline.models.decision import Decision
from faultline.stages.test_sets.folder import read_test_set
from faultline.stages.test_sets.jobs import judge_cases
from in_memory import binary_logits

TABLE = Path("set/samples.csv")
SETTINGS = Path("set/test_set.yaml")


@pytest.fixture(autouse=True)
def stored(here):
    shutil.copytree(ROOT / "tests/formats/test-set-1", "set")


def passed(log_odds=(1, 1, -1, 1, 2)):
    """The rows are a wrong text, and two pairs of an original and its edit."""
    logits = binary_logits(np.array(log_odds, float))[None]
    cases = judge_cases(read_test_set(Path("set")), logits, Decision(["negative", "positive"]))
    return [case.passed for case in cases]


def test_the_first_format_opens_whole_and_each_case_is_judged_by_what_it_expects():
    stored = read_test_set(Path("set"))
    assert stored.settings.at_least == 0.9
    assert stored.samples().sources[0] == "=not bad, größer"
    assert passed() == [True, False, True]
    assert passed([-1, -1, -2, 2, -2]) == [False, True, False]


def test_a_table_as_a_spreadsheet_saves_it_has_the_same_cases():
    table = pd.read_csv(TABLE, dtype=str)
    for name in ("true_class", "case_expect", "case_edited"):
        table[name] = table[name].str.upper()
    table.to_csv(TABLE, sep=";", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    assert passed() == [True, False, True]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (TABLE, "positive,class", ",class", "row 2.*blank. Fill in the class"),
        (TABLE, "positive,class", "postive,class", "row 2.*Did you mean 'positive'"),
        (TABLE, ",rises,", ",rise,", "row 6.*Did you mean 'rises'"),
        (TABLE, "original,2", "original,9", "row 4.*its original is gone"),
        (SETTINGS, "version: 1", "version: 2", "from a newer Faultline"),
        (SETTINGS, "at_least: 0.9", "at_least: 90", "at_least"),
    ],
)
def test_a_mistake_gets_its_file_its_row_and_a_remedy(file, old, new, message):
    file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(FaultlineError, match=f"{file.name}.*{message}"):
        passed()
