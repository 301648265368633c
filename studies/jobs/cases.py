from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import validate_call

from studies.experiments.fault_cases import write_fault
from studies.experiments.pictures import write_mnist
from studies.experiments.region_cases import write_digit_task, write_xray_task

_WRITERS: dict[str, Callable[..., None]] = {
    "mnist": write_mnist,
    "fault": write_fault,
    "xray_task": write_xray_task,
    "digit_task": write_digit_task,
}


def write_case(
    writer: str, settings: dict[str, Any], folders: dict[str, Path], folder: Path
) -> None:
    validate_call(_WRITERS[writer])(folders, folder, **settings)
