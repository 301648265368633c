"""A folder with a subfolder per class, read as a table."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

from faultline.data import sounds
from faultline.errors import FaultlineError, joined

_SPLIT = re.compile(
    r"(?:\w+_)?(train|val|test|dev|eval|holdout)(?:ing|id|idation)?(?:_?(?:set|data|images))?\d*"
)
_MASK = r"(?:masks?|seg|segs|segmentations?|annotations?|labels|gt|ground_?truths?)"
_MASK_FOLDER, _MASK_NAME = (
    re.compile(rf"(?:.*[_ -])?{_MASK}"),
    re.compile(rf"[_.-]{_MASK}(?:_\d+)?$"),
)


def split_named(name: str) -> str:
    """`train` for `Training` or `seg_train`, and so on. Blank for any other name."""
    return found[1] if (found := _SPLIT.fullmatch(name.lower())) else ""


def holds_masks(folder: str) -> bool:
    return bool(_MASK_FOLDER.fullmatch(folder.lower()))


@cache
def sample_suffixes() -> frozenset[str]:
    from PIL import Image

    readable = (s for s, form in Image.registered_extensions().items() if form in Image.OPEN)
    return frozenset({*readable, ".dcm", ".dicom", ".ima", *sounds.SUFFIXES})


def files_under(folder: Path, *, hidden: bool = False) -> Iterator[PurePosixPath]:
    """Relative to it. Links are followed, unless they lead back up."""
    for place, folders, names in os.walk(folder, followlinks=True):
        here = Path(place)
        folders[:] = [
            name
            for name in folders
            if (hidden or not name.startswith("."))
            and not any(map((here / name).samefile, (here, *here.parents)))
        ]
        inner = PurePosixPath(here.relative_to(folder).as_posix())
        yield from (inner / name for name in names if hidden or not name.startswith("."))


def read_folder(folder: Path, remarks: list[str]) -> list[list[str]]:
    """The header, and a row for each sample."""
    every = sorted(files_under(folder, hidden=True))
    files = [file for file in every if _is_sample(folder, file)]
    others = sorted(set(every).difference(files))
    if not files:
        raise FaultlineError(f"{folder} holds no samples. Put them in one subfolder per class.")
    files, shadows, start = _beside_masks(files)
    tops = {file.parts[0] for file in files if len(file.parts) > 1}
    split = all(map(split_named, tops)) and any(len(file.parts) > 2 for file in files)
    # One such folder may be a class, such as `train` among vehicles.
    split = split and len(tops) > 1
    masks = _masks(files, 1 + split)
    hidden = sorted([*shadows, *(start / file for file in masks)])
    for passed, what in ((others, "hidden, or no image or sound"), (hidden, "masks")):
        if passed:
            names = joined([repr(str(file)) for file in passed], 3)
            remarks.append(f"{len(passed):,} file(s) are passed over as {what}: {names}.")
    if split:
        remarks.append(
            f"The folders {joined(sorted(tops), 5)} are read as the column `split`, and those "
            "within them as classes. `where` chooses a split."
        )
    rows = [["path", "label", *["split"] * split]]
    for file in (file for file in files if file not in masks):
        folders = [*file.parts[:-1], "", ""]
        rows.append([str(start / file), folders[split], *folders[:split]])
    return rows


def _beside_masks(
    files: list[PurePosixPath],
) -> tuple[list[PurePosixPath], list[PurePosixPath], PurePosixPath]:
    """Where `images/` and `masks/` stand above the classes: the images' paths from there on, the
    masks, and that folder."""
    masks = [file for file in files if holds_masks(file.parts[0])]
    tops = {file.parts[0] for file in files if not holds_masks(file.parts[0])}
    if (
        not masks
        or len(tops) != 1
        or not re.fullmatch("(images?|imgs?)", (top := tops.pop()).lower())
    ):
        return files, [], PurePosixPath()
    return [f.relative_to(top) for f in files if f.parts[0] == top], masks, PurePosixPath(top)


def _is_sample(folder: Path, file: PurePosixPath) -> bool:
    from faultline.data.images import looks_like_image

    if any(part.startswith(".") for part in file.parts) or file.name.upper() == "DICOMDIR":
        return False
    # Scanners name files by a UID, or not at all, so other names are judged by their content.
    named = file.suffix.lower() in sample_suffixes()
    return (folder / file).is_file() and (named or looks_like_image(folder / file))


def _masks(files: list[PurePosixPath], depth: int) -> set[PurePosixPath]:
    """Files that are named as masks, where their class has an image of the same name."""

    def marked(file: PurePosixPath) -> bool:
        return any(map(holds_masks, file.parts[depth:-1])) or bool(
            _MASK_NAME.search(file.stem.lower())
        )

    def image(file: PurePosixPath) -> tuple[str, ...]:
        return *file.parts[:-1][:depth], _MASK_NAME.sub("", file.stem.lower())

    suspects = set(filter(marked, files))
    images = {image(file) for file in files if file not in suspects} if suspects else set()
    return {file for file in suspects if image(file) in images}
