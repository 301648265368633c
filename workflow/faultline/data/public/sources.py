"""For each public data set, how its files are fetched, checked and written to its folder."""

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
from faultline.data.public.catalogue import ADDRESSES, DIGESTS, MAIN_FILES
from faultline.parallel import ordered_map

Fetch = Callable[[str], Path]  # downloads an address that has no scheme

_XRAY_TABLES = Path(__file__).parent
_THUMBNAIL_TOLERANCE = 2  # of 16 grey levels
_RECORDING = re.compile(r"[^/]+/(?P<path>recordings/(?P<label>\d)_(?P<speaker>[a-z]+)_\d+\.wav)")
_SENTENCE_FILE_STEMS = {"amazon": "amazon_cells", "imdb": "imdb", "yelp": "yelp"}


def _check_digest(name: str, content: Iterable[bytes]) -> None:
    digest = hashlib.sha256(b"".join(content)).hexdigest()
    if digest != DIGESTS[name]:
        raise ValueError(f"its content has the SHA-256 {digest}, not {DIGESTS[name]}")


def _write_csv(path: Path, rows: list[dict[str, str]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def _build_mnist(stem_by_split: dict[str, str], name: str, fetch: Fetch, folder: Path) -> None:
    """MNIST, or another set in its IDX format."""

    def read_idx(file: str, header_bytes: int) -> Array:
        compressed = fetch(f"{ADDRESSES[name]}/{file}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(compressed), np.uint8, offset=header_bytes)

    arrays: dict[str, Any] = {}
    for split, stem in stem_by_split.items():
        arrays[f"x_{split}"] = read_idx(f"{stem}-images-idx3", 16).reshape(-1, 28, 28)
        arrays[f"y_{split}"] = read_idx(f"{stem}-labels-idx1", 8)
    _check_digest(name, (array.tobytes() for array in arrays.values()))
    np.savez_compressed(folder / MAIN_FILES[name], **arrays)


def _matches_thumbnail(pixels: Array, thumbnail: str) -> bool:
    """Compares a 224 × 224 image with 4 × 4 grey levels that are written as hexadecimal digits.

    That tells X-rays apart, however they were resized.
    """
    means = pixels.reshape(4, 56, 4, 56).mean(axis=(1, 3)).ravel()
    scaled = (means - means.min()) / (np.ptp(means) or 1)
    expected = [int(digit, 16) for digit in thumbnail]
    return bool(np.abs(np.round(15 * scaled) - expected).max() <= _THUMBNAIL_TOLERANCE)


def _build_xrays(name: str, fetch: Fetch, folder: Path) -> None:
    with (_XRAY_TABLES / f"{name}.csv").open(newline="", encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    (folder / "images").mkdir()

    def save_image(row: dict[str, str]) -> dict[str, str]:
        file = row.pop("file")
        thumbnail = row.pop("thumbnail")
        pixels = read_image(fetch(f"{ADDRESSES[name]}/{file}"), (224, 224), grey=True)[..., 0]
        if not _matches_thumbnail(pixels, thumbnail):
            raise ValueError(f"{file} is not the expected picture")
        Image.fromarray(pixels.round().astype(np.uint8)).save(folder / "images" / file)
        return {"path": f"images/{file}", **row}

    _write_csv(folder / MAIN_FILES[name], list(ordered_map(save_image, rows, 4)))


def _build_spoken_digits(name: str, fetch: Fetch, folder: Path) -> None:
    (folder / "recordings").mkdir()
    rows = []
    content = []
    with ZipFile(fetch(ADDRESSES[name])) as archive:
        for member in sorted(archive.namelist()):
            match = _RECORDING.fullmatch(member)
            if not match:
                continue
            recording = archive.read(member)
            (folder / match["path"]).write_bytes(recording)
            with wave.open(io.BytesIO(recording)) as sound:
                content += [match["path"].encode(), sound.readframes(sound.getnframes())]
            rows.append(match.groupdict())
    _check_digest(name, content)
    _write_csv(folder / MAIN_FILES[name], rows)


def _build_sentences(name: str, fetch: Fetch, folder: Path) -> None:
    rows = []
    with ZipFile(fetch(ADDRESSES[name])) as archive:
        for source, stem in _SENTENCE_FILE_STEMS.items():
            content = archive.read(f"sentiment labelled sentences/{stem}_labelled.txt")
            for line in filter(bytes.strip, content.splitlines()):  # text would also split at U+85
                text, _, label = line.decode().rpartition("\t")
                rows.append({"text": text.strip(), "label": label.strip(), "source": source})
    visible_ascii = (re.sub("[^!-~]", "", "".join(row.values())) for row in rows)
    _check_digest(name, map(str.encode, visible_ascii))
    _write_csv(folder / MAIN_FILES[name], rows)


BUILDERS: dict[str, Callable[[str, Fetch, Path], None]] = {
    "mnist": partial(_build_mnist, {"train": "train", "test": "t10k"}),
    "fashion_mnist": partial(_build_mnist, {"test": "t10k"}),
    "cxr_nih": _build_xrays,
    "cxr_hannover": _build_xrays,
    "spoken_digits": _build_spoken_digits,
    "sentences": _build_sentences,
}
