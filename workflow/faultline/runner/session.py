"""What surrounds a real run: the lock, the warm process, and the clearing up."""

import csv
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from faultline.auditing.plan import Plan
from faultline.config.scope import Scope
from faultline.errors import NO_ROOM, unwritable
from faultline.runner.lock import locked
from faultline.runner.messages import failures
from faultline.runner.orders import Order
from faultline.runner.outputs import remove_leftovers
from faultline.runner.receipts import read_receipt
from faultline.runner.warming import kept_warm

_HELD: set[Path] = set()  # a workflow may import ours twice, with one results folder


@contextmanager
def session(
    plan: Plan, issued: Mapping[Order, str | None], real: bool, local: bool
) -> Iterator[None]:
    """`issued` fills with the jobs to run, and their benchmark files."""
    results = Path(plan.layout.results).resolve()
    with ExitStack() as stack:
        if real and results not in _HELD:
            stack.enter_context(locked(plan.layout.results))
            stack.callback(_HELD.discard, results)
            _HELD.add(results)
        if real and local:
            stack.enter_context(kept_warm())
        started = time.time()
        try:
            for name in plan.config.audits if real else ():
                remove_leftovers(Scope(plan.config, name))
            yield
        except Exception as error:
            if isinstance(error, OSError) and error.errno in NO_ROOM:
                raise unwritable(error, plan.layout.results) from error
            print(failures(Path(plan.layout.logs), started), file=sys.stderr)
            raise
        finally:
            for order, benchmark in issued.items():
                if benchmark and not Path(f"{order.log}.order").exists():
                    _correct(Path(benchmark), read_receipt(order.receipt).get("forked"))


def _correct(benchmark: Path, usage: dict[str, float] | None) -> None:
    """Snakemake cannot see a job that the warm process forked, so that measures itself."""
    if usage and benchmark.is_file():
        with benchmark.open(newline="") as file:
            rows = list(csv.DictReader(file, delimiter="\t"))
        unseen = dict.fromkeys(("max_vms", "max_uss", "max_pss", "io_in", "io_out"), "NA")
        load = {"mean_load": round(100 * usage["cpu_time"] / float(rows[-1]["s"]), 2)}
        rows[-1] |= unseen | usage | load
        lines = [list(rows[0]), *(list(row.values()) for row in rows)]
        benchmark.write_text("".join("\t".join(map(str, line)) + "\n" for line in lines))
