"""Embeddings that were computed elsewhere, in each format."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from faultline import FaultlineError
from faultline.config.datasets import Dataset
from faultline.data.pickles import read_pickle
from faultline.data.stored_embeddings import check_dimensions, finite_blocks, read_stored

pytestmark = pytest.mark.usefixtures("here")
MATRIX = np.random.default_rng(0).normal(size=(6, 3))
IDS = list("aabbcc")


def read(path, **keys):
    dataset = Dataset(embeddings=path, **keys)
    matrix, indices, samples = read_stored(dataset)
    return np.vstack(list(finite_blocks(dataset, matrix, indices))), samples


def frame():
    return pd.DataFrame(MATRIX).add_prefix("e").assign(id=range(6), note="text")


SAVERS = {
    "a.npy": lambda p: np.save(p, MATRIX),
    "a.npz": lambda p: np.savez(p, MATRIX),
    "named.npz": lambda p: np.savez(p, embeddings=MATRIX, ids=IDS),
    "bare.csv": lambda p: np.savetxt(p, MATRIX, delimiter=","),
    "pandas.csv": lambda p: pd.DataFrame(MATRIX).to_csv(p),
    "no_index.csv": lambda p: pd.DataFrame(MATRIX).to_csv(p, index=False),
    "german.csv": lambda p: frame().to_csv(p, sep=";", decimal=","),
    "wide.parquet": lambda p: frame().to_parquet(p),
    "lists.parquet": lambda p: pd.DataFrame({"v": list(MATRIX), "age": 3}).to_parquet(p),
    "bare.pkl": lambda p: Path(p).write_bytes(pickle.dumps(MATRIX)),
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_format(name):
    SAVERS[name](name)
    np.testing.assert_allclose(read(name)[0], MATRIX)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_the_papers_pickles(protocol):
    content = {
        "train": {"embeddings": np.asfortranarray(MATRIX), "ids": list(np.arange(6) // 2)},
        "test": {"embeddings": MATRIX[:2].astype(">f4"), "ids": np.array(["x", "ü"])},
        "val": {"embeddings": list(MATRIX[:2]), "ids": np.array(["x", "y"], dtype=object)},
    }
    Path("e.pkl").write_bytes(pickle.dumps(content, protocol))
    for split, ids in {"train": list("001122"), "test": ["x", "ü"], "val": ["x", "y"]}.items():
        matrix, samples = read("e.pkl", split=split)
        np.testing.assert_array_equal(matrix, content[split]["embeddings"])
        assert samples.ids == ids
    with pytest.raises(FaultlineError, match="set `split`"):
        read("e.pkl")


def test_torch_tensors_are_read_without_torch():
    """torch 2.13 wrote the file, from `torch.arange(24.0).reshape(6, 4)` and these views of it."""
    path = Path(__file__).parents[1] / "formats" / "torch.pkl"
    whole = np.arange(24.0).reshape(6, 4)
    for split, expected in {"train": whole, "test": whole.T[1:, 2:], "val": whole[:3]}.items():
        matrix, samples = read(str(path), split=split)
        np.testing.assert_array_equal(matrix, expected)
        assert samples.ids == list(map(str, range(len(expected))))


def test_a_pickle_never_runs():
    class Toucher:
        def __reduce__(self):
            return Path.touch, (Path("ran"),)

    for content in ({"train": {"embeddings": Toucher()}}, np.array([Toucher()]), frame()):
        Path("e.pkl").write_bytes(pickle.dumps(content))
        with pytest.raises(FaultlineError, match=r"only arrays and plain.*numpy\.save"):
            read_pickle(Path("e.pkl"))
    np.save("e.npy", np.array([[Toucher()]]))
    with pytest.raises(FaultlineError, match="cannot be read"):
        read("e.npy")
    assert not Path("ran").exists()


def test_splits_ids_and_a_table_beside():
    frame().assign(split=["train", "Test"] * 3, patient=IDS).to_csv("e.csv")
    matrix, samples = read("e.csv", split="test", columns={"id": "patient"})
    np.testing.assert_allclose(matrix, MATRIX[1::2])
    assert samples.ids == list("abc")
    np.save("e.npy", MATRIX)
    assert isinstance(read_stored(Dataset(embeddings="e.npy"))[0], np.memmap)
    matrix, _ = read("e.npy", table="e.csv", where={"patient": "b"})
    np.testing.assert_array_equal(matrix, MATRIX[2:4])
    np.save("e.npy", MATRIX[:5])
    with pytest.raises(FaultlineError, match="5 embeddings, but e.csv describes 6"):
        read("e.npy", table="e.csv")


def test_bad_values_are_named():
    np.save("e.npy", np.where(np.arange(6)[:, None] == 3, np.nan, MATRIX))
    with pytest.raises(FaultlineError, match="embedding 4 is blank, NaN"):
        read("e.npy")
    Path("e.csv").write_text("a,b\n1,2\n3,oops\n")
    with pytest.raises(FaultlineError, match="row 3, column 'b'"):
        read("e.csv")


def csv_embeddings(tmp_path, text, name="e.csv"):
    (tmp_path / name).write_text(text, "utf-8")
    return read_stored(Dataset(embeddings=str(tmp_path / name)))


def test_an_odd_first_cell_never_drops_a_dimension(tmp_path):
    matrix = csv_embeddings(tmp_path, "site,a,b,spare\nx,−1,2,\ny,3,4,\n")[0]
    assert matrix.tolist() == [[-1, 2], [3, 4]]
    for cell in ("#DIV/0!", "(1)", "about 1"):
        with pytest.raises(FaultlineError, match="row 2, column 'a'"):
            csv_embeddings(tmp_path, f"a,b\n{cell},2\n3,4\n")


def test_a_total_row_and_reordered_columns_are_refused(tmp_path):
    with pytest.raises(FaultlineError, match="row 5 is the total"):
        csv_embeddings(tmp_path, "id,a,b\np,1,2\nq,3,5\nr,1,1\nTotal,5,8\n")
    first, renamed, reordered = (
        csv_embeddings(tmp_path, f"{header}\n1,2\n3,4\n")[2] for header in ("a,b", "c,d", "B,A")
    )
    check_dimensions(first, renamed)
    with pytest.raises(FaultlineError, match="different orders"):
        check_dimensions(first, reordered)
