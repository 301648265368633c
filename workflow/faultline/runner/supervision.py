"""What surrounds a real run: the lock, the orders, the news for the terminal, and clearing up."""

import csv
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from faultline.auditing.plan import Plan
from faultline.config.scope import Scope
from faultline.errors import unwritable
from faultline.runner.execution import read_receipt
from faultline.runner.jobs import Order, all_paths
from faultline.runner.messages import WARM, failures, job_label, tell
from faultline.runner.outputs import remove_leftovers
from faultline.runner.warm import kept_warm

_LOCKED: set[Path] = set()  # a workflow may import ours twice, with one results folder
_UNMEASURED = ("max_vms", "max_uss", "max_pss", "io_in", "io_out")


@contextmanager
def locked(results: str, name: str = "lock") -> Iterator[None]:
    """One run at a time in a folder. Unlike Snakemake's lock, this one ends with a killed run."""
    lock = FileLock(Path(results, "_cache", name))
    try:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            notice = f"Waiting for another run in {results}."
            print(notice, file=sys.stderr)
            tell("notice", text=notice)
            lock.acquire()
    except OSError as error:
        raise unwritable(error, results) from error
    try:
        yield
    finally:
        lock.release()


class Supervisor:
    """Of one run, from the moment that its jobs are known until Snakemake exits."""

    def __init__(self, plan: Plan, *, can_fork: bool) -> None:
        self._plan = plan
        self._resources = ExitStack()
        results = Path(plan.layout.results).resolve()
        if results not in _LOCKED:
            self._resources.enter_context(locked(plan.layout.results))
            _LOCKED.add(results)
        self._can_fork = can_fork
        if not can_fork:
            os.environ[WARM] = ""  # a cluster's job may start on this very machine
        for audit in plan.config.audits:
            remove_leftovers(Scope(plan.config, audit))

        self._started = time.time()
        self._orders: list[Order] = []  # each after those that make its inputs
        self._current: set[Order] = set()  # when the run started
        self._issued: set[Order] = set()
        self._n_finished = 0

    def issue(self, needed: list[Order], orders: list[Order], current: set[Order]) -> None:
        """`needed` are those of the `orders` that Snakemake will run."""
        self._orders = orders
        self._current = current
        new = [order for order in needed if order not in self._issued]
        if new and self._can_fork:
            self._resources.enter_context(kept_warm())
        try:
            for order in new:
                order.issue()
            for memo in self._plan.memos:
                memo.save()
        except OSError as error:
            raise unwritable(error, self._plan.layout.results) from error
        self._issued.update(new)

        calls = {
            job_label(order.log): order.job.model_calls(order.wildcards)
            for order in new
            if order.job.model_calls
        }
        if calls:
            tell("work", calls=calls)

    def job_finished(self, order: Order | None, rule: str, n_jobs: int) -> None:
        """`order` is None for a job that is not ours."""
        self._n_finished += 1
        label = job_label(order.log) if order else ""
        tell("step", done=self._n_finished, total=n_jobs, rule=rule, job=label)
        if order:
            self._tell_first_results(order)

    def finish(self) -> None:
        with self._resources:
            if errors := failures(Path(self._plan.layout.logs), self._started):
                print(errors, file=sys.stderr)
            for order in self._issued:
                if not order.is_waiting():
                    _correct_benchmark(order)
            self._tell_verdicts()

    def _current_files(self) -> set[str]:
        """The files that are now current, with all that they were made from."""
        current: set[Order] = set()
        for order in self._orders:
            has_run = order in self._issued and not order.is_waiting()
            was_kept = order in self._current and order not in self._issued
            is_grounded = current.issuperset(order.upstream) and not order.lacks_upstream
            if (has_run or was_kept) and is_grounded and order.has_receipt():
                current.add(order)
        return {path for order in current for path in all_paths(order.outputs)}

    def _tell_first_results(self, finished: Order) -> None:
        """If that is the job which summarises them."""
        audit = finished.wildcards.get("audit")
        file = self._plan.layout.first_results(audit)
        if file in all_paths(finished.outputs):
            tell("first", audit=audit, summary=json.loads(Path(file).read_bytes()))

    def _tell_verdicts(self) -> None:
        """Those that are current, and whether they are all."""
        layout = self._plan.layout
        current = self._current_files()
        audits = {}
        for audit in self._plan.reported:
            file = Path(layout.verdicts(audit))
            if layout.verdicts(audit) in current and file.is_file():
                folder = Path(layout.results, audit).absolute()
                audits[audit] = json.loads(file.read_bytes()) | {"folder": str(folder)}
        tell("verdicts", audits=audits, whole=len(audits) == len(self._plan.reported))


def _correct_benchmark(order: Order) -> None:
    """Snakemake cannot see a job that the warm process forked, so that measures itself."""
    receipt = read_receipt(order.receipt_file)
    if not (receipt and receipt.usage and order.benchmark and Path(order.benchmark).is_file()):
        return
    with Path(order.benchmark).open(newline="") as file:
        rows: list[dict[str, object]] = [dict(row) for row in csv.DictReader(file, delimiter="\t")]
    mean_load = round(100 * receipt.usage["cpu_time"] / float(str(rows[-1]["s"])), 2)
    rows[-1].update(dict.fromkeys(_UNMEASURED, "NA"), **receipt.usage, mean_load=mean_load)
    with Path(order.benchmark).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[-1]), delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
