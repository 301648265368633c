"""The casebook's configs, its scoring, and one case as a whole."""

import pandas as pd
import pytest

from builders import ROOT, SHARED, call, needs_shared, write_config
from faultline.config.reading import read_yaml
from faultline.runner.config.loading import parse_config
from studies.casebook.cases import CASES
from studies.casebook.inputs import write_covid


def test_each_case_has_its_config_and_its_part_of_the_docs():
    assert {path.stem for path in (ROOT / "config/casebook").iterdir()} == set(CASES)
    page = (ROOT / "docs/casebook.md").read_text("utf-8")
    for name, claims in CASES.items():
        config = parse_config(read_yaml(ROOT / f"config/casebook/{name}.yaml"))
        assert {claim.audit for claim in claims} == set(config.audits)
        assert f"`{name}.yaml`" in page


@needs_shared
def test_the_covid_table_has_each_class_from_one_hospital(tmp_path):
    write_covid({name: SHARED / "data" / name for name in ("cxr_nih", "cxr_hannover")}, tmp_path)
    table = pd.read_csv(tmp_path / "metadata.csv")
    sizes = table.groupby(["site", "label"]).size().to_dict()
    assert sizes == {("hannover", "COVID-19"): 243, ("nih", "other"): 621}
    assert len(list((tmp_path / "images").iterdir())) == len(table)


@needs_shared
@pytest.mark.usefixtures("here")
def test_the_study_runs_a_case_and_quotes_its_findings():
    config = {"data": str(SHARED / "data"), "experiments": {"casebook": {"cases": ["recidivism"]}}}
    assert "faultline finds 1 of 1" in call("faultline", "run", write_config(config)).stdout
    (said,) = pd.read_csv("results/casebook/casebook.csv")["said"]
    assert said.startswith("high: In defendants, race=African-American gets more false alarms")
