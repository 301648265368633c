"""An audit from Python, and its results opened again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import faultline
from builders import write_config
from faultline import FaultlineError


def test_a_dataframe_and_a_model_give_findings(project):
    frame = pd.read_csv("old.csv").assign(odd=lambda rows: rows["odd"].where(rows.index > 1))
    frame["path"] = frame["path"].map(Path)
    config = {
        "models": {"m": {"path": Path("model.onnx"), "classes": np.array(["Yes", "No"])}},
        "datasets": {"<b>": {"table": frame}},
        "audits": {
            "a": {"model": "m", "reference": "d"},
            "other": {"model": "m", "reference": "gone"},
        },
    }
    with pytest.raises(FaultlineError, match="names become file names"):
        faultline.audit(config)
    config["datasets"] = {
        "d": {"table": frame, "columns": {"label": "odd", "id": "patient"}},
        "gone": {"table": "gone.csv"},
    }
    with pytest.raises(FaultlineError, match="name the audit to run"):
        faultline.audit(config)
    with pytest.raises(FaultlineError, match="^gone.csv does not exist"):
        faultline.audit(config, "other")
    audit = faultline.audit(config, "a")
    assert (audit.findings[0].kind, audit.findings[0].subject) == ("preprocessing", "d")
    assert audit.table("performance").loc[0, ["n", "unlabelled"]].tolist() == [118, 2]
    assert audit.report.is_file() and audit.findings[0].title.split()[-1] in audit._repr_html_()
    assert config["datasets"]["d"]["table"] is frame
    assert faultline.load("results/a").findings == audit.findings


def test_a_config_file_shares_the_commands_cache(config):
    logs = {log: log.stat().st_mtime for log in Path("results/_logs").rglob("*.log")}
    audit = faultline.audit(write_config(config))
    assert logs == {log: log.stat().st_mtime for log in logs}
    assert set(audit.table("regions/groups.csv")["site"]) == {"north", "south"}
    with pytest.raises(FaultlineError, match="Did you mean 'shift/tests'"):
        audit.table("shift/test")
    with pytest.raises(FaultlineError, match="Name one of its folders: 'audit'"):
        faultline.load("results")


@pytest.mark.parametrize("config", [None, "absent.yaml", {}, {"datasets": 3}, {"if_quick": 1}])
def test_bad_configs_raise_our_error(config):
    with pytest.raises(FaultlineError):
        faultline.audit(config)
