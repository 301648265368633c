"""Datasets as they are shipped: where the files lie, and how the labels are written."""

import json
import shutil
import zipfile
from itertools import product
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from builders import write_config, write_table
from faultline import FaultlineError
from faultline.cli.main import main
from faultline.config.datasets import Dataset
from faultline.config.reading import read_yaml
from faultline.data.datasets import read_samples
from faultline.data.labels import class_indices
from faultline.data.stored_embeddings import read_stored
from faultline.data.tables import read_table
from stripes import SIGMOID, audited, picture, scored, stripe_model, tally

pytestmark = pytest.mark.usefixtures("here")
NAMES = ["Pleural Effusion", "Mass", "Edema"]
FORMATS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "json": lambda frame, path: frame.to_json(path, orient="records", indent=1),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}
FORMATS |= {f"csv.{end}": FORMATS["csv"] for end in ("gz", "bz2", "xz", "zip")}
FORMATS["jsonl.gz"] = FORMATS["jsonl"]
# The cell, and the keys that go with it, for a file at set/images_K/N.png.
PLACES = [
    lambda n: (f"images_{n % 2}/{n}a.png", {}),
    lambda n: (f"images_{n % 2}/{n}a", {"suffix": ".png"}),
    lambda n: (f"set/images_{n % 2}/{n}a.png", {"root": "."}),
    lambda n: (f"set\\images_{n % 2}\\{n}a.png", {}),
    lambda n: (f"/mnt/old name/images_{n % 2}/{n}a.png", {}),
    lambda n: (f"{n}A.PNG", {}),
    lambda n: (f"{n}a", {}),
]
FLAGS = {"one_hot": {"label": NAMES}}
# A sample's rows, from the classes that it has, and the keys that go with them.
LABELS = [
    lambda classes: ([{"label": "|".join(classes) or "No Finding"}], {}),
    lambda classes: ([{"label": ", ".join(classes).lower().replace("l e", "l_e") or "none"}], {}),
    lambda classes: ([{"label": str([" " + name for name in (*classes, "scoliosis")])}], {}),
    lambda classes: ([{"label": str(np.array(classes))}], {}),
    lambda classes: ([{"label": json.dumps([int(name in classes) for name in NAMES])}], {}),
    lambda classes: (
        [{"label": " ".join(str(NAMES.index(n)) for n in classes) or "[]"}],
        {"label_is_index": True},
    ),
    lambda classes: ([{"label": " ".join(str(int(name in classes)) for name in NAMES)}], {}),
    lambda classes: ([{name: int(name in classes) for name in NAMES}], FLAGS),
    lambda classes: ([{name: 1.0 if name in classes else None for name in NAMES}], FLAGS),
    lambda classes: (
        [{"label": name} for name in classes or ["No finding"]],
        {"repeated_files": "findings"},
    ),
]


@pytest.mark.parametrize("seed", range(3))
def test_one_table_in_every_layout_gives_the_same_samples(seed):
    rng = np.random.default_rng(seed)
    truth = np.vstack([rng.random((9, 3)) < 0.4, [True] * 3, [False] * 3])
    files = [Path(picture(f"set/images_{n % 2}/{n}a.png", [])).resolve() for n in range(len(truth))]
    for turn, (place, labelled) in enumerate(product(PLACES, LABELS)):
        form = list(FORMATS)[(turn + seed) % len(FORMATS)]
        rows = []
        for n, flags in enumerate(truth):
            cell, path_keys = place(n)
            label_rows, label_keys = labelled(np.array(NAMES)[flags].tolist())
            rows += [{"path": cell, "patient": f"p{n // 2}"} | row for row in label_rows]
        table = f"set/t{turn}.{form}"
        FORMATS[form](pd.DataFrame(rows), table)
        keys = {"table": table, "columns": {"label": "label", "id": "patient"}}
        keys |= path_keys | label_keys
        samples = read_samples(Dataset(**keys))
        assert [Path(source).resolve() for source in samples.sources] == files, keys
        assert samples.ids == [f"p{n // 2}" for n in range(len(truth))]
        y_true = np.column_stack([class_indices(samples, NAMES, name) for name in NAMES])
        assert (y_true == truth).all(), (keys, samples.labels)
        assert any("looked up" in remark for remark in samples.remarks) == (PLACES.index(place) > 2)


