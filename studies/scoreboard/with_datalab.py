# mypy: disable-error-code="import-not-found, import-untyped"
"""cleanlab's Datalab, with its checks of images, on each dataset that has labels."""

from collections.abc import Iterator

import numpy as np

from studies.scoreboard.peer import Alarm, Split, check_cases, wants_report

# isort: split
from cleanlab import Datalab
from datasets import Dataset, Image


def _check_training(train: Split, reference: Split) -> Iterator[Alarm]:
    lab = Datalab({"label": train.table["label"].tolist()}, label_name="label")
    lab.find_issues(issue_types={"class_imbalance": {}})
    if lab.get_issues()["is_class_imbalance_issue"].any():
        yield Alarm("train class_imbalance")
    if train.embeddings is None or reference.embeddings is None:
        return
    # It takes one dataset at a time, so copies are sought in the two together.
    n_train = len(train.embeddings)
    both = np.vstack([train.embeddings, reference.embeddings])
    lab = Datalab({"row": list(range(len(both)))})
    lab.find_issues(features=both, issue_types={"near_duplicate": {}})
    duplicates = lab.get_issues("near_duplicate")["near_duplicate_sets"][n_train:]
    copies = [row for row, others in enumerate(duplicates) if any(i < n_train for i in others)]
    if copies:
        yield Alarm("train near_duplicate", copies)


def _check_labelled(role: str, split: Split) -> Iterator[Alarm]:
    data = Dataset.from_dict({"image": split.table["path"], "label": split.table["label"]})
    lab = Datalab(data.cast_column("image", Image()), label_name="label", image_key="image")
    lab.find_issues(pred_probs=split.y_proba, features=split.embeddings)
    if wants_report():
        lab.report()
    for column, flags in lab.get_issues().filter(regex="^is_.*_issue$").items():
        if flags.any():
            issue = column.removeprefix("is_").removesuffix("_issue")
            yield Alarm(f"{role} {issue}", np.flatnonzero(flags).tolist())
    info = lab.get_info("spurious_correlations")
    correlations = info["correlations_df"]
    for name in correlations["property"][correlations["score"] < info["threshold"]]:
        yield Alarm(f"{role} spurious_correlation", [name])


def check(train: Split, reference: Split, candidate: Split) -> Iterator[Alarm]:
    yield from _check_training(train, reference)
    yield from _check_labelled("reference", reference)
    if "label" in candidate.table:
        yield from _check_labelled("candidate", candidate)


if __name__ == "__main__":
    check_cases("datalab", check)
