"""What the finding and the section both say."""

import pandas as pd

from faultline.auditing.blocks import percent
from faultline.errors import joined


def columns_that_moved(rows: pd.DataFrame) -> str:
    """`rows` are one candidate's, furthest first."""
    top, others = rows.iloc[0], list(rows["column"][1:])
    return (
        f"The column that moved most is {top['column']}: it is {top['value']} in "
        f"{percent(top['candidate_share'])} of the rows, against "
        f"{percent(top['reference_share'])} in the reference."
    ) + f" Also moved: {joined(others, 4)}." * bool(others)
