"""The jobs that download, fit, describe and run models.

onnx, onnxruntime and scikit-learn are slow to import, so each job imports what it needs of them.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from faultline.config.datasets import Dataset
from faultline.config.models import LoggedPredictions, ThresholdRule, Train, Wiring
from faultline.data.availability import load_shard
from faultline.data.cell_cache import CellCache
from faultline.data.joins import TableReader
from faultline.data.labels import class_indices
from faultline.data.samples import Samples, load_samples
from faultline.data.shards import NpyWriter, join_arrays, table_batches
from faultline.digests import file_digest
from faultline.errors import FaultlineError, listing
from faultline.models.decision import Decision
from faultline.models.hub import fetch
from faultline.models.logged import read_logged, read_saved
from faultline.models.predictions import PredictionFiles
from faultline.models.spec import load_spec
from faultline.models.thresholds import cut_behind_decisions, threshold_or_error


def download_file(name: str, file: Path) -> None:
    """Copy a file from Hugging Face, and with an ONNX file any files of its weights."""
    from faultline.models.graph import Graph

    shutil.copyfile(str(fetch(name)), file)
    if file.suffix != ".onnx":
        return
    _, *weight_files = Graph(file).files()
    for weights in weight_files:
        name_on_hub = PurePosixPath(name).parent / weights.relative_to(file.parent).as_posix()
        weights.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(str(fetch(str(name_on_hub))), weights)


def build_resnet(source: str, model: Path) -> None:
    import onnx

    from faultline.models.building import resnet18

    onnx.save(resnet18(source), model)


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
    import onnx

    from faultline.models.training import train_head, train_network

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


def describe_model(wiring: Wiring, model: Path, rows: list[Path], spec: Path) -> None:
    """Save how to run the model. `rows` holds a file of samples if the model is tabular."""
    from faultline.models.describe import describe
    from faultline.models.graph import Graph

    model_spec = describe(model, wiring, *map(load_samples, rows))
    digest = file_digest(*Graph(model).files())
    replace(model_spec, digest=digest).save(spec)


def embed(
    tensor: str | None,
    skip: bool,
    spec: Path,
    sources: Samples | Path,
    scores: Path,
    embeddings: Path,
    threads: int,
) -> None:
    """Save the scores and embeddings of a shard. `tensor` replaces the model's usual embedding."""
    from faultline.models.describe import check_tensor
    from faultline.models.graph import Graph
    from faultline.models.inference import extract

    model = load_spec(spec)
    samples = load_shard(sources, skip, threads)
    if tensor:
        check_tensor(Graph(Path(model.path)), tensor)
        model = replace(model, embedding=tensor)
    score_writer = NpyWriter(scores, len(samples))
    embedding_writer = NpyWriter(embeddings, len(samples))
    parts = table_batches(samples, model.batch)
    for batch_scores, batch_embeddings in extract(model, samples, threads, parts):
        score_writer.append(batch_scores)
        embedding_writer.append(batch_embeddings)


def join_embeddings(
    score_parts: list[Path], embedding_parts: list[Path], scores: Path, embeddings: Path
) -> None:
    join_arrays(score_parts, scores)
    join_arrays(embedding_parts, embeddings)


def import_scores(
    dataset: Dataset,
    columns: LoggedPredictions,
    decision: Decision,
    saved: list[Path],
    cells: CellCache,
    samples: Path,
    scores: Path,
    logits: Path,
    decisions: Path,
) -> None:
    """Save logged predictions as probabilities, and any logits and decisions as they are.

    `saved` holds a live model's file of predictions, which stands in for the table's columns.
    """
    logged_samples = load_samples(samples)
    if saved:
        parts = read_saved(saved[0], columns, decision, logged_samples)
    else:
        parts = read_logged(TableReader(dataset, cells), columns, decision, logged_samples)
    writers = [NpyWriter(path, len(logged_samples)) for path in (scores, logits, decisions)]
    for part in parts:
        for writer, values in zip(writers, (part.y_proba, part.logits, part.y_pred), strict=True):
            if values is not None:
                writer.append(values)


def choose_threshold(
    prediction_files: PredictionFiles, model: str, choice: ThresholdRule | None, cuts: Path
) -> None:
    """Save each task's threshold as log-odds, or the error to raise if an audit needs that task.

    With no `choice`, it is the one that best fits the logged decisions.
    """
    ((_, tasks),) = prediction_files.items()
    by_class = {
        task.classes[1]: threshold_or_error(task, model, choice)
        if choice
        else cut_behind_decisions(task)
        for task in tasks
    }
    cuts.write_text(json.dumps(by_class))
