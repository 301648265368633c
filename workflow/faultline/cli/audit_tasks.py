"""An audit's tasks for people, on mechanisms and on labels, as its last run left them."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from faultline.annotation.database import WorkerLinks
from faultline.auditing.plan import Plan
from faultline.config.reading import read_yaml
from faultline.config.scope import Scope
from faultline.config.section import Section
from faultline.errors import FaultlineError, listing
from faultline.runner.config.loading import parse_config
from faultline.stages.labelling.entry.batch import Batch, load_batch
from faultline.stages.labelling.stage import Labelling
from faultline.stages.labelling.store import open_store, stored_labels
from faultline.stages.mechanisms.annotation.pages import ImageArrays, MechanismTasks
from faultline.stages.mechanisms.annotation.store import read_answers, transaction
from faultline.stages.mechanisms.annotation.task_queue import TaskQueue
from faultline.stages.mechanisms.budget import format_money
from faultline.stages.mechanisms.config import Mechanisms
from faultline.stages.mechanisms.images import load_image_set
from faultline.stages.mechanisms.model_worker import load_answers
from faultline.stages.mechanisms.plan import MechanismsPlan


class OpenTasks(NamedTuple):
    """None for a stage that has nothing to ask. At least one has."""

    mechanisms: MechanismTasks | None
    labels: Batch | None


class AuditTasks:
    """Of the audit named, or of the only one that has any of these `stages`."""

    def __init__(
        self,
        config: Path,
        audit: str | None,
        stages: Sequence[type[Section]] = (Mechanisms, Labelling),
    ) -> None:
        self._config = config
        self._plan = Plan(parse_config(read_yaml(config), str(config)))
        scopes = {name: Scope(self._plan.config, name) for name in self._plan.config.audits}
        names = [name for name, scope in scopes.items() if any(map(scope.has, stages))]
        if not names:
            keys = " or ".join(f"`{stage.__name__.lower()}`" for stage in stages)
            raise FaultlineError(f"{config}: no audit has {keys}. Add it, with a `budget`.")
        if audit not in names and (audit or len(names) > 1):
            raise FaultlineError(f"{config}: choose one of {listing(names)} with --audit.")
        self._scope = scopes[audit or names[0]]

    def mechanisms(self) -> MechanismTasks:
        plan = MechanismsPlan(self._plan, self._scope)
        if plan.settings.simulated:
            raise FaultlineError(
                f"{self._config}: its workers are simulated. Remove `simulated` to ask people."
            )
        plan.check_for_orphaned_store()
        settings = plan.settings.study_settings()
        if not plan.audit.model:
            return MechanismTasks(TaskQueue(plan.store, None, settings), None)

        image_set = Path(plan.folder, "image_set.json")
        pictures = Path(plan.folder, "pictures.npy")
        maps = Path(plan.folder, "maps.npy")
        by_model = [Path(file) for file in plan.model_answer_files()]
        if not all(file.is_file() for file in (image_set, pictures, maps, *by_model)):
            raise FaultlineError(
                f"There are no saliency maps yet. First: faultline run {self._config}"
            )
        arrays = ImageArrays(np.load(pictures, mmap_mode="r"), np.load(maps, mmap_mode="r"))
        queue = TaskQueue(plan.store, load_image_set(image_set), settings, load_answers(by_model))
        return MechanismTasks(queue, arrays)

    def labels(self) -> Batch:
        batch = load_batch(self._plan, self._scope)
        if not batch:
            raise FaultlineError(
                f"No samples are chosen for labelling yet. First: faultline run {self._config}"
            )
        return batch

    def open_tasks(self) -> OpenTasks:
        """Prints where each stage stands. One that cannot ask does not hold up the other."""
        mechanisms = None
        labels = None
        reasons = []
        if self._scope.has(Mechanisms):
            try:
                mechanisms = self._open_mechanisms()
            except FaultlineError as error:
                reasons.append(str(error))
        if self._scope.has(Labelling):
            try:
                labels = self._open_labels()
            except FaultlineError as error:
                reasons.append(str(error))
        if not (mechanisms or labels):
            raise FaultlineError("\n".join(reasons))
        for reason in reasons:
            print(f"No tasks on {'mechanisms' if labels else 'labels'}. {reason}")
        return OpenTasks(mechanisms, labels)

    def links(self) -> WorkerLinks:
        """From the stores that exist. `open_tasks` creates them."""
        answers_file = MechanismsPlan(self._plan, self._scope).store
        labels_file = self._scope.settings(Labelling).store
        stores: list[Callable[[], AbstractContextManager[Any]]] = []
        if self._scope.has(Mechanisms) and answers_file.is_file():
            stores.append(partial(transaction, answers_file))
        if self._scope.has(Labelling) and labels_file.is_file():
            stores.append(partial(open_store, labels_file))
        return WorkerLinks(stores)

    def _open_mechanisms(self) -> MechanismTasks:
        tasks = self.mechanisms()
        queue = tasks.queue
        if not queue.settings.budget:
            raise FaultlineError(f"{self._config}: nothing can be bought. Set `mechanisms.budget`.")
        summary = queue.current_study().plan.summary()
        spent = sum(answer.price for answer in read_answers(queue.path))
        print(f"{summary} {format_money(spent)} is spent. Answers are kept in {queue.path}.")
        self.print_standstill(tasks)
        return tasks

    def print_standstill(self, tasks: MechanismTasks) -> None:
        with transaction(tasks.queue.path) as store:
            if reason := tasks.explain_standstill(store):
                print(reason)

    def after_revoking(self) -> None:
        """Says so if those who are left cannot finish the tasks."""
        if self._scope.has(Mechanisms):
            with suppress(FaultlineError):  # there are no such tasks yet
                self.print_standstill(self.mechanisms())

    def _open_labels(self) -> Batch:
        batch = self.labels()
        n_given = len(batch.wanted.keys() & stored_labels(batch.store, batch.request.task).keys())
        print(
            f"Labels given: {n_given:,} of {len(batch.wanted):,}. They are kept in {batch.store}."
        )
        if n_given == len(batch.wanted):
            print(
                "The budget of labels is spent. Run the audit again, or raise `labelling.budget`."
            )
        return batch
