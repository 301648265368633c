from pathlib import Path

import numpy as np
import onnx

from faultline.config.models import Train, Wiring
from faultline.data.labels import class_indices
from faultline.data.samples import load_samples
from faultline.errors import FaultlineError, listing
from faultline.models import training
from faultline.models.describe import describe, infer_input
from faultline.models.extraction import extract
from faultline.models.loading import load_sample
from faultline.models.port import Port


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
    data = load_samples(samples)
    truth = class_indices(data, classes)
    data, truth = data.take(np.flatnonzero(truth >= 0).tolist()), truth[truth >= 0]
    if absent := [name for index, name in enumerate(classes) if index not in truth]:
        raise FaultlineError(
            f"{data.table}: the dataset {recipe.dataset!r} has no sample of {listing(absent)} "
            "to fit on. Add some, or shorten `classes`."
        )
    if backbone:
        spec = describe(
            backbone[0], wiring.model_copy(update={"embedding": recipe.layer}), backbone=True
        )
        embeddings = np.vstack([batch for _, batch in extract(spec, data, threads)])
        fitted = training.export_head(spec, *training.fit_head(embeddings, truth, l2=recipe.l2))
    else:
        try:
            model_input = infer_input([Port("input", "float32", None)], training.on_pixels(wiring))
        except FaultlineError as error:
            raise FaultlineError(f"The network to fit on {recipe.dataset!r}: {error}.") from error
        loaded = (load_sample(model_input, data, index) for index in range(len(data)))
        tensors = np.concatenate([model_input.feed([sample])["input"] for sample in loaded])
        options = recipe.model_dump(include={"hidden", "epochs", "l2"})
        options["standardise"] = bool(wiring.audio)
        network = training.fit_network(tensors, truth, seed=seed or 0, **options)
        fitted = training.export_network(network, tensors.shape[1:])
    onnx.save(fitted, model)
