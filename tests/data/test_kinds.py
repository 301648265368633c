"""What every kind of input must be able to do."""

import copy
import pickle

import numpy as np
import pytest

from faultline.config.inputs import Audio, Tokens
from faultline.config.models import Wiring
from faultline.data.kinds import (
    IMAGES,
    KINDS,
    ROWS,
    SOUNDS,
    TEXTS,
    kind_of_dataset,
    kind_of_model,
    kind_of_sample,
    load_saved,
    save_sample,
)
from faultline.data.samples import Samples
from faultline.data.sounds import Sound


@pytest.mark.parametrize(
    ("kind", "sample"),
    [
        (IMAGES, np.arange(36, dtype=np.uint8).reshape(3, 4, 3)),
        (IMAGES, np.linspace(0, 1, 12, dtype=np.float32).reshape(3, 4)),
        (SOUNDS, Sound(np.linspace(-1, 1, 80, dtype=np.float32), 8000)),
        (TEXTS, "naïve\r\ntext"),
        (ROWS, {"age": 41.5, "site": "north", "dose": None}),
    ],
)
def test_a_sample_is_saved_without_loss(tmp_path, kind, sample):
    loaded = load_saved(tmp_path / save_sample(sample, tmp_path, "sample"))
    np.testing.assert_equal(loaded, sample)
    assert kind_of_sample(loaded) is kind
    assert not kind.is_empty(loaded)
    assert kind.preview(loaded) == kind.preview(sample)


@pytest.mark.parametrize(
    ("kind", "model", "samples"),
    [
        (IMAGES, Wiring(), Samples("t", [2], ["IM0001"])),
        (SOUNDS, Wiring(audio=Audio(rate=8000)), Samples("t", [2, 3], ["", "a.WAV"])),
        (TEXTS, Wiring(text=Tokens(tokenizer="t")), Samples("t", [2], ["a.wav"], text=True)),
        (ROWS, Wiring(features=["x"]), Samples("t", [2], ['["1"]'], text=True, features=["x"])),
    ],
)
def test_a_model_and_its_dataset_have_one_kind(kind, model, samples):
    assert kind_of_model(model) is kind
    assert kind_of_dataset(samples) is kind


def test_a_table_with_no_samples_has_no_kind():
    assert kind_of_dataset(Samples("t", [2], [""])) is None


@pytest.mark.parametrize("kind", KINDS.values())
def test_a_copy_of_a_kind_is_that_kind(kind):
    assert copy.deepcopy(kind) is kind
    assert pickle.loads(pickle.dumps(kind)) is kind


def test_a_changed_row_is_shown_by_the_cells_that_differ():
    original = {"age": 41.5, "site": "north"}
    assert ROWS.changes(original | {"age": None}, original) == {"age": None}
    assert ROWS.changes(original, original) == "No change."
