"""Draws the images of one audit, and plants its fault in them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.demo.digits import PARITY, make_truth, plant_feature
from faultline.demo.truth import Scene
from studies.common.datasets import Folders, load_images, save_images
from studies.common.design import CASE_TABLE
from studies.faults.design import CONTROL, PlantedFault

# The class of each kind of image, in the order of the kinds' numbers.
CLASS_OF_KIND = {
    "mnist": PARITY,
    "fashion_mnist": {
        "t-shirt": "top",
        "trousers": "other",
        "pullover": "top",
        "dress": "top",
        "coat": "top",
        "sandal": "other",
        "shirt": "top",
        "sneaker": "other",
        "bag": "other",
        "boot": "other",
    },
}
FRESH_FILE = "fresh.npz"
_MAX_FRESH = 10_000
_RARE_SHARE = 0.05  # of a rare class in the audited data


@dataclass(frozen=True)
class _Images:
    """Arrays with an entry for each image of the case."""

    pixels: Array
    kinds: Array
    labels: Array
    roles: Array
    sites: Array


def starved_kind_name(planted: PlantedFault) -> str:
    return list(CLASS_OF_KIND[planted.data])[planted.starved_kind]


def _add_noise(pixels: Array, std: float, rng: np.random.Generator) -> Array:
    return (pixels + rng.normal(0, std, pixels.shape)).round().clip(0, 255).astype(np.uint8)


def _role_sizes(planted: PlantedFault) -> dict[str, int]:
    sizes = {"reference": 800, "candidate": 600}
    if planted.fault == "rare_class":
        sizes["disguise"] = 200  # images of the common class, to stand in for rare ones
    sizes["train"] = int(planted.level) if planted.fault == "worse_model" else 3000
    if planted.has_second_model:
        sizes["other"] = 3000
    return sizes


def _draw(
    planted: PlantedFault, in_target_class: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """The indices of distinct images, with the role and the site of each."""
    sizes = _role_sizes(planted)
    roles = np.repeat(list(sizes), list(sizes.values()))
    sites = rng.choice(["A", "B"], len(roles))
    target_shares = np.full(len(roles), in_target_class.mean())
    if "rare_class" in (planted.fault, planted.variant):
        target_shares[np.isin(roles, ["reference", "candidate"])] = _RARE_SHARE
        target_shares[roles == "disguise"] = 0
    elif planted.variant == "class_mix":  # both between the sites and between the datasets
        target_shares[(roles == "reference") & (sites == "B")] = 0.75
        target_shares[(roles == "reference") & (sites == "A")] = 0.25
        target_shares[roles == "candidate"] = 0.85

    wants_target = rng.random(len(roles)) < target_shares
    indices = np.full(len(roles), -1)
    for is_target in (True, False):
        slots = np.flatnonzero(wants_target == is_target)
        drawn = rng.permutation(np.flatnonzero(in_target_class == is_target))[: len(slots)]
        indices[slots[: len(drawn)]] = drawn
    filled = indices >= 0
    return indices[filled], roles[filled], sites[filled]


def _save_fresh(
    folder: Path, planted: PlantedFault, pixels: Array, kinds: Array, used: Array
) -> None:
    """Save images that the case does not use, to settle what is true of its model."""
    rng = np.random.default_rng(planted.seed_for("fresh"))
    unused = rng.permutation(np.setdiff1d(np.arange(len(kinds)), used))[:_MAX_FRESH]
    folder.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(folder / FRESH_FILE, pixels=pixels[unused], kinds=kinds[unused])


def _plant_fault(
    planted: PlantedFault, images: _Images, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Change the images in place. Return the masks of those to drop and of those to mark."""
    pixels = images.pixels
    chance = rng.random(len(pixels))
    train = images.roles == "train"
    candidate = images.roles == "candidate"
    in_target_class = images.labels == planted.target_class
    dropped = np.zeros(len(pixels), dtype=bool)
    marked = np.zeros(len(pixels), dtype=bool)

    if planted.fault == "starved_subgroup":
        dropped = train & (images.kinds == planted.starved_kind) & (chance >= planted.level)
    elif planted.fault == "class_prior":
        dropped = train & ~in_target_class & (chance >= planted.level)
    elif planted.fault == "shortcut":
        marked = in_target_class & (chance < planted.level)
    elif planted.fault == "corrupted_site":
        corrupted = candidate & (images.sites == "B")
        pixels[corrupted] = _add_noise(pixels[corrupted], planted.level, rng)
    elif planted.fault == "rare_class":
        disguised = np.flatnonzero(candidate & in_target_class & (chance < planted.level))
        dropped = images.roles == "disguise"
        pixels[disguised] = pixels[rng.choice(np.flatnonzero(dropped), len(disguised))]
    elif planted.fault == "leakage":
        reference = np.flatnonzero(images.roles == "reference")
        copies = reference[: round(planted.level * len(reference))]
        originals = rng.choice(np.flatnonzero(train), len(copies), replace=False)
        pixels[copies] = _add_noise(pixels[originals], 2, rng)  # as if saved again, with loss
        images.kinds[copies] = images.kinds[originals]
        images.labels[copies] = images.labels[originals]
    return dropped, marked


def _mark(images: _Images, marked: Array) -> Array:
    """Put a mark in the corner of these images. Return the regions of each reference image."""
    in_reference = images.roles == "reference"
    regions = []
    for index in np.flatnonzero(marked | in_reference):
        image, mask, _ = plant_feature(
            images.pixels[index], images.kinds[index], "mark", marked[index]
        )
        images.pixels[index] = image[..., 0]
        if in_reference[index]:
            regions.append(mask)
    return np.array(regions)


def write_fault(folders: Folders, folder: Path, planted: PlantedFault) -> None:
    rng = np.random.default_rng(planted.seed_for("samples"))
    class_of_kind = CLASS_OF_KIND[planted.data]
    pixels, kinds = load_images(folders, planted.data, planted.split)
    labels = np.array(list(class_of_kind.values()))[kinds]
    indices, roles, sites = _draw(planted, labels == planted.target_class, rng)
    if planted.fault == CONTROL:
        _save_fresh(folder, planted, pixels, kinds, indices)

    images = _Images(pixels[indices], kinds[indices], labels[indices], roles, sites)
    dropped, marked = _plant_fault(planted, images, rng)
    regions = _mark(images, marked)

    # The reference's rows come first, so they line up with their regions.
    kind_names = np.array(list(class_of_kind))[images.kinds]
    table = pd.DataFrame({"role": roles, "label": images.labels, "kind": kind_names, "site": sites})
    table = table[~dropped]
    table["path"] = save_images(folder, images.pixels[~dropped], "images")
    table["mask"] = pd.Series(save_images(folder, regions == 1, "masks"))
    table.to_csv(folder / CASE_TABLE, index=False)

    truth = make_truth(class_of_kind, "digit" if planted.data == "mnist" else "garment")
    for index, path in enumerate(save_images(folder, regions, "regions")):
        concepts = ["background", kind_names[index], "corner mark"]
        truth.images[table["path"][index]] = Scene(mask=path, regions=concepts)
    (folder / "truth.json").write_text(truth.model_dump_json())
