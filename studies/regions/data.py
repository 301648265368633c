"""Draws the training data, the reference and the candidates of one model."""

from pathlib import Path

import numpy as np
import pandas as pd

from faultline import FaultlineError
from faultline.data.cells import fold
from faultline.data.numbers import parse_number
from faultline.data.tables import read_table
from faultline.stats.sampling import derive_seed
from studies.common.datasets import Folders, load_images, main_file, save_images
from studies.common.design import CASE_TABLE
from studies.common.results import Row
from studies.regions.design import DIGIT_TASKS, XRAY_TASKS

# For each task, the column and the value of the subgroup that its model never sees.
_UNSEEN_SUBGROUP = {"sex": ("view", "AP"), "view": ("sex", "F"), "age": ("view", "AP")}
_TRAIN_SHARE = 0.6


def _write_clothes(
    folders: Folders, folder: Path, n_samples: int, rng: np.random.Generator
) -> pd.DataFrame:
    pixels, _ = load_images(folders, "fashion_mnist", "test")
    paths = save_images(folder, rng.permutation(pixels)[:n_samples], "clothes")
    return pd.DataFrame({"path": paths, "role": "clothes"})


def _parse_attribute(column: str, cell: str) -> str | float:
    if column == "age":
        return parse_number(cell)
    value = fold(cell).upper()
    if value not in XRAY_TASKS[column]:
        allowed = " or ".join(XRAY_TASKS[column])
        raise ValueError(f"{cell!r} is not {allowed}. Correct or remove it.")
    return value


def read_xray_attributes(folders: Folders, name: str, attributes: list[str]) -> pd.DataFrame:
    """Each X-ray's `path`, `id` and attributes. The table may be a user's own, spelled any way."""
    path = main_file(folders, name)
    table = read_table(path, ["path", "patient_id", *attributes])
    records = []
    for index, row in enumerate(table.rows):
        file = table.columns["path"][index].replace("\\", "/")
        record: Row = {
            "path": folders[name].absolute() / file,
            "id": fold(table.columns["patient_id"][index] or file),
        }
        for column in attributes:
            try:
                record[column] = _parse_attribute(column, table.columns[column][index])
            except ValueError as error:
                raise FaultlineError(f"{path}, row {row}, column {column!r}: {error}") from error
        records.append(record)
    return pd.DataFrame(records)


def write_xray_task(folders: Folders, folder: Path, task: str, seed: int) -> None:
    rng = np.random.default_rng(derive_seed(seed, "xrays", task))
    nih = read_xray_attributes(folders, "cxr_nih", ["sex", "view", "age"])
    hannover = read_xray_attributes(folders, "cxr_hannover", ["sex", "view"])
    if task == "age":
        nih = nih.dropna(subset="age")
    nih["age"] = np.select([nih["age"] < 45, nih["age"] >= 60], XRAY_TASKS["age"], "")

    patients = rng.permutation(nih["id"].unique())
    in_training = nih["id"].isin(patients[: int(_TRAIN_SHARE * len(patients))])
    column, value = _UNSEEN_SUBGROUP[task]
    unseen = nih[column] == value
    in_neither_class = nih[task] == ""
    roles = {
        "unused": in_neither_class & unseen,
        "ages_between": in_neither_class,
        "unseen_subgroup": unseen,
        "train": in_training,
    }
    nih["role"] = np.select(list(roles.values()), list(roles), "reference")

    clothes = _write_clothes(folders, folder, 100, rng)
    table = pd.concat([nih, hannover.assign(role="other_site"), clothes])
    table = table.rename(columns={task: "label"})
    table[["path", "id", "role", "label"]].to_csv(folder / CASE_TABLE, index=False)


def write_digit_task(folders: Folders, folder: Path, task: str, seed: int) -> None:
    """Two digits of each class stay unseen."""
    rng = np.random.default_rng(derive_seed(seed, "digits"))
    pixels, digits = load_images(folders, "mnist", "train")
    class_of_digit = np.arange(10) % 2 if task == "parity" else np.arange(10) // 5
    unseen_digits = [
        rng.choice(np.flatnonzero(class_of_digit == label), 2, replace=False) for label in (0, 1)
    ]
    order = rng.permutation(len(digits))
    unseen = np.isin(digits[order], unseen_digits)
    rows_by_role = {
        "reference": order[~unseen][:600],
        "train": order[~unseen][600:2400],
        "unseen_digits": order[unseen][:500],
    }
    rows = np.concatenate(list(rows_by_role.values()))
    sizes = [len(part) for part in rows_by_role.values()]
    table = pd.DataFrame(
        {
            "path": save_images(folder, pixels[rows], "digits"),
            "id": rows,
            "role": np.repeat(list(rows_by_role), sizes),
            "label": np.array(DIGIT_TASKS[task])[class_of_digit[digits[rows]]],
        }
    )
    clothes = _write_clothes(folders, folder, 500, rng)
    pd.concat([table.astype(str), clothes]).to_csv(folder / CASE_TABLE, index=False)
