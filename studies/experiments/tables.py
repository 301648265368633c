"""A summary table, as CSV and as LaTeX for the package booktabs."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from faultline.auditing.tables import read_result, write_result


def write_both(frame: pd.DataFrame, paths: Sequence[Path]) -> None:
    table, latex = paths
    write_result(frame, table)
    style = frame.style.hide().format(na_rep="", escape="latex")
    style = style.format("{:.3g}", subset=frame.select_dtypes("float").columns, na_rep="")
    style.format_index(escape="latex", axis=1).to_latex(latex, hrules=True, encoding="utf-8")


def read_summary(path: Path) -> pd.DataFrame:
    return read_result(path, ("data", "reference", "candidate", "class", "among", "order"))
