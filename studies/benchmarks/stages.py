"""What the stages on causes, new data and repair cost, at one size and at ten times it.

    python benchmarks/stages.py [causes] [shortcuts] [new_data] [repair] [monitor]

The samples are Gaussian, in ten classes, except that shortcuts are sought in digits.
"""

import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import scipy

from faultline.demo.digits import load_mnist, plant_feature
from faultline.models.training import export_network, fit_network
from rows.costs import costs
from studies.experiments.pictures import save_pictures

FEATURES, CLASSES = [f"x{n}" for n in range(12)], list(range(10))


def drawn(count: int, seed: int, moved: float = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    truth = rng.integers(10, size=count)
    points = 3.5 * np.eye(10, 12)[truth] + rng.normal(size=(count, 12))
    points[:, [0, 11]] += moved
    return pd.DataFrame(points.round(2), columns=FEATURES).assign(label=truth)


def run(folder: Path, config: dict, *rules: str) -> list[str]:
    """Prints each rule's cost, and returns the steps that ran. The first needs the others."""
    found = costs(folder, config, "--until", rules[0])
    for rule in rules:
        print("  {}: {} MB, {} with mapped files, {} s".format(rule, *found.loc[rule]), flush=True)
    return re.findall(r"^\d+/\d+ (\w+)", (folder / "log").read_text(), re.MULTILINE)


def causes(folder: Path, count: int) -> None:
    """Logged predictions, with stored embeddings of 512 dimensions."""
    rows, rng = drawn(count, 0), np.random.default_rng(1)
    vectors = rows[FEATURES].to_numpy("f") @ rng.standard_normal((12, 512), "f")
    np.save(folder / "x.npy", vectors + rng.standard_normal(vectors.shape, "f"))
    rows[FEATURES[:10]] = scipy.special.softmax(3.5 * rows[FEATURES[:10]], axis=1).round(6)
    rows.to_csv(folder / "x.csv", index=False)
    config = {
        "models": {"m": {"predictions": {"scores": FEATURES[:10]}, "classes": CLASSES}},
        "datasets": {"x": {"table": "x.csv", "embeddings": "x.npy", "columns": {"label": "label"}}},
        "audits": {"a": {"model": "m", "reference": "x", "slices": {}, "wrong_labels": {}}},
    }
    run(folder, config, "search_slices", "review_labels")


def shortcuts(folder: Path, count: int) -> None:
    """Every odd digit has a mark in its corner, and the model is fitted on such digits."""
    (pixels, digits), rng = load_mnist(), np.random.default_rng(0)
    marked = np.array(
        [
            plant_feature(x, y, "mark", y % 2)[0]
            for x, y in zip(pixels.reshape(-1, 28, 28), digits, strict=True)
        ]
    )
    options = {"hidden": [64], "epochs": 10, "l2": 1, "seed": 0}
    network = fit_network(marked[::2].astype("f") / 255, digits[::2] % 2, **options)
    onnx.save(export_network(network, (1, 28, 28)), folder / "m.onnx")
    rows = 1 + 2 * rng.integers(len(digits) // 2, size=count)
    paths = save_pictures(folder, marked[rows, ..., 0], "images")
    pd.DataFrame({"path": paths, "label": digits[rows] % 2}).to_csv(folder / "x.csv")
    config = {
        "models": {"m": {"path": "m.onnx", "classes": [0, 1]}},
        "datasets": {"x": {"table": "x.csv", "columns": {"label": "label"}}},
        "audits": {"a": {"model": "m", "reference": "x", "shortcuts": {}}},
    }
    run(folder, config, "try_shortcuts")
    assert "used" in set(pd.read_csv(folder / "results/a/shortcuts/features.csv")["verdict"])


def with_network(folder: Path, old: int, new: pd.DataFrame, width: int, **stages: dict) -> dict:
    train = drawn(3000, 0)
    options = {"hidden": [width], "epochs": 20, "l2": 1, "seed": 0}
    network = fit_network(train[FEATURES].to_numpy("f"), train["label"], **options)
    onnx.save(export_network(network, (12,)), folder / "m.onnx")
    drawn(old, 1).to_csv(folder / "old.csv", index=False)
    new.to_csv(folder / "new.csv", index=False)
    model = {"path": "m.onnx", "classes": CLASSES, "features": FEATURES, "embedding": "hidden1"}
    return {
        "models": {"m": model},
        "datasets": {
            n: {"table": f"{n}.csv", "columns": {"label": "label"}} for n in ("old", "new")
        },
        "audits": {"a": {"model": "m", "reference": "old", "candidates": ["new"], **stages}},
    }


def new_data(folder: Path, count: int) -> None:
    """As for the repair, but the candidate has no labels."""
    new = drawn(count // 2, 2, 3).assign(label="")
    config = with_network(folder, count // 2, new, 512, labelling={})
    run(folder, config, "estimate_accuracy")
    run(folder, config, "measure_labels")


def repair(folder: Path, count: int) -> None:
    """Half are the reference, and half a harmed candidate. Embeddings have 512 dimensions."""
    config = with_network(folder, count // 2, drawn(count // 2, 2, 3), 512, repair={})
    run(folder, config, "repair_model")
    assert (folder / "results/a/repair/model.onnx").is_file()


def monitor(folder: Path, count: int) -> None:
    """A hundred windows, and then one more, which is harmed."""
    every = count // 100
    config = with_network(folder, 10_000, drawn(count, 2), 32, monitor={"every": every})
    for _ in range(2):
        shards = run(folder, config, "watch_windows").count("embed_shard")
        tested = re.findall("Tested .*", (folder / "results/_logs/watch_windows/a.log").read_text())
        print(f"  Embedded {shards} shard(s). {tested[0]}", flush=True)
        drawn(every, 3, 3).to_csv(folder / "new.csv", index=False, header=False, mode="a")
    assert list(pd.read_csv(folder / "results/a/monitor/windows.csv")["state"])[-1] == "harmed"


if __name__ == "__main__":
    sizes = {causes: 10**5, shortcuts: 20_000, new_data: 10**5, repair: 10**5, monitor: 10**6}
    for measure, size in sizes.items():
        for count in (size // 10, size) if measure.__name__ in sys.argv or not sys.argv[1:] else ():
            with tempfile.TemporaryDirectory() as scratch:
                print(f"{measure.__name__}, {count:,} samples", flush=True)
                measure(Path(scratch), count)
