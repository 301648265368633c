"""Scores that stay on disk give what scores in memory give, and are never read whole."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from faultline.auditing.tables import TableFile, cells_of
from faultline.config.datasets import Dataset
from faultline.config.models import LoggedPredictions
from faultline.data.datasets import read_samples
from faultline.data.joins import TableReader
from faultline.data.samples import Samples
from faultline.errors import FaultlineError
from faultline.models import logged, predictions
from faultline.models.decision import Decision
from faultline.stages.estimate.accuracy import estimate_accuracy
from faultline.stages.monitor import timeline
from faultline.stages.monitor.states import HarmDetector
from faultline.stages.performance import predictions_table
from faultline.stages.performance.metrics import class_tables, overall_metrics
from faultline.stages.performance.predictions_table import tabulate_predictions
from faultline.stages.wrong_labels.review import review
from faultline.stats.proportions import Proportion
from in_memory import task


def save_predictions(folder, n_samples, n_classes):
    """Save logged probabilities in which class 0 is mostly missed. Return them with a loader."""
    rng = np.random.default_rng(0)
    classes = [f"c{n}" for n in range(n_classes)]
    y_true = rng.integers(n_classes, size=n_samples)
    signal = 3 * np.eye(n_classes)[y_true] * (y_true > 0)[:, None]
    y_proba = softmax(rng.normal(size=(n_samples, n_classes)) + signal, axis=1)
    np.save(folder / "scores.npy", y_proba)
    labels = [classes[index] for index in y_true]
    ids = [str(row // 2) for row in range(n_samples)]
    subgroups = {"site": list(rng.choice(["a", "b"], n_samples))}
    samples = Samples("t.csv", list(range(n_samples)), [""] * n_samples, labels, ids, subgroups)
    samples.save(folder / "samples.json")

    def load():
        decision = Decision(classes, logged=True)
        return predictions.load_tasks(
            decision, None, folder / "samples.json", folder / "scores.npy"
        )

    return y_true, y_proba, load


def keep_on_disk(monkeypatch, block):
    monkeypatch.setattr(predictions, "HELD_CELLS", 0)
    monkeypatch.setattr(predictions, "_BLOCK_CELLS", block)
    monkeypatch.setattr(predictions, "_COLUMN_CELLS", 3 * block)


def judged_windows(reference, candidate, embeddings, every):
    judge = HarmDetector(reference, embeddings, 0.05, features=False).judge
    windows = timeline.cut_windows(candidate.samples, every)
    return timeline.judge_windows(candidate, embeddings.__getitem__, windows, judge, {})


def all_tables(tasks, embeddings):
    (only_task,) = tasks
    windows = judged_windows(only_task, only_task, embeddings, every=200)
    records = vars(class_tables([("d", tasks)])) | {
        "performance": overall_metrics("d", tasks),
        "estimate": [estimate_accuracy(only_task, embeddings, only_task, embeddings + 1)],
        "monitor": [window.verdict for window in windows],
    }
    return {name: pd.DataFrame(map(cells_of, rows)) for name, rows in records.items()} | {
        "wrong labels": pd.DataFrame(review(only_task, embeddings, 0).scores),
        "predictions": pd.concat(tabulate_predictions(tasks, tasks)),
    }


def test_stored_scores_give_the_same_tables(tmp_path, monkeypatch):
    y_true, y_proba, load = save_predictions(tmp_path, 600, 7)
    embeddings = np.log(y_proba)
    expected = all_tables(load(), embeddings)
    keep_on_disk(monkeypatch, 500)
    monkeypatch.setattr(predictions_table, "_ROWS_PER_PART", 77)
    assert isinstance(load()[0].logits, predictions.StoredLogits)
    actual = all_tables(load(), embeddings)
    for name, table in expected.items():
        pd.testing.assert_frame_equal(actual[name], table, obj=name)
    assert actual["performance"]["auc"][0] == pytest.approx(
        roc_auc_score(y_true, y_proba, multi_class="ovr")
    )
    missed = actual["weak_classes"].iloc[0]
    assert missed["n"] == np.sum(y_true == 0)
    assert missed["found"] == np.sum(y_proba.argmax(axis=1)[y_true == 0] == 0)
    assert missed["auc"] == pytest.approx(roc_auc_score(y_true == 0, y_proba[:, 0]))
    assert actual["weak_classes"]["auc"][1:].isna().all()


def test_stored_scores_are_never_held_whole(tmp_path, monkeypatch):
    _, y_proba, load = save_predictions(tmp_path, 8000, 150)
    keep_on_disk(monkeypatch, 20_000)
    tasks = load()
    list(overall_metrics("d", tasks))  # what it imports must not count
    tracemalloc.start()
    list(overall_metrics("d", load()))
    list(tabulate_predictions(load(), None))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < y_proba.nbytes / 2


def test_a_window_that_is_thinned_keeps_all_its_labels(monkeypatch):
    rng = np.random.default_rng(0)
    y_true = rng.integers(2, size=2000)
    embeddings = rng.normal(size=(2000, 3))
    scores = 4 * np.eye(2)[y_true] + rng.normal(size=(2000, 2))
    new = task(np.where(np.arange(2000) % 40, -1, 1 - y_true), scores)
    monkeypatch.setattr(timeline, "HELD_CELLS", 2 * 40)
    (window,) = judged_windows(task(y_true, scores), new, embeddings, every=2000)
    assert (window.verdict.state, window.verdict.worst.basis) == ("harmed", "labels")
    assert len(window.labels.y_true) == 50


@pytest.mark.parametrize("columns", [{"scores": list("abc")}, {"label": "predicted"}])
def test_logged_predictions_are_read_in_parts(here, monkeypatch, columns):
    y_proba = np.random.default_rng(0).dirichlet(np.ones(3), 25)
    table = pd.DataFrame(y_proba, columns=list("abc")).assign(
        predicted=lambda frame: frame.idxmax(axis=1)
    )
    table.to_csv("t.csv", index_label="id")
    dataset = Dataset(table="t.csv", columns={"id": "id"})
    monkeypatch.setattr(logged, "_CELLS_PER_PART", 30)

    def read():
        samples = read_samples(dataset, files=False)
        parts = logged.read_logged(
            TableReader(dataset), LoggedPredictions(**columns), Decision(list("abc")), samples
        )
        return [part.y_proba for part in parts]

    assert list(map(len, read())) == [10, 10, 5]
    expected = y_proba if "scores" in columns else np.eye(3)[y_proba.argmax(axis=1)]
    assert np.vstack(read()) == pytest.approx(expected)
    table.astype(object).mask(table.index.to_series() == 12, "x", axis=0).to_csv(
        "t.csv", index_label="id"
    )
    with pytest.raises(
        FaultlineError, match="row 14.*after 21" if "scores" in columns else "row 14"
    ):
        read()


def test_parts_are_written_under_the_columns_of_all(tmp_path):
    first = [pd.DataFrame({"row": [row], "sex": ["=F"]}) for row in (1, 2)]
    parts = {"old": iter(first), "new": iter([pd.DataFrame({"row": [3], "site": ["b"]})])}
    TableFile(tmp_path / "t.csv", "t", "dataset:text row *").write_stacked(parts, "dataset")
    assert (tmp_path / "t.csv").read_text().split() == [
        "dataset,row,sex,site",
        "old,1,'=F,",
        "old,2,'=F,",
        "new,3,,b",
    ]


@pytest.mark.parametrize("seed", range(10))
def test_the_quick_proportion_equals_the_weighted_one(seed):
    rng = np.random.default_rng(seed)
    ids = rng.integers(rng.choice([5, 100, 10**6]), size=200)
    hits = rng.random(200) < 0.7
    quick = Proportion.of(hits, ids)
    weighted = Proportion.of(hits, ids.astype(str), np.ones(200))
    for name in ("hits", "rows", "times"):
        assert np.array_equal(getattr(quick, name), getattr(weighted, name))
