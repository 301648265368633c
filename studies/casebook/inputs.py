"""The one table of the casebook that no public set has as it is."""

import shutil
from pathlib import Path

from studies.common.datasets import Folders, read_xrays


def write_covid(folders: Folders, folder: Path) -> None:
    """As early COVID-19 datasets were put together: positives from one hospital, and negatives
    from an older collection."""
    table = read_xrays(folders)
    (folder / "images").mkdir(parents=True)
    paths = [f"images/{path.name}" for path in table["path"]]
    for source, path in zip(table["path"], paths, strict=True):
        shutil.copyfile(source, folder / path)
    labels = table["site"].map({"nih": "other", "hannover": "COVID-19"})
    table = table.assign(path=paths, label=labels, patient_id=table["id"])
    table[["path", "label", "patient_id", "site", "sex", "view"]].to_csv(
        folder / "metadata.csv", index=False
    )
