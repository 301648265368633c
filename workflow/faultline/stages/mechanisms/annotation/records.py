"""What the importers share: finding a file's images, and listing its faults."""

from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import Any

from pydantic import ValidationError

from faultline.annotation.tasks import describe_fault, refuse_faulty_import
from faultline.errors import FaultlineError
from faultline.stages.mechanisms.annotation.desk import Record
from faultline.stages.mechanisms.cases import Case, Casebook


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
        except (ValidationError, FaultlineError) as error:
            faults.append(describe_fault(place, error))
    refuse_faulty_import(faults)
    return records
