"""Labels from a file go into the store, all of them or none."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from pydantic import ValidationError

from faultline.annotation.tasks import ImportReceipt, describe_fault, refuse_faulty_import
from faultline.errors import FaultlineError, listing
from faultline.stages.labelling.entry.batch import Batch
from faultline.stages.labelling.store import Given, opened

Part = TypeVar("Part")


@dataclass(frozen=True)
class Label:
    place: str  # in the file
    key: int
    given: Given


def collect(parts: Iterable[tuple[str, Part]], parse: Callable[[str, Part], Label]) -> list[Label]:
    """One label for each sample, or an error that names each faulty place."""
    labels, faults = dict[int, Label](), list[str]()
    for place, part in parts:
        try:
            label = parse(place, part)
            if (twin := labels.setdefault(label.key, label)).given.label != label.given.label:
                raise FaultlineError(f"the same sample has another label at {twin.place}. Keep one")
        except (ValidationError, FaultlineError) as error:
            faults.append(describe_fault(place, error))
    refuse_faulty_import(faults)
    return list(labels.values())


def take_in(
    batch: Batch, labels: list[Label], origin: str, overwrite: bool = False
) -> ImportReceipt:
    """A label that a sample has had before does not come back over its correction. People save a
    sheet again and fill in more of it, so the file's bytes cannot tell what is old. Nor does a
    file overrule somebody else."""
    receipt = ImportReceipt()
    task = batch.request.task
    with opened(batch.store) as store:
        history = store.history(task)
        for line in labels:
            new = line.given
            earlier = history.get(line.key, [])
            seen = any((old.label, old.edited) == (new.label, new.edited) for old in earlier)
            older = bool(new.edited) and any(new.edited < old.edited for old in earlier)
            changes = not earlier or earlier[-1].label != new.label
            opponents = _opponents(new, earlier) if changes else []
            if opponents and not overwrite:
                receipt.conflicts.append(
                    f"{line.place} has {_spelled(new)}, and {listing(opponents)} gave "
                    f"{_spelled(earlier[-1])}."
                )
            elif changes and (seen or older) and not overwrite:
                receipt.outdated.append(line.place)
            elif changes or not seen:  # one that only agrees is noted too, to be known next time
                store.add(line.key, task, new.label, new.worker, origin, new.edited)
                receipt.new += changes
                if changes and earlier:
                    receipt.replaced.append(
                        f"{line.place}: {_spelled(new)} for {_spelled(earlier[-1])}"
                    )
    return receipt


def _opponents(new: Given, earlier: list[Given]) -> list[str]:
    """The others whose last word is the label that stands."""
    latest = {old.worker: old.label for old in earlier if old.worker != new.worker}
    return [worker for worker, label in latest.items() if label == earlier[-1].label]


def _spelled(given: Given) -> str:
    return repr(given.label or "cannot tell")
