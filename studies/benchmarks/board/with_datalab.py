"""cleanlab's Datalab, with its checks of images, on each dataset that has labels."""

from collections.abc import Iterator

import numpy as np
from peer import Alarm, Side, serve

# isort: split
from cleanlab import Datalab
from datasets import Dataset, Image


def _in_training(train: Side, reference: Side) -> Iterator[Alarm]:
    """It takes one dataset at a time, so copies are sought in the two together."""
    lab = Datalab({"label": train[0]["label"].tolist()}, label_name="label")
    lab.find_issues(issue_types={"class_imbalance": {}})
    if lab.get_issues()["is_class_imbalance_issue"].any():
        yield "train class_imbalance", []
    if train[1] is not None:
        both, first = np.vstack([train[1], reference[1]]), len(train[1])
        lab = Datalab({"row": list(range(len(both)))})
        lab.find_issues(features=both, issue_types={"near_duplicate": {}})
        sets = lab.get_issues("near_duplicate")["near_duplicate_sets"][first:]
        if copies := [row for row, own in enumerate(sets) if min(own, default=first) < first]:
            yield "train near_duplicate", copies


def check(train: Side, reference: Side, candidate: Side) -> Iterator[Alarm]:
    yield from _in_training(train, reference)
    for role, (table, embeddings) in {"reference": reference, "candidate": candidate}.items():
        if "label" not in table:
            continue
        data = Dataset.from_dict({"image": table["path"], "label": table["label"]})
        lab = Datalab(data.cast_column("image", Image()), label_name="label", image_key="image")
        chances = np.column_stack([1 - table["probability"], table["probability"]])
        lab.find_issues(pred_probs=chances, features=embeddings)
        for name, flags in lab.get_issues().filter(regex="^is_.*_issue$").items():
            if flags.any():
                yield f"{role} {name[3:-6]}", np.flatnonzero(flags).tolist()
        found = lab.get_info("spurious_correlations")
        for name in found["correlations_df"].query("score < @found['threshold']")["property"]:
            yield f"{role} spurious_correlation", [name]


if __name__ == "__main__":
    serve("datalab", check)
