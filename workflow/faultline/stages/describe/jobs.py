"""The jobs that describe the reference's classes, and the weak slices."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.tables import TableFile
from faultline.models.image_input import ImageInput, require_images
from faultline.models.predictions import PredictionFiles, Predictions
from faultline.models.spec import load_spec
from faultline.models.vision_language import GRID, ImageEmbeddings, ImageEncoder, embed_phrases
from faultline.parallel import ordered_map
from faultline.stages.describe.contrast import Contrast, contrast_terms
from faultline.stages.describe.naming import Namer
from faultline.stages.describe.stage import MAX_CLASSES
from faultline.stages.describe.vocabulary import MEDICAL_IMAGES, THINGS, all_terms, as_term
from faultline.stats.association import typicality
from faultline.stats.sampling import derive_seed, one_per_group, take_in_turns

_MIN_SIDE = 64  # pixels
_N_SCREENED = 16  # images, to tell whether they are medical
_MIN_CLASS_SIZE = 10
_IMAGES_PER_CLASS = 70
_IMAGES_PER_SIDE = 40  # of a slice, and of the rest of its classes

Embed = Callable[[Sequence[int]], list[ImageEmbeddings]]  # takes the samples' indices


@dataclass(frozen=True)
class _Status:
    images: int
    declined: Literal["small", "medical"] | None = None


@dataclass(frozen=True)
class _RegionRow:
    row: int
    left: float  # as shares of the image
    top: float
    size: float
    concept: str
    confidence: float
    on_object: bool
    class_: str  # that the image is predicted as


@dataclass(frozen=True)
class _SliceRow:
    slice: int
    contrast: Contrast


def _embedder(
    encode: ImageEncoder, image_input: ImageInput, task: Predictions, threads: int
) -> Embed:
    def embed(index: int) -> ImageEmbeddings:
        return encode(image_input.load_sample(task.samples, index))

    return lambda indices: list(ordered_map(embed, indices, threads))


def _choose_images(
    task: Predictions, mapped_rows: Sequence[int], n_images: int, seed: int
) -> tuple[Array, list[int]]:
    """Of the classes that are predicted most: the images with a saliency map, or else a draw."""
    if mapped_rows:
        indices = np.searchsorted(task.samples.rows, mapped_rows)
    else:
        indices = one_per_group(task.ids, np.random.default_rng(derive_seed(seed, "describe")))
    sizes = pd.Series(task.predicted[indices]).value_counts()
    classes = sorted(sizes.index[sizes >= min(_MIN_CLASS_SIZE, sizes.max())][:MAX_CLASSES])
    if not mapped_rows:
        n_images = min(n_images, _IMAGES_PER_CLASS * len(classes))
    indices = indices[np.isin(task.predicted[indices], classes)]
    return take_in_turns(indices, task.predicted, n_images), classes


def are_medical(images: list[ImageEmbeddings], everyday: Array, medical: Array) -> bool:
    wholes = np.array([image.whole for image in images])
    is_medical = (wholes @ medical.T).max(axis=1) > (wholes @ everyday.T).max(axis=1)
    return bool(is_medical.mean() >= 0.25)


def _region_rows(
    task: Predictions, images: dict[int, ImageEmbeddings], namer: Namer, phrases: Array
) -> Iterator[_RegionRow]:
    indices = np.array(list(images))
    for label in np.unique(task.predicted[indices]):
        members = indices[task.predicted[indices] == label]
        wholes = np.array([images[index].whole for index in members])
        object_terms = namer.object_terms(as_term(task.classes[label]), wholes @ phrases.T)
        for index in members:
            for naming in namer.name_regions(images[index].regions @ phrases.T, object_terms):
                top, left = divmod(naming.region, GRID)
                yield _RegionRow(
                    row=task.samples.rows[index],
                    left=left / GRID,
                    top=top / GRID,
                    size=1 / GRID,
                    concept=naming.term,
                    confidence=naming.confidence,
                    on_object=naming.on_object,
                    class_=task.classes[label],
                )


def _concept_table(task: Predictions, indices: Array, regions: list[_RegionRow]) -> pd.DataFrame:
    terms: dict[int, set[str]] = {task.samples.rows[index]: set() for index in indices}
    for region in regions:
        terms[region.row].add(region.concept)
    table = typicality(list(terms.values()), [task.classes[i] for i in task.predicted[indices]])
    on_object = {region.concept for region in regions if region.on_object}
    table = table.assign(on_object=table["concept"].isin(on_object))
    return table[table["typicality"] > 0].sort_values("typicality", ascending=False, kind="stable")


def describe_classes(
    *,
    prediction_files: PredictionFiles,
    own_terms: list[str],
    n_images: int,
    seed: int,
    weights: Path,
    tokenizer: Path,
    saliency: list[TableFile],
    status: TableFile,
    regions: TableFile,
    concepts: TableFile,
    phrases: Path,
    threads: int,
) -> None:
    """`saliency` is the mechanisms stage's table of the images that it studies, if it runs."""
    assert prediction_files.spec
    ((_, (task,)),) = prediction_files.items()
    image_input = require_images(load_spec(prediction_files.spec).input)

    def decline(reason: Literal["small", "medical"]) -> None:
        status.write([_Status(0, reason)])
        regions.write([])
        concepts.write([])
        np.savez(phrases, terms=[], embeddings=[])

    if min(image_input.size) < _MIN_SIDE:
        return decline("small")
    mapped_rows = [row for table in saliency for row in table.read()["row"]]
    indices, classes = _choose_images(task, mapped_rows, n_images, seed)
    vocabulary = all_terms(own_terms)
    names = dict.fromkeys(as_term(task.classes[label]) for label in classes)
    class_terms = [name for name in names if name not in vocabulary]
    terms = vocabulary + class_terms
    prompts = [f"a photo of {term}" for term in terms] + MEDICAL_IMAGES
    everyday, medical = np.split(embed_phrases(weights, tokenizer, prompts, threads), [len(terms)])

    embed = _embedder(ImageEncoder(weights), image_input, task, threads)
    screened = embed(indices[:_N_SCREENED].tolist())
    if are_medical(screened, everyday[: len(THINGS)], medical):
        return decline("medical")
    images = dict(zip(indices, screened + embed(indices[_N_SCREENED:].tolist()), strict=True))
    region_rows = list(_region_rows(task, images, Namer(terms, class_terms), everyday))
    status.write([_Status(len(images))])
    regions.write(region_rows, digits=4)
    concepts.write(_concept_table(task, indices, region_rows)[concepts.names])
    np.savez(phrases, terms=vocabulary, embeddings=everyday[: len(vocabulary)])


