"""The one error that users are meant to read, and the wording its messages share."""

import difflib
import errno
import importlib
from collections.abc import Iterable, Sequence
from types import ModuleType

# The system's errors for a disk that is full, over its quota or read-only.
NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT, errno.EROFS)


class FaultlineError(ValueError):
    """Bad input. The message names the cause and the remedy, one problem a line."""


class MissingExtra(FaultlineError):
    """An optional dependency is not installed."""


class InputChanged(FaultlineError):
    """A file no longer holds what the run was planned on."""

    def __init__(self, path: object) -> None:
        super().__init__(f"{path} has changed since the run started. Run again.")


def unwritable(error: OSError, folder: object) -> FaultlineError:
    """The error for a folder that is full or read-only."""
    return FaultlineError(
        f"{folder} cannot be written to ({error.strerror}). Free some space, or use another "
        "folder for it. Then run again."
    )


def listing(values: Iterable[object], most: int = 8) -> str:
    """Quoted values for a message, cut short where there are many."""
    names = [repr(value) for value in values]
    return joined(names, most) if len(names) > most else ", ".join(names)


def joined(names: Sequence[str], most: int | None = None, separator: str = ", ") -> str:
    """As a sentence lists them: all names, or at most `most` and the number of the rest."""
    items = names
    if most is not None and len(names) > most:
        items = [*names[:most], f"{len(names) - most:,} more"]
    if len(items) < 2:
        return "".join(items)
    conjunction = " and " if separator == ", " else f"{separator}and "
    return separator.join(items[:-1]) + conjunction + items[-1]


def counted(count: float, noun: str, plural: str = "") -> str:
    """`plural` is for a noun that does not just take an s."""
    whole = round(count)
    return f"{whole:,} {noun if whole == 1 else plural or noun + 's'}"


def suggestion(wrong: str, choices: Iterable[str], most: int = 20) -> str:
    """The remedy for a name that is not among the choices: the closest one, or else a list."""
    names = list(choices)
    closest = difflib.get_close_matches(wrong, names, n=1)
    return f"Did you mean {closest[0]!r}?" if closest else f"Choose from {listing(names, most)}."


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtra(
            f"{module} is not installed. In Faultline's folder, run: pip install '.[{extra}]'"
        ) from error
