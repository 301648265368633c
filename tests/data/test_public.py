"""Downloads, against a local server that holds files of the sources' form."""

import csv
import gzip
import hashlib
import io
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from builders import SHARED, needs_shared, snakemake
from faultline import FaultlineError
from faultline.data.public.catalogue import ADDRESSES, DIGESTS, MAIN_FILES
from faultline.data.public.jobs import download_set, fetch
from faultline.runner.config.loading import parse_config

DATA = SHARED / "data"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if (content := server.files.get(self.path[1:])) is None:
            return self.send_error(404)
        asked = re.match(r"bytes=(\d+)-", self.headers.get("Range", "")) if server.ranges else None
        start = int(asked[1]) if asked else 0
        if start >= len(content):
            return self.send_error(416)
        self.send_response(206 if asked else 200)
        self.send_header("Content-Length", len(content) - start)
        self.end_headers()
        piece = content[start:][: server.max_bytes]
        server.sent += len(piece)
        self.wfile.write(piece)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {}
        server.ranges = True
        server.max_bytes = None
        server.sent = 0
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def download(server, name):
    download_set(name, Path("parts"), server.address, Path(name))
    return Path(name, MAIN_FILES[name])


def idx_files(name, arrays):
    files = {}
    for key, array in arrays.items():
        stem = {"train": "train", "test": "t10k"}[key[2:]]
        kind = "images-idx3" if key[0] == "x" else "labels-idx1"
        header = np.array([0x800 + array.ndim, *array.shape], ">u4").tobytes()
        files[f"{ADDRESSES[name]}/{stem}-{kind}-ubyte.gz"] = gzip.compress(
            header + array.tobytes(), 1
        )
    return files


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_a_cut_download_goes_on_from_where_it_stopped(server):
    content = server.files["f"] = np.random.default_rng(0).bytes(5000)
    server.max_bytes = 1000
    with pytest.raises(FaultlineError, match="connection was cut"):
        fetch(f"{server.address}/f", Path("f"))
    assert not Path("f").exists()
    assert fetch(f"{server.address}/f", Path("f")).read_bytes() == content and server.sent == 5000


@pytest.mark.parametrize(("ranges", "start"), [(False, b"ab"), (True, b"longer than the file")])
def test_a_start_that_cannot_be_used_is_dropped(server, ranges, start):
    server.files["f"] = b"abcdef"
    server.ranges = ranges
    Path("f.part").write_bytes(start)
    assert fetch(f"{server.address}/f", Path("f")).read_bytes() == b"abcdef"


@pytest.mark.parametrize("spoil", ["content", "format", "absent"])
def test_a_wrong_download_is_refused_and_a_right_one_taken(server, monkeypatch, mnist, spoil):
    arrays = {"x_test": mnist[0][:50], "y_test": mnist[1][:50].astype(np.uint8)}
    digest = hashlib.sha256(arrays["x_test"].tobytes() + arrays["y_test"].tobytes()).hexdigest()
    monkeypatch.setitem(DIGESTS, "fashion_mnist", digest)
    server.files = idx_files("fashion_mnist", arrays | {"y_test": arrays["y_test"][::-1]})
    labels = list(server.files)[1]
    if spoil != "content":
        server.files[labels] = b"<html>Sign in</html>" if spoil == "format" else None
    cause = {"content": "SHA-256", "format": "Not a gzipped", "absent": "404"}[spoil]
    with pytest.raises(FaultlineError, match=f"{cause}.*folder fashion_mnist under `data`"):
        download_set("fashion_mnist", Path("parts"), server.address, Path("failed"))
    assert Path("parts").exists() == (spoil == "absent")
    server.files = idx_files("fashion_mnist", arrays)
    np.testing.assert_array_equal(
        np.load(download(server, "fashion_mnist"))["x_test"], mnist[0][:50]
    )


def test_a_local_folder_is_taken_in_place_of_a_download(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data/cxr_nih").mkdir(parents=True)
    datasets = {
        name: {"table": f"{{data}}/{name}/t.csv"} for name in ("cxr_nih", "sentences", "own")
    }
    raw = {"datasets": datasets, "experiments": {"faults": {}}}
    for download, second in ((None, "data"), ("cache/", "cache/_public")):
        config = parse_config(raw | {"download": download})
        tables = [dataset.table for dataset in config.datasets.values()]
        assert tables == ["data/cxr_nih/t.csv", f"{second}/sentences/t.csv", "data/own/t.csv"]


@needs_shared
@pytest.mark.parametrize("name", ["mnist", "fashion_mnist"])
def test_the_real_pictures_pass_their_check(server, name):
    real = dict(np.load(DATA / name / MAIN_FILES[name]))
    server.files = idx_files(name, real)
    np.testing.assert_equal(dict(np.load(download(server, name))), real)


@needs_shared
def test_the_real_recordings_pass_their_check(server):
    files = (DATA / "spoken_digits").glob("recordings/*")
    members = {f"top-1.0.10/recordings/{file.name}": file.read_bytes() for file in files}
    server.files[ADDRESSES["spoken_digits"]] = zipped(members | {"top-1.0.10/README.md": ""})
    table = pd.read_csv(download(server, "spoken_digits"))
    assert table.equals(pd.read_csv(DATA / "spoken_digits/metadata.csv")[list(table)])


@needs_shared
@pytest.mark.parametrize("name", ["cxr_nih", "cxr_hannover"])
def test_the_real_xrays_pass_at_another_size_and_swapped_ones_fail(server, name):
    for file in (DATA / name).glob("images/*"):
        Image.open(file).resize((256, 240)).save(buffer := io.BytesIO(), "bmp")
        server.files[f"{ADDRESSES[name]}/{file.name}"] = buffer.getvalue()
    table = pd.read_csv(download(server, name))
    assert table.equals(pd.read_csv(DATA / name / "metadata.csv")[list(table)])
    assert Image.open(Path(name, table["path"][0])).size == (224, 224)
    first, second = sorted(server.files)[:2]
    server.files[first] = server.files[second]
    with pytest.raises(FaultlineError, match="is not the expected picture"):
        download_set(name, Path("parts"), server.address, Path("again"))


@needs_shared
def test_the_rule_downloads_the_real_sentences_once(server):
    with (DATA / "sentences/sentences.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    server.files[ADDRESSES["sentences"]] = zipped(
        {
            f"sentiment labelled sentences/{stem}_labelled.txt": "".join(
                f"{row['text']}  \t{row['label']}\n"
                for row in rows
                if stem.startswith(row["source"])
            )
            for stem in ("amazon_cells", "imdb", "yelp")
        }
    )
    model = {"path": "hf://a/b/c", "classes": [0, 1], "text": {"tokenizer": "hf://a/b/d"}}
    config = {
        "download": "kept",
        "mirror": server.address,
        "models": {"m": model},
        "datasets": {"d": {"table": "{data}/sentences/sentences.csv", "columns": {"text": "text"}}},
        "audits": {"a": {"model": "m", "reference": "d"}},
    }
    target = "results/_cache/datasets/d/samples.json"
    snakemake(config, "--", target)
    table = pd.read_csv("kept/_public/sentences/sentences.csv", dtype=str, keep_default_na=False)
    assert table.to_dict("records") == rows
    assert "Nothing to be done" in snakemake(config, "--", target).stderr
