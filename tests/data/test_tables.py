"""Tables in the forms in which people save them, and the errors for those that are unreadable."""

from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from openpyxl.worksheet._read_only import ReadOnlyWorksheet

from faultline import FaultlineError, limits
from faultline.auditing.tables import TableFile, read_result, write_result
from faultline.config.datasets import Dataset
from faultline.data.datasets import read_samples
from faultline.data.label_formats import read_classes
from faultline.data.labels import class_indices
from faultline.data.samples import Samples
from faultline.data.tables import open_table, read_table

pytestmark = pytest.mark.usefixtures("here")
CLEAN = """path,label,patient_id,site,age
a/1.png,Yes,007,NA,61.5
a/2.png,No,7,None,40
a/3.png,No,7,"Köln, DE",
a/4.png,Yes,,,12
a/5.png,,8,NA,39
"""
COLUMNS = {"label": "label", "id": "patient_id", "subgroups": ["site", "age"]}
SEMICOLONS = CLEAN.replace(",", ";").replace("Köln;", "Köln,").replace("61.5", "61,5")
SAVED = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons and a decimal comma": SEMICOLONS,
    "Excel's separator hint": "sep=;\n" + SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "empty rows": "\n" + CLEAN.replace("\na/3", "\n\n,,,,\n  \na/3") + ",,,,\n\n",
    "a title": "Study 4, site list,,,\nExported: 2024\n\n" + CLEAN,
    "a title that is a column's name": "Label\n" + CLEAN,
    "headers": CLEAN.replace("path,label,patient_id", " PATH ,Label,Patient ID"),
    "values": CLEAN.replace("Yes,007", " YES , 007").replace("No,7,None", "no,7.0,None "),
    "booleans": CLEAN.replace("Yes", "TRUE").replace("No,", "FALSE,"),
    "backslashes": CLEAN.replace("a/", "a\\"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "spaces around quotes": CLEAN.replace('"Köln, DE"', ' "Köln, DE" '),
    "no last line end": CLEAN.strip(),
    "joined files": CLEAN.replace("a/3", CLEAN.split("\n")[0] + "\na/3"),
}


def read(text=None, table="t.csv", **keys):
    if text is not None:
        Path(table).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_samples(Dataset(**{"table": table, "columns": COLUMNS, **keys}))


def assert_clean(samples):
    assert samples.sources == [f"a/{n}.png" for n in range(1, 6)]
    assert class_indices(samples, ["No", "Yes"]).tolist() == [1, 0, 0, 1, -1]
    assert samples.id_codes().tolist() == [0, 1, 1, 2, 3]
    assert samples.subgroups == {
        "site": ["NA", "None", "Köln, DE", "(missing)", "NA"],
        "age": ["60 and over", "40 to under 60", "(missing)", "under 40", "under 40"],
    }


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_table_as_people_save_it(text):
    assert_clean(read(text, bins={"age": [60, 40]}))


def test_a_workbook_with_a_title_numbers_and_other_sheets():
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in (
        ["My study"],
        [],
        [None, "Path", "label", "patient_id", "site", "age"],
        [None, "a/1.png", True, 7, "NA", 61.5],
        [None, "a/2.png", "No", 7, "None", 40],
        [None, "a/3.png", "No", 7.0, "Köln, DE"],
        [None, "a/4.png", "Yes", None, None, 12],
        [None, "a/5.png", None, 8, "NA", "39"],
    ):
        sheet.append(row)
    sheet["D4"].number_format = "000"
    book.save("t.xlsx")
    samples = read(table="t.xlsx", bins={"age": [40, 60]})
    assert_clean(samples)
    assert samples.rows == [4, 5, 6, 7, 8]
    book.copy_worksheet(sheet)
    book.save("t.xlsx")
    with pytest.raises(FaultlineError, match="Set `sheet`"):
        read(table="t.xlsx")
    assert len(read(table="t.xlsx", sheet="data")) == 5


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        (CLEAN.encode("cp1252"), {}, "not UTF-8"),
        (CLEAN.encode("utf-16"), {}, "not UTF-8"),
        ("", {}, "is empty"),
        (CLEAN.split("\n")[0], {}, "no rows"),
        (CLEAN.replace("site", "sight"), {}, "no column 'site'. Did you mean 'sight'"),
        (CLEAN.replace("age\n", "age,age\n"), {}, "2 columns called 'age'"),
        (CLEAN.replace('"Köln, DE",', "Köln, DE,5"), {}, "row 4: more cells"),
        (CLEAN.replace('DE"', "DE"), {}, "row 4: a quote is not closed"),
        (CLEAN.replace("61.5", "old"), {"bins": {"age": [40]}}, "row 2, column 'age': 'old'"),
        (SEMICOLONS.replace("61,5", "1,234"), {"bins": {"age": [40]}}, "thousands"),
        (CLEAN, {"where": {"site": "Non"}}, "no row has site 'Non'"),
        (CLEAN, {"where": {"age": {"min": 90}}}, "leave no rows"),
        (CLEAN, {"table": "t.xlsx"}, "not a readable workbook"),
    ],
)
def test_what_cannot_be_read_is_named(text, keys, cause):
    with pytest.raises(FaultlineError, match=cause):
        read(text, **keys)


def test_the_limit_on_rows(monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 4)
    with pytest.raises(FaultlineError, match="over 4 rows"):
        read(CLEAN)


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ({"label": "yes"}, [2, 5]),
        ({"site": ["NA", "(missing)"], "age": {"max": 39}}, [5, 6]),
        ({"site": {"none_of": "NA"}, "age": {"min": 40}}, [3]),
    ],
)
def test_filters(where, rows):
    assert read(CLEAN, where=where).rows == rows


