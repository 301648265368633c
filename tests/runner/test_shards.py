"""Shards change no result, and only those whose rows changed run again."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits

from builders import save_model, snakemake, tables_under, write_table
from faultline.data.availability import skip_samples
from faultline.data.samples import Samples
from faultline.data.shards import join_arrays, table_batches
from faultline.parallel import batches

SHARDED = (
    "embed_shard",
    "measure_bounds_shard",
    "score_regions_shard",
    "run_perturbation_shard",
    "map_saliency_shard",
)


@pytest.mark.parametrize("seed", range(10))
def test_batches_are_the_same_however_the_table_is_cut(seed):
    rng = np.random.default_rng(seed)
    count, size = rng.integers(1, 6000), int(rng.integers(1, 1500))
    lost = rng.random(count) < rng.choice([0, 0.01, 0.9])
    lost[1024:2048] |= seed == 0  # a whole shard
    lost[0] = False
    rows = np.cumsum(rng.integers(1, 4, count))  # `where` leaves gaps

    def batched(part):
        listed = Samples("t", rows[part].tolist(), [""] * len(rows[part]))
        kept = skip_samples(
            listed, dict.fromkeys(np.flatnonzero(lost[part]).tolist(), "unreadable")
        )
        return [kept.rows[batch] for batch in table_batches(kept, size)]

    whole = batched(slice(None))
    assert np.concatenate(whole).tolist() == rows[~lost].tolist() and max(map(len, whole)) <= size
    for step in (1024, 3072):
        assert [batch for part in batches(count, step) for batch in batched(part)] == whole


def test_joining_passes_over_an_empty_shard(tmp_path):
    values = np.arange(24, dtype=np.float16).reshape(6, 2, 2)
    parts = [tmp_path / f"{index}.npy" for index in range(3)]
    np.save(parts[0], values[:1]), parts[1].touch(), np.save(parts[2], values[1:])
    join_arrays(parts, tmp_path / "all.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "all.npy"), values, strict=True)


def shards_run(output):
    found = re.findall(r"log: \S+/_logs/(\w+)/(\S+@\d+)\.log", output)
    return {(rule, name) for rule, name in found if rule in SHARDED}


def test_shards_change_no_table_and_new_rows_cost_only_their_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data, rng = load_digits(), np.random.default_rng(0)
    rows = [["path", "odd", "site"]]
    for index, (image, digit) in enumerate(zip(data.images, data.target, strict=True)):
        Image.fromarray((image * 15).astype(np.uint8)).save(f"{index}.png")
        rows.append([f"{index}.png", digit % 2, "late" if index > 1100 else "ab"[index % 2]])
    Path("7.png").write_text("?")
    write_table("old.csv", rows[:1201])
    write_table("new.csv", rows[:1] + rows[601:1601])
    nodes = [("Flatten", "x", "f"), ("Gemm", "f w", "h"), ("Relu", "h", "r"), ("Gemm", "r v", "y")]
    weights = {
        "w": rng.normal(size=(64, 24)).astype("f"),
        "v": rng.normal(size=(24, 2)).astype("f"),
    }
    save_model("m.onnx", nodes, {"x": ("f", ["n", 1, 8, 8])}, {"y": ("f", ["n", 2])}, weights)
    columns = {"label": "odd", "subgroups": ["site"]}
    stages = {
        "regions": {"sampling": "full", "triplets": 4},
        "robustness": {
            "sampling": "full",
            "perturbations": ["gaussian_noise"],
            "severities": [3],
            "samples": 300,
        },
        "mechanisms": {"images": 20},
    }
    config = {
        "models": {"m": {"path": "m.onnx", "classes": ["0", "1"], "batch": 93}},
        "datasets": {
            "old": {"table": "old.csv", "columns": columns, "unreadable": "skip"},
            "new": {"table": "new.csv", "columns": columns},
        },
        "audits": {"a": {"model": "m", "reference": "old", "candidates": ["new"], **stages}},
    }

    def run(results, size):
        target = ["--", f"{results}/a/findings.json"]
        return shards_run(
            snakemake(config | {"results": results, "shard_size": size}, *target).stderr
        )

    few, many = run("few", 16384), run("many", 1024)
    assert {rule for rule, name in many - few if name.endswith("@1")} == set(SHARDED)
    assert len(tables_under("few/a")) > 20 and tables_under("few/a") == tables_under("many/a")
    arrays = [path for path in Path("few").rglob("*.npy") if "shards" not in path.parts]
    for path in arrays:
        np.testing.assert_array_equal(np.load(path), np.load(Path("many", *path.parts[1:])))
    assert len(arrays) >= 8

    write_table("new.csv", rows[:1] + rows[601:1701])
    assert run("many", 1024) == {("embed_shard", "m@new@0"), ("embed_shard", "m@new@1")}
    write_table("new.csv", rows[:1] + rows[601:])
    assert run("many", 1024) == {("embed_shard", "m@new@1")}
    embeddings = "_cache/extracted/m/{}/embeddings.npy".format
    shared = np.load(Path("many", embeddings("new")))
    assert len(shared) == len(rows) - 601
    np.testing.assert_allclose(
        shared[:600], np.load(Path("few", embeddings("old")))[599:], 1e-4, 1e-5
    )
