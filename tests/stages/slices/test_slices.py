"""Slices, from made-up embeddings to the finding."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from faultline.auditing.tracking import with_ids
from faultline.models.decision import Decision
from faultline.stages.slices.confirmation import find_slices
from faultline.stages.slices.explanation import KnownProblems
from faultline.stages.slices.growth import SearchData
from faultline.stages.slices.tables import slice_tables
from in_memory import hard, heard, saved, serious, task


def kinds(rng, count=900, weak=0.5, shares=None, ids=None):
    """Six kinds of sample in two classes. The model errs on kind 0 at the rate `weak`."""
    kind = rng.choice(6, count, p=shares)
    points = (5 * np.eye(12)[kind] + rng.normal(size=(count, 12))).astype("f")
    right = rng.random(count) > np.where(kind == 0, weak, 0.05)
    tasks = hard(kind % 2, right, ids=ids, kind=map(str, kind))
    return kind, SearchData(tasks, points, pd.DataFrame(index=range(count)), points)


def audited(folder, datasets, problems=None, tabular=False):
    problems = {"old": problems or KnownProblems()}
    rows = vars(slice_tables(list(datasets), datasets.get, problems, tabular, 0))
    results = saved(folder, {f"slices/{name}": rows[name] for name in rows})
    tables = {name: results.table(f"slices/{name}") for name in rows}
    return tables, *heard(results, "slices")


def test_a_hidden_kind_is_the_top_slice_and_its_numbers_are_its_members(tmp_path):
    kind, data = kinds(np.random.default_rng(0))
    tables, (finding,), _ = audited(tmp_path, {"old": data})
    top, members = tables["slices"].iloc[0], tables["members"].query("slice == 1")
    assert (kind[members["row"]] == 0).mean() > 0.9
    assert (top["n"], top["accuracy"]) == (len(members), pytest.approx(members["right"].mean()))
    assert top["gap_low"] < 0.45 < top["gap_high"] and top["held_out"] < 0.7 * top["n"]
    assert (finding.kind, finding.severity, finding.dataset) == ("weak_slice", "high", "old")
    beside = members["similar_row"].dropna().astype(int)
    predictions = data.tasks[0]
    assert (
        len(beside)
        and (predictions.truth[beside] == 0).all()
        and (predictions.predicted[beside] == 0).all()
    )


@pytest.mark.parametrize("rows_an_id", [1, 6])
def test_errors_at_random_seldom_give_a_slice_even_where_an_id_errs_as_one(rows_an_id):
    rng, alarms = np.random.default_rng(1), 0
    for _ in range(30):
        ids = np.arange(360) // rows_an_id
        points = (rng.normal(size=(360, 8))[ids] + 0.1 * rng.normal(size=(360, 8))).astype("f")
        truth, traits = rng.integers(2, size=360)[ids], pd.DataFrame(points[:, :3], dtype=float)
        right = (rng.random(360) > np.where(truth, 0.35, 0.1))[ids]
        alarms += bool(find_slices(hard(truth, right, ids=ids), points, traits.add_prefix("x"), 0))
    assert alarms <= 3  # more has a chance of 6 % even at the full level


def test_samples_near_the_boundary_are_no_slice():
    rng = np.random.default_rng(2)
    truth, points = rng.integers(2, size=1200), rng.normal(size=(1200, 16)).astype("f")
    points[:, 0] = 3 * (points[:, 0] + 2 * truth - 1)
    predictions = task(truth, np.column_stack([0 * truth, points[:, 0]]))
    assert (predictions.truth != predictions.predicted).mean() > 0.1
    assert not find_slices([predictions], points, pd.DataFrame(index=range(1200)), 0)


def patients(rng, count=4000):
    columns = {"age": rng.integers(20, 90, count) * 1.0, "noise": rng.random(count)}
    return pd.DataFrame(columns | {"site": pd.Categorical(rng.choice(list("abc"), count))})


def test_a_conjunction_is_put_in_words(tmp_path):
    rng = np.random.default_rng(3)
    traits, truth = patients(rng), rng.integers(2, size=4000)
    weak = (traits["age"] >= 66) & (traits["site"] == "b")
    data = SearchData(hard(truth, rng.random(4000) > np.where(weak, 0.6, 0.05)), None, traits)
    tables, (finding,), _ = audited(tmp_path, {"old": data}, tabular=True)
    assert "age is at least 6" in finding.title and "site is “b”" in finding.title
    assert "noise" not in finding.title and len(tables["slices"]) == 1


def test_a_slice_keeps_its_id_on_fresh_data_and_another_slice_gets_another(tmp_path):
    def found(seed, is_weak):
        rng = np.random.default_rng(seed)
        traits, truth = patients(rng), rng.integers(2, size=4000)
        is_right = rng.random(4000) > np.where(traits.eval(is_weak), 0.6, 0.05)
        data = SearchData(hard(truth, is_right), None, traits)
        return next(with_ids(audited(tmp_path, {"old": data}, tabular=True)[1]))

    weeks = [found(seed, "age >= 66 and site == 'b'") for seed in range(10, 16)]
    assert len({finding.id for finding in weeks}) == 1
    assert found(16, "age <= 35 and site == 'a'").id != weeks[0].id


@pytest.mark.parametrize("is_grade", [False, True])
def test_a_true_model_that_misses_a_class_where_it_is_rare_gets_only_a_note(tmp_path, is_grade):
    rng = np.random.default_rng(4)
    traits = patients(rng)
    odds = (traits["age"].to_numpy() - 55) / 12
    predictions = task((rng.random(4000) < expit(odds)) * 1, np.column_stack([0 * odds, odds]))
    if is_grade:  # as log-odds, these would be far too sure
        decision = Decision(predictions.classes, score_form="ranks")
        predictions = replace(predictions, logits=20 * predictions.logits, decision=decision)
    _, findings, _ = audited(
        tmp_path, {"old": SearchData([predictions], None, traits)}, tabular=True
    )
    assert findings and not serious(findings) and "match the outcomes" in findings[0].summary


@pytest.mark.parametrize("cause", ["subgroup", "shortcut_absent", "wrong_labels"])
def test_a_slice_with_a_known_cause_says_so_and_is_no_second_finding(tmp_path, cause):
    kind, data = kinds(np.random.default_rng(5))
    wrong = data.tasks[0].truth != data.tasks[0].predicted

    def problems(about):
        return {
            "subgroup": KnownProblems(subgroups=[f"kind={about}"]),
            "shortcut_absent": KnownProblems(shortcuts={"a mark": pd.Series(kind != about)}),
            "wrong_labels": KnownProblems(wrong_labels=pd.Series(0.9 * (wrong & (kind == about)))),
        }[cause]

    tables, findings, _ = audited(tmp_path, {"old": data}, problems(0))
    assert tables["slices"]["cause"][0] == cause and not findings
    assert audited(tmp_path, {"old": data}, problems(2))[1]


def test_a_slice_that_has_grown_in_an_unlabelled_candidate_is_named(tmp_path):
    rng = np.random.default_rng(6)
    datasets = {"old": kinds(rng)[1], "same": kinds(rng)[1]}
    datasets["more"] = kinds(rng, shares=[0.5] + [0.1] * 5)[1]
    for name in ("same", "more"):
        datasets[name].tasks[0].truth[:] = -1
    tables, (finding,), unchecked = audited(tmp_path, datasets)
    assert list(tables["growth"].query("slice == 1")["grown"]) == [False, True]
    assert "of more, from" in finding.summary and "of same" not in finding.summary
    assert len(unchecked) == 2


def test_too_few_samples_are_not_checked(tmp_path):
    _, findings, (line,) = audited(tmp_path, {"old": kinds(np.random.default_rng(7), 30)[1]})
    assert not findings and "30 labelled samples" in line


def test_a_cluster_that_only_collects_the_errors_is_no_finding(tmp_path):
    """As in a fine-tuned network, the embedding shows the prediction and nothing else."""
    rng = np.random.default_rng(0)
    y_true = rng.integers(2, size=1200)
    (predictions,) = hard(y_true, rng.random(1200) > 0.08)
    points = (8 * np.eye(12)[predictions.predicted] + rng.normal(size=(1200, 12))).astype("f")
    data = SearchData([predictions], points, pd.DataFrame(index=range(1200)), None)
    tables, found, _ = audited(tmp_path, {"old": data})
    assert set(tables["slices"]["cause"]) == {"scattered"} and not found
