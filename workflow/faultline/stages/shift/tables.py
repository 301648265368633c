"""A test's result as rows of the shift tables, and whether all tests call a candidate shifted."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from pydantic import ConfigDict, with_config

from faultline.arrays import Array
from faultline.stages.shift.comparison import ShiftResult
from faultline.stats.multiple_testing import discoveries


@dataclass(frozen=True)
class ShiftTest:
    """The first columns of each row."""

    candidate: str
    test: str
    distance: str
    calibration: str


@dataclass(frozen=True, kw_only=True)
class ResultSummary:
    shifted: bool | None
    p_value: float
    fit_score: float
    yes: int
    no: int
    effect_size: float
    effect_low: float
    effect_high: float
    subsample: int
    d_xx_low: float
    d_xx_median: float
    d_xx_high: float
    d_xy_low: float
    d_xy_median: float
    d_xy_high: float
    p_low: float
    p_median: float
    p_high: float
    boundary: float
    note: str


@dataclass(frozen=True)
class DistanceRow:
    test: ShiftTest
    pair: str
    value: float


@dataclass(frozen=True)
class NoiseRow:
    test: ShiftTest
    noise: float
    draw: int
    criterion_value: float
    threshold: float
    value: float


@with_config(ConfigDict(ser_json_inf_nan="constants"))
@dataclass(frozen=True)
class ResultRows:
    test: ShiftTest
    summary: ResultSummary
    distances: list[DistanceRow]
    noise: list[NoiseRow]
    seconds: float = 0.0  # that the test took


def result_rows(test: ShiftTest, result: ShiftResult) -> ResultRows:
    distances = [DistanceRow(test, "xx", value) for value in result.d_xx.tolist()]
    distances += [DistanceRow(test, "xy", value) for value in result.d_xy.tolist()]
    noise = [
        NoiseRow(
            test,
            noise=float(result.noise[level]),
            draw=draw,
            criterion_value=float(result.noise_criterion[level, draw]),
            threshold=result.threshold,
            value=float(distance),
        )
        for (level, draw), distance in np.ndenumerate(result.noise_distance)
    ]
    summary = summarise(result, published=test.calibration == "published")
    return ResultRows(test, summary, distances, noise)


def summarise(result: ShiftResult, *, published: bool = False) -> ResultSummary:
    """The paper's ranges are of each repeat's median, and ours of all distances."""

    def range_of(distances: Array) -> list[float]:
        if published and len(distances):
            distances = np.median(distances.reshape(result.yes + result.no, -1), axis=1)
        return _percentiles(distances)

    d_xx_low, d_xx_median, d_xx_high = range_of(result.d_xx)
    d_xy_low, d_xy_median, d_xy_high = range_of(result.d_xy)
    p_low, p_median, p_high = _percentiles(result.p_values)
    return ResultSummary(
        shifted=result.shifted,
        p_value=result.p_value,
        fit_score=result.fit_score,
        yes=result.yes,
        no=result.no,
        effect_size=result.effect_size.value,
        effect_low=result.effect_size.low,
        effect_high=result.effect_size.high,
        subsample=result.subsample,
        d_xx_low=d_xx_low,
        d_xx_median=d_xx_median,
        d_xx_high=d_xx_high,
        d_xy_low=d_xy_low,
        d_xy_median=d_xy_median,
        d_xy_high=d_xy_high,
        p_low=p_low,
        p_median=p_median,
        p_high=p_high,
        boundary=result.boundary,
        note=result.note,
    )


def _percentiles(values: Array) -> list[float]:
    return np.percentile(values, [5, 50, 95]).tolist() if len(values) else [np.nan] * 3


def summary_table(results: list[ResultRows]) -> pd.DataFrame:
    """shift/tests.csv"""
    return pd.DataFrame([asdict(rows.test) | asdict(rows.summary) for rows in results])


def decide(tests: pd.DataFrame, level: float, n_distances: int) -> pd.DataFrame:
    """A row for each candidate, at `level` however many distances and candidates were tried.

    Its verdict is `shifted`, `not_found`, `undecided`, or `weak` where chance could explain it.
    """
    is_alarm = tests["shifted"].isin([True])
    tests = tests.assign(is_alarm=is_alarm, alarm_p_value=tests["p_value"].where(is_alarm))
    by_candidate = tests.groupby("candidate", sort=False)
    has_alarm = by_candidate["is_alarm"].any()
    is_significant = discoveries(by_candidate["alarm_p_value"].min() * n_distances, level)
    is_significant |= by_candidate["calibration"].first() == "published"  # its p means nothing
    cases = [
        (by_candidate["shifted"].count() == 0, "undecided"),
        (has_alarm & is_significant, "shifted"),
        (has_alarm, "weak"),
    ]
    rows = by_candidate[["effect_size", "effect_low", "effect_high"]].first()
    rows.insert(0, "p_value", (by_candidate["p_value"].min() * n_distances).clip(upper=1))
    rows.insert(0, "verdict", pd.Series("not_found", rows.index).case_when(cases))
    return rows.reset_index()
