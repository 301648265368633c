"""What is said of a row of label_noise.csv."""

import pandas as pd

from faultline.auditing.blocks import counted, ranged
from faultline.auditing.grading import NOTABLE_NOISE

_SHARE = ranged("share", "share_low", "share_high")


def whose(row: pd.Series) -> str:
    return (
        f"labels for “{row['target']}” in {row['dataset']}"
        if row["target"]
        else f"labels in {row['dataset']}"
    )


def why_undecided(row: pd.Series) -> str:
    if pd.isna(row["share"]):
        return "that needs 100 labelled ids, and scores or embeddings"
    return "these samples are too few, or the model too unsure, to tell them from its own errors"


def is_estimated(row: pd.Series) -> bool:
    """A smaller floor may be the model's own."""
    return bool(row["decided"] and row["share_low"] >= NOTABLE_NOISE)


def verdict(row: pd.Series) -> str:
    if not row["decided"]:
        said = f"The share of wrong {whose(row)} is not known: {why_undecided(row)}."
    elif is_estimated(row):
        said = (
            f"About {_SHARE(row)} of the {whose(row)} look wrong, most often "
            f"“{row['commonest_label']}” where “{row['commonest_class']}” is likelier. Without "
            f"them, accuracy would be about {row['true_accuracy']:.1%}, and not "
            f"{row['accuracy']:.1%}."
        )
    else:
        said = f"At most {row['share_high']:.1%} of the {whose(row)} look carelessly wrong."
    copies = f" {counted(row['copies'], 'label')} certainly conflict with that of an exact copy."
    return said + copies.replace("label certainly conflict", "label certainly conflicts") * bool(
        row["copies"]
    )
