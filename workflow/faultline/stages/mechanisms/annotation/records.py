"""What the importers share: reading a file, finding its images, and listing its faults."""

from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import ValidationError

from faultline.core.errors import FaultlineError
from faultline.stages.mechanisms.annotation.desk import Record
from faultline.stages.mechanisms.cases import Case, Casebook

_NAMED, _MOST_BYTES = 10, 2**30


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise FaultlineError(f"{path} is over 1 GiB. Import it in parts.")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise FaultlineError(f"{path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise FaultlineError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def case_finder(book: Casebook) -> Callable[[str], Case]:
    """By key, path, file name, or file name without its suffix, where that is one image's alone."""
    known: dict[str, list[Case]] = {}
    for case in book.cases:
        path = PurePosixPath(case.name)
        for name in {case.key, case.name, path.name, path.stem}:
            known.setdefault(name, []).append(case)

    def find(name: str) -> Case:
        found = known.get(name.replace("\\", "/"), [])
        if len(found) != 1:
            raise FaultlineError(
                f"{len(found) or 'none'} of the images in mechanisms/saliency.csv "
                f"{'are' if found else 'is'} {name!r:.120}. It must name one, for this model"
            )
        return found[0]

    return find


def collect(parts: Iterable[tuple[str, Any]], parse: Callable[[str, Any], Record]) -> list[Record]:
    """Every part's record, or an error that names each faulty place."""
    records, faults = list[Record](), []
    first: dict[object, Record] = {}
    for place, part in parts:
        try:
            records.append(record := parse(place, part))
            answer = record.answer
            twin = first.setdefault((answer.task, answer.worker), record)
            if twin.answer != answer:
                raise FaultlineError(f"this worker answered it otherwise at {twin.place}")
            if first.setdefault(answer.task, record).answer.labels != answer.labels:
                raise FaultlineError(f"its classes differ from those at {first[answer.task].place}")
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(map(str, problem["loc"]))
            faults.append(f"{place}: {key}{': ' * bool(key)}{problem['msg']}.")
        except FaultlineError as error:
            faults.append(f"{place}: {error}.")
    if faults:
        more = f" {len(faults) - _NAMED} more are faulty." * (len(faults) > _NAMED)
        raise FaultlineError(
            "\n".join(faults[:_NAMED]) + f"{more} Nothing was imported. Correct or remove these."
        )
    return records
