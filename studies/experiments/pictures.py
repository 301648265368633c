"""MNIST's and Fashion-MNIST's arrays, and cases written from them."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from faultline.arrays import Array
from faultline.data.public.catalogue import MAIN_FILES
from faultline.errors import FaultlineError
from studies.experiments.design import TABLE


def load_pictures(folders: dict[str, Path], name: str, split: str) -> tuple[Array, Array]:
    """Pixels (n, 28, 28), and each picture's kind from 0 to 9."""
    path = folders[name] / MAIN_FILES[name]
    try:
        with np.load(path) as file:
            return file[f"x_{split}"], file[f"y_{split}"].astype(int)
    except Exception as error:  # numpy and zipfile each fail in their own way
        raise FaultlineError(
            f"{path} cannot be read ({error}). It must hold x_{split} and y_{split}. Mend it, or "
            "remove its folder to have it downloaded."
        ) from error


def save_pictures(folder: Path, pixels: Array, stem: str) -> list[str]:
    """Returns their paths, as a table in `folder` has them."""
    (folder / stem).mkdir(parents=True)
    paths = [f"{stem}/{index}.png" for index in range(len(pixels))]
    for path, picture in zip(paths, pixels, strict=True):
        Image.fromarray(picture).save(folder / path, compress_level=1)
    return paths


def write_mnist(folders: dict[str, Path], folder: Path) -> None:
    """All of it, with the columns that the shift paper's splits are chosen by."""
    rng, parts = np.random.default_rng(0), []
    for split in ("train", "test"):
        pixels, digits = load_pictures(folders, "mnist", split)
        thinned = (digits > 4) if split == "train" else (digits <= 4)
        columns = {
            "path": save_pictures(folder, pixels, split),
            "digit": digits,
            "split": split,
            "small": rng.permutation(len(digits)) < len(digits) // 10,
            "subpopulation": ~thinned | (rng.random(len(digits)) < 0.1),
        }
        parts.append(pd.DataFrame(columns))
    pd.concat(parts).to_csv(folder / TABLE, index=False)
