"""From each set's source to its folder.

An archive's bytes can change while its content stays, so it is the content that is pinned.
"""

import csv
import gzip
import hashlib
import io
import re
import wave
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from PIL import Image

from faultline.arrays import Array
from faultline.data.images import read_image
from faultline.data.public.catalogue import MAIN_FILES
from faultline.parallel import ordered_map

Fetch = Callable[[str], Path]  # takes an address without its scheme

_GITHUB = "raw.githubusercontent.com"
ADDRESSES = {
    "mnist": "ossci-datasets.s3.amazonaws.com/mnist",
    "fashion_mnist": f"{_GITHUB}/zalandoresearch/fashion-mnist/master/data/fashion",
    "cxr_nih": f"{_GITHUB}/jrzech/reproduce-chexnet/a011a9ab108cb03a533aeab52dc934b02a823ac8"
    "/starter_images",
    "cxr_hannover": f"{_GITHUB}/ml-workgroup/covid-19-image-repository"
    "/ad7ab099b425f16e06bba22322336b7d6a732965/png",
    "spoken_digits": "github.com/Jakobovski/free-spoken-digit-dataset"
    "/archive/refs/tags/v1.0.10.zip",
    "sentences": "archive.ics.uci.edu/static/public/331/sentiment+labelled+sentences.zip",
}
DIGESTS = {
    "mnist": "06b0d1f124c4e5fa796686ade41a9b778edacc8622f2195a352ef479ad44fc16",
    "fashion_mnist": "9f1ec356a747bfe4ebab3cfb722d3694c9ca737e2570f6f90cf31d7b6fd689d4",
    "spoken_digits": "f0030a92210ff3734772d8d78fd7d24a475d88b26e32602bd7c20ea9e27205c4",
    "sentences": "a266d496081fafdcf856a953342e2efab62793a3d5de64b24cd173ee24531b3f",
}
XRAY_TABLES = Path(__file__).parent
_SITES = {"amazon": "amazon_cells", "imdb": "imdb", "yelp": "yelp"}


def _check(name: str, parts: Iterable[bytes]) -> None:
    if (found := hashlib.sha256(b"".join(parts)).hexdigest()) != DIGESTS[name]:
        raise ValueError(f"its content has the SHA-256 {found}, not {DIGESTS[name]}")


def _write(path: Path, rows: list[dict[str, str]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def _pictures(splits: dict[str, str], name: str, fetch: Fetch, folder: Path) -> None:
    def values(file: str, header: int) -> Array:
        packed = fetch(f"{ADDRESSES[name]}/{file}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    arrays: dict[str, Any] = {}
    for split, stem in splits.items():
        arrays[f"x_{split}"] = values(f"{stem}-images-idx3", 16).reshape(-1, 28, 28)
        arrays[f"y_{split}"] = values(f"{stem}-labels-idx1", 8)
    _check(name, (array.tobytes() for array in arrays.values()))
    np.savez_compressed(folder / MAIN_FILES[name], **arrays)


def thumbnail(pixels: Array) -> str:
    """4 × 4 cells as hexadecimal digits. It tells X-rays apart, however they were reduced."""
    cells = pixels.reshape(4, 56, 4, 56).mean(axis=(1, 3)).ravel()
    return "".join(f"{round(15 * v):x}" for v in (cells - cells.min()) / (np.ptp(cells) or 1))


def _xrays(name: str, fetch: Fetch, folder: Path) -> None:
    with (XRAY_TABLES / f"{name}.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    (folder / "images").mkdir()

    def reduce(row: dict[str, str]) -> dict[str, str]:
        file = row.pop("file")
        pixels = read_image(fetch(f"{ADDRESSES[name]}/{file}"), (224, 224), grey=True)[..., 0]
        both = [[int(d, 16) for d in own] for own in (thumbnail(pixels), row.pop("thumbnail"))]
        if np.ptp(both, axis=0).max() > 2:
            raise ValueError(f"{file} is not the expected picture")
        Image.fromarray(pixels.round().astype(np.uint8)).save(folder / "images" / file)
        return {"path": f"images/{file}", **row}

    _write(folder / MAIN_FILES[name], list(ordered_map(reduce, rows, 4)))


def _spoken_digits(name: str, fetch: Fetch, folder: Path) -> None:
    (folder / "recordings").mkdir()
    rows, parts = [], []
    with ZipFile(fetch(ADDRESSES[name])) as archive:
        for member in sorted(archive.namelist()):
            if found := re.fullmatch(r"[^/]+/(recordings/(\d)_([a-z]+)_\d+\.wav)", member):
                (folder / found[1]).write_bytes(content := archive.read(member))
                with wave.open(io.BytesIO(content)) as sound:
                    parts += [found[1].encode(), sound.readframes(sound.getnframes())]
                rows.append({"path": found[1], "label": found[2], "speaker": found[3]})
    _check(name, parts)
    _write(folder / MAIN_FILES[name], rows)


def _sentences(name: str, fetch: Fetch, folder: Path) -> None:
    rows = []
    with ZipFile(fetch(ADDRESSES[name])) as archive:
        for source, stem in _SITES.items():
            content = archive.read(f"sentiment labelled sentences/{stem}_labelled.txt")
            for line in filter(bytes.strip, content.splitlines()):  # text would also split at U+85
                text, _, label = line.decode().rpartition("\t")
                rows.append({"text": text.strip(), "label": label.strip(), "source": source})
    _check(name, (re.sub(r"[^ -~]| ", "", "".join(row.values())).encode() for row in rows))
    _write(folder / MAIN_FILES[name], rows)


SOURCES: dict[str, Callable[[str, Fetch, Path], None]] = {
    "mnist": partial(_pictures, {"train": "train", "test": "t10k"}),
    "fashion_mnist": partial(_pictures, {"test": "t10k"}),
    "cxr_nih": _xrays,
    "cxr_hannover": _xrays,
    "spoken_digits": _spoken_digits,
    "sentences": _sentences,
}
