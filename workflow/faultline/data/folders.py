"""Folders of samples: reading one as a table, and finding the files that a table names."""

import filecmp
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path, PurePosixPath

from faultline.data import sounds
from faultline.data.table_formats import Record
from faultline.errors import FaultlineError, joined

_SPLIT_NAME = re.compile(
    r"(?:\w+_)?(train|val|test|dev|eval|holdout)(?:ing|id|idation)?(?:_?(?:set|data|images))?\d*"
)
_MASK_WORD = r"(?:masks?|seg|segs|segmentations?|annotations?|labels|gt|ground_?truths?)"
_MASK_FOLDER = re.compile(rf"(?:.*[_ -])?{_MASK_WORD}")
_MASK_ENDING = re.compile(rf"[_.-]{_MASK_WORD}(?:_\d+)?$")
_N_PROBES = 20  # how many of a table's paths are tried against each folder that might hold them


def canonical_split(name: str) -> str:
    """`train` for `Training` or `seg_train`, and so on. Empty if the name is not a split's."""
    match = _SPLIT_NAME.fullmatch(name.lower())
    return match[1] if match else ""


def is_mask_folder(name: str) -> bool:
    return bool(_MASK_FOLDER.fullmatch(name.lower()))


@cache
def sample_suffixes() -> frozenset[str]:
    """The suffixes of all image and sound files that can be read."""
    from PIL import Image

    formats = Image.registered_extensions()
    image_suffixes = [suffix for suffix, name in formats.items() if name in Image.OPEN]
    return frozenset({*image_suffixes, ".dcm", ".dicom", ".ima", *sounds.SUFFIXES})


def is_existing_file(path: Path) -> bool:
    with suppress(OSError, ValueError):  # the cell may hold a text too long for a file name
        return path.is_file()
    return False


def _walk_files(folder: Path, *, include_hidden: bool = False) -> Iterator[PurePosixPath]:
    """All files below the folder, relative to it. Links are followed, unless they lead back up."""

    def is_included(name: str) -> bool:
        return include_hidden or not name.startswith(".")

    for directory, subfolders, file_names in os.walk(folder, followlinks=True):
        current = Path(directory)
        ancestors = (current, *current.parents)
        subfolders[:] = [
            name
            for name in filter(is_included, subfolders)
            if not any(map((current / name).samefile, ancestors))
        ]
        relative = PurePosixPath(current.relative_to(folder).as_posix())
        for name in filter(is_included, file_names):
            yield relative / name


# A folder with a subfolder for each class


def read_folder(folder: Path, remarks: list[str]) -> Iterator[Record]:
    """The header as row 0, then each sample's path and label, and its split if there are splits."""
    all_files = sorted(_walk_files(folder, include_hidden=True))
    files = [file for file in all_files if _is_sample(folder, file)]
    if not files:
        raise FaultlineError(f"{folder} holds no samples. Put them in one subfolder per class.")
    _remark_on_skipped(set(all_files).difference(files), "hidden, or no image or sound", remarks)

    outer_masks = set()
    base = PurePosixPath()
    if images_folder := _images_folder_beside_masks(files):
        base = PurePosixPath(images_folder)
        outer_masks = {file for file in files if file.parts[0] != images_folder}
        files = [file.relative_to(base) for file in files if file not in outer_masks]

    splits = _split_folders(files)
    inner_masks = _find_masks(files, class_depth=2 if splits else 1)
    _remark_on_skipped(outer_masks | {base / file for file in inner_masks}, "masks", remarks)
    if splits:
        remarks.append(
            f"The folders {joined(splits, 5)} are read as the column `split`, and those "
            "within them as classes. `where` chooses a split."
        )

    yield Record(0, ["path", "label", "split"] if splits else ["path", "label"])
    samples = (file for file in files if file not in inner_masks)
    for row, file in enumerate(samples, start=1):
        path = str(base / file)
        outer, inner, *_ = *file.parts[:-1], "", ""  # blank where the file lies in no such folder
        yield Record(row, [path, inner, outer] if splits else [path, outer])


def _remark_on_skipped(files: set[PurePosixPath], reason: str, remarks: list[str]) -> None:
    if files:
        names = joined([repr(str(file)) for file in sorted(files)], 3)
        remarks.append(f"{len(files):,} file(s) are passed over as {reason}: {names}.")


def _is_sample(folder: Path, file: PurePosixPath) -> bool:
    from faultline.data.images import looks_like_image

    if any(part.startswith(".") for part in file.parts) or file.name.upper() == "DICOMDIR":
        return False
    # Scanners name files by a UID, or not at all, so other names are judged by their content.
    has_suffix = file.suffix.lower() in sample_suffixes()
    return (folder / file).is_file() and (has_suffix or looks_like_image(folder / file))


def _images_folder_beside_masks(files: list[PurePosixPath]) -> str | None:
    """The name of `images/`, if only it and folders such as `masks/` stand above the classes."""
    top_names = {file.parts[0] for file in files}
    not_masks = [name for name in top_names if not is_mask_folder(name)]
    if len(not_masks) != 1 or len(top_names) == 1:
        return None
    return not_masks[0] if re.fullmatch("images?|imgs?", not_masks[0].lower()) else None


def _split_folders(files: list[PurePosixPath]) -> list[str]:
    """The top folders, if they are splits with class folders inside."""
    top_folders = sorted({file.parts[0] for file in files if len(file.parts) > 1})
    has_subfolders = any(len(file.parts) > 2 for file in files)
    # A single such folder may be a class, such as `train` among vehicles.
    if len(top_folders) > 1 and has_subfolders and all(map(canonical_split, top_folders)):
        return top_folders
    return []


