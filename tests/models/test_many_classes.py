"""Scores that stay on disk give what scores in memory give, and are never read whole."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from faultline.auditing.tables import TableFile
from faultline.config.datasets import Dataset
from faultline.config.models import Logged
from faultline.data.datasets import read_samples
from faultline.data.samples import Samples
from faultline.errors import FaultlineError
from faultline.models import logged, logits, predictions
from faultline.models.decision import Decision
from faultline.stages.estimate.rows import estimate_row
from faultline.stages.monitor import timeline
from faultline.stages.monitor.states import Watch
from faultline.stages.monitor.windows import windows
from faultline.stages.performance import listing
from faultline.stages.performance.overall import performance
from faultline.stages.performance.tables import class_tables
from faultline.stages.wrong_labels.review import review
from faultline.stats.tally import Tally
from in_memory import task


def saved(folder, count, width):
    """Logged probabilities, in which class 0 is mostly missed. Gives them, and a loader."""
    rng, classes = np.random.default_rng(0), [f"c{n}" for n in range(width)]
    truth = rng.integers(width, size=count)
    chances = softmax(
        rng.normal(size=(count, width)) + 3 * np.eye(width)[truth] * (truth > 0)[:, None], axis=1
    )
    np.save(folder / "scores.npy", chances)
    Samples(
        "t.csv", list(range(count)), [""] * count, [classes[code] for code in truth],
        [str(row // 2) for row in range(count)], {"site": list(rng.choice(["a", "b"], count))},
    ).save(folder / "samples.json")  # fmt: skip
    files = folder / "samples.json", folder / "scores.npy"
    return (
        truth,
        chances,
        lambda: predictions.load_tasks(Decision(classes, logged=True), None, *files),
    )


def keep_on_disk(monkeypatch, block):
    monkeypatch.setattr(predictions, "HELD_CELLS", 0)
    monkeypatch.setattr(logits, "_BLOCK_CELLS", block)
    monkeypatch.setattr(logits, "_COLUMN_CELLS", 3 * block)


def everything(tasks, vectors):
    (own,), cut = tasks, windows(tasks[0].samples, 200)
    judge = Watch(own, vectors, 0.05, features=False).judge
    return class_tables([("d", tasks)]) | {
        "performance": list(performance(tasks)),
        "estimate": [estimate_row(own, vectors, own, vectors + 1)],
        "wrong labels": review(own, vectors, 0).scores,
        "monitor": [row for _, row in timeline.judged(own, vectors.__getitem__, cut, judge, {})],
        "listing": pd.concat(listing.listing(tasks, tasks)),
    }


def test_stored_scores_give_the_same_tables(tmp_path, monkeypatch):
    truth, chances, load = saved(tmp_path, 600, 7)
    vectors = np.log(chances)
    expected = everything(load(), vectors)
    keep_on_disk(monkeypatch, 500)
    monkeypatch.setattr(listing, "_ROWS", 77)
    assert isinstance(load()[0].logits, logits.StoredLogits)
    found = everything(load(), vectors)
    for name, rows in expected.items():
        pd.testing.assert_frame_equal(pd.DataFrame(found[name]), pd.DataFrame(rows), obj=name)
    assert found["performance"][0][-3] == pytest.approx(
        roc_auc_score(truth, chances, multi_class="ovr")
    )
    missed, *others = found["weak_classes"]
    assert missed[3:5] == [np.sum(truth == 0), np.sum(chances.argmax(axis=1)[truth == 0] == 0)]
    assert missed[8] == pytest.approx(roc_auc_score(truth == 0, chances[:, 0]))
    assert np.isnan([row[8] for row in others]).all()


def test_stored_scores_are_never_held_whole(tmp_path, monkeypatch):
    _, chances, load = saved(tmp_path, 8000, 150)
    keep_on_disk(monkeypatch, 20_000)
    tasks = load()
    list(performance(tasks))  # what it imports must not count
    tracemalloc.start()
    list(performance(load())), list(listing.listing(load(), None))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < chances.nbytes / 2


def test_a_window_that_is_thinned_keeps_all_its_labels(monkeypatch):
    rng = np.random.default_rng(0)
    truth, vectors = rng.integers(2, size=2000), rng.normal(size=(2000, 3))
    scores = 4 * np.eye(2)[truth] + rng.normal(size=(2000, 2))
    new = task(np.where(np.arange(2000) % 40, -1, 1 - truth), scores)
    monkeypatch.setattr(timeline, "HELD_CELLS", 2 * 40)
    judge, cut = (
        Watch(task(truth, scores), vectors, 0.05, features=False).judge,
        windows(new.samples, 2000),
    )
    ((_, row),) = timeline.judged(new, vectors.__getitem__, cut, judge, {})
    assert (row["state"], row["basis"], row["labelled"]) == ("harmed", "labels", 50)


@pytest.mark.parametrize("columns", [{"scores": list("abc")}, {"label": "said"}])
def test_logged_predictions_are_read_in_parts(here, monkeypatch, columns):
    chances = np.random.default_rng(0).dirichlet(np.ones(3), 25)
    table = pd.DataFrame(chances, columns=list("abc")).assign(said=lambda own: own.idxmax(axis=1))
    table.to_csv("t.csv", index_label="id")
    dataset = Dataset(table="t.csv", columns={"id": "id"})
    monkeypatch.setattr(logged, "_CELLS", 30)

    def read():
        samples = read_samples(dataset, files=False)
        return list(
            logged.read_logged(dataset, Logged(**columns), None, Decision(list("abc")), samples)
        )

    assert list(map(len, read())) == [10, 10, 5]
    expected = chances if "scores" in columns else np.eye(3)[chances.argmax(axis=1)]
    assert np.vstack(read()) == pytest.approx(expected)
    table.astype(object).mask(table.index.to_series() == 12, "x", axis=0).to_csv(
        "t.csv", index_label="id"
    )
    with pytest.raises(FaultlineError, match="row 14.*" + "after 21" * ("scores" in columns)):
        read()


def test_parts_are_written_under_the_columns_of_all(tmp_path):
    first = [pd.DataFrame({"row": [row], "sex": ["=F"]}) for row in (1, 2)]
    parts = {"old": iter(first), "new": iter([pd.DataFrame({"row": [3], "site": ["b"]})])}
    TableFile(tmp_path / "t.csv", "t", "dataset:text row *").write_stacked(parts, "dataset")
    assert (tmp_path / "t.csv").read_text().split() == [
        "dataset,row,sex,site", "old,1,'=F,", "old,2,'=F,", "new,3,,b",
    ]  # fmt: skip


@pytest.mark.parametrize("seed", range(10))
def test_the_quick_tally_equals_the_weighted_one(seed):
    rng = np.random.default_rng(seed)
    ids, hits = rng.integers(rng.choice([5, 100, 10**6]), size=200), rng.random(200) < 0.7
    quick, weighted = Tally.of(hits, ids), Tally.of(hits, ids.astype(str), np.ones(200))
    for name in ("hits", "rows", "times"):
        assert np.array_equal(getattr(quick, name), getattr(weighted, name))
