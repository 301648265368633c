"""A column is read as a whole: its numbers, its dates, and the cells that a join gives it."""

from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest

from faultline.config.datasets import Dataset
from faultline.data.datasets import read_samples
from faultline.data.dates import EPOCH, parse_days
from faultline.data.features import read_feature
from faultline.data.joins import TableReader
from faultline.data.numbers import looks_like_number, parse_numbers
from faultline.errors import FaultlineError

pytestmark = pytest.mark.usefixtures("here")


def place(index):
    return f"row {index + 2}"


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "1234", "", "-0.25"],
        ["1,234.5", "1,234", "NA", "−0.25"],
        ["1.234,5", "1.234", "#N/A", "-0,25"],
        ["1 234,5", "1\u00a0234", "?", "-25%"],
        ["1'234.5", "1.234e3", "null", "-2.5E-1"],
        ["$1,234.50", "$ 1,234", "", "-$0.25"],
        ["£1234.5", "1234", "", "£-.25"],
        ["1.234,50 €", "1.234€", "", "−0,25\u00a0€"],
    ],
)
def test_one_cell_tells_the_format_of_the_others(cells):
    expected = [1234.5, 1234, np.nan, -0.25]
    assert parse_numbers(cells, None, place) == pytest.approx(expected, nan_ok=True)


def test_numbers_that_do_not_tell_or_that_disagree_are_refused():
    with pytest.raises(FaultlineError, match="row 3: '1,234' may hold.*`decimal`"):
        parse_numbers(["987", "1,234"], None, place)
    assert list(parse_numbers(["987", "1,234"], "comma", place)) == [987, 1.234]
    assert list(parse_numbers(["987", "1,234"], "point", place)) == [987, 1234]
    with pytest.raises(FaultlineError, match="row 3: '2,5' has a decimal comma, and '1.5' a"):
        parse_numbers(["1.5", "2,5"], None, place)
    with pytest.raises(FaultlineError, match=r"row 4: '7 €' is in another currency than '\$5'"):
        parse_numbers(["$5", "$6", "7 €"], None, place)


@pytest.mark.parametrize("cell", ["$", "$$", "$5-$10", "$50K", "$10+", "$5$"])
def test_a_price_band_is_no_number(cell):
    assert not looks_like_number(cell)


TIMES = [datetime(2024, 3 + n // 28, 1 + n % 28, 12, tzinfo=UTC) for n in range(112)]


@pytest.mark.parametrize(
    ("spell", "order"),
    [
        (lambda time: f"{time:%Y%m%d%H}", None),
        (lambda time: f"{time:%Y%m%d%H%M}", None),
        (lambda time: f"{time:%Y%m%dT%H%M%SZ}", None),
        (lambda time: f"{time:%d/%m/%y %H:%M}", None),
        (lambda time: f"{time:%a %b %d %H:%M:%S UTC %Y}", None),
        (lambda time: f"{time:%a, %d %b %Y %H:%M:%S +0000}", None),
        (datetime.ctime, None),
        (lambda time: f"{time.timestamp():.3f}", None),
        *[(lambda time, n=n: f"{time.timestamp():.0f}" + "0" * n, None) for n in (3, 6, 9)],
        (lambda time: f"{time:%y-%m-%d}", "year_first"),
        (lambda time: f"{time:%y%m%d}", "year_first"),
    ],
)
def test_times_as_programs_log_them(spell, order):
    cells = list(map(spell, TIMES))
    assert parse_days(cells, order, place) == [(time.date() - EPOCH).days for time in TIMES]
    if order:
        with pytest.raises(FaultlineError, match="`dates` to `year_first`"):
            parse_days(cells, None, place)


def test_six_digits_are_months_and_a_column_keeps_one_unit():
    months = [(date(2011, month, 1) - EPOCH).days for month in (3, 4)]
    assert parse_days(["201103", "201104"], None, place) == months
    with pytest.raises(FaultlineError, match="row 3: '45382' cannot be read"):
        parse_days(["1711886400", "45382"], None, place)


def test_infinity_is_a_missing_feature_and_codes_are_categories():
    pd.DataFrame({"ratio": [1, np.inf, 2], "job": [10, 20, 10]}).to_csv("t.csv", index=False)
    dataset = Dataset(table="t.csv", columns={"features": ["ratio", "job"], "categories": ["job"]})
    table = TableReader(dataset).read(["ratio", "job"])
    ratio = read_feature(table, dataset, "ratio")
    assert [ratio.values[code] for code in ratio.codes] == ["1", "", "2"]
    assert read_feature(table, dataset, "job").is_categorical
    assert "1 cell(s) of 'ratio' are infinite" in read_samples(dataset, files=False).remarks[0]


def joined(second, **first):
    pd.DataFrame({"case": ["A1", "b2", "c3"], **first}).to_csv("log.csv", index=False)
    pd.DataFrame(second).to_csv("late.csv", index=False)
    join = {"table": "late.csv", "key": "case"}
    return read_samples(Dataset(table="log.csv", join=join, columns={"label": "y"}), files=False)


def test_a_join_keeps_the_logs_rows_and_says_how_many_match():
    samples = joined({"Case": ["c3", "a1", "c3", "z9"], "y": ["ill", "well", "Ill", "ill"]})
    assert samples.labels == ["well", "", "ill"] and samples.rows == [2, 3, 4]
    assert (
        "2 of 3 rows have a match" in samples.remarks[0] and "1 of its rows" in samples.remarks[0]
    )
    assert joined({"case": ["b2"], "y": ["ill"]}, y=["well", "", ""]).labels == ["well", "ill", ""]


@pytest.mark.parametrize(
    ("second", "first", "message"),
    [
        ({"case": ["c3", "c3"], "y": ["ill", "well"]}, {}, "late.csv, row 3, column 'y'.*Keep one"),
        ({"case": ["3"], "y": ["ill"]}, {}, "late.csv, column 'case': none of its values"),
        ({"case": ["b2"], "y": ["ill"]}, {"y": ["", "well", ""]}, "log.csv, row 3, column 'y'"),
        ({"name": ["b2"], "y": ["ill"]}, {}, "late.csv has no column 'case'"),
    ],
)
def test_a_join_that_would_mislabel_is_refused(second, first, message):
    with pytest.raises(FaultlineError, match=message):
        joined(second, **first)


def test_rows_keep_their_numbers_across_blocks_blank_lines_and_line_breaks():
    texts = [f"line\nbreak {n}" if n % 97 == 0 else f"text {n}" for n in range(1500)]
    lines = pd.DataFrame({"text": texts, "y": "a"}).to_csv(index=False).splitlines()
    lines[700:700] = ["", ",", "text,y"]
    with open("t.csv", "w") as file:  # noqa: PTH123
        file.write("\n".join(lines))
    samples = read_samples(Dataset(table="t.csv", columns={"text": "text"}))
    assert samples.sources == texts
    first_lines = [lines[row - 1].strip('"').removesuffix(",a") for row in samples.rows]
    assert first_lines == [text.split("\n")[0] for text in texts]
