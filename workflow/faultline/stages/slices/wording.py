"""What is said of a row of slices.csv."""

import pandas as pd

from faultline.auditing.findings import Effect

_CONFIDENT = 0.9
_CAUSES = {
    "subgroup": "It is only the subgroup {}, which has a finding of its own.",
    "shortcut_absent": "These samples lack {}, a shortcut that has a finding of its own.",
    "shortcut_present": "These samples have {}, a shortcut that has a finding of its own.",
    "wrong_labels": "Most of these errors look like wrong labels, which have a finding of their "
    "own.",
    "foreseen": "The model's probabilities are true for such rows, so its features allow little "
    "better.",
}


def gap_of(row: pd.Series) -> Effect:
    return Effect("gap in accuracy", *row[["gap", "gap_low", "gap_high"]])


def cause_of(row: pd.Series) -> str:
    return _CAUSES.get(row["cause"], "").format(row["cause_name"])


def in_full(row: pd.Series, growth: pd.DataFrame) -> str:
    rest = (
        f"the other “{row['class']}” samples" if row["class"] else "other samples of their classes"
    )
    sentences = [
        f"The model gets {row['accuracy']:.1%} of these {row['n']:,} right, against "
        f"{row['others_accuracy']:.1%} of {rest}. They hold {row['share_of_errors']:.0%} of its "
        f"errors in {row['dataset']}. On the {row['held_out']:,} whose ids the search did not see, "
        f"the gap is {gap_of(row).in_points()}.",
        f"It is confidently wrong there: it gives its errors a median probability of "
        f"{row['confidence']:.0%}." * bool(row["confidence"] >= _CONFIDENT),
        cause_of(row),
        *(
            f"Such samples have grown to {own['share']:.0%} of {own['candidate']}, from "
            f"{own['reference_share']:.0%}."
            for _, own in growth[
                (growth["slice"] == row["slice"]) & growth["grown"].astype(bool)
            ].iterrows()
        ),
    ]
    return " ".join(filter(None, sentences))
