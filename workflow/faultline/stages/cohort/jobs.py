"""The job that counts each dataset's rows: by subgroup and class, and on their way in."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.tables import TableFile
from faultline.config.datasets import Dataset
from faultline.data.datasets import count_rows
from faultline.data.subgroups import subgroup_rows
from faultline.models.outcomes import Outcomes
from faultline.models.predictions import PredictionFiles, Predictions


@dataclass(frozen=True, kw_only=True)
class CohortRow:
    dataset: str
    subgroup: str
    class_: str  # blank for all classes together
    rows: int
    share: float  # of the dataset's rows, or for a class of its labelled rows
    ids: int
    labelled: int
    labelled_ids: int


@dataclass(frozen=True, kw_only=True)
class FlowRow:
    dataset: str
    read: int
    not_selected: int
    unreadable: int
    predicted: int
    unlabelled: int
    analysed: int
    corrected: int  # labels that differ from the table's


def cohort_rows(dataset: str, outcomes: Outcomes) -> Iterator[CohortRow]:
    def count(subgroup: str, class_name: str, rows: Array, n_whole: int) -> CohortRow:
        labelled = rows[outcomes.labelled[rows]]
        return CohortRow(
            dataset=dataset,
            subgroup=subgroup,
            class_=class_name,
            rows=len(rows),
            share=len(rows) / n_whole,
            ids=len(pd.unique(outcomes.ids[rows])),
            labelled=len(labelled),
            labelled_ids=len(pd.unique(outcomes.ids[labelled])),
        )

    n_rows = len(outcomes.ids)
    whole, *subgroups = subgroup_rows(outcomes.samples.subgroups, n_rows)
    yield count("all", "", whole[1], n_rows)
    for y_true in outcomes.truth.T:
        for code, rows in sorted(pd.Series(y_true).groupby(y_true).indices.items()):
            is_mirror = outcomes.tasks > 1 and code % 2 == 0  # `not X`, beside `X`
            if code >= 0 and not is_mirror:
                yield count("all", outcomes.classes[code], rows, outcomes.labelled.sum())
    for subgroup, rows in subgroups:
        yield count(subgroup, "", rows, n_rows)


def flow_row(dataset: str, outcomes: Outcomes, n_read: int | None, n_corrected: int = 0) -> FlowRow:
    """`n_read` is None where the config selects every row."""
    n_predicted = len(outcomes.ids)
    n_unreadable = len(outcomes.samples.skipped)
    n_selected = n_predicted + n_unreadable
    n_labelled = int(np.sum(outcomes.labelled))
    return FlowRow(
        dataset=dataset,
        read=n_read or n_selected,
        not_selected=(n_read or n_selected) - n_selected,
        unreadable=n_unreadable,
        predicted=n_predicted,
        unlabelled=n_predicted - n_labelled,
        analysed=n_labelled,
        corrected=n_corrected,
    )


def _count_corrected(tasks: list[Predictions]) -> int:
    samples = tasks[0].samples
    if not samples.corrections:
        return 0
    as_in_table = replace(samples, corrections=[], uncorrected=[])
    decisions = [task.decision for task in tasks if task.decision]
    differs = [each.truth(samples) != each.truth(as_in_table) for each in decisions]
    return int(np.any(differs, axis=0).sum())


def describe_cohort(
    prediction_files: PredictionFiles,
    selective: dict[str, Dataset],
    cohort: TableFile,
    flow: TableFile,
) -> None:
    """`selective` has the datasets that may leave some of their table's rows out."""
    make_up: list[CohortRow] = []
    flows = []
    for name, tasks in prediction_files.items():
        outcomes = Outcomes.of(tasks)
        make_up += cohort_rows(name, outcomes)
        n_read = count_rows(selective[name]) if name in selective else None
        flows.append(flow_row(name, outcomes, n_read, _count_corrected(tasks)))
    cohort.write(make_up)
    flow.write(flows)
