"""The jobs of the mechanisms stage. Those that plot are in figures.py."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from faultline.arrays import Array
from faultline.auditing.marked_regions import marked_region
from faultline.auditing.tables import TableFile
from faultline.data.samples import Samples, load_samples
from faultline.data.shards import NpyWriter, Span, join_arrays
from faultline.digests import file_digest
from faultline.errors import FaultlineError, suggestion
from faultline.models.decision import Decision
from faultline.models.image_input import ImageInput, require_images
from faultline.models.inference import make_predictor
from faultline.models.predictions import load_predictions
from faultline.models.spec import load_spec
from faultline.parallel import ordered_map
from faultline.stages.mechanisms.annotation.store import read_answers
from faultline.stages.mechanisms.answers import Answer
from faultline.stages.mechanisms.budget import plan_budget
from faultline.stages.mechanisms.config import SaliencySettings, StudySettings
from faultline.stages.mechanisms.images import (
    ImageSet,
    StudyImage,
    image_key,
    image_set_from_answers,
    load_image_set,
    select_images,
)
from faultline.stages.mechanisms.interventions import InterventionExperiment
from faultline.stages.mechanisms.model_worker import load_answers
from faultline.stages.mechanisms.proposals import ExamplePatch, factorise_patches, salient_patches
from faultline.stages.mechanisms.saliency import Explainer, Saliency, shares_outside
from faultline.stages.mechanisms.study import Study
from faultline.stages.mechanisms.tables import study_tables
from faultline.stats.association import typicality_table
from faultline.stats.sampling import derive_seed

_IMAGES_FOR_FILL = 50


@dataclass(frozen=True)
class _SaliencyRow:
    image: str
    row: int | None
    true_class: str
    predicted_class: str
    method: str
    flat: bool
    deletion: float
    random_deletion: float


def map_saliency(
    settings: SaliencySettings,
    decision: Decision,
    seed: int,
    span: Span,
    spec: Path,
    samples: Path,
    scores: Path,
    image_set: Path,
    pictures: Path,
    maps: Path,
    rows_file: Path,
    threads: int,
    annotated: Sequence[str] = (),
) -> None:
    """For one shard of the selected images. `annotated` names those that people have annotated."""
    model = load_spec(spec)
    image_input = require_images(model.input)
    predictions = load_predictions(decision, spec, samples, scores)
    dataset = predictions.samples
    class_names = [*decision.classes, ""]  # an unlabelled sample has the index -1
    y_true = [class_names[index] for index in predictions.truth]
    y_pred = [class_names[index] for index in predictions.predicted]
    subgroups = dataset.subgroups[settings.attribute] if settings.attribute else [""] * len(dataset)
    selected, classes = select_images(
        y_true,
        y_pred,
        subgroups,
        predictions.ids,
        settings,
        derive_seed(seed, "cases"),
        _indices_of(annotated, dataset),
    )
    start, stop = span
    selected = selected[start:stop]
    explainer = Explainer(model, decision, settings.saliency, _median_colour(dataset, image_input))

    def explain(index: int) -> tuple[Array, Saliency]:
        pixels = image_input.load_sample(dataset, index)
        image_seed = derive_seed(seed, dataset.name(index))
        try:
            return pixels, explainer.explain(pixels, predictions.predicted[index], image_seed)
        except FaultlineError as error:
            raise FaultlineError(f"{dataset.place(index)}: {error}") from error

    picture_writer = NpyWriter(pictures, len(selected))
    map_writer = NpyWriter(maps, len(selected))
    images: list[StudyImage] = []
    rows = []
    explained = ordered_map(explain, selected, threads)
    for index, (pixels, saliency) in zip(selected, explained, strict=True):
        picture_writer.append(pixels.round().astype(np.uint8)[None])
        map_writer.append(saliency.heat.astype(np.float16)[None])
        name = dataset.name(index)
        digest = file_digest(Path(dataset.sources[index]))
        image = StudyImage(
            key=image_key(name, digest, model, explainer.method, y_pred[index]),
            name=name,
            true_class=y_true[index],
            predicted_class=y_pred[index],
            subgroup=subgroups[index],
            row=dataset.rows[index],
            position=start + len(images),
            flat=saliency.flat,
        )
        images.append(image)
        rows.append(_saliency_row(image, explainer.method, saliency))
    ImageSet(images, classes).save(image_set)
    rows_file.write_text(json.dumps([asdict(row) for row in rows]))


def _indices_of(names: Sequence[str], dataset: Samples) -> list[int]:
    if not names:
        return []
    indices = {dataset.name(index): index for index in range(len(dataset))}
    return [indices[name] for name in names if name in indices]


def _median_colour(dataset: Samples, image_input: ImageInput) -> Array:
    """Unlike the mean, it is the background's colour where there is a plain one."""
    indices = np.unique(np.linspace(0, len(dataset) - 1, _IMAGES_FOR_FILL).astype(int))
    thumbnails = [image_input.load_sample(dataset, index)[::4, ::4] for index in indices]
    return np.median(thumbnails, axis=(0, 1, 2))