def flags_table(*rows):
    names = NAMES[: len(rows[0])]
    lines = [["path", *names]]
    for index, row in enumerate(rows):
        positives = [position for position, cell in enumerate(row) if cell == "1.0"]
        lines.append([picture(f"{index}.png", positives), *row])
    write_table("t.csv", lines)
    return {"table": "t.csv", "columns": {"label": "f"}, "one_hot": {"f": names}}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, [1, 0, 0, -1, 0]),
        ({"uncertain": "positive"}, [1, 0, 0, 1, 0]),
        ({"uncertain": "negative", "blank": "unknown"}, [1, 0, -1, 0, -1]),
        ({"where": {"Mass": {"none_of": "-1"}}}, [1, 0, 0, 0]),
        ({"columns": {"label": "Mass"}}, [1, 0, -1, -1, -1]),
        ({"columns": {"label": "Mass"}, "blank": "negative"}, [1, 0, 0, -1, 0]),
    ],
)
def test_uncertain_and_blank_cells(keys, expected):
    dataset = flags_table(["", "1.0"], ["", "0.0"], ["", ""], ["1.0", "-1.0"], ["1.0", ""])
    assert (
        class_indices(read_samples(Dataset(**dataset | keys)), NAMES, "Mass").tolist() == expected
    )


def test_flags_in_other_spellings():
    dataset = flags_table(["0", "1.000e+00"], ["0", "−1"], ["0", "#REF!"], ["1.0", "NaN"])
    assert class_indices(read_samples(Dataset(**dataset)), NAMES, "Mass").tolist() == [1, -1, -1, 0]


def test_an_unlabelled_row_stays_so_where_blanks_mean_nothing_else():
    samples = read_samples(Dataset(**flags_table(["1.0", "0"], ["", ""], ["0", "1.0"])))
    assert class_indices(samples, NAMES[:2]).tolist() == [0, -1, 1]
    assert class_indices(samples, NAMES, "Mass").tolist() == [0, -1, 1]
    assert class_indices(samples, NAMES, "Edema").tolist() == [-1] * 3, "it has no column"


def test_an_audit_of_all_classes_counts_only_rows_that_answer_for_all():
    stripe_model(3, SIGMOID)
    dataset = flags_table(["1.0", "0"], ["1.0", "-1"], ["0", "1.0"], ["-1", "0"])
    assert tally(audited({"classes": [*NAMES[:2], ""], "multi_label": True}, dataset)) == (2, 2)


@pytest.mark.parametrize("name", ["Mas", "lung mass", "Masses", "Edema/Mass"])
def test_a_label_that_resembles_the_class_is_not_passed_over(name):
    write_table("t.csv", [["path", "label"], ["a", "Edema"], ["b", name]])
    keys = {"table": "t.csv", "columns": {"label": "label"}}
    with pytest.raises(FaultlineError, match=f"row 3: the label '{name}'.*rename_labels"):
        class_indices(read_samples(Dataset(**keys)), NAMES, "Mass")
    for meant, expected in (("Mass", [0, 1]), ("none", [0, 0])):
        samples = read_samples(Dataset(**keys, rename_labels={name: meant}))
        assert class_indices(samples, NAMES, "Mass").tolist() == expected


def test_labels_name_a_synset_by_any_of_its_parts():
    classes = ["n01440764 tench, Tinca tinca", "n02172182 dung beetle"]
    labels = ["n01440764", "tench", "Tench, Tinca tinca", "dung_beetle", "['n02172182']"]
    write_table("t.csv", [["path", "label"], *enumerate(labels)])
    samples = read_samples(Dataset(table="t.csv", columns={"label": "label"}))
    assert class_indices(samples, classes).tolist() == [0, 0, 0, 1, 1]


def test_a_files_rows_merge_for_a_multi_label_model_and_are_remarked_on_for_another():
    stripe_model(2, SIGMOID)
    rows = [[picture("a.png", [0, 1]), "x"], [picture("b.png", [1]), "y"], ["a.png", "y"]]
    dataset = {
        "table": str(write_table("t.csv", [["path", "label"], *rows])),
        "columns": {"label": "label"},
    }
    assert tally(audited({"classes": ["x", "y"], "multi_label": True}, dataset)) == (2, 2)
    samples = scored(audited({"classes": ["x", "y"], "multi_label": False}, dataset))[0]
    assert len(samples) == 3 and "1 with different labels" in samples.remarks[0]


