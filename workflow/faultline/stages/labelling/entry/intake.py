"""Labels from a file go into the store, all of them or none."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from pydantic import ValidationError

from faultline.annotation.tasks import ImportReceipt, describe_fault, refuse_faulty_import
from faultline.errors import FaultlineError, listing
from faultline.stages.labelling.entry.batch import Batch
from faultline.stages.labelling.store import Answer, open_store

Part = TypeVar("Part")


@dataclass(frozen=True)
class ImportedLabel:
    place: str  # in the file
    key: int
    answer: Answer


def collect_labels(
    parts: Iterable[tuple[str, Part]], parse: Callable[[str, Part], ImportedLabel]
) -> list[ImportedLabel]:
    """One label for each sample, or an error that names each faulty place."""
    labels: dict[int, ImportedLabel] = {}
    faults = []
    for place, part in parts:
        try:
            label = parse(place, part)
            first = labels.setdefault(label.key, label)
            if first.answer.label != label.answer.label:
                raise FaultlineError(
                    f"the same sample has another label at {first.place}. Keep one"
                )
        except (ValidationError, FaultlineError) as error:
            faults.append(describe_fault(place, error))
    refuse_faulty_import(faults)
    return list(labels.values())


def take_in(
    batch: Batch, labels: list[ImportedLabel], origin: str, overwrite: bool = False
) -> ImportReceipt:
    """A label that a sample has had before does not come back over its correction.

    People save a sheet again and fill in more of it, so the file's bytes cannot tell what is old.
    Nor does a file overrule somebody else.
    """
    receipt = ImportReceipt()
    task = batch.request.task
    with open_store(batch.store) as store:
        history = store.history(task)
        for imported in labels:
            answer = imported.answer
            earlier = history.get(imported.key, [])
            is_repeat = any(
                (stored.label, stored.edited) == (answer.label, answer.edited) for stored in earlier
            )
            is_change = not earlier or earlier[-1].label != answer.label
            if is_change and not overwrite:
                if opponents := _who_disagrees(answer, earlier):
                    receipt.conflicts.append(
                        f"{imported.place} has {_quote(answer)}, and {listing(opponents)} gave "
                        f"{_quote(earlier[-1])}."
                    )
                    continue
                if is_repeat or _is_outdated(answer, earlier):
                    receipt.outdated.append(imported.place)
                    continue
            if is_change or not is_repeat:  # one that only agrees is stored too, for next time
                store.add(imported.key, task, answer.label, answer.worker, origin, answer.edited)
            if is_change:
                receipt.new += 1
            if is_change and earlier:
                receipt.replaced.append(
                    f"{imported.place}: {_quote(answer)} for {_quote(earlier[-1])}"
                )
    return receipt


def _is_outdated(answer: Answer, earlier: list[Answer]) -> bool:
    return bool(answer.edited) and any(answer.edited < stored.edited for stored in earlier)


def _who_disagrees(answer: Answer, earlier: list[Answer]) -> list[str]:
    """The other people whose latest answer is the label that stands."""
    latest = {stored.worker: stored.label for stored in earlier if stored.worker != answer.worker}
    return [worker for worker, label in latest.items() if label == earlier[-1].label]


def _quote(answer: Answer) -> str:
    return repr(answer.label or "cannot tell")