def _saliency_row(image: StudyImage, method: str, saliency: Saliency) -> _SaliencyRow:
    return _SaliencyRow(
        image=image.name,
        row=image.row,
        true_class=image.true_class,
        predicted_class=image.predicted_class,
        method=method,
        flat=saliency.flat,
        deletion=saliency.deletion,
        random_deletion=saliency.random_deletion,
    )


def join_saliency(
    image_set_parts: list[Path],
    picture_parts: list[Path],
    map_parts: list[Path],
    table_parts: list[Path],
    image_set: Path,
    pictures: Path,
    maps: Path,
    table: TableFile,
) -> None:
    shards = [load_image_set(path) for path in image_set_parts]
    images_by_key = {image.key: image for shard in shards for image in shard.images}
    ImageSet(list(images_by_key.values()), shards[0].classes).save(image_set)
    join_arrays(picture_parts, pictures)
    join_arrays(map_parts, maps)
    records = [record for path in table_parts for record in json.loads(path.read_bytes())]
    table.write([_SaliencyRow(**record) for record in records])


@dataclass(frozen=True)
class _OutsideRow:
    image: str
    row: int | None
    predicted_class: str
    saliency_outside: float
    area_outside: float


def measure_outside(
    spec: Path, samples: Path, image_set: Path, maps: Path, table: TableFile
) -> None:
    image_input = require_images(load_spec(spec).input)
    dataset = load_samples(samples)
    saliency_maps = np.load(maps, mmap_mode="r")
    index_by_row = {row: index for index, row in enumerate(dataset.rows)}
    rows = []
    for image in load_image_set(image_set).images:
        region = marked_region(dataset, index_by_row[image.row or 0], image_input)
        if shares := shares_outside(saliency_maps[image.position].astype(np.float32), region):
            rows.append(_OutsideRow(image.name, image.row, image.predicted_class, *shares))
    table.write(rows)


@dataclass(frozen=True)
class _PatchRow:
    concept: str
    image: str
    row: int | None
    x: float
    y: float


def propose_concepts(
    n_proposals: int,
    spec: Path,
    image_set: Path,
    pictures: Path,
    maps: Path,
    table: TableFile,
    patches: TableFile,
    threads: int,
) -> None:
    studied = load_image_set(image_set)
    all_pictures = np.load(pictures, mmap_mode="r")
    saliency_maps = np.load(maps, mmap_mode="r")
    images = {
        image.position: image
        for image in studied.images
        if image.position is not None and not image.flat
    }
    presence = np.zeros((len(all_pictures), 0), dtype=bool)
    examples: list[ExamplePatch] = []
    if n_proposals and images:
        salient = salient_patches(load_spec(spec), all_pictures, saliency_maps, threads)
        presence, examples = factorise_patches(salient, len(all_pictures), n_proposals)

    names = [f"proposal {index + 1}" for index in range(presence.shape[1])]
    y_pred = np.array([image.predicted_class for image in images.values()], dtype=object)
    scores = typicality_table(presence[list(images)], names, y_pred, studied.classes)
    table.write(
        scores.query("images > 0").sort_values("typicality", ascending=False, kind="stable")
    )
    rows = []
    for patch in examples:
        if image := images.get(patch.image_index):
            rows.append(_PatchRow(names[patch.proposal], image.name, image.row, patch.x, patch.y))
    patches.write(rows)


def plan_purchase(
    settings: StudySettings, store: Path | None, image_set: list[Path], plan: TableFile
) -> None:
    answers = read_answers(store) if store and not image_set else []
    plan.write(plan_budget(_images_under_study(image_set, answers, settings), settings).table())


def compare_mechanisms(
    settings: StudySettings,
    store: Path | None,
    image_set: list[Path],
    simulated: list[Path],
    by_model: list[Path],
    decision: Decision | None,
    spec: list[Path],
    pictures: list[Path],
    tables: list[TableFile],
    threads: int,
) -> None:
    """Each list of paths has one file, or none where the audit has no such thing."""
    answers = load_answers(simulated + by_model) + (read_answers(store) if store else [])
    study = Study(_images_under_study(image_set, answers, settings), answers, settings)
    if decision and any(row.verdict == "unexpected" for row in study.comparison):
        predict = make_predictor(load_spec(spec[0]), decision, threads)
        all_pictures = np.load(pictures[0], mmap_mode="r")
        InterventionExperiment(study, all_pictures, decision.classes, predict).run_on_unexpected()
    frames = study_tables(study, answers)
    for table in tables:
        frame = frames[table.name.removeprefix("mechanisms/")]
        table.write(frame.assign(simulated=bool(simulated)))


def _images_under_study(
    image_set: list[Path], answers: list[Answer], settings: StudySettings
) -> ImageSet:
    """From the file, or with no model from the imported answers."""
    if image_set:
        return load_image_set(image_set[0])
    imported = image_set_from_answers(answers, settings)
    classes = sorted(
        {name for image in imported.images for name in (image.true_class, image.predicted_class)}
    )
    for name in (*settings.expected, *settings.classes):
        if classes and name not in classes:
            raise FaultlineError(
                f"`mechanisms` names the class {name!r}, which no imported answer has. "
                f"{suggestion(name, classes)}"
            )
    return imported
