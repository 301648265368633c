"""The one module that touches Snakemake's internals.

Snakemake judges files by their dates and by its own records, which lie outside the results and
can be lost. So before it decides what to run, each of our jobs is judged by its receipt.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from faultline.errors import NO_ROOM, FaultlineError, unwritable
from faultline.runner.jobs import Job
from faultline.runner.messages import error_lines, job_label, tell
from faultline.runner.orders import Files, Order
from faultline.runner.outputs import first_results
from faultline.runner.planning import RunPlan, make_plan
from faultline.runner.session import session


@contextmanager
def _no_traceback() -> Iterator[None]:
    try:
        yield
    except FaultlineError as error:
        sys.exit(error_lines(error))


def attach(workflow: Any, config: dict[str, Any]) -> RunPlan:
    """Plan the run of this Snakefile. A cluster's job has its order, so it is not supervised."""
    with _no_traceback():
        files = [Path(file) for file in workflow.overwrite_configfiles or []]
        plan = make_plan(config, files, check=workflow.is_main_process)
    if workflow.is_main_process:
        _Supervisor(workflow, plan)
    return plan


def _named(files: Any) -> Files:
    return {
        key: str(own) if isinstance(own, str) else [*map(str, own)] for key, own in files.items()
    }


class _Supervisor:
    def __init__(self, workflow: Any, plan: RunPlan) -> None:
        self._workflow, self._plan, self._real = workflow, plan, False
        self._orders: dict[Any, Order] = {}
        self._done: set[Any] = set()
        self._issued: dict[Order, str | None] = {}  # with each one's benchmark file
        self._first = {name: first_results(plan, name) for name in plan.reported}
        self._awaited: dict[str, set[Any]] = {}  # by audit, the jobs before its first results
        self._calling: set[Any] = set()  # the jobs left that call a model
        self._execute, workflow.execute = workflow.execute, self._run
        self._build_dag, workflow._build_dag = workflow._build_dag, self._build
        self._include, workflow.include = workflow.include, self._read_rules

    def _read_rules(self, *arguments: Any, **options: Any) -> None:
        # Snakemake copies each rule file to its cache, which is where a full disk shows first.
        try:
            self._include(*arguments, **options)
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
            sys.exit(error_lines(unwritable(error, "Snakemake's cache")))

    def _run(self, executor_plugin: Any, **settings: Any) -> None:
        # Under a rate limit, Snakemake 9 starts a timer with each job and renews it for ever,
        # until they take a whole core. So its default limit is lifted, and the user's own kept.
        scheduling, kind = self._workflow.scheduling_settings, executor_plugin.common_settings
        if (limit := scheduling.max_jobs_per_timespan) and (limit.max_jobs, limit.timespan) == (
            100,
            1,
        ):
            scheduling.max_jobs_per_timespan = None
        self._real = not (kind.dryrun_exec or kind.touch_exec)
        with _no_traceback(), session(self._plan, self._issued, self._real, kind.local_exec):
            self._execute(executor_plugin=executor_plugin, **settings)
            if self._real:
                self._plan.conclude(self._proven())

    def _build(self) -> None:
        dag = self._workflow.dag
        update_needrun, finish, steps = dag.update_needrun, dag.finish, list[Any]()

        async def judged(*arguments: Any, **options: Any) -> None:
            for job in (job for level in dag.toposorted() for job in level):
                own = job.params.get("job")
                if isinstance(own, Job) and own.plan is self._plan and job not in self._orders:
                    await self._judge(job, own)
            await update_needrun(*arguments, **options)
            calls = {}
            for job in dag.needrun_jobs() if self._real else ():
                if (order := self._orders.get(job)) and order not in self._issued:
                    order.issue()
                    self._issued[order] = job.benchmark
                    if order.job.calls:
                        calls[job_label(order.log)] = order.job.calls(job.wildcards)
                        self._calling.add(job)
            if calls:
                tell("work", calls=calls)
                self._put_first()

        async def counted(job: Any, *arguments: Any, **options: Any) -> None:
            await finish(job, *arguments, **options)
            for one in job if job.is_group() else [job]:
                steps.append(one)
                label = job_label(order.log) if (order := self._orders.get(one)) else ""
                tell("step", done=len(steps), total=len(dag), rule=one.rule.name, job=label)
                self._calling.discard(one)
                for jobs in self._awaited.values():
                    jobs.discard(one)
            self._tell_first()

        dag.update_needrun, dag.finish = judged, counted if self._real else finish
        with _no_traceback():
            self._build_dag()
        for memo in self._plan.memos if self._real else ():
            memo.save()

    def _put_first(self) -> None:
        """As `--prioritize` would, unless the user has given that."""
        dag = self._workflow.dag
        for name, (files, _) in self._first.items():
            self._awaited[name] = {j for j in dag.needrun_jobs() if not files.isdisjoint(j.output)}
        if not (dag.priorityfiles or dag.priorityrules):
            dag.priorityfiles = {file for files, _ in self._first.values() for file in files}
        self._tell_first()

    def _tell_first(self) -> None:
        for name in [name for name, jobs in self._awaited.items() if not jobs]:
            del self._awaited[name]
            files, results = self._first.pop(name)
            if self._calling and results["running"] and files <= self._proven():
                tell("first", audit=name, results=results)

    async def _judge(self, job: Any, own: Job) -> None:
        dag, dates = self._workflow.dag, self._workflow.iocache
        before = [one for one in dag.dependencies[job] if one in self._orders]
        files = _named(job.input), _named(job.output), str(job.log[0])
        order = self._orders[job] = Order(
            own, job.wildcards, *files, [self._orders[one] for one in before]
        )
        if own.umbrella and job.rule in dag.forcerules:
            dag.forcefiles.update(file for one in before for file in one.output)
        if not (self._done.issuperset(before) and order.is_done()):
            dag.forcefiles.update(job.output)
            return
        self._done.add(job)
        # A copy may have shuffled the dates, so none counts as older than the files it came from.
        known = [dates.mtime[f] for one in before for f in one.output if f in dates.mtime]
        present = [file for file in (*job.output, job.benchmark) if file and await file.exists()]
        known += [await file.mtime() for file in present]
        for file in present:
            dates.mtime[file] = max(known, key=lambda date: date.local_or_storage())

    def _proven(self) -> set[str]:
        """The files that are now current, with all that they were made from."""
        dag, proven = self._workflow.dag, set[Any]()
        for job in (job for level in dag.toposorted() for job in level if job in self._orders):
            before = [one for one in dag.dependencies[job] if one in self._orders]
            made = {file for files in dag.dependencies[job].values() for file in files}
            kept = job in self._done and not any(map(dag.finished, before))
            whole = proven.issuperset(before) and all(f in made or f.is_ancient for f in job.input)
            if whole and (kept or dag.finished(job)):
                proven.add(job)
        return {str(file) for job in proven for file in job.output}
