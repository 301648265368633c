"""Findings: planted faults are found, sound data is left alone, and the gate follows them."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.special import expit

from builders import call, results_of, save_parity_model, write_config, write_table
from faultline.data.samples import Samples
from faultline.models.image_input import ImageInput
from faultline.models.outcomes import Outcomes
from faultline.shift import energy_distance
from faultline.stages.estimate.accuracy import thresholded_confidence
from faultline.stages.leakage.matches import near_duplicates, shared_ids
from faultline.stages.mechanisms.concepts import has_attribute
from faultline.stages.performance.gaps import find_gaps
from faultline.stages.shift.attribution import subgroup_shares, witness
from faultline.stages.shift.findings import findings as shifts
from faultline.stages.shift.tables import decide
from in_memory import frame, gist, hard, judged


@pytest.mark.parametrize("rows_an_id", [1, 6])
def test_a_weak_subgroup_is_found_and_equal_ones_are_not(rows_an_id):
    def flagged(seed, weakness):
        rng, ids = np.random.default_rng(seed), np.arange(150 * rows_an_id) // rows_an_id
        site = rng.choice(list("abcde"), 150, p=[0.3, 0.3, 0.3, 0.07, 0.03])
        wrong = (rng.random(150) < 0.1 + weakness * (site == "a"))[ids]  # an id's rows err together
        outcomes = Outcomes.of(hard(0 * ids, ~wrong, ids=ids, site=site[ids]))
        table = frame("gaps", find_gaps({"d": outcomes}, "d").gaps)
        return set(table["subgroup"][table["verdict"] == "lower"])

    assert np.mean([bool(flagged(seed, 0)) for seed in range(100)]) <= 0.05
    assert np.mean([flagged(seed, 0.35) == {"site=a"} for seed in range(40)]) > 0.85


def test_confidence_gives_the_accuracy_where_only_the_mix_of_hard_samples_changes():
    def drawn(rng, count, scale):  # wrong exactly where the confidence is low
        odds = rng.exponential(scale, count)
        return odds, odds > 0.5, np.arange(count)

    covered = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        new, _, ids = drawn(rng, 400, 1.5)
        found = thresholded_confidence(*drawn(rng, 400, 4), new, ids)
        covered.append(found.low <= np.exp(-0.5 / 1.5) <= found.high)
    assert np.mean(covered) >= 0.95 and abs(found.value - 0.717) < 0.07 < expit(4) - 0.717
    tied = thresholded_confidence(
        np.ones(10), np.arange(10) < 8, np.arange(10), np.ones(5), np.arange(5)
    )
    assert tied.value == pytest.approx(0.8)


def test_the_samples_parts_add_up_to_the_energy_distance_and_point_at_the_strangers():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 300, 5))
    y[:40] += 4
    rows, parts = witness(x, y, rng)
    both = np.vstack([x, y])
    assert parts.mean() == pytest.approx(
        energy_distance(x / both.std(0), y / both.std(0)), rel=1e-4
    )
    assert set(rows[np.argsort(-parts)[:40]]) == set(range(40))
    old, new = (
        Samples("t", [0] * 300, [], subgroups={"s": ["new"] * n + ["old"] * (300 - n)})
        for n in (0, 40)
    )
    top = next(subgroup_shares(old, new, rows, parts))
    assert (top.subgroup, top.reference_share, top.candidate_share) == ("s=new", 0, 40 / 300)
    assert top.shift_share > 0.7


@pytest.mark.parametrize("enlarged", [None, Image.BILINEAR, Image.BICUBIC, Image.NEAREST])
def test_resaved_copies_are_near_duplicates_and_other_digits_are_not(tmp_path, mnist, enlarged):
    images = list(mnist[0][:900])
    for index in range(10):
        Image.fromarray(images[index]).save(file := io.BytesIO(), "JPEG", quality=85)
        copy = (
            Image.open(file)
            if enlarged is None
            else Image.fromarray(images[index]).resize((112, 112), enlarged)
        )
        images[600 + index] = np.asarray(copy)
    for index, image in enumerate(images):
        Image.fromarray(image).save(tmp_path / f"{index}.png")
    old, new = (
        Samples("t", list(r), [str(tmp_path / f"{i}.png") for i in r])
        for r in (range(600), range(600, 900))
    )
    form = ImageInput(
        "x", "float32", (784,), (28, 28), None, "grey", "channels_last", 255, [0], [1]
    )
    images = [form.load(str(tmp_path / f"{index}.png")) for index in range(900)]
    vectors = np.reshape(images, (900, -1)) @ np.random.default_rng(0).normal(size=(784, 32))
    found = near_duplicates(form, new, old, vectors[600:], vectors[:600])
    assert [pair[:2] for pair in found] == [(i, i) for i in range(10)]


def test_sites_that_number_their_patients_alike_are_told_from_shared_ids():
    def kinds(table):
        old, new = (
            Samples("a", [], [], ids=["7", "P1", ""]),
            Samples(table, [], ["a.png"], ids=["7", "p1", "", "8"]),
        )
        return [found[2] for found in shared_ids(new, old)]

    assert kinds("a") == ["id", "id"] and kinds("b") == ["id number", "id"]


def findings():
    return json.loads(Path("results/audit/findings.json").read_bytes())


def test_a_sound_audit_passes_the_gate_and_planted_faults_fail_it(project):
    del project["audits"]["audit"]["regions"]
    # The digits come writer by writer, so a like sample has to be dealt from all over them.
    both = pd.concat(map(pd.read_csv, ("old.csv", "new.csv")), ignore_index=True)
    for name, own in both.groupby(np.where(both.index // 2 % 3 == 2, "new.csv", "old.csv")):
        own.to_csv(name, index=False)
    command = "faultline", "run", write_config(project), "--fail-on"
    assert "Passed" in call(*command, "medium").stdout and not findings()
    report = Path("results/audit/report.html").read_text("utf-8")
    assert "Nothing was found" in report and "add <code>robustness: {}</code>" in report
    assert "needs a whole run" in call(*command, "low", "-n", check=False).stderr

    rows = pd.read_csv("new.csv").drop(columns="odd")
    for path in rows["path"][10:]:
        Image.fromarray(np.asarray(Image.open(path)).T).save(path)
    for index in range(10):
        shutil.copy(pd.read_csv("old.csv")["path"][index], rows["path"][index])
    write_table("new.csv", [list(rows), *rows.to_numpy()])
    del project["datasets"]["new"]["columns"]["label"]
    save_parity_model("model.onnx", sign=-1)
    write_config(project)
    assert call(*command, "high", check=False).returncode == 3
    found = findings()
    assert [(one["kind"], one["severity"]) for one in found] == [
        ("preprocessing", "high"), ("shift", "high"), ("leakage", "medium"),
    ]  # fmt: skip
    assert (
        "with a floor of" in found[1]["summary"]
        and "10 with a near-duplicate" in found[2]["summary"]
    )
    for one in found:
        assert (
            one["effect"]["low"] <= one["effect"]["value"] <= one["effect"]["high"]
            and one["next_step"]
        )
        assert all(Path("results/audit", link["file"]).is_file() for link in one["evidence"])


@pytest.mark.parametrize(("count", "severity"), [(2, "medium"), (10, "low")])
def test_the_worst_of_many_subgroups_must_be_surer(count, severity):
    site, turn = np.arange(count).repeat(700), np.tile(np.arange(700), count)
    right = turn >= np.where(site == 0, 77, 35)  # 89 % against 95 %
    found = judged({"d": hard(0 * site, right, site=site.astype(str))})
    assert gist(found) == [("weak_subgroup", severity, "site=0")]


@pytest.mark.parametrize(("before", "severity"), [(0.3, "medium"), (0, "medium"), (0.1, "low")])
def test_a_shift_in_one_site_is_not_diluted_by_the_others(before, severity):
    about = {"candidate": "new"}
    test = dict(about, calibration="permutation", distance="energy", shifted=True, p_value=0.005)
    source = dict(about, subgroup="site=B", reference_share=before, candidate_share=0.3)
    results = results_of(
        {"shift": {}},
        shift__verdicts=decide(
            pd.DataFrame([dict(test, effect_size=0.09, effect_low=0.06, effect_high=0.12)]), 0.05, 1
        ),
        gaps=frame("gaps"),
        shift__class_mix=frame("shift/class_mix"),
        shift_subgroups=[dict(source, shift_share=0.9)],
        estimates=frame("estimates"),
        assumptions=frame("assumptions"),
    )
    assert [one.severity for one in shifts(results)] == [severity]


@pytest.mark.parametrize(
    ("level", "p_values", "verdict"),
    [
        (0.1, [0.08], "shifted"),
        (0.05, [0.004] + [0.5] * 10, "shifted"),
        (0.05, [0.03] + [0.5] * 10, "weak"),
    ],
)
def test_shifted_is_decided_at_the_level_over_all_candidates(level, p_values, verdict):
    tests = pd.DataFrame({"p_value": p_values, "calibration": "permutation"}).reset_index(
        names="candidate"
    )
    tests = tests.assign(
        shifted=tests["p_value"] <= level, effect_size=0.08, effect_low=0.02, effect_high=0.1
    )
    assert list(decide(tests, level, 1)["verdict"]) == [verdict] + ["not_found"] * (len(tests) - 1)


def test_an_attribute_counts_wherever_it_stands():
    assert has_attribute("fin (grey) & tail") and has_attribute("fin & tail (grey)")
    assert not has_attribute("fin & tail")