def test_a_name_in_two_folders_is_settled_or_refused():
    for folder, lit in (
        ("train_images", 0),
        ("test_images", 1),
        ("test_masks", 2),
        ("COPY/test_images", 1),
    ):
        picture(f"{folder}/7.png", lit)
    for name in ("test.csv", "t.csv"):
        write_table(name, [["path"], ["7"]])
    assert read_samples(Dataset(table="test.csv")).sources[0].endswith("test_images/7.png")
    with pytest.raises(FaultlineError, match="'7' may be any of .* Set the dataset's `root`"):
        read_samples(Dataset(table="t.csv"))
    assert read_samples(Dataset(table="t.csv", root="train_images")).sources == [
        "train_images/7.png"
    ]


def test_ids_within_paths_and_ages_with_units():
    rows = [["a/patient01/x", "058Y"], ["b/patient01/y", "011M"], ["a/patient02/x", "40 years"]]
    write_table("t.csv", [["path", "age"], *rows])
    keys = {
        "table": "t.csv",
        "columns": {"id": "path", "subgroups": "age"},
        "bins": {"age": [1, 50]},
    }
    samples = read_samples(Dataset(**keys, id_pattern=r"patient(\d+)"))
    assert samples.ids == ["01", "01", "02"]
    assert samples.subgroups["age"] == ["50 and over", "under 1", "1 to under 50"]
    with pytest.raises(FaultlineError, match="row 3: 'b/patient01/y' does not fit `id_pattern`"):
        read_samples(Dataset(**keys, id_pattern="a/.*"))


def test_a_folder_counts_what_it_passes_over():
    kept = [
        "Training/cat/1.png",
        "Training/mask/1.png",
        "val/cat/images/2.png",
        "val/cat/scan_mask.png",
    ]
    for name in (*kept, "Training/cat/1_mask_2.png", "val/cat/Masks/2.png", "val/.cache/3.png"):
        picture(f"d/{name}", 0)
    picture("d/val/mask/1.2.840.7", 0, format="PNG")
    Path("d/val/cat/Icon\r").touch()
    Path("d/LICENSE").write_text("Free.")
    Path("d/val/cat/up").symlink_to("..")
    table = read_table(Path("d"), ["path", "label", "split"])
    assert table.columns["path"] == [*kept, "val/mask/1.2.840.7"]
    assert table.columns["label"] == ["cat", "mask", "cat", "cat", "mask"]
    assert table.columns["split"] == ["Training"] * 2 + ["val"] * 3
    assert [remark[:9] for remark in table.remarks[:2]] == ["3 file(s)", "2 file(s)"]


def test_images_and_masks_above_the_classes():
    for top, name in product(("Images", "masks"), ("cat/1.png", "dog/1.png")):
        picture(f"d/{top}/{name}", 0)
    table = read_table(Path("d"), ["path", "label"])
    assert table.columns == {
        "path": ["Images/cat/1.png", "Images/dog/1.png"],
        "label": ["cat", "dog"],
    }
    assert table.remarks[0].startswith("2 file(s) are passed over as masks")


@pytest.mark.parametrize("line", ["my dir/{}.JPEG {}", "my dir/{}.JPEG,{}", "my dir/{}.JPEG\t{}"])
def test_a_list_with_no_header_keeps_its_first_row(line):
    Path("val.txt").write_text("".join(line.format(n, n % 2) + "\n" for n in range(4)))
    table = read_table(Path("val.txt"), ["path", "label"])
    assert table.columns == {"path": [f"my dir/{n}.JPEG" for n in range(4)], "label": [*"0101"]}
    assert table.rows == [1, 2, 3, 4] and "no header" in table.remarks[0]


