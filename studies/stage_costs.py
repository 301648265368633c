"""What the stages on causes, new data and repair cost, at full size and at a share of it.

The samples are Gaussian, in ten classes, except that shortcuts are sought in digits.
"""

import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import scipy

from faultline.demo.digits import load_mnist, plant_feature
from studies.common.datasets import save_images
from studies.common.design import Keys
from studies.common.models import save_network
from studies.common.results import Measurements, Row
from studies.common.timing import RunProfile, Workspace, profile_run
from studies.config import StageCosts, StageWorkload

_FEATURES = [f"x{index}" for index in range(12)]
_CLASSES = list(range(10))
_LABELLED = {"columns": {"label": "label"}}


def _draw_table(n_samples: int, seed: int, offset: float = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    y_true = rng.integers(10, size=n_samples)
    points = 3.5 * np.eye(10, 12)[y_true] + rng.normal(size=(n_samples, 12))
    points[:, [0, 11]] += offset
    return pd.DataFrame(points.round(2), columns=_FEATURES).assign(label=y_true)


def _cost(profile: RunProfile, rule: str, note: str = "") -> Row:
    return {"rule": rule, **profile.costs.loc[rule], "note": note}


def _run_until(folder: Path, config: Keys, rule: str) -> Row:
    return _cost(profile_run(folder, config, "--until", rule), rule)


def _causes(folder: Path, n_samples: int) -> Iterator[Row]:
    """Logged predictions, with stored embeddings of 512 dimensions."""
    rng = np.random.default_rng(1)
    table = _draw_table(n_samples, 0)
    embeddings = table[_FEATURES].to_numpy(np.float32) @ rng.standard_normal((12, 512), np.float32)
    np.save(folder / "x.npy", embeddings + rng.standard_normal(embeddings.shape, np.float32))
    scores = _FEATURES[:10]
    table[scores] = scipy.special.softmax(3.5 * table[scores], axis=1).round(6)
    table.to_csv(folder / "x.csv", index=False)
    config = {
        "models": {"m": {"predictions": {"scores": scores}, "classes": _CLASSES}},
        "datasets": {"x": {"table": "x.csv", "embeddings": "x.npy", **_LABELLED}},
        "audits": {"a": {"model": "m", "reference": "x", "slices": {}, "wrong_labels": {}}},
    }
    profile = profile_run(folder, config, "--until", "search_slices")
    yield _cost(profile, "search_slices")
    yield _cost(profile, "review_labels")  # which the search needs


def _shortcuts(folder: Path, n_samples: int) -> Iterator[Row]:
    """Every odd digit has a mark in its corner, and the model is fitted on such digits."""
    pixels, digits = load_mnist()
    pairs = zip(pixels.reshape(-1, 28, 28), digits, strict=True)
    images = np.array([plant_feature(image, digit, "mark", digit % 2)[0] for image, digit in pairs])
    inputs = images[::2].astype(np.float32) / 255
    save_network(folder / "m.onnx", inputs, digits[::2] % 2, (1, 28, 28), width=64, epochs=10)
    held_out = 1 + 2 * np.random.default_rng(0).integers(len(digits) // 2, size=n_samples)
    paths = save_images(folder, images[held_out, ..., 0], "images")
    pd.DataFrame({"path": paths, "label": digits[held_out] % 2}).to_csv(folder / "x.csv")
    config = {
        "models": {"m": {"path": "m.onnx", "classes": [0, 1]}},
        "datasets": {"x": {"table": "x.csv", **_LABELLED}},
        "audits": {"a": {"model": "m", "reference": "x", "shortcuts": {}}},
    }
    yield _run_until(folder, config, "try_shortcuts")
    assert "used" in set(pd.read_csv(folder / "results/a/shortcuts/features.csv")["verdict"])


def _network_audit(
    folder: Path, n_reference: int, candidate: pd.DataFrame, width: int, stages: Keys
) -> Keys:
    """Write a network with embeddings of this width and both tables, and return their config."""
    train = _draw_table(3000, 0)
    inputs = train[_FEATURES].to_numpy(np.float32)
    save_network(folder / "m.onnx", inputs, train["label"], (12,), width=width, epochs=20)
    _draw_table(n_reference, 1).to_csv(folder / "old.csv", index=False)
    candidate.to_csv(folder / "new.csv", index=False)
    model = {"path": "m.onnx", "classes": _CLASSES, "features": _FEATURES, "embedding": "hidden1"}
    return {
        "models": {"m": model},
        "datasets": {name: {"table": f"{name}.csv", **_LABELLED} for name in ("old", "new")},
        "audits": {"a": {"model": "m", "reference": "old", "candidates": ["new"], **stages}},
    }


def _new_data(folder: Path, n_samples: int) -> Iterator[Row]:
    """As for the repair, but the candidate has no labels."""
    candidate = _draw_table(n_samples // 2, 2, offset=3).assign(label="")
    config = _network_audit(folder, n_samples // 2, candidate, 512, {"labelling": {}})
    yield _run_until(folder, config, "estimate_accuracy")
    yield _run_until(folder, config, "measure_labels")


def _repair(folder: Path, n_samples: int) -> Iterator[Row]:
    """Half are the reference, and half a harmed candidate. Embeddings have 512 dimensions."""
    candidate = _draw_table(n_samples // 2, 2, offset=3)
    config = _network_audit(folder, n_samples // 2, candidate, 512, {"repair": {}})
    yield _run_until(folder, config, "repair_model")
    assert (folder / "results/a/repair/model.onnx").is_file()


def _monitor(folder: Path, n_samples: int) -> Iterator[Row]:
    """A hundred windows, and then one more, which is harmed."""
    window_size = n_samples // 100
    stages = {"monitor": {"every": window_size}}
    config = _network_audit(folder, 10_000, _draw_table(n_samples, 2), 32, stages)

    def run() -> Row:
        profile = profile_run(folder, config, "--until", "watch_windows")
        log = (folder / "results/_logs/watch_windows/a.log").read_text()
        tested = re.findall("Tested .*", log)[0]
        note = f"Embedded {profile.jobs.count('embed_shard')} shard(s). {tested}"
        return _cost(profile, "watch_windows", note)

    yield run()
    harmed = _draw_table(window_size, 3, offset=3)
    harmed.to_csv(folder / "new.csv", index=False, header=False, mode="a")
    yield run()
    assert pd.read_csv(folder / "results/a/monitor/windows.csv")["state"].iloc[-1] == "harmed"


# Each with its full size.
_WORKLOADS: dict[StageWorkload, tuple[Callable[[Path, int], Iterator[Row]], int]] = {
    "causes": (_causes, 10**5),
    "shortcuts": (_shortcuts, 20_000),
    "new_data": (_new_data, 10**5),
    "repair": (_repair, 10**5),
    "monitor": (_monitor, 10**6),
}


def measure(settings: StageCosts, _workspace: Workspace) -> Measurements:
    rows = []
    for name in settings.workloads:
        run, full_size = _WORKLOADS[name]
        for share in settings.sizes:
            n_samples = round(share * full_size)
            with tempfile.TemporaryDirectory() as scratch:
                for cost in run(Path(scratch), n_samples):
                    rows.append({"workload": name, "samples": n_samples, **cost})
    table = pd.DataFrame(rows)
    verdicts = [
        f"{row.rule}, {row.samples:,} samples: {row.cpu_seconds} s and {row.private_mb} MB, or "
        f"{row.with_mapped_mb} MB with mapped files. {row.note}".strip()
        for row in table.itertuples()
    ]
    return Measurements(table, verdicts)
