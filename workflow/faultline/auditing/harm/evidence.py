"""What the stages' tables hold on one candidate, and the form of a conclusion drawn from them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import pandas as pd

from faultline.auditing.findings import Chart, Effect, Severity
from faultline.auditing.results import Results
from faultline.stats.drops import MetricDrop, recall_name
from faultline.stats.estimation.score_shift import MovedScores
from faultline.stats.intervals import Estimate

Status = Literal["harmed", "probably harmed", "not harmed", "undecided"]
Basis = Literal[
    "labels", "chosen labels", "scores", "predictions", "estimate", "embeddings", "monitor"
]

_NEGLIGIBLE_LOSS = 0.02
# Stands in for the effect size where neither set varies.
UNSIZED_SHIFT = Effect("share that lies apart from the reference", 1, 1, 1)


@dataclass(frozen=True)
class Drop:
    """A fall in accuracy or in a class's recall, as the stages' tables record it."""

    class_: str  # blank for accuracy
    measure: str
    value: float
    others_value: float  # in the reference
    gap: Estimate

    @staticmethod
    def of(drop: MetricDrop) -> "Drop":
        value = drop.candidate.share
        return Drop(drop.class_name, drop.metric, value, drop.reference.share, drop.size)

    @staticmethod
    def if_moved(moved: MovedScores, classes: list[str]) -> "Drop":
        code = moved.harmed_class
        value = moved.before - moved.loss.value
        return Drop(classes[code], recall_name(classes, code), value, moved.before, moved.loss)


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """What one source of evidence says about harm."""

    status: Status
    severity: Severity
    basis: Basis
    title: str  # it follows the candidate's name
    effect: Effect
    sentences: list[str]
    next_step: str
    chart: Chart | None = None
    missed_class: str | None = None  # the class whose errors show the harm, or blank for all
    is_cause: bool = False  # of whatever else is found on the candidate
    # As a finding has them.
    cost: float | None = None
    covers: list[Effect] = field(default_factory=list)


def effect_in(row: pd.Series, column: str, measure: str) -> Effect:
    """From a column and the two that hold its interval."""
    return Effect(measure, *row[[column, f"{column}_low", f"{column}_high"]])


def _first(rows: pd.DataFrame) -> pd.Series | None:
    return rows.iloc[0] if len(rows) else None


@dataclass(frozen=True)
class CandidateEvidence:
    """A row is None where its stage did not run, or has nothing on this candidate."""

    results: Results
    name: str

    def rows(self, table: str) -> pd.DataFrame:
        """The candidate's, without those on single subgroups of a table of measures."""
        if not self.results.has(table):
            return pd.DataFrame()
        rows = self.results.table(table)
        if "candidate" in rows:
            return rows[rows["candidate"] == self.name]
        return rows[(rows["dataset"] == self.name) & (rows["subgroup"] == "all")]

    @cached_property
    def table_labels(self) -> pd.Series | None:
        """How the labels in its table compare with the reference's."""
        return _first(self.rows("gaps"))

    @cached_property
    def chosen_labels(self) -> pd.Series | None:
        """The same for the samples chosen for labelling, which counts the table's labels too."""
        row = _first(self.rows("labelled_verdicts"))
        return None if row is None or row["verdict"] == "waiting" else row

    @cached_property
    def assumptions(self) -> pd.Series | None:
        return _first(self.rows("assumptions"))

    @cached_property
    def estimate(self) -> pd.Series | None:
        row = _first(self.rows("estimates"))
        return None if row is None or pd.isna(row["estimate"]) else row

    @cached_property
    def score_shift(self) -> pd.Series | None:
        """Where the flagged share has changed: of several classes, the one that may cost most."""
        rows = self.rows("score_shifts")
        if rows.empty:
            return None
        rows = rows.assign(is_explained=rows["credible"].isin([True]))
        rows = rows[rows["changed"].astype(bool) & ~(rows["gap"] < _NEGLIGIBLE_LOSS)]
        return _first(rows.sort_values(["is_explained", "gap"], ascending=[True, False]))

    @property
    def fits_class_mix(self) -> bool | None:
        """Whether a mix of the reference's classes explains the predictions. None if untested."""
        if self.assumptions is None or pd.isna(self.assumptions["fits_class_mix"]):
            return None
        return bool(self.assumptions["fits_class_mix"])

    @cached_property
    def shift(self) -> Effect | None:
        """The effect size, if the candidate is shifted."""
        row = _first(self.rows("shift/verdicts"))
        if row is None or row["verdict"] != "shifted":
            return None
        if "published" in set(self.rows("shift/tests").get("calibration", ())):
            return None  # that calibration raises too many false alarms
        size = row[["effect_size", "effect_low", "effect_high"]]
        return UNSIZED_SHIFT if size.isna().any() else Effect("effect size", *size)

    @cached_property
    def shifted_subgroup(self) -> pd.Series | None:
        """The subgroup that accounts for most of the shift, and for well over its own share."""
        rows = self.rows("shift_subgroups")
        if rows.empty:
            return None
        rows = rows.assign(excess=rows["shift_share"] - rows["candidate_share"])
        rows = rows.query("excess >= 0.2 and shift_share >= 0.5")
        return rows.nlargest(1, "excess").iloc[0] if len(rows) else None

    @property
    def moved_share(self) -> float:
        """The share of the candidate that has moved."""
        subgroup = self.shifted_subgroup
        if subgroup is None:
            return 1
        has_only_grown = subgroup["candidate_share"] > 1.5 * subgroup["reference_share"] > 0
        return 1 if has_only_grown else subgroup["candidate_share"]

    @cached_property
    def latest_episode(self) -> pd.Series | None:
        """The last period of harm that the monitor found."""
        return _first(self.rows("monitor/episodes").tail(1))

    @property
    def has_recovered(self) -> bool:
        """Whether the samples since that period are like the reference again."""
        row = _first(self.rows("monitor/recovery"))
        return row is not None and bool(row["as_before"])
