"""Readers of the public sets that the studies draw on. docs/evidence.md credits them."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from faultline import FaultlineError
from faultline.arrays import Array
from faultline.data.public.catalogue import MAIN_FILES

# The folder of each public set, by its name.
Folders = dict[str, Path]

CENSUS = "census_employment"
CENSUS_FILE = "predictions.csv.gz"


def main_file(folders: Folders, name: str) -> Path:
    return folders[name] / MAIN_FILES[name]


def load_images(folders: Folders, name: str, split: str) -> tuple[Array, Array]:
    """MNIST or Fashion-MNIST: pixels (n_samples, 28, 28), and each image's kind from 0 to 9."""
    path = main_file(folders, name)
    try:
        with np.load(path) as file:
            return file[f"x_{split}"], file[f"y_{split}"].astype(int)
    except Exception as error:  # numpy and zipfile each fail in their own way
        raise FaultlineError(
            f"{path} cannot be read ({error}). It must hold x_{split} and y_{split}. Mend it, or "
            "remove its folder to have it downloaded."
        ) from error


def save_images(folder: Path, pixels: Array, subfolder: str) -> list[str]:
    """Save each image as a PNG file, and return the paths relative to `folder`."""
    (folder / subfolder).mkdir(parents=True)
    paths = [f"{subfolder}/{index}.png" for index in range(len(pixels))]
    for path, image in zip(paths, pixels, strict=True):
        Image.fromarray(image).save(folder / path, compress_level=1)
    return paths


def photo_crops(n_samples: int, side: int, rng: np.random.Generator) -> list[Array]:
    """Square crops of scikit-learn's sample photo, for benchmarks in which any image will do."""
    from sklearn.datasets import load_sample_image  # slow to import

    photo = load_sample_image("china.jpg")
    corners = rng.integers(200, size=(n_samples, 2))
    return [photo[top : top + side, left : left + side] for top, left in corners]


def read_metadata(folders: Folders, name: str) -> pd.DataFrame:
    """A public set's table. Its column `path`, if any, is joined to the set's folder."""
    table = pd.read_csv(main_file(folders, name))
    if "path" in table:
        table["path"] = [folders[name] / path for path in table["path"]]
    return table


def read_xrays(folders: Folders) -> pd.DataFrame:
    """The X-rays of both hospitals, with their `site` and a number `id` for each patient."""
    sites = [
        read_metadata(folders, f"cxr_{site}").assign(site=site) for site in ("nih", "hannover")
    ]
    table = pd.concat(sites, ignore_index=True)
    table["id"] = pd.factorize(table["site"] + table["patient_id"].astype(str))[0]
    return table


def read_census(folder: Path) -> pd.DataFrame:
    """Logged predictions of employment, with `group_quarters` for those who live in one."""
    table = pd.read_csv(folder / CENSUS_FILE)
    return table.assign(group_quarters=table["RELP"] >= 16)
