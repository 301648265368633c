"""The data of one model in the decision-region experiment."""

from pathlib import Path

import numpy as np
import pandas as pd

from faultline.data.cells import fold, parse_number
from faultline.data.public.catalogue import MAIN_FILES
from faultline.data.tables import read_table
from faultline.errors import FaultlineError
from faultline.stats.sampling import derive_seed
from studies.experiments.design import TABLE
from studies.experiments.pictures import load_pictures, save_pictures
from studies.experiments.region_design import DIGIT_TASKS, XRAY_TASKS

_KEPT_OUT = {"sex": ("view", "AP"), "view": ("sex", "F"), "age": ("view", "AP")}
_TRAIN = 0.6


def _clothes(
    folders: dict[str, Path], folder: Path, count: int, rng: np.random.Generator
) -> pd.DataFrame:
    pixels = rng.permutation(load_pictures(folders, "fashion_mnist", "test")[0])[:count]
    return pd.DataFrame({"path": save_pictures(folder, pixels, "clothes"), "role": "clothes"})


def _value(column: str, cell: str) -> str | float:
    if column == "age":
        return parse_number(cell)
    if (name := fold(cell).upper()) not in XRAY_TASKS[column]:
        raise ValueError(
            f"{cell!r} is not {' or '.join(XRAY_TASKS[column])}. Correct or remove it."
        )
    return name


def _xrays(folders: dict[str, Path], name: str, *more: str) -> pd.DataFrame:
    path, attributes = folders[name] / MAIN_FILES[name], ["sex", "view", *more]
    read, records = read_table(path, ["path", "patient_id", *attributes]), []
    for index, row in enumerate(read.rows):
        file = read.columns["path"][index].replace("\\", "/")
        record: dict[str, object] = {"path": folders[name].absolute() / file}
        record["id"] = fold(read.columns["patient_id"][index] or file)
        for column in attributes:
            try:
                record[column] = _value(column, read.columns[column][index])
            except ValueError as error:
                raise FaultlineError(f"{path}, row {row}, column {column!r}: {error}") from error
        records.append(record)
    return pd.DataFrame(records)


def write_xray_task(folders: dict[str, Path], folder: Path, task: str, seed: int) -> None:
    rng = np.random.default_rng(derive_seed(seed, "xrays", task))
    nih, other = _xrays(folders, "cxr_nih", "age"), _xrays(folders, "cxr_hannover")
    nih = nih.dropna(subset="age") if task == "age" else nih
    nih["age"] = np.select([nih["age"] < 45, nih["age"] >= 60], XRAY_TASKS["age"], "")
    patients = rng.permutation(nih["id"].unique())
    column, value = _KEPT_OUT[task]
    between, unseen = (nih[task] == "") & (task == "age"), nih[column] == value
    nih["role"] = np.select(
        [
            between & unseen,
            between,
            unseen,
            nih["id"].isin(patients[: int(_TRAIN * len(patients))]),
        ],
        ["unused", "ages_between", "unseen_subgroup", "train"],
        "reference",
    )
    parts = [nih, other.assign(role="other_site"), _clothes(folders, folder, 100, rng)]
    table = pd.concat(parts).rename(columns={task: "label"})
    table[["path", "id", "role", "label"]].to_csv(folder / TABLE, index=False)


def write_digit_task(folders: dict[str, Path], folder: Path, task: str, seed: int) -> None:
    """Two digits of each class stay unseen."""
    rng = np.random.default_rng(derive_seed(seed, "digits"))
    pixels, digits = load_pictures(folders, "mnist", "train")
    class_of = np.arange(10) % 2 if task == "parity" else np.arange(10) // 5
    unseen = [rng.choice(np.flatnonzero(class_of == own), 2, replace=False) for own in (0, 1)]
    order = rng.permutation(len(digits))
    new = np.isin(digits[order], unseen)
    rows = {"reference": order[~new][:600], "train": order[~new][600:2400]}
    rows["unseen_digits"] = order[new][:500]
    drawn = np.concatenate(list(rows.values()))
    columns = {
        "path": save_pictures(folder, pixels[drawn], "digits"),
        "id": drawn,
        "role": np.repeat(list(rows), list(map(len, rows.values()))),
        "label": np.array(DIGIT_TASKS[task])[class_of[digits[drawn]]],
    }
    table = pd.concat([pd.DataFrame(columns).astype(str), _clothes(folders, folder, 500, rng)])
    table.to_csv(folder / TABLE, index=False)
