"""The job that writes the data of any study's case."""

from collections.abc import Callable
from pathlib import Path

from pydantic import validate_call

from studies.casebook.inputs import write_covid
from studies.common.datasets import Folders
from studies.faults.data import write_fault
from studies.regions.data import write_digit_task, write_xray_task
from studies.shift.data import write_mnist

# Each takes the folders of the public sets, the folder to write, and the case's settings.
WRITERS: dict[str, Callable[..., None]] = {
    "mnist": write_mnist,
    "covid": write_covid,
    "fault": write_fault,
    "xray_task": write_xray_task,
    "digit_task": write_digit_task,
}


def write_case(writer: str, settings: dict[str, object], folders: Folders, folder: Path) -> None:
    validate_call(WRITERS[writer])(folders, folder, **settings)
