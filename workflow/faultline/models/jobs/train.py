from pathlib import Path

import numpy as np
import onnx

from faultline.config.models import Train, Wiring
from faultline.data.labels import class_indices
from faultline.data.samples import load_samples
from faultline.errors import FaultlineError, listing
from faultline.models.training import train_head, train_network


def train_model(
    recipe: Train,
    wiring: Wiring,
    classes: list[str],
    seed: int | None,
    samples: Path,
    backbone: list[Path],
    model: Path,
    threads: int,
) -> None:
    """Fit on the labelled samples: a head if there is a `backbone`, and otherwise a network."""
    all_samples = load_samples(samples)
    labels = class_indices(all_samples, classes)
    labelled_rows = np.flatnonzero(labels >= 0)
    train_samples = all_samples.take(labelled_rows.tolist())
    y_train = labels[labelled_rows]
    absent = [name for index, name in enumerate(classes) if index not in y_train]
    if absent:
        raise FaultlineError(
            f"{train_samples.table}: the dataset {recipe.dataset!r} has no sample of "
            f"{listing(absent)} to fit on. Add some, or shorten `classes`."
        )
    if backbone:
        fitted = train_head(train_samples, y_train, recipe, wiring, backbone[0], threads)
    else:
        fitted = train_network(train_samples, y_train, recipe, wiring, seed or 0)
    onnx.save(fitted, model)
