"""The data of one audit in the planted-fault benchmark."""

from pathlib import Path

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.demo.digits import PARITY, make_truth, plant_feature
from faultline.demo.truth import Scene
from studies.experiments.design import TABLE
from studies.experiments.fault_design import CONTROL, RARE, Planted
from studies.experiments.pictures import load_pictures, save_pictures

_SIZES = {"reference": 800, "candidate": 600, "train": 3000}
_OTHER = 3000  # the rows that a second model is fitted on
_CLOTHES = {
    "t-shirt": "top", "trousers": "other", "pullover": "top", "dress": "top", "coat": "top",
    "sandal": "other", "shirt": "top", "sneaker": "other", "bag": "other", "boot": "other",
}  # fmt: skip
FRESH, _MOST_FRESH = "fresh.npz", 10_000
CLASS_OF = {"mnist": PARITY, "fashion_mnist": _CLOTHES}


def _noisy(pixels: Array, spread: float, rng: np.random.Generator) -> Array:
    return (pixels + rng.normal(0, spread, pixels.shape)).round().clip(0, 255).astype(np.uint8)


def _draw(
    planted: Planted, favoured: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Distinct pictures, with the role and the site of each."""
    sizes = dict(_SIZES)
    if planted.fault == "worse_model" or planted.variant == "twin":
        sizes |= {"other": _OTHER} | ({} if planted.variant else {"train": planted.level})
    if planted.fault == "rare_class":  # pictures of the common class, to stand in for rare ones
        sizes = {"reference": 0, "candidate": 0, "disguise": 200} | sizes
    roles = np.repeat(list(sizes), list(sizes.values()))
    sites, shares = rng.choice(["A", "B"], len(roles)), np.full(len(roles), favoured.mean())
    if "rare_class" in (planted.fault, planted.variant):
        shares[np.isin(roles, ["reference", "candidate"])] = RARE
        shares[roles == "disguise"] = 0
    elif planted.variant == "class_mix":  # both between the sites and between the datasets
        shares[(roles == "reference") & (sites == "B")] = 0.75
        shares[(roles == "reference") & (sites == "A")] = 0.25
        shares[roles == "candidate"] = 0.85
    wanted, drawn = rng.random(len(roles)) < shares, np.full(len(roles), -1)
    for side in (True, False):
        places = np.flatnonzero(wanted == side)
        pictures = rng.permutation(np.flatnonzero(favoured == side))[: len(places)]
        drawn[places[: len(pictures)]] = pictures
    return drawn[drawn >= 0], roles[drawn >= 0], sites[drawn >= 0]


def _save_fresh(folder: Path, planted: Planted, pixels: Array, kinds: Array, drawn: Array) -> None:
    """Pictures that the case does not use, to settle what is true of its model."""
    rng = np.random.default_rng(planted.draw("fresh"))
    spare = rng.permutation(np.setdiff1d(np.arange(len(kinds)), drawn))[:_MOST_FRESH]
    folder.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(folder / FRESH, pixels=pixels[spare], kinds=kinds[spare])


def write_fault(folders: dict[str, Path], folder: Path, planted: Planted) -> None:
    rng, class_of = np.random.default_rng(planted.draw("samples")), CLASS_OF[planted.data]
    pixels, kinds = load_pictures(folders, planted.data, planted.split)
    labels = np.array(list(class_of.values()))[kinds]
    drawn, roles, sites = _draw(planted, labels == planted.favoured, rng)
    if planted.fault == CONTROL:
        _save_fresh(folder, planted, pixels, kinds, drawn)
    pixels, kinds, labels = pixels[drawn], kinds[drawn], labels[drawn]
    chance = rng.random(len(roles))
    train, reference = roles == "train", np.flatnonzero(roles == "reference")
    dropped = marked = np.zeros(len(roles), dtype=bool)

    if planted.fault == "starved_subgroup":
        dropped = train & (kinds == planted.kind) & (chance >= planted.level)
    elif planted.fault == "class_prior":
        dropped = train & (labels != planted.favoured) & (chance >= planted.level)
    elif planted.fault == "shortcut":
        marked = (labels == planted.favoured) & (chance < planted.level)
    elif planted.fault == "corrupted_site":
        spoiled = (roles == "candidate") & (sites == "B")
        pixels[spoiled] = _noisy(pixels[spoiled], planted.level, rng)
    elif planted.fault == "rare_class":
        disguised = np.flatnonzero(
            (roles == "candidate") & (labels == planted.favoured) & (chance < planted.level)
        )
        dropped = roles == "disguise"
        pixels[disguised] = pixels[rng.choice(np.flatnonzero(dropped), len(disguised))]
    elif planted.fault == "leakage":
        copies = reference[: round(planted.level * len(reference))]
        originals = rng.choice(np.flatnonzero(train), len(copies), replace=False)
        pixels[copies] = _noisy(pixels[originals], 2, rng)  # as if saved again, with loss
        kinds[copies], labels[copies] = kinds[originals], labels[originals]

    masks = []
    for index in np.flatnonzero(marked | (roles == "reference")).tolist():
        image, mask, _ = plant_feature(pixels[index], kinds[index], "mark", marked[index])
        pixels[index] = image[..., 0]
        masks += [mask] * (index < len(reference))
    names = np.array(list(class_of))[kinds]
    table = pd.DataFrame({"role": roles, "label": labels, "kind": names, "site": sites})[~dropped]
    table["path"] = save_pictures(folder, pixels[~dropped], "images")
    table["mask"] = pd.Series(save_pictures(folder, np.array(masks) == 1, "masks"))
    table.to_csv(folder / TABLE, index=False)

    truth = make_truth(class_of, "digit" if planted.data == "mnist" else "garment")
    for index, path in enumerate(save_pictures(folder, np.array(masks), "regions")):
        regions = ["background", names[index], "corner mark"]
        truth.images[table["path"][index]] = Scene(mask=path, regions=regions)
    (folder / "truth.json").write_text(truth.model_dump_json())
