"""What the findings and the section both say of a comparison."""

import pandas as pd

from faultline.auditing.results import Results
from faultline.auditing.wording import recall_of
from faultline.config.verdicts import Compare


def settings(results: Results) -> Compare:
    return Compare.model_validate(
        results.audit.get("compare") or results.audit["report"]["compare"]
    )


def measure(row: pd.Series) -> str:
    if row["class"]:
        return recall_of(row["measure"], row["class"])
    return "AUC" if row["metric"] == "auc" else row["metric"].replace("_", " ")


def amount(row: pd.Series, column: str) -> str:
    return f"{row[column]:.3f}" if row["metric"] == "auc" else f"{row[column]:.1%}"


def where(row: pd.Series) -> str:
    return measure(row) + f" for {row['subgroup']}" * (row["subgroup"] != "all")
