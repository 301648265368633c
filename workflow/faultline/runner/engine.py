"""Where Faultline meets Snakemake. No other module imports it.

One hook replaces a method of Snakemake's: `DAG.update_needrun`, which decides what must run.
Snakemake judges files by their dates and by records that lie outside the results. Where it has no
record, as for results that were moved, it calls a job up to date whatever has changed. A rule can
neither force its own job nor vouch for it. So the hook judges each job by its receipt first, and
pyproject.toml pins the versions that it was tried on.
"""

import atexit
import logging
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from snakemake.dag import DAG
from snakemake.logging import logger
from snakemake.settings.types import DeploymentMethod, RerunTrigger, SchedulingSettings
from snakemake_interface_logger_plugins.common import LogEvent

from faultline.auditing.plan import Plan
from faultline.errors import NO_ROOM, FaultlineError, unwritable
from faultline.runner.jobs import Files, Job, Order
from faultline.runner.messages import error_lines
from faultline.runner.preflight import make_plan
from faultline.runner.supervision import Supervisor

# Snakemake's objects, which have no usable types.
Workflow = Any
SnakemakeJob = Any

_JUDGES: list["_Judge"] = []  # several, where a workflow imports ours more than once


@contextmanager
def plain_errors() -> Iterator[None]:
    """Ends with the message alone, where Snakemake would show a traceback."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause:  # Snakemake wraps what a rule's functions raise
            if isinstance(cause, FaultlineError):
                sys.exit(error_lines(cause))
            if isinstance(cause, OSError) and cause.errno in NO_ROOM:
                # It copies each rule file to its cache, which is where a full disk shows first.
                sys.exit(error_lines(unwritable(cause, "Snakemake's cache")))
            cause = cause.__cause__ or cause.__context__
        raise


def start(workflow: Workflow, config: Mapping[str, object]) -> Plan:
    """Plans the run of this Snakefile. A cluster's job has its order, so it is not judged again."""
    config_files = [Path(file) for file in workflow.overwrite_configfiles or []]
    plan = make_plan(
        config,
        config_files,
        check=workflow.is_main_process,
        runs_jobs_here=not uses_conda(workflow),
    )
    if workflow.is_main_process:
        _install_hook()
        _JUDGES.append(_Judge(plan))
    return plan


def uses_conda(workflow: Workflow) -> bool:
    settings = workflow.deployment_settings
    return bool(settings and DeploymentMethod.CONDA in settings.deployment_method)


def _lift_default_rate_limit(workflow: Workflow) -> None:
    """Under a limit, Snakemake starts a timer with each job and renews it for ever, until they
    take a whole core, and it waits for the last before it exits. A user's own limit is kept."""
    settings: SchedulingSettings | None = workflow.scheduling_settings
    limit = settings and settings.max_jobs_per_timespan
    if settings and limit and (limit.max_jobs, limit.timespan) == (100, 1):
        settings.max_jobs_per_timespan = None
        threading.Thread(target=_keep_waking_scheduler, args=[workflow], daemon=True).start()


def _keep_waking_scheduler(workflow: Workflow) -> None:
    """As those timers did. Otherwise it can sleep through a SIGTERM, and hold the lock for ever."""
    while True:
        time.sleep(1)
        if workflow.scheduler:
            workflow.scheduler._open_jobs.release()


@cache
def _install_hook() -> None:
    update_needrun = DAG.update_needrun

    async def judge_by_receipts(dag: DAG, *arguments: object, **options: object) -> None:
        _pass_earlier_stops(dag)
        with plain_errors():
            for judge in _JUDGES:
                await judge.before_snakemake(dag)
            _skip_comparing_params(dag)
            await update_needrun(dag, *arguments, **options)
            for judge in _JUDGES:
                judge.after_snakemake(dag)

    DAG.update_needrun = judge_by_receipts


def _pass_earlier_stops(dag: DAG) -> None:
    """Snakemake starts no job after one that `--until` names, even if it names that too. So only
    the last jobs count as named, and the others run because those need them."""
    named = list(dag.until_jobs())
    if not named:
        return
    needed = [other for job in named for other in dag.dependencies[job]]
    last = set(named).difference(dag.bfs(dag.dependencies, *needed))
    dag.untilrules = set()
    dag.untilfiles = {file for job in last for file in job.output}


