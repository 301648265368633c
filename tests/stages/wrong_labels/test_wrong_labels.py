"""Wrong labels, from planted noise to the finding, and the way back for corrections."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import average_precision_score

from builders import ROOT, write_table
from faultline import FaultlineError
from faultline.config.datasets import Dataset
from faultline.data.datasets import read_samples
from faultline.data.labels import class_indices
from faultline.data.sheets import refuse_to_overwrite
from faultline.stages.wrong_labels.review import noise_row, review
from in_memory import binary_logits, heard, saved, serious, task


def blobs(rng, count=1500, classes=4, skill=3.5, noise=0.0, by_class=False, overconfidence=1):
    """Normal classes, scored by their true log-odds. Gives which labels are wrong."""
    truth = rng.integers(classes, size=count)
    points = (skill * np.eye(classes)[truth] + rng.normal(size=(count, classes))).astype("f")
    wrong = rng.random(count) < (2 * noise * (truth % 2) if by_class else noise)
    others = truth + (1 if by_class else rng.integers(1, classes, count))
    return (
        task(np.where(wrong, others % classes, truth), overconfidence * skill * points),
        points,
        wrong,
    )


def audit_labels(folder, predictions, points):
    result = review(predictions, points, 0)
    results = saved(folder, {"label_noise": [noise_row("old", "", predictions, result)]})
    return result, *heard(results, "wrong_labels")


@pytest.mark.parametrize("by_class", [False, True])
def test_planted_noise_is_measured_ranked_and_named(tmp_path, by_class):
    predictions, points, wrong = blobs(np.random.default_rng(0), noise=0.1, by_class=by_class)
    result, (finding,), _ = audit_labels(tmp_path, predictions, points)
    assert finding.severity != "low" and finding.effect.low < wrong.mean() < finding.effect.high
    doubt = -softmax(predictions.logits, axis=1)[
        np.arange(len(wrong)), predictions.truth
    ]  # cleanlab's ranking
    ours, theirs = (average_precision_score(wrong, scores) for scores in (result.scores, doubt))
    assert ours > max(theirs - 0.005, 0.9)
    assert result.scores.sum() == pytest.approx(wrong.sum(), rel=0.2)
    true_accuracy = noise_row("old", "", predictions, result).true_accuracy
    assert true_accuracy == pytest.approx(
        np.mean(predictions.predicted[~wrong] == predictions.truth[~wrong]), abs=0.02
    )


def test_a_poor_or_overconfident_model_does_not_make_clean_labels_look_wrong(tmp_path):
    rng, alarms = np.random.default_rng(1), 0
    for skill in np.linspace(0, 3, 30):
        predictions, points, _ = blobs(rng, 600, 2, skill, overconfidence=rng.choice([1, 5]))
        alarms += bool(
            serious(audit_labels(tmp_path, predictions, points if skill > 1 else None)[1])
        )
    assert alarms <= 1


def test_a_kind_that_the_model_never_learned_is_its_error_and_not_the_labels(tmp_path):
    predictions, points, _ = blobs(np.random.default_rng(2), classes=2)
    strange = (predictions.truth == 0) & (np.arange(1500) % 4 == 0)
    predictions.logits[strange] = predictions.logits[strange, ::-1]
    result, findings, _ = audit_labels(
        tmp_path, predictions, np.column_stack([points, 6 * strange])
    )
    assert not findings and result.scores[strange].mean() < 0.1


@pytest.mark.parametrize(
    ("count", "skill", "reason"), [(40, 3, "100 labelled ids"), (600, 0.3, "too unsure")]
)
def test_where_it_cannot_tell_it_says_so(tmp_path, count, skill, reason):
    _, findings, (line,) = audit_labels(
        tmp_path, *blobs(np.random.default_rng(3), count, skill=skill)[:2]
    )
    assert not findings and reason in line


def test_exact_copies_with_different_labels_are_certain(tmp_path):
    predictions, points, _ = blobs(np.random.default_rng(4), 200)
    texts = [f"text {row}" for row in range(200)]
    first, second, odd = (
        *np.flatnonzero(predictions.truth == 1)[:2],
        np.flatnonzero(predictions.truth == 2)[0],
    )
    texts[second] = texts[odd] = texts[first]
    predictions = replace(
        predictions, samples=replace(predictions.samples, sources=texts, text=True)
    )
    result, (finding,), _ = audit_labels(tmp_path, predictions, points)
    assert list(np.flatnonzero(result.scores == 1)) == [odd] and result.suggested[odd] == 1
    assert "Exact copies" in finding.title


PETS = [["text", "label"], ["purrs", "cat"], ["=barks", "cat"], ["sleeps", "dog"]]


def corrected(table, sheet, target=None):
    corrections = {
        "file": str(sheet if isinstance(sheet, Path) else write_table("fixes.csv", sheet)),
        "dataset": "pets",
    }
    columns = {"text": "text", "label": "label"}
    dataset = Dataset(
        table=str(write_table("pets.csv", table)), columns=columns, corrections=corrections
    )
    return list(class_indices(read_samples(dataset), ["cat", "dog"], target))


def test_the_released_sheet_corrects_its_samples_even_after_sorting(here):
    sheet = ROOT / "tests/formats/corrections-1.csv"
    assert corrected(PETS, sheet) == [0, 1, -1]
    assert corrected([PETS[0], *PETS[:0:-1]], sheet) == [-1, 1, 0]
    corrections = {"file": str(sheet), "dataset": "pets"}
    columns = {"text": "text", "label": "label"}
    read = read_samples(Dataset(table="pets.csv", columns=columns, corrections=corrections))
    assert "'wild' are not for pets" in read.remarks[-1]
    assert corrected(PETS, [["Row", "Corrected"], [2, "not cat"], [4, "cat"]], "cat") == [0, 1, 1]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([[2, "cat", "fish", "", 1]], "fixes.csv, row 2: 'fish' is not in `classes`"),
        ([[9, "cat", "dog", "", 1]], "has no row 9"),
        ([[2, "cat", "dog", "meows", 1]], "with the source 'meows'"),
        ([[4, "cat", "unknown", "", 1]], "no longer has the label 'cat'"),
        ([[2, "", "dog", "", 1], [2, "", "cat", "", 1]], "row 3: an earlier line"),
        ([[2, "cat", "dog", "", 3]], "Upgrade Faultline"),
    ],
)
def test_a_faulty_correction_is_named(here, lines, message):
    with pytest.raises(FaultlineError, match=message):
        corrected(PETS, [["row", "label", "corrected", "source", "format_version"], *lines])


def test_a_sheet_that_was_filled_in_place_is_not_overwritten(here):
    refuse_to_overwrite(write_table("empty.csv", [["row", "corrected"], [2, ""]]), "corrected", "")
    with pytest.raises(FaultlineError, match="would overwrite"):
        refuse_to_overwrite(ROOT / "tests/formats/corrections-1.csv", "corrected", "")


def outcomes(rng, model):
    """Two classes with logged scores. Only `planted` has wrong labels."""
    y_true = rng.random(4000) < 0.3
    log_odds = 3 * rng.normal(3 * (y_true - 0.5))
    chance = rng.random(4000) < 0.12
    labels = {
        "planted": y_true ^ chance,
        "ceiling": y_true & ~chance,
        "baseline": y_true | chance,
        "one class": np.zeros(4000),
        "site only": y_true ^ chance,
        "moved": y_true,
    }[model]
    if model == "site only":
        log_odds = rng.normal(4 * (y_true - 0.5), 0.5)
    return task(labels.astype(int), binary_logits(log_odds + 6 * (model == "moved")))


@pytest.mark.parametrize(
    "model", ["planted", "ceiling", "baseline", "one class", "site only", "moved"]
)
def test_an_outcome_that_is_partly_chance_is_not_called_wrong(model):
    rngs = map(np.random.default_rng, range(8))
    n_claims = sum(review(outcomes(rng, model), None, 0).severity != "low" for rng in rngs)
    assert n_claims >= 7 if model == "planted" else n_claims == 0


def test_features_that_say_nothing_of_the_class_feign_no_wrong_labels():
    rng = np.random.default_rng(2)
    shares = []
    for _ in range(10):
        predictions, _, _ = blobs(rng, 2500, 2, skill=1.2)
        features = rng.normal(size=(2500, 3))
        shares.append(review(predictions, features, 0, is_tabular=True).noise.share.value)
    assert np.mean(shares) < 0.02
