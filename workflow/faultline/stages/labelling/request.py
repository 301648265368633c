"""What a run asks people to label, as `faultline import` and the annotation pages get it."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

FILE = "labelling/request.json"  # in the audit's cache


@dataclass(frozen=True)
class Wanted:
    dataset: str
    index: int  # among the dataset's samples
    key: int


@dataclass(frozen=True)
class Request:
    task: str
    classes: list[str]
    wanted: list[Wanted]  # all within the budget, labelled or not, in the order to ask for them

    def save(self, path: Path) -> None:
        path.write_bytes(_FORMAT.dump_json(self))


_FORMAT = TypeAdapter(Request)


def load_request(path: Path) -> Request:
    return _FORMAT.validate_json(path.read_bytes())
