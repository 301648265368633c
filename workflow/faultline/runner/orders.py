"""A job's order: all that it needs, fixed when the run starts, and the check that it is done."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from faultline.digests import MISSING, text_digest
from faultline.runner.code_digest import code_digest, script_libraries
from faultline.runner.jobs import Job
from faultline.runner.outputs import declared
from faultline.runner.receipts import inputs_digest, read_receipt
from faultline.snapshot import write_whole

Files = Mapping[str, str | list[str]]


def flat(files: Files) -> list[str]:
    return [path for own in files.values() for path in ([own] if isinstance(own, str) else own)]


@dataclass(eq=False)
class Order:
    job: Job
    wildcards: Any
    inputs: Files
    outputs: Files
    log: str
    before: list["Order"]  # the jobs that make its inputs

    def _portable(self, content: object) -> str:
        """As JSON, the same wherever the results lie."""
        text, results = to_json(content).decode(), self.job.plan.layout.results
        for start in (f"{results}/", f"{Path(results)}/"):
            text = text.replace(to_json(start).decode()[:-1], '"{results}/')
        return text

    def _described(self, files: Any) -> Any:
        """With each declared table's columns."""
        if isinstance(files, str):
            return declared(self.job.plan, files) or files
        if isinstance(files, list):
            return list(map(self._described, files))
        return {key: self._described(own) for key, own in files.items() if key != "after"}

    @cached_property
    def receipt(self) -> str:
        name = text_digest([self._portable(flat(self.outputs)[0])])[:24]
        return f"{self.job.plan.layout.cache}/receipts/{name}.json"

    @cached_property
    def _receipts_before(self) -> list[str]:
        return sorted(order.receipt for order in self.before)

    @cached_property
    def _content(self) -> dict[str, Any]:
        arguments = self._described(self.inputs) | self.job.settings(self.wildcards)
        return {
            "name": self.job.name,
            "arguments": arguments,
            "outputs": self._described(self.outputs),
        }

    @cached_property
    def recipe(self) -> str:
        job, wildcards = self.job, self.wildcards
        modules = [f"faultline.{job.name.partition(':')[0]}", *job.imports(wildcards)]
        code = [code_digest(module, job.plan) for module in modules]
        files = list(job.reads(wildcards))
        libraries = [script_libraries(Path(file)) for file in files if str(file).endswith(".py")]
        settings = self._portable([self._content, job.watch(wildcards)])
        return text_digest([settings, code, libraries, job.plan.snapshot.digests(files)])

    def is_done(self) -> bool:
        """Whether its receipt shows that the files in place are what it would make.

        Files that are gone do not count: Snakemake makes them again if they are needed.
        """
        if not (receipt := read_receipt(self.receipt)):
            return self.job.download
        made_from = receipt["recipe"], receipt["inputs"]
        if not self.job.download and made_from != (
            self.recipe,
            inputs_digest(self._receipts_before),
        ):
            return False
        found = zip(
            self.job.plan.snapshot.digests(flat(self.outputs)), receipt["outputs"], strict=True
        )
        return all(digest in (MISSING, recorded) for digest, recorded in found)

    def issue(self) -> None:
        """Write it beside the job's log. The name has a line of its own, to be read cheaply."""
        job, wildcards = self.job, self.wildcards
        order = self._content | {
            "arguments": self._content["arguments"] | job.given(wildcards),
            "stamps": job.plan.snapshot.stamps(job.reads(wildcards)),
            "recipe": self.recipe,
            "receipt": self.receipt,
            "before": self._receipts_before,
        }
        write_whole(f"{job.name}\n".encode() + to_json(order), Path(f"{self.log}.order"))
