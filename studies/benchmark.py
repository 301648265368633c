"""Runs one benchmark. The rule `run_benchmark` starts this in a process of its own.

A benchmark is a module with `measure(settings, workspace) -> Measurements`. It is imported only
when it is run, since many need libraries that Faultline does not.
"""

import argparse
import json
import os
import sys
import tempfile
import traceback
from importlib import import_module
from pathlib import Path

from faultline import FaultlineError
from faultline.runner.messages import error_lines
from studies.common.results import Measurements, write_summary, write_verdicts
from studies.common.timing import Workspace
from studies.config import Benchmark, Experiments


def run_benchmark(settings: Benchmark, folders: dict[str, Path], kept: Path) -> Measurements:
    for folder in folders.values():
        if not folder.is_dir():
            raise FaultlineError(
                f"{folder} does not exist. Point `data` at a folder that holds it."
            )
    try:
        module = import_module(settings.module)
    except ModuleNotFoundError as error:
        raise FaultlineError(
            f"This benchmark needs {error.name}. Its config says what to install."
        ) from error
    kept.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        return module.measure(settings, Workspace(folders, kept, Path(scratch)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("--settings", type=json.loads, required=True)
    parser.add_argument("--folders", type=json.loads, required=True)
    parser.add_argument("--kept", type=Path, required=True)
    parser.add_argument("--table", type=Path, nargs=2, required=True, metavar=("CSV", "TEX"))
    parser.add_argument("--verdicts", type=Path, required=True)
    arguments = parser.parse_args()

    # The runs that a benchmark starts must not take themselves for a part of this one.
    for variable in [name for name in os.environ if name.startswith("FAULTLINE_")]:
        del os.environ[variable]
    experiments = Experiments.model_validate({arguments.name: arguments.settings})
    settings = experiments.benchmarks()[arguments.name]
    folders = {name: Path(folder).resolve() for name, folder in arguments.folders.items()}
    try:
        measurements = run_benchmark(settings, folders, arguments.kept.resolve())
    except FaultlineError as error:
        sys.exit(error_lines(error))
    except Exception as error:
        traceback.print_exc()
        sys.exit(error_lines(f"{arguments.name}: {error!r}. Its log in _logs/ has the traceback."))
    write_summary(measurements.table, arguments.table)
    write_verdicts(measurements.verdicts, arguments.verdicts)


if __name__ == "__main__":
    main()
