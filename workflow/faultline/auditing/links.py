"""A finding's links to the very samples that it counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from faultline.auditing.findings import Evidence, evidence
from faultline.auditing.results import Results

Link = Mapping[str, str]  # the parameters of a link into the report
Counting = Literal["rows", "ids", "chosen labels"]
LISTED = "listed"  # the view of samples that no filter selects. `of` names the stage that does


@dataclass(frozen=True)
class Selected:
    """The samples that a link leads to, as a stage's `select` gives them."""

    dataset: str
    rows: Sequence[int]  # of its table
    description: str = ""  # a sentence above them
    labels: Sequence[str] = ()  # in place of the table's. A blank one is not known


def errors_link(
    results: Results,
    file: str,
    dataset: str,
    *,
    subgroup: str = "",
    missed: str = "",
    taken_for: str = "",
    counting: Counting = "rows",
    label: str = "See its errors",
) -> Evidence:
    """To all errors, or to those with the true class `missed` or the prediction `taken_for`."""
    filters = {
        "dataset": dataset,
        "subgroup": "" if subgroup == "all" else subgroup,
        "truth": missed,
        "predicted": taken_for,
    }
    if counting == "chosen labels":
        return evidence(label, file, LISTED, of="labelling", **filters)
    # Of a multi-label model, the explorer's filters know only whole sets of classes.
    is_of_one_label = bool(missed or taken_for) and not results.scope.one_task
    if counting == "ids" or is_of_one_label:
        return evidence(label, file, LISTED, of="performance", counting=counting, **filters)
    return evidence(label, file, "images", outcome="wrong", **filters)
