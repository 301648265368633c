"""Classes and subgroups that the training data nearly lacks."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from faultline.data.samples import Samples
from faultline.models.decision import Decision
from faultline.stages.training_mix.jobs import compare_mix, compare_training_mix
from in_memory import drawn, gist, heard, saved


def audited(folder, reference, y_train, **subgroups):
    rows = list(range(len(y_train)))
    training = Samples("t", rows, [""] * len(rows), subgroups=subgroups)
    table = compare_mix("train", training, np.array(y_train), reference[0])
    return table, heard(saved(folder, {"training_mix": table}), "training_mix")[0]


def test_a_scarce_class_is_a_finding_only_where_the_model_is_worse_on_it(tmp_path):
    rng = np.random.default_rng(0)
    y_train = [0] * 950 + [1] * 50
    _, (finding,) = audited(tmp_path, drawn(rng, 800, recalls=(0.97, 0.5)), y_train)
    assert (finding.severity, finding.subject) == ("high", "ill")
    assert "is 5.0% of train (50 samples)" in finding.summary
    table, found = audited(tmp_path, drawn(rng, 800, recalls=(0.9, 0.95)), y_train)
    assert [row.class_ for row in table if row.scarce] == ["ill"] and not found


def test_a_subgroup_that_training_lacks_is_named_without_its_labels(tmp_path):
    site = np.repeat(["north", "south"], 400)
    recall = np.where(site == "south", 0.7, 0.95)
    reference = drawn(np.random.default_rng(0), 800, recalls=(recall, recall), site=site)
    _, found = audited(tmp_path, reference, [-1] * 500, site=["north"] * 500)
    assert [(kind, subject) for kind, _, subject in gist(found)] == [
        ("underrepresented", "site=south")
    ]


def test_neither_the_same_mix_nor_a_balanced_one_is_scarce(tmp_path):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        reference = drawn(rng, 400, share=0.05, recalls=(0.99, 0.5))
        for y_train in ((rng.random(200) < 0.05).astype(int), [0, 1] * 100):
            assert not any(row.scarce for row in audited(tmp_path, reference, y_train)[0])


def test_training_labels_of_other_classes_leave_the_subgroups_to_compare(tmp_path):
    site = np.repeat(["north", "south"], 400)
    (reference,) = drawn(np.random.default_rng(0), 800, site=site)
    reference = replace(reference, decision=Decision(reference.classes))
    training = Samples("t", list(range(500)), [""] * 500, labels=["a finer class"] * 500)
    replace(training, subgroups={"site": ["north"] * 500}).save(tmp_path / "train.json")
    rows = []
    table = SimpleNamespace(write=rows.extend)
    compare_training_mix({"old": [reference]}, "train", [tmp_path / "train.json"], table)
    assert [row.subgroup for row in rows if row.scarce] == ["site=south"]