def _skip_comparing_params(dag: DAG) -> None:
    """Where receipts cover every job's. Snakemake would import pandas to compare them again."""
    if all(isinstance(rule.params.get("job"), Job) for rule in dag.workflow.rules if rule.params):
        settings = dag.workflow.dag_settings
        settings.rerun_triggers = settings.rerun_triggers - {RerunTrigger.PARAMS}


def _by_name(files: Any) -> Files:
    return {
        name: str(entry) if isinstance(entry, str) else list(map(str, entry))
        for name, entry in files.items()
    }


def _only_looks(workflow: Workflow) -> bool:
    """As with `--dry-run`, `--touch`, `--dag`, `--summary` and `--report`."""
    return workflow.executor_plugin is None or workflow.dryrun or workflow.touch


class _Judge:
    """Of the jobs of one plan."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._orders: dict[SnakemakeJob, Order] = {}
        self._current: set[Order] = set()
        self._supervisor: Supervisor | None = None

    async def before_snakemake(self, dag: DAG) -> None:
        if self._supervisor is None and not _only_looks(dag.workflow):
            self._supervise(dag)
        for level in dag.toposorted():
            for job in level:
                if job not in self._orders and self._is_ours(job):
                    await self._judge(dag, job)

    def after_snakemake(self, dag: DAG) -> None:
        if self._supervisor:
            needed = [self._orders[job] for job in dag.needrun_jobs() if job in self._orders]
            self._supervisor.issue(needed, list(self._orders.values()), self._current)

    def _supervise(self, dag: DAG) -> None:
        # The settings are not yet there while the Snakefile is read.
        _lift_default_rate_limit(dag.workflow)
        can_fork = dag.workflow.local_exec and not uses_conda(dag.workflow)
        self._supervisor = Supervisor(self._plan, can_fork=can_fork)
        # `onsuccess` and `onerror` run neither in a module nor where there is nothing to do.
        atexit.register(self._supervisor.finish)
        logger.addHandler(_FinishedJobs(dag, self._orders, self._supervisor))

    def _is_ours(self, job: SnakemakeJob) -> bool:
        declared = job.rule.params.get("job")
        return isinstance(declared, Job) and declared.plan is self._plan

    def _order_of(self, dag: DAG, job: SnakemakeJob) -> Order:
        upstream = dag.dependencies[job]
        made_upstream = {file for files in upstream.values() for file in files}
        params = dict(job.params.items())
        return Order(
            job=params.pop("job"),
            wildcards=job.wildcards,
            params=params,
            inputs=_by_name(job.input),
            outputs=_by_name(job.output),
            log=str(job.log[0]),
            benchmark=job.benchmark,
            upstream=[self._orders[other] for other in upstream if other in self._orders],
            lacks_upstream=not all(file in made_upstream or file.is_ancient for file in job.input),
        )

    async def _judge(self, dag: DAG, job: SnakemakeJob) -> None:
        order = self._order_of(dag, job)
        self._orders[job] = order
        if self._current.issuperset(order.upstream) and order.is_current():
            self._current.add(order)
            await self._ignore_dates(dag, job)
        else:
            dag.forcefiles.update(job.output)

    async def _ignore_dates(self, dag: DAG, job: SnakemakeJob) -> None:
        """A copy may have shuffled them, so no file counts as older than its sources."""
        cached = dag.workflow.iocache.mtime
        upstream = [other for other in dag.dependencies[job] if other in self._orders]
        dates = [cached[file] for other in upstream for file in other.output if file in cached]
        outputs = [file for file in (*job.output, job.benchmark) if file and await file.exists()]
        dates += [await file.mtime() for file in outputs]
        for file in outputs:
            cached[file] = max(dates, key=lambda date: date.local_or_storage())


class _FinishedJobs(logging.Handler):
    """Hears of them through the events that Snakemake's logger plugins get."""

    def __init__(self, dag: DAG, orders: dict[SnakemakeJob, Order], supervisor: Supervisor) -> None:
        super().__init__()
        self._dag = dag
        self._orders = orders
        self._supervisor = supervisor
        self._jobs_by_id: dict[int, SnakemakeJob] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "event", None) != LogEvent.JOB_FINISHED:
            return
        job_id = vars(record)["job_id"]
        if job_id not in self._jobs_by_id:
            self._jobs_by_id = {self._dag.jobid(job): job for job in self._dag.jobs}
        job = self._jobs_by_id[job_id]
        self._supervisor.job_finished(self._orders.get(job), job.rule.name, n_jobs=len(self._dag))
