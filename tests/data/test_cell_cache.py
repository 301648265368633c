"""A growing log is parsed only from where it was left, and reads just as the whole file does."""

import csv
import gzip
import io
from pathlib import Path

import numpy as np
import pytest

from faultline import FaultlineError
from faultline.config.datasets import Dataset
from faultline.data import tables
from faultline.data.cell_cache import CellCache
from faultline.data.features import read_feature
from faultline.data.jobs import import_table
from faultline.data.joins import TableReader
from faultline.data.tables import read_table

pytestmark = pytest.mark.usefixtures("here")

CELLS = CellCache(Path("cells.npz"), saves=True)
LOG = Path("log.csv")
NAMES = ["id", "note"]


def cached(path=LOG, cache=CELLS, names=NAMES):
    return cache.read_table(path, names, sheet=None, optional=["absent"])


def plain_log(n_rows=1500, separator=","):
    rows = [("id", "note", "name"), *((f"r{i}", "1.250", "Ann") for i in range(n_rows))]
    return "".join(separator.join(row) + "\n" for row in rows)


def append(text, path=LOG):
    with path.open("a") as file:
        file.write(text)


@pytest.fixture
def parsed_rows(monkeypatch):
    """How many rows each reading took from the file."""
    counts = []
    collect = tables._collect_columns

    def collect_and_count(*arguments):
        table = collect(*arguments)
        counts.append(len(table.rows))
        return table

    monkeypatch.setattr(tables, "_collect_columns", collect_and_count)
    return counts


def outcome(read):
    try:
        return read()
    except FaultlineError as error:
        return str(error)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_log_that_grows_by_any_bytes_reads_as_the_whole_file(separator, newline, parsed_rows):
    rng = np.random.default_rng(0)
    notes = ["plain", "", "é 漢", "a, b; c", 'said "no"', "two\nlines", " spaced "]
    oddities = [[], ["", ""], NAMES, ["short"]]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=newline)
    writer.writerows([["A title"], NAMES])
    for index in range(1400):
        writer.writerow([f"r{index}", notes[rng.integers(len(notes))]])
        if index > 60 and rng.random() < 0.1:
            writer.writerow(oddities[rng.integers(len(oddities))])
    content = text.getvalue().encode("utf-8-sig")

    for end in [*np.sort(rng.integers(0.8 * len(content), len(content), 40)), len(content)]:
        LOG.write_bytes(content[:end])
        assert outcome(cached) == outcome(lambda: read_table(LOG, NAMES))
    assert parsed_rows[-2] < 100 < 1400 <= parsed_rows[-1]


def test_later_jobs_find_their_columns_and_no_other_is_kept(parsed_rows):
    LOG.write_text(plain_log())
    writer = CellCache(CELLS.file, saves=True, also_keeps=["note", "absent"])
    assert list(cached(cache=writer, names=["id"]).columns) == ["id"]
    kept = CELLS.file.read_bytes()
    assert b"Ann" not in kept
    assert cached(cache=CellCache(CELLS.file), names=["note"]).columns == {"note": ["1.250"] * 1500}
    assert cached(cache=CellCache(CELLS.file), names=["name"]).columns == {"name": ["Ann"] * 1500}
    assert parsed_rows == [1500, 2, 1500] and CELLS.file.read_bytes() == kept


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("r7,1.250", "r7,1.251"),
        lambda text: text.replace("r7,1.250,Ann\n", ""),
        lambda text: text[: len(text) // 2],
        lambda text: text.replace("id,note", "note,id"),
    ],
)
def test_a_change_to_old_rows_is_seen(change):
    LOG.write_text(plain_log())
    before = cached()
    LOG.write_text(change(plain_log()))
    assert cached() == read_table(LOG, NAMES) != before


def test_a_new_row_can_change_how_old_ones_are_read():
    dataset = Dataset(table=str(LOG), columns={"features": ["note"]})

    def values():
        return read_feature(TableReader(dataset, CELLS).read(NAMES), dataset, "note").values

    LOG.write_text(plain_log(separator=";"))
    assert values() == ["1.25"]
    append("new;0,5;Bo\n")
    assert values() == ["0.5", "1250"]

    LOG.write_text(plain_log(separator="\t").replace("r0\t", '"r0"\t'))
    assert cached().columns["id"][0] == "r0"
    append('new\t"a quote that stays open\tBo\n')
    assert cached().columns["id"][0] == '"r0"'


def test_an_error_in_a_new_row_names_its_place_in_the_file():
    LOG.write_text(plain_log())
    cached()
    append("new,1,2,3\n")
    with pytest.raises(FaultlineError, match="log.csv, row 1502: more cells"):
        cached()


def test_a_compressed_log_can_grow_too(parsed_rows):
    path = Path("log.csv.gz")
    path.write_bytes(gzip.compress(plain_log().encode()))
    cached(path)
    path.write_bytes(path.read_bytes() + gzip.compress(b"new,2,Bo\n"))
    assert cached(path) == read_table(path, NAMES) and parsed_rows == [1500, 3, 1501]


@pytest.mark.parametrize("kept_bytes", [0, 10, 5000])
def test_damaged_cells_are_parsed_again(kept_bytes):
    LOG.write_text(plain_log())
    whole = cached()
    CELLS.file.write_bytes(CELLS.file.read_bytes()[:kept_bytes])
    assert cached() == whole


def test_a_cell_that_holds_the_mark_between_cells_stays_whole():
    LOG.write_text(plain_log().replace("r7,", "r\0007,"))
    assert cached() == cached() == read_table(LOG, NAMES)


@pytest.mark.parametrize("rows", [{"where": {"id": ["r1"]}}, {"part": [0, 0.5]}])
def test_rows_that_the_config_leaves_out_are_not_kept(rows):
    LOG.write_text(plain_log())
    for settings, is_kept in (({}, True), (rows, False)):
        dataset = Dataset(table=str(LOG), columns={"id": "id"}, **settings)
        import_table(dataset, False, [], CELLS, Path("samples.json"))
        assert CELLS.file.exists() == is_kept