def test_parts_share_no_id_and_survive_new_rows():
    def ids(count, part):
        rows = "".join(f"{n}.png,Yes,p{n // 3},,\n" for n in range(count))
        return set(read(CLEAN.split("\n")[0] + "\n" + rows, part=part).ids)

    first, second = ids(900, [0, 0.6]), ids(900, [0.6, 1])
    assert not first & second and len(first | second) == 300 and 150 < len(first) < 210
    assert first <= ids(1200, [0, 0.6])


def test_spellings_of_a_subgroup_are_joined():
    text = CLEAN.replace("7,None", "7,na")
    assert read(text).subgroups["site"][:2] == ["NA", "NA"]


def test_dragens_one_hot_table():
    text = ",Path,F,M,Yes,No\n0,a.png,1,0,0,1\n1,b.png,0,1.0,1,0\n2,c.png,,,1,0\n"
    keys = {"one_hot": {"sex": ["F", "M"], "sick": ["No", "Yes"]}}
    samples = read(text, columns={"label": "sick", "subgroups": ["sex"]}, **keys)
    assert samples.labels == ["No", "Yes", "Yes"]
    assert samples.subgroups == {"sex": ["F", "M", "(missing)"]}


def test_a_folder_of_classes():
    for name in ("cat/1.png", "cat/more/2.JPG", "007/3.png", "cat/._1.png", "cat/Thumbs.db"):
        Path("pets", name).parent.mkdir(parents=True, exist_ok=True)
        Path("pets", name).touch()
    samples = read(table="pets", columns={"label": "label"})
    assert samples.sources == ["pets/007/3.png", "pets/cat/1.png", "pets/cat/more/2.JPG"]
    assert samples.labels == ["007", "cat", "cat"]


def labelled(*labels, **keys):
    return Samples(
        "t.csv", list(range(2, len(labels) + 2)), [""] * len(labels), list(labels), **keys
    )


def test_labels_against_classes():
    assert class_indices(labelled("1.0", "0", "007"), ["0", "1", "007"]).tolist() == [1, 0, 2]
    assert class_indices(labelled("a", "A"), ["A", "a"]).tolist() == [1, 0]
    assert class_indices(labelled("1", "0", label_is_index=True), ["F", "M"]).tolist() == [1, 0]
    several = labelled("Mass|edema", "Mass", "No Finding", "")
    assert class_indices(several, ["Mass", "Edema"], "Edema").tolist() == [1, 0, 0, -1]
    with pytest.raises(FaultlineError, match=r"t.csv, row 3: the label '7' is not in `classes`"):
        class_indices(labelled("007", "7"), ["007", "008"])


def test_a_file_of_classes():
    Path("classes.txt").write_text("crane\r\ntench\n\ncrane\n")
    assert read_classes(Path("classes.txt"), None) == ["crane (0)", "tench", "crane (2)"]


def test_results_keep_text_as_text():
    names = ["=1+1", "@SUM(A1)", "-x", "+a", "'quoted", "NA", "007", "-1", "None"]
    write_result(pd.DataFrame({"class": names, "=site": names, "share": -0.5}), Path("r.csv"))
    raw = pd.read_csv("r.csv", dtype=str, keep_default_na=False)
    assert list(raw) == ["class", "'=site", "share"] and set(raw["share"]) == {"-0.5"}
    assert raw["'=site"].tolist() == [f"'{name}" for name in names[:5]] + names[5:]
    assert read_result(Path("r.csv"), ["class"])["class"].tolist() == names


def test_a_thousands_point_beside_decimal_commas_is_not_read_as_a_fraction(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("path;x;y;w;h\na.png;10,5;2;1.200;4\n")
    dataset = Dataset(table=str(path), columns={"box": list("xywh")})
    with pytest.raises(FaultlineError, match="row 2, column 'w'.*thousands point"):
        read_samples(dataset)
    path.write_text("path;x;y;w;h\na.png;10,5;2;1200;4\n")
    assert read_samples(dataset).boxes == [(10.5, 2, 1200, 4)]


def test_a_long_table_is_refused_before_its_rows_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 100)
    path = tmp_path / "t.csv"
    path.write_text("path,y\n" + 'a,"b\nc"\n\n,\n' * 100)
    assert len(read_table(path, ["path"]).rows) == 100
    path.write_text("path,y\n" + "a,b\n" * 101)
    with pytest.raises(FaultlineError, match="has over 100 rows"):
        open_table(path, ["path"])


def test_a_workbooks_empty_cells_far_to_the_right_are_not_read(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    for row in range(1, 302):
        book.active.append(["path" if row == 1 else f"{row}.png"])
        book.active.cell(row, 16384).number_format = "0.0"
    book.save(tmp_path / "t.xlsx")
    widths = []
    get_row = ReadOnlyWorksheet._get_row

    def counted(*arguments):
        row = get_row(*arguments)
        widths.append(len(row))
        return row

    monkeypatch.setattr(ReadOnlyWorksheet, "_get_row", counted)
    assert read_table(tmp_path / "t.xlsx", ["path"]).columns["path"][-1] == "301.png"
    assert widths.count(1) == 301


def test_a_declared_table_keeps_its_text_and_refuses_other_columns(tmp_path):
    table = TableFile(tmp_path / "t.csv", "t", "name:text * n")
    table.write(pd.DataFrame({"name": ["007"], "site": ["NA"], "n": [1]}))
    assert table.read().to_numpy().tolist() == [["007", "NA", 1]]
    with pytest.raises(TypeError, match="declared with"):
        table.write(pd.DataFrame({"name": ["a"]}))
