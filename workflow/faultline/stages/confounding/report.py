"""The report's section on confounders, and on the features that the model relies on."""

import pandas as pd

from faultline.auditing.blocks import (
    Block,
    Cell,
    Section,
    decimals,
    percent,
    shown,
    table,
    with_bounds,
)
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.stages.confounding.findings import describe_confounder

_MAX_DESCRIBED = 3
_VERDICTS = {
    "unrelated": "says little about the label",
    "holds": "the skill is not clearly lost",
    "lost": "most of the skill is lost",
    "inseparable": "cannot be told apart",
}


def section(results: Results) -> Section | None:
    blocks = []
    if results.has("confounders") and len(confounders := results.table("confounders")):
        blocks.append(_confounders_block(confounders))
    if results.has("feature_reliance") and len(features := results.table("feature_reliance")):
        blocks.append(_features_block(features))
    verdicts = [block.sentences[0] for block in blocks]
    return Section("Confounding", verdicts, blocks) if blocks else None


def _confounders_block(rows: pd.DataFrame) -> Block:
    rows = rows.sort_values("alone_auc", ascending=False, kind="stable")
    related = rows[rows["verdict"] != "unrelated"].drop_duplicates("column").head(_MAX_DESCRIBED)
    sentences = [describe_confounder(row) for _, row in related.iterrows()]
    columns: dict[str, str | Cell] = {
        "Dataset": "dataset",
        "Attribute": "column",
        "Class": "class",
        "AUC of the attribute": shown("alone_auc", decimals),
        "Of the model": shown("pooled_auc", decimals),
        "Within its values": with_bounds("within_auc", decimals),
        "Verdict": lambda row: _VERDICTS[row["verdict"]],
    }
    return Block(
        "Does an attribute give the label away?",
        sentences or ["No subgroup attribute clearly accounts for the model's skill."],
        table=table("confounders.csv", rows, columns),
    )


def _features_block(rows: pd.DataFrame) -> Block:
    leading = joined(list(rows["column"].unique()[:_MAX_DESCRIBED]), _MAX_DESCRIBED)
    columns: dict[str, str | Cell] = {
        "Column": "column",
        "Class": "class",
        "Its own AUC": shown("alone_auc", decimals),
        "Variance of the scores that it explains": shown("explains_scores", percent),
    }
    if rows["changed"].notna().any():
        sentences = [f"The model relies most on {leading}."]
        columns["Predictions that change if it is shuffled"] = with_bounds("changed")
    else:
        sentences = [
            f"The scores follow {leading} most closely.",
            "A log cannot show that the model uses a column, since it may only go with one that "
            "is used.",
        ]
    listed = table("feature_reliance.csv", rows, columns)
    return Block("Which columns does the model rely on?", sentences, table=listed)
