"""Where a table's files lie, if that is not where its cells say."""

import filecmp
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from faultline.data.folders import files_under, holds_masks, sample_suffixes
from faultline.errors import FaultlineError, joined

_PROBES = 20


def exists(path: Path) -> bool:
    with suppress(OSError, ValueError):  # a long text is no file name
        return path.is_file()
    return False


class Locator:
    """Cells count as they stand if any names a file. Otherwise the files are looked for."""

    def __init__(self, table: Path, root: Path) -> None:
        self._table, self._root = table, root
        self._index: dict[str, list[PurePosixPath]] | None = None

    def paths(self, cells: Sequence[str], remarks: list[str]) -> list[str]:
        cells = [cell.replace("\\", "/") for cell in cells]
        names, found = list(dict.fromkeys(filter(None, cells))), dict[str, Path]()
        if names and not any(exists(self._root / name) for name in names):
            found = next(self._moved(names), {}) or self._searched(names)
        for name, path in list(found.items())[:1]:
            shown = path.relative_to(self._root) if path.is_relative_to(self._root) else path
            remarks.append(
                f"No file lies where the table says, so {len(found):,} were looked up by name: "
                f"{name!r} is {shown.as_posix()!r}. `root` and `suffix` set this."
            )
        return [cell and str(found.get(cell) or self._root / cell) for cell in cells]

    def _moved(self, names: list[str]) -> Iterator[dict[str, Path]]:
        """The paths may start above the root, or with folders that have since been renamed."""
        parts = {name: PurePosixPath(name).parts for name in names}
        probes = names[:: len(names) // _PROBES + 1]
        ways = [(self._root, dropped) for dropped in range(1, len(parts[names[0]]))]
        above = self._root.parent if self._root.name not in ("", "..") else self._root / ".."
        for base, dropped in [*ways, (above, 0), (Path(), 0)]:
            if any(exists(base.joinpath(*parts[name][dropped:])) for name in probes):
                found = {name: base.joinpath(*parts[name][dropped:]) for name in names}
                if len(set(found.values())) == len(found):
                    yield found

    def _searched(self, names: list[str]) -> dict[str, Path]:
        """In the folders below the root, in any letter case and with or without a suffix."""
        matches = {name: own for name in names if (own := self._matches(name))}
        counts = Counter(_place(file) for own in matches.values() for file in own)

        def merit(file: PurePosixPath) -> tuple[object, ...]:
            words = set(re.findall("[a-z]{3,}", self._table.name.partition(".")[0].lower()))
            return (
                counts[_place(file)],
                sum(word in str(file.parent).lower() for word in words),
                # A folder with its own such table is another dataset.
                file.parent.name == "" or not exists(self._root / file.parent / self._table.name),
            )

        losers = set[str]()
        for name, own in matches.items():
            if len(own := [file for file in own if _place(file) not in losers]) > 1:
                first, *others = sorted(own, key=merit, reverse=True)
                rivals = (other for other in others if merit(other) == merit(first))
                if not all(filecmp.cmp(self._root / first, self._root / o, False) for o in rivals):
                    raise FaultlineError(
                        f"{self._table}: {name!r} may be any of {joined(list(map(str, own)), 4)}. "
                        "Set the dataset's `root` to the right folder, and its `suffix`."
                    )
                losers |= set(map(_place, others)) - {_place(first)}
        kept = ((name, f) for name, own in matches.items() for f in own if _place(f) not in losers)
        return {name: self._root / file for name, file in kept}

    def _matches(self, name: str) -> list[PurePosixPath]:
        if self._index is None:
            self._index = {}
            for file in sorted(files_under(self._root)):
                if any(map(holds_masks, file.parts[:-1])):
                    continue
                bare = [file.stem] * (file.suffix.lower() in sample_suffixes())
                for key in (file.name, *bare):
                    self._index.setdefault(key.casefold(), []).append(file)
        folder, _, last = f"/{name.removeprefix('./')}".casefold().rpartition("/")
        own = self._index.get(last, [])
        return [file for file in own if f"/{file.parent}".casefold().endswith(folder)]


def _place(file: PurePosixPath) -> str:
    """The same for files of one kind in numbered folders, such as images_001 and images_002."""
    return re.sub(r"\d+", "#", str(file.parent)) + file.suffix.lower()
