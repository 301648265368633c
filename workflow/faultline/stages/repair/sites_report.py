"""What the report says of the thresholds for single sites, from repair/thresholds.csv."""

import pandas as pd

from faultline.auditing.blocks import Block, Cell, percent, probability, shown, table, yes_no
from faultline.errors import joined

_MAX_LISTED = 4


def _list_thresholds(sites: pd.DataFrame) -> str:
    names = [f"{probability(row.threshold)} for {row.dataset}" for row in sites.itertuples()]
    return joined(names, _MAX_LISTED)


def describe_sites(sites: pd.DataFrame) -> list[str]:
    is_verified = sites["verified"].astype(bool)
    sentences = []
    if is_verified.any():
        sentences.append(
            f"Verified thresholds for the audited model: {_list_thresholds(sites[is_verified])}."
        )
    if not is_verified.all():
        sentences.append(
            "The audited model flags the same share as in the reference at a threshold of "
            f"{_list_thresholds(sites[~is_verified])}. That is right if the prevalence is "
            "unchanged, and labels have not verified a gain."
        )
    return sentences


def sites_block(sites: pd.DataFrame) -> Block:
    def change(measure: str) -> Cell:
        return lambda row: (
            percent(row[f"{measure}_before"])
            if pd.isna(row[f"{measure}_after"])
            else f"{percent(row[f'{measure}_before'])} to {percent(row[f'{measure}_after'])}"
        )

    columns: dict[str, str | Cell] = {
        "Dataset": "dataset",
        "Threshold": shown("threshold", probability),
        "Method": "method",
        "Verified": shown("verified", yes_no),
        "Flagged": change("flagged"),
        "Sensitivity": change("recall"),
        "Specificity": change("specificity"),
    }
    explanation = (
        "A site's threshold undoes a move of the scores. It cannot mend a model that ranks the "
        "samples worse there. Matching quantiles or means assumes the reference's prevalence."
    )
    return Block(
        "Which threshold suits each site?",
        [explanation],
        table=table("repair/thresholds.csv", sites, columns),
    )
