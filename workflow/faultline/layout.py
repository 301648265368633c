"""Where a run keeps its files. Names of audits cannot start with `_`, so these never clash."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ANONYMOUS_REPORT = "report-anonymous.html"
ANONYMOUS_FINDINGS = "findings-anonymous.json"
_PLACEHOLDER = "\0"  # stands for the results folder in a cached file. No path can hold it


def workflow_folder() -> Path:
    """In a checkout the workflow lies around the package, and in a wheel inside it."""
    package = Path(__file__).parent
    return package / "packaged" if (package / "packaged").is_dir() else package.parents[1]


@dataclass(frozen=True)
class Layout:
    results: str

    @property
    def cache(self) -> str:
        return f"{self.results}/_cache"

    @property
    def logs(self) -> str:
        return f"{self.results}/_logs"

    @property
    def demo(self) -> str:
        return f"{self.results}/_demo"

    @property
    def demo_table(self) -> str:
        return f"{self.demo}/digits.csv"

    @property
    def cases(self) -> str:
        """Each folder in it is written by a rule of the workflow that includes this one."""
        return f"{self.results}/_data"

    @property
    def case_models(self) -> str:
        """Each file in it is written by such a rule too."""
        return f"{self.results}/_models/cases"

    @property
    def downloads(self) -> str:
        return f"{self.results}/_models/hub"

    def built_model(self, model: str) -> str:
        return f"{self.results}/_models/{model}.onnx"

    def report(self, audit: str) -> str:
        return f"{self.results}/{audit}/report.html"

    def anonymous_report(self, audit: str) -> str:
        return f"{self.results}/{audit}/{ANONYMOUS_REPORT}"

    def work(self, audit: str) -> str:
        """The folder of what an audit's jobs hand on."""
        return f"{self.cache}/audits/{audit}"

    def first_results(self, audit: str) -> str:
        return f"{self.work(audit)}/first_results.json"

    def verdicts(self, audit: str) -> str:
        return f"{self.work(audit)}/verdicts.json"


def for_saving(file: Path) -> Callable[[str], str]:
    """Turns a path that leads into the results into one that holds wherever they are moved.

    `file` is where the path will be saved: in the cache, or in a job's scratch folder.
    """
    return _replacing_start(_start_of_written_paths(file), _PLACEHOLDER)


def after_loading(file: Path) -> Callable[[str], str]:
    """Undoes `for_saving`, for the results' present place."""
    return _replacing_start(_PLACEHOLDER, _start_of_written_paths(file))


def _start_of_written_paths(file: Path) -> str:
    for folder in file.parents:
        if folder.name in ("_cache", "_logs"):
            return str(folder.with_name("_"))
    return _PLACEHOLDER


def _replacing_start(old: str, new: str) -> Callable[[str], str]:
    return lambda path: new + path.removeprefix(old) if path.startswith(old) else path