def _sides(task: Predictions, rows: pd.Series, rng: np.random.Generator) -> tuple[Array, Array]:
    """Indices of distinct ids: some in the slice, and as many outside it of the same classes."""
    indices = one_per_group(task.ids, rng)
    is_member = np.isin(task.samples.rows, rows)[indices]
    members = indices[is_member][:_IMAGES_PER_SIDE]
    others = indices[~is_member]
    labels, counts = np.unique(task.truth[members], return_counts=True)
    matched = [others[task.truth[others] == y][:n] for y, n in zip(labels, counts, strict=True)]
    return members, rng.permutation(np.concatenate(matched or [members]))


def describe_slices(
    *,
    prediction_files: PredictionFiles,
    n_images: int,
    seed: int,
    weights: Path,
    phrases: Path,
    members: TableFile,
    table: TableFile,
    threads: int,
) -> None:
    """The worst slices come first, for as long as `n_images` lasts."""
    assert prediction_files.spec
    with np.load(phrases) as saved:
        namer = Namer(saved["terms"].tolist(), class_terms=[])
        embeddings = saved["embeddings"]
    slices = list(members.read().groupby("slice"))[: n_images // (2 * _IMAGES_PER_SIDE)]
    if not (slices and namer.terms):
        table.write([])
        return
    encode = ImageEncoder(weights)
    image_input = require_images(load_spec(prediction_files.spec).input)
    rng = np.random.default_rng(derive_seed(seed, "describe slices"))

    def terms_of(image: ImageEmbeddings) -> set[str]:
        return {naming.term for naming in namer.name_regions(image.regions @ embeddings.T, [])}

    rows = []
    for number, listed in slices:
        (task,) = prediction_files.load(listed["dataset"].iloc[0])
        embed = _embedder(encode, image_input, task, threads)
        inside, outside = (
            [terms_of(image) for image in embed(side.tolist())]
            for side in _sides(task, listed["row"], rng)
        )
        rows += [_SliceRow(number, contrast) for contrast in contrast_terms(inside, outside)]
    table.write(rows)