@pytest.mark.parametrize("later", ['a "so-called" hit', 'he said"', "plain"])
def test_stray_quotes_in_texts(later):
    texts = ["one", '"Dull he said', "two", later, '"Good" is no word for it']
    lines = [f"{text}\t{n}\n" for n, text in enumerate(texts)]
    Path("t.tsv").write_text("text\tn\n" + "".join(lines))
    assert read_table(Path("t.tsv"), ["text"]).columns["text"] == texts
    pd.DataFrame({"text": [*texts, "a\nb"], "n": 1}).to_csv("q.tsv", sep="\t", index=False)
    assert read_table(Path("q.tsv"), ["text"]).columns["text"] == [*texts, "a\nb"]
    if later != 'he said"':  # which CSV's rules read as one cell
        Path("t.csv").write_text(Path("t.tsv").read_text().replace("\t", ","))
        with pytest.raises(FaultlineError, match="row 3: a quote is not closed"):
            read_table(Path("t.csv"), ["text"])


def test_formulas_and_errors_in_a_workbook():
    book = openpyxl.Workbook()
    for row in (["path", "label", "twice"], ["a", "#N/A", 2], ["b", "x", "=C2*2"]):
        book.active.append(row)
    book.save("t.xlsx")
    samples = read_samples(Dataset(table="t.xlsx", columns={"label": "label"}))
    assert samples.labels == ["", "x"] and "'#N/A'" in samples.remarks[0]
    with pytest.raises(FaultlineError, match="row 3, column 'twice': its formula has no stored"):
        read_table(Path("t.xlsx"), ["twice"])
    for stored, expected in (("><f>C2*2</f><v>4</v>", "4"), (' t="str"><f>""</f><v></v>', "")):
        with zipfile.ZipFile("t.xlsx") as old, zipfile.ZipFile("saved.xlsx", "w") as new:
            for name in old.namelist():
                start, tag, rest = old.read(name).decode().partition('<c r="C3"')
                new.writestr(name, start + (tag and tag + stored + rest[rest.index("</c>") :]))
        assert read_table(Path("saved.xlsx"), ["twice"]).columns["twice"] == ["2", expected]


@pytest.mark.parametrize("line", ["seed:\xa01", "seed\xa0: 1", "\xa0\xa0seed: 1", "a: {b:\u202fc}"])
def test_a_no_break_space_in_a_config_is_named(line):
    Path("c.yaml").write_text(f"data: 'a:\xa0b' # c:\xa0d\n{line}\n", "utf-8")
    with pytest.raises(FaultlineError, match="line 2: it has a no-break space"):
        read_yaml(Path("c.yaml"))


@pytest.mark.parametrize("form", ["csv", "csv.gz", "parquet", "jsonl"])
def test_only_the_embedding_is_taken_from_a_table(form):
    matrix = np.random.default_rng(0).normal(size=(20, 6)).round(4)
    beside = pd.DataFrame({"serial": range(20), "stars": [4.5, 2] * 10, "note": "fine, 2 go"})
    spellings = str, np.ndarray.tolist, lambda v: str(list(v)), lambda v: ";".join(map(str, v))
    frames = [beside.assign(v=list(map(spelled, matrix))) for spelled in spellings]
    frames.append(beside.join(pd.DataFrame(matrix).add_prefix("dim_")).assign(box="[1, 2, 3, 4]"))
    frames.append(beside[["serial"]].join(pd.DataFrame(matrix, columns=list("uvwxyz"))))
    for frame in frames:
        FORMATS[form](frame, f"e.{form}")
        embeddings, _, samples = read_stored(Dataset(embeddings=f"e.{form}"))
        np.testing.assert_allclose(embeddings, matrix)
        assert samples.remarks[0].startswith("The embedding is the")


def test_a_vector_that_numpy_cut_short_is_refused():
    pd.DataFrame({"v": [np.zeros(2000)] * 2, "n": [1, 2]}).to_csv("e.csv")
    with pytest.raises(FaultlineError, match="row 2: the vector was cut short"):
        read_stored(Dataset(embeddings="e.csv"))


def test_check_says_what_was_guessed(capsys):
    stripe_model(2, SIGMOID)
    dataset = flags_table(["1.0", ""], ["0", "-1"], ["0", "1.0"])
    Path("moved").mkdir()
    for file in Path().glob("*.png"):
        shutil.move(file, "moved")
    config = audited({"classes": NAMES[:2], "multi_label": True}, dataset, target="Mass")
    assert main(["check", write_config(config)]) == 0
    output = capsys.readouterr().out
    for part in ("1 label cell(s) are -1", "count as negative", "'0.png' is 'moved/0.png'"):
        assert part in output
    assert "labels: unlabelled (1), not Mass (1), Mass (1)" in output and "100.0% on 2" in output
