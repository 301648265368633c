"""The other stages' tables, in which a requirement's measure is looked up."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from faultline.config.verdicts import UNBOUNDED_METRICS
from faultline.stages.requirements.plan import Basis
from faultline.stats.intervals import UNKNOWN, Estimate

_COLUMNS = {
    "sensitivity": "recall",
    "ppv": "precision",
    "calibration_slope": "slope",
    "calibration_intercept": "intercept",
}


class Key(NamedTuple):
    dataset: str
    subgroup: str
    class_name: str  # blank for a measure of all classes

    @property
    def of_all_classes(self) -> "Key":
        return self._replace(class_name="")


@dataclass(frozen=True)
class Measurement:
    estimate: Estimate
    n_labelled: int
    unit: str = "row"
    prevalence: float | None = None
    is_by_chosen_labels: bool = False


Rows = dict[Key, dict[str, float]]


def _by_key(table: pd.DataFrame) -> Rows:
    return table.set_index(["dataset", "subgroup", "class"]).to_dict("index")


def _estimate(rows: Rows, key: Key, metric: str) -> Estimate:
    column = _COLUMNS.get(metric, metric)
    row = rows.get(key, {})
    if pd.isna(row.get(column)):
        return UNKNOWN
    return Estimate(row[column], row[f"{column}_low"], row[f"{column}_high"])


def _size(rows: Rows, key: Key) -> int:
    return int(rows.get(key, {}).get("n", 0))


@dataclass(frozen=True, kw_only=True)
class Measures:
    """The tables of these names. The first three count ids, if the audit decides by id."""

    performance: pd.DataFrame
    classes: pd.DataFrame
    predictive_values: pd.DataFrame
    risk_calibration: pd.DataFrame
    cohort: pd.DataFrame
    labelled_measures: pd.DataFrame | None = None

    @cached_property
    def _metrics(self) -> Rows:
        return _by_key(pd.concat([self.performance.assign(**{"class": ""}), self.classes]))

    @cached_property
    def _predictive(self) -> Rows:
        return _by_key(self.predictive_values)

    @cached_property
    def _risks(self) -> Rows:
        return _by_key(self.risk_calibration)

    @cached_property
    def _cohort(self) -> Rows:
        return _by_key(self.cohort)

    @cached_property
    def _chosen(self) -> Rows:
        return {} if self.labelled_measures is None else _by_key(self.labelled_measures)

    def plain(self, metric: str, key: Key, basis: Basis) -> Measurement:
        """By the labels in the dataset's table."""
        if metric.startswith("calibration"):
            return Measurement(_estimate(self._risks, key, metric), _size(self._risks, key))
        n_labelled = _size(self._metrics, key.of_all_classes)
        unit = "id" if basis.per_id else "row"
        if basis.has_prevalence and metric in ("precision", "ppv", "npv", "net_benefit"):
            return self._at_prevalence(metric, key, n_labelled, unit)
        rows = self._predictive if metric in UNBOUNDED_METRICS else self._metrics
        return Measurement(_estimate(rows, key, metric), n_labelled, unit)

    def _at_prevalence(self, metric: str, key: Key, n_labelled: int, unit: str) -> Measurement:
        prevalence = self.predictive_values["prevalence"].max()
        positives = set(self.predictive_values["class"])
        if positives and key.class_name not in positives:
            # The negative class's precision is the positive one's negative predictive value.
            key = key._replace(class_name=positives.pop())
            metric = "precision" if metric == "npv" else "npv"
        return Measurement(_estimate(self._predictive, key, metric), n_labelled, unit, prevalence)

    def by_chosen_labels(self, metric: str, key: Key) -> Measurement:
        n_labelled = _size(self._chosen, key.of_all_classes)
        estimate = _estimate(self._chosen, key, metric)
        return Measurement(estimate, n_labelled, is_by_chosen_labels=True)

    def positive_share(self, key: Key) -> float:
        """Of the labelled samples: the key's class, or else a binary model's positive one."""
        positives = self.predictive_values["class"].unique()
        if not key.class_name and len(positives) == 1:
            key = key._replace(class_name=positives[0])
        n_labelled = _size(self._metrics, key.of_all_classes)
        return _size(self._metrics, key) / n_labelled if n_labelled and key.class_name else np.nan

    def ids_per_row(self, key: Key) -> float:
        counts = self._cohort.get(key.of_all_classes, {})
        if counts.get("labelled"):
            return counts["labelled_ids"] / counts["labelled"]
        return np.nan
