"""How an import ends: with a receipt for all of the file, or with a list of what to correct."""

from dataclasses import dataclass, field

from pydantic import ValidationError

from faultline.errors import FaultlineError

_NAMED = 10


@dataclass
class Receipt:
    """What became of a file's answers."""

    new: int = 0
    unpaid: int = 0  # of the new ones, since they were not wanted
    outdated: list[str] = field(default_factory=list)  # the places where a correction stands
    conflicts: list[str] = field(default_factory=list)  # with somebody else's answer, which stands
    replaced: list[str] = field(default_factory=list)  # the new ones that correct an earlier one


def fault(place: str, error: FaultlineError | ValidationError) -> str:
    if isinstance(error, FaultlineError):
        return f"{place}: {error}."
    problem = error.errors()[0]
    key = ".".join(map(str, problem["loc"]))
    return f"{place}: {key}{': ' * bool(key)}{problem['msg']}."


def refuse(faults: list[str]) -> None:
    if faults:
        more = f" {len(faults) - _NAMED:,} more are faulty." * (len(faults) > _NAMED)
        raise FaultlineError(
            "\n".join(faults[:_NAMED]) + f"{more} Nothing was imported. Correct or remove these."
        )
