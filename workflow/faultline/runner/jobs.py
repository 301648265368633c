"""What a rule runs, everything that should make it run again, and the order that starts it."""

import shlex
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from faultline.auditing.plan import Plan
from faultline.deferred import Function
from faultline.digests import MISSING, file_digest, text_digest, write_whole
from faultline.runner.code_digest import code_digest, location_of, script_libraries
from faultline.runner.execution import inputs_digest, order_file, read_receipt
from faultline.runner.outputs import table_declaration

SHELL = "{params.job} {log:q} {threads}"

Wildcards = Any  # Snakemake's, with an attribute for each
Files = Mapping[str, str | list[str]]  # a rule's inputs or outputs, by their names
_NOT_ARGUMENTS = ("after", "user_files")


@dataclass(frozen=True, eq=False)
class Job:
    """A rule's `params.job`. The options are functions of the wildcards.

    The function's arguments are the rule's other params, and its named inputs and outputs but for
    `after` and `user_files`. It reruns when its code, libraries, arguments or files change.
    """

    plan: Plan
    conda_file: Path | None  # where the run has `--sdm conda`
    function: Callable[..., object]
    _: KW_ONLY
    reads: Callable[[Wildcards], Iterable[str | Path]] = lambda _: ()
    """The user's files that it opens, which count by their content."""
    unwatched: Callable[[Wildcards], Mapping[str, object]] = lambda _: {}
    """Further arguments that no result depends on, or for which `watch` stands in."""
    watch: Callable[[Wildcards], object] = lambda _: None
    """Anything else whose change should rerun it."""
    also_runs: Callable[[Wildcards], Iterable[Callable[..., object]]] = lambda _: ()
    """Functions that it reaches by a deferred import or by name, which its digest cannot see."""
    saves_errors: Callable[[Wildcards], bool] = lambda _: False
    """Whether error messages end up in its results, so that their words count as its code."""
    model_calls: Callable[[Wildcards], int] | None = None
    """About how many it makes, for the time left."""
    is_download: bool = False  # then its files are good whoever fetched them

    def __repr__(self) -> str:
        function = Function.of(self.function)
        return f"{function.module}.{function.name}"

    def __format__(self, _: str) -> str:
        """The start of its shell command."""
        runner = location_of("faultline") / "runner"
        if self.conda_file:
            return shlex.join(["python", "-P", str(runner / "in_conda.py")])
        return shlex.join([sys.executable, "-I", "-S", str(runner / "submit.py")])

    def __str__(self) -> str:
        return format(self)


def all_paths(files: Files) -> list[str]:
    paths: list[str] = []
    for entry in files.values():
        paths += [entry] if isinstance(entry, str) else entry
    return paths


@dataclass(eq=False)
class Order:
    """One job with all that it needs, fixed when the run starts. No later edit reaches it."""

    job: Job
    wildcards: Wildcards
    params: Mapping[str, object]
    inputs: Files
    outputs: Files
    log: str
    benchmark: str | None
    upstream: list["Order"]  # the jobs that make its inputs
    lacks_upstream: bool  # `--allowed-rules` has hidden some of them

    def _portable(self, content: object) -> str:
        """As JSON, the same wherever the results lie."""
        text = to_json(content).decode()
        results = self.job.plan.layout.results
        for start in (f"{results}/", f"{Path(results)}/"):
            opening = to_json(start).decode().removesuffix('"')
            text = text.replace(opening, '"{results}/')
        return text

    def _as_arguments(self, files: Files) -> dict[str, object]:
        """With each declared table's columns."""

        def described(path: str) -> object:
            return table_declaration(self.job.plan, path) or path

        return {
            name: described(entry) if isinstance(entry, str) else list(map(described, entry))
            for name, entry in files.items()
            if name not in _NOT_ARGUMENTS
        }

    @cached_property
    def _arguments(self) -> dict[str, object]:
        return self._as_arguments(self.inputs) | dict(self.params)

    @cached_property
    def receipt_file(self) -> str:
        name = text_digest([self._portable(all_paths(self.outputs)[0])])[:24]
        return f"{self.job.plan.layout.cache}/receipts/{name}.json"

    @cached_property
    def _upstream_receipts(self) -> list[str]:
        return sorted(order.receipt_file for order in self.upstream)

    @cached_property
    def recipe(self) -> str:
        """The digest of all that decides its results, but for the files that other jobs make."""
        job = self.job
        keeps_messages = job.saves_errors(self.wildcards)
        code = [
            code_digest(Function.of(function), job.plan, keeps_messages=keeps_messages)
            for function in (job.function, *job.also_runs(self.wildcards))
        ]
        files = [Path(file) for file in job.reads(self.wildcards)]
        libraries = [script_libraries(file) for file in files if file.suffix == ".py"]
        environment = job.conda_file and file_digest(job.conda_file)
        settings = [self._arguments, self._as_arguments(self.outputs), job.watch(self.wildcards)]
        contents = job.plan.snapshot.digests(job.reads(self.wildcards))
        return text_digest([self._portable(settings), code, libraries, environment, contents])

    def has_receipt(self) -> bool:
        """Whether it last ran from this recipe, and on what the jobs before it last made."""
        if self.job.is_download:
            return True
        receipt = read_receipt(self.receipt_file)
        if receipt is None or receipt.recipe != self.recipe:
            return False
        return receipt.inputs == inputs_digest(self._upstream_receipts)

    def is_current(self) -> bool:
        """Whether the files in place are what it would make.

        Files that are gone do not count: Snakemake makes them again if they are needed.
        """
        if not self.has_receipt():
            return False
        receipt = read_receipt(self.receipt_file)
        if receipt is None:  # a download that somebody else has fetched
            return True
        digests = self.job.plan.snapshot.digests(all_paths(self.outputs))
        if len(digests) != len(receipt.outputs):
            return False
        pairs = zip(digests, receipt.outputs, strict=True)
        return all(digest in (MISSING, recorded) for digest, recorded in pairs)

    def issue(self) -> None:
        """Write it beside the job's log. The function has a line of its own, to be read cheaply."""
        job = self.job
        function = Function.of(job.function)
        import_root = location_of(function.module.partition(".")[0]).parent
        heading = [function.module, function.name, str(import_root)]
        content = {
            "arguments": self._arguments | dict(job.unwatched(self.wildcards)),
            "outputs": self._as_arguments(self.outputs),
            "stamps": job.plan.snapshot.stamps(job.reads(self.wildcards)),
            "recipe": self.recipe,
            "receipt_file": self.receipt_file,
            "upstream_receipts": self._upstream_receipts,
        }
        write_whole(to_json(heading) + b"\n" + to_json(content), order_file(self.log))

    def is_waiting(self) -> bool:
        """Whether it was issued and has not succeeded. A job that does removes its order."""
        return order_file(self.log).exists()
