"""MNIST as the paper divides it."""

from pathlib import Path

import numpy as np
import pandas as pd

from studies.common.datasets import Folders, load_images, save_images
from studies.common.design import CASE_TABLE


def write_mnist(folders: Folders, folder: Path) -> None:
    """Write all of it, with the columns by which config/papers/shift-mnist.yaml picks its rows."""
    rng = np.random.default_rng(0)
    tables = []
    for split in ("train", "test"):
        pixels, digits = load_images(folders, "mnist", split)
        thinned = (digits > 4) if split == "train" else (digits <= 4)
        columns = {
            "path": save_images(folder, pixels, split),
            "digit": digits,
            "split": split,
            "small": rng.permutation(len(digits)) < len(digits) // 10,
            "subpopulation": ~thinned | (rng.random(len(digits)) < 0.1),
        }
        tables.append(pd.DataFrame(columns))
    pd.concat(tables).to_csv(folder / CASE_TABLE, index=False)
