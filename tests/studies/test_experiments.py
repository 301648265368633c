"""The experiments' designs and scores."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from builders import ROOT
from faultline import FaultlineError
from faultline.auditing.findings import Effect, Finding
from faultline.config.reading import read_yaml
from faultline.data.samples import Samples
from faultline.models.predictions import Predictions
from faultline.runner.config.loading import parse_config
from faultline.stages.shift.config import Shift
from studies.common.results import write_summary
from studies.config import Experiments
from studies.faults.data import write_fault
from studies.faults.design import PlantedFault
from studies.faults.scoring import recall_table, score_audit
from studies.plan import parse_study_config, plan_studies
from studies.regions.data import read_xray_attributes
from studies.regions.scoring import agreement_table, balanced_positive_rate
from studies.shift.scoring import rates_table
from studies.shift.trials import Points, run_trial


def test_quick_lays_keys_over_the_config():
    datasets = {name: {"embeddings": f"{name}.npy"} for name in "ab"}
    audit = {"reference": "a", "candidates": ["b"], "shift": None}
    raw = {"datasets": datasets, "audits": {"one": audit, "two": audit}}
    with pytest.raises(FaultlineError, match="has no `if_quick`"):
        parse_config(raw | {"quick": True})
    raw["if_quick"] = {"audits": {"one": {"shift": {"repeats": 2}}, "two": None}}
    for quick, repeats in ((True, [2]), ("Yes", [2]), ("false", [20, 20])):
        audits = parse_config(raw | {"quick": quick}).audits
        assert [one.shift.repeats for one in audits.values()] == repeats
    assert audit["shift"] is None


def test_the_keys_of_the_experiments_still_open():
    """Never edit this file."""
    config = parse_study_config(
        read_yaml(Path(__file__).parents[1] / "formats/config-1-experiments.yaml")
    )
    assert config.experiments.chosen() == ["shift", "regions", "faults"]
    assert (config.experiments.faults.seeds, config.shard_size) == (1, 2048)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "holds no .pkl"), ({"val": 1, "test": 1}, "lacks a training split"), ([1], "lacks")],
)
def test_a_folder_without_the_authors_files_is_refused(tmp_path, content, cause):
    if content:
        (tmp_path / "a.pkl").write_bytes(pickle.dumps(content))
    raw = {"results": str(tmp_path), "experiments": {"shift": {"folder": str(tmp_path)}}}
    with pytest.raises(FaultlineError, match=cause):
        plan_studies(raw, [])


def test_an_experiment_does_not_overwrite_the_users_names():
    raw = {"datasets": {"faults.0.control.0.train": {"table": "t"}}, "experiments": {"faults": {}}}
    with pytest.raises(FaultlineError, match="an experiment uses this name"):
        plan_studies(raw, [])


@pytest.mark.parametrize(
    ("experiments", "message"),
    [
        ({}, "experiments: names no study"),
        ({"fault": {}}, "experiments.fault: unknown key.*faults"),
        ({"faults": {"seed": 1}}, "experiments.faults.seed: unknown key.*seeds"),
        ({"faults": {"seeds": 0}}, "experiments.faults.seeds: should be greater"),
        ({"causes": {"parts": ["slice"]}}, "experiments.causes.parts: 'slice' is unknown.*slices"),
        ({"shift": {}}, "experiments.shift: needs `audits`"),
        ({"shift": {"folder": "f", "ablation": "a"}}, "ablation: 'a' is not defined"),
        ({"waiting": {}}, "experiments.waiting: `census` needs `pythons.nannyml`"),
    ],
)
def test_a_faulty_study_is_named(experiments, message):
    with pytest.raises(FaultlineError, match=message):
        plan_studies({"experiments": experiments}, [])


@pytest.mark.parametrize("quick", [False, True])
def test_every_shipped_study_becomes_a_plain_config_and_is_listed(quick):
    listed = (ROOT / "studies/README.md").read_text("utf-8")
    chosen = set()
    for path in (*ROOT.glob("config/papers/*.yaml"), *ROOT.glob("config/benchmarks/*.yaml")):
        raw = read_yaml(path)
        if "experiments" not in raw or path.stem == "shift-wilds":  # that needs the authors' files
            continue
        plan = plan_studies(raw | {"quick": quick and "if_quick" in raw}, [])
        assert not {"experiments", "quick", "if_quick"} & plan.workflow_config.keys()
        assert parse_config(plan.workflow_config).audits
        assert path.name in listed
        chosen.update(plan.config.experiments.chosen())
    assert chosen == set(Experiments.model_fields)


def test_a_part_runs_on_a_set_with_no_download_only_where_the_data_holds_it(tmp_path):
    raw = {"data": str(tmp_path), "experiments": {"new_data": {"domains": ["xrays"]}}}
    assert list(plan_studies(raw, []).trial_domains("new_data")) == [
        "estimate",
        "labelling",
        "repair",
    ]
    (tmp_path / "census_employment").mkdir()
    domains = plan_studies(raw, []).trial_domains("new_data")
    assert (domains["estimate"], domains["monitor"]) == (["xrays", "census"], ["census"])


def test_a_starved_subgroup_is_starved_in_training_alone(tmp_path, mnist):
    np.savez(tmp_path / "mnist.npz", x_train=mnist[0][:2400], y_train=mnist[1][:2400])
    planted = PlantedFault("starved_subgroup", "strong", 0)
    write_fault({"mnist": tmp_path}, tmp_path / "case", planted)
    kinds = pd.read_csv(tmp_path / "case/table.csv").groupby("role")["kind"].agg(set)
    (lacking,) = kinds["reference"] - kinds["train"]
    assert len(kinds["candidate"]) == 10

    def row(kind, severity, subject):
        finding = Finding(
            kind=kind,
            severity=severity,
            subject=subject,
            title="",
            summary="",
            effect=Effect("", 0, 0, 0),
            evidence=[],
            next_step="",
        )
        scored = score_audit(planted, [finding], set())
        return scored["found"], scored["accused"]

    assert row("weak_subgroup", "medium", f"kind={lacking}") == (True, True)
    assert row("weak_subgroup", "low", f"kind={lacking}") == (False, False)
    assert row("weak_subgroup", "high", "site=A") == (False, True)
    assert row("shift", "high", f"kind={lacking}") == (False, True)


def test_recall_and_its_interval_match_scipy():
    audits = pd.DataFrame({"fault": ["leakage"] * 40 + ["control"] * 20, "strength": "weak"})
    audits = audits.assign(found=audits.index < 30, accused=audits.index < 41)
    table = recall_table(audits).query("strength == 'all'").set_index("fault")
    assert table["share"].to_dict() == {"leakage": 0.75, "all": 0.75, "control": 0.05}
    expected = binomtest(30, 40).proportion_ci()
    assert list(table.loc["all", ["low", "high"]]) == pytest.approx(list(expected), abs=0.012)


def test_even_errors_on_a_rare_class_are_no_over_prediction():
    truth = np.repeat([0, 1], [900, 100])
    logits = np.eye(2)[np.where(np.arange(1000) % 5, truth, 1 - truth)]
    found = Predictions(Samples("", [], []), truth, logits, np.arange(1000), ["a", "b"])
    assert balanced_positive_rate(found) == pytest.approx(0.5) and logits[:, 1].mean() > 0.25


def test_a_useless_preference_seldom_beats_chance_and_a_true_one_does():
    def low(seed, skill):
        rng, models = np.random.default_rng(seed), np.repeat(range(30), 3)
        over = rng.choice(["a", "b"], 30)  # a model's cases agree with each other
        preferred = np.where(rng.random(30) < skill, over, rng.choice(["a", "b"], 30))
        cases = pd.DataFrame({"seed": models, "preferred": preferred[models], "rival": "a"})
        cases = cases.assign(over_predicted=over[models], data="d", task="t", candidate="c")
        return agreement_table(cases.assign(named=False))["low"].iloc[-1]

    assert np.mean([low(seed, 0) > 0.5 for seed in range(60)]) <= 0.05
    assert np.mean([low(seed, 0.8) > 0.5 for seed in range(10)]) >= 0.9


def test_trials_keep_an_ids_rows_on_one_side_and_count_false_alarms_apart():
    rng, ids = np.random.default_rng(0), np.arange(800) // 4
    x = rng.normal(size=(200, 4))[ids] + rng.normal(0, 0.1, (800, 4))
    options, rows = Shift(tests=["subsample"]), []
    for seed in range(20):
        for name, y in (("x", None), ("y", Points(x + 1.5, ids))):
            about = {"data": "d", "reference": "x", "candidate": name}
            rows += [about | row for row in run_trial(Points(x, ids), y, options, 80, seed)]
    table = rates_table(pd.DataFrame(rows)).set_index(["candidate", "calibration"])
    assert table["share"]["", "permutation"] <= 0.15 and table["share"]["", "published"] > 0.8
    assert table["share"]["y"].tolist() == [1, 1] and set(table["trials"]) == {20}


def test_names_stay_text_in_latex(tmp_path):
    frame = pd.DataFrame({"a_b": ["50% & \\input{x}"], "n": [1200], "p": [np.nan], "q": [0.12345]})
    write_summary(frame, [tmp_path / "t.csv", tmp_path / "t.tex"])
    lines = (tmp_path / "t.tex").read_text().split("\n")
    assert lines[2] == r"A b & N & P & Q \\"
    assert lines[4] == r"50\% \& \textbackslash input\{x\} & 1200 &  & 0.123 \\"


def test_an_xray_table_is_read_in_any_case_and_a_stray_row_is_named(tmp_path):
    path = tmp_path / "metadata.csv"
    path.write_text("Path;Patient ID;Sex;View;Age\na.png;7;f;pa;61,5\nb.png;;M;AP;\n")
    table = read_xray_attributes({"cxr_nih": tmp_path}, "cxr_nih", ["sex", "view", "age"])
    assert table.iloc[0].tolist() == [tmp_path / "a.png", "7", "F", "PA", 61.5]
    path.write_text(path.read_text() + "Total;;;;456\n")
    with pytest.raises(FaultlineError, match="row 4, column 'sex': '' is not F or M"):
        read_xray_attributes({"cxr_nih": tmp_path}, "cxr_nih", ["sex", "view", "age"])