def _find_masks(files: list[PurePosixPath], class_depth: int) -> set[PurePosixPath]:
    """The files that are named as masks, where their class has an image of the same name."""

    def is_named_as_mask(file: PurePosixPath) -> bool:
        in_mask_folder = any(map(is_mask_folder, file.parts[class_depth:-1]))
        return in_mask_folder or bool(_MASK_ENDING.search(file.stem.lower()))

    def image_key(file: PurePosixPath) -> tuple[str, ...]:
        class_folders = file.parts[:-1][:class_depth]
        return *class_folders, _MASK_ENDING.sub("", file.stem.lower())

    candidates = set(filter(is_named_as_mask, files))
    if not candidates:
        return set()
    images = {image_key(file) for file in files if file not in candidates}
    return {file for file in candidates if image_key(file) in images}


# Files that are not where their table says


class FileLocator:
    """Takes a table's paths as they stand if any names a file, and otherwise searches for them."""

    def __init__(self, table: Path, root: Path) -> None:
        self._table = table
        self._root = root

    def paths(self, cells: Sequence[str], remarks: list[str]) -> list[str]:
        """Each cell's path. A blank stays blank."""
        cells = [cell.replace("\\", "/") for cell in cells]
        names = list(dict.fromkeys(filter(None, cells)))
        located: dict[str, Path] = {}
        if names and not any(is_existing_file(self._root / name) for name in names):
            located = self._rebase(names) or self._search(names)
        if located:
            name, path = next(iter(located.items()))
            shown = path.relative_to(self._root) if path.is_relative_to(self._root) else path
            remarks.append(
                f"No file lies where the table says, so {len(located):,} were looked up by name: "
                f"{name!r} is {shown.as_posix()!r}. `root` and `suffix` set this."
            )
        return [str(located.get(cell) or self._root / cell) if cell else "" for cell in cells]

    def _rebase(self, names: list[str]) -> dict[str, Path]:
        """For paths that start above the root, or with folders that have since been renamed."""
        parts = {name: PurePosixPath(name).parts for name in names}
        probes = names[:: len(names) // _N_PROBES + 1]
        parent = self._root / ".." if self._root.name in ("", "..") else self._root.parent
        attempts = [(self._root, n_dropped) for n_dropped in range(1, len(parts[names[0]]))]
        attempts += [(parent, 0), (Path(), 0)]
        for base, n_dropped in attempts:
            if any(is_existing_file(base.joinpath(*parts[name][n_dropped:])) for name in probes):
                paths = {name: base.joinpath(*parts[name][n_dropped:]) for name in names}
                if len(set(paths.values())) == len(paths):
                    return paths
        return {}

    def _search(self, names: list[str]) -> dict[str, Path]:
        """Searches the folders below the root, in any letter case and with or without a suffix."""
        matches = {name: self._matching_files(name) for name in names}
        rejected = self._rejected_locations(matches)
        return {
            name: self._root / file
            for name, files in matches.items()
            for file in files
            if _location(file) not in rejected
        }

    def _rejected_locations(self, matches: dict[str, list[PurePosixPath]]) -> set[str]:
        """Where a name matches several files, the locations of all but the likeliest."""
        n_matches = Counter(_location(file) for files in matches.values() for file in files)
        table_words = set(re.findall("[a-z]{3,}", self._table.name.partition(".")[0].lower()))

        def score(file: PurePosixPath) -> tuple[int, int, bool]:
            n_shared_words = sum(word in str(file.parent).lower() for word in table_words)
            # A subfolder with its own table of this name is another dataset.
            sibling_table = self._root / file.parent / self._table.name
            in_other_dataset = file.parent.name != "" and is_existing_file(sibling_table)
            return n_matches[_location(file)], n_shared_words, not in_other_dataset

        rejected: set[str] = set()
        for name, files in matches.items():
            candidates = [file for file in files if _location(file) not in rejected]
            if len(candidates) < 2:
                continue
            best, *others = sorted(candidates, key=score, reverse=True)
            tied = [file for file in others if score(file) == score(best)]
            if not all(self._have_same_content(best, file) for file in tied):
                choices = joined(list(map(str, candidates)), 4)
                raise FaultlineError(
                    f"{self._table}: {name!r} may be any of {choices}. "
                    "Set the dataset's `root` to the right folder, and its `suffix`."
                )
            rejected |= set(map(_location, others)) - {_location(best)}
        return rejected

    def _have_same_content(self, first: PurePosixPath, second: PurePosixPath) -> bool:
        return filecmp.cmp(self._root / first, self._root / second, shallow=False)

    def _matching_files(self, name: str) -> list[PurePosixPath]:
        folder, _, file_name = f"/{name.removeprefix('./')}".casefold().rpartition("/")
        files = self._files_by_name.get(file_name, [])
        return [file for file in files if f"/{file.parent}".casefold().endswith(folder)]

    @cached_property
    def _files_by_name(self) -> dict[str, list[PurePosixPath]]:
        """The files below the root, except masks. Samples are also listed without their suffix."""
        files = defaultdict(list)
        for file in sorted(_walk_files(self._root)):
            if any(map(is_mask_folder, file.parts[:-1])):
                continue
            files[file.name.casefold()].append(file)
            if file.suffix.lower() in sample_suffixes():
                files[file.stem.casefold()].append(file)
        return files


def _location(file: PurePosixPath) -> str:
    """A file's folder and suffix. Numbered folders, such as images_001 and _002, count as one."""
    return re.sub(r"\d+", "#", str(file.parent)) + file.suffix.lower()
