"""The data of one audit in the planted-fault benchmark."""

from pathlib import Path

import numpy as np
import pandas as pd

from faultline.core.arrays import Array
from faultline.studies.experiments.design import TABLE
from faultline.studies.experiments.fault_design import Planted
from faultline.studies.experiments.pictures import load_pictures, save_pictures
from faultline.studies.simulation.planting import PARITY, plant, truth_about
from faultline.studies.simulation.truth import Scene

_SIZES = {"reference": 800, "candidate": 600, "train": 3000}
_CLOTHES = {
    "t-shirt": "top", "trousers": "other", "pullover": "top", "dress": "top", "coat": "top",
    "sandal": "other", "shirt": "top", "sneaker": "other", "bag": "other", "boot": "other",
}  # fmt: skip
CLASS_OF = {"mnist": PARITY, "fashion_mnist": _CLOTHES}


def _noisy(pixels: Array, spread: float, rng: np.random.Generator) -> Array:
    return (pixels + rng.normal(0, spread, pixels.shape)).round().clip(0, 255).astype(np.uint8)


def write_fault(folders: dict[str, Path], folder: Path, planted: Planted) -> None:
    rng, class_of = np.random.default_rng(planted.draw("samples")), CLASS_OF[planted.data]
    pixels, kinds = load_pictures(folders, planted.data, "test" if planted.seed % 2 else "train")
    roles = np.repeat(list(_SIZES), list(_SIZES.values()))[: len(kinds)]
    drawn = rng.permutation(len(kinds))[: len(roles)]
    pixels, kinds = pixels[drawn], kinds[drawn]
    labels = np.array(list(class_of.values()))[kinds]
    sites, chance = rng.choice(["A", "B"], len(roles)), rng.random(len(roles))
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
    elif planted.fault == "leakage":
        copies = reference[: round(planted.level * len(reference))]
        originals = rng.choice(np.flatnonzero(train), len(copies), replace=False)
        pixels[copies] = _noisy(pixels[originals], 2, rng)  # as if saved again, with loss
        kinds[copies], labels[copies] = kinds[originals], labels[originals]

    masks = []
    for index in np.flatnonzero(marked | (roles == "reference")).tolist():
        image, mask, _ = plant(pixels[index], kinds[index], "mark", marked[index])
        pixels[index] = image[..., 0]
        masks += [mask] * (index < len(reference))
    names = np.array(list(class_of))[kinds]
    table = pd.DataFrame({"role": roles, "label": labels, "kind": names, "site": sites})[~dropped]
    table["path"] = save_pictures(folder, pixels[~dropped], "images")
    table["mask"] = pd.Series(save_pictures(folder, np.array(masks) == 1, "masks"))
    table.to_csv(folder / TABLE, index=False)

    truth = truth_about(class_of, "digit" if planted.data == "mnist" else "garment")
    for index, path in enumerate(save_pictures(folder, np.array(masks), "regions")):
        regions = ["background", names[index], "corner mark"]
        truth.images[table["path"][index]] = Scene(mask=path, regions=regions)
    (folder / "truth.json").write_text(truth.model_dump_json())
