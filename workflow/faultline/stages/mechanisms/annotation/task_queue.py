"""Hands out tasks and takes answers, so that spending never passes the budget."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

from faultline.annotation.tasks import EXPORT_MINUTES, LABEL_STUDIO, Expired, ImportReceipt
from faultline.errors import FaultlineError
from faultline.stages.mechanisms.annotation.store import Lease, Store, transaction
from faultline.stages.mechanisms.answers import Answer, Task, validate_value
from faultline.stages.mechanisms.budget import format_money
from faultline.stages.mechanisms.config import StudySettings
from faultline.stages.mechanisms.images import ImageSet, image_set_from_answers
from faultline.stages.mechanisms.study import Study
from faultline.stages.mechanisms.votes import gold_questions


@dataclass(frozen=True)
class ImportedAnswer:
    place: str  # in its file, for messages
    answer: Answer
    raw: str  # its JSON in that file


class TaskQueue:
    """Every decision is made inside a transaction, so threads and processes can share a store.

    With no `image_set`, the images are those that imported answers describe. People are not
    asked what is among `model_answers`.
    """

    def __init__(
        self,
        path: Path,
        image_set: ImageSet | None,
        settings: StudySettings,
        model_answers: Sequence[Answer] = (),
    ) -> None:
        self._model_answers = model_answers
        self.path = path
        self.image_set = image_set
        self.settings = settings
        self._answers: list[Answer] = []
        self._study: Study | None = None

    def current_study(self) -> Study:
        with transaction(self.path) as store:
            return self.study(store)

    def study(self, store: Store) -> Study:
        """It is worked out again only after a new answer."""
        answers = self._all_answers(store)
        if self._study is None:
            image_set = self.image_set or image_set_from_answers(answers, self.settings)
            self._study = Study(image_set, [*self._model_answers, *answers], self.settings)
        return self._study

    def price(self, task: Task) -> Decimal:
        return self.settings.prices.of(task.operation)

    def tasks_done_by(self, worker: str) -> set[Task]:
        return {answer.task for answer in self._answers if answer.worker == worker}

    def is_budget_spent(self, store: Store) -> bool:
        """Whether what is left pays for no wanted answer. The study wants none that it cannot
        pay."""
        prices = [self.price(task) for task in self.study(store).wanted]
        cheapest = min(prices, default=self.settings.prices.of("annotate"))
        return cheapest > self._free_budget(store, leases=[])

    def needs_somebody_new(self, store: Store) -> int:
        """How many of the wanted tasks have been answered by everybody who still has a link."""
        workers = [name for (name,) in store.connection.execute("SELECT name FROM workers")]
        wanted = self.study(store).wanted
        done = [self.tasks_done_by(name) for name in workers]
        return sum(all(task in tasks for tasks in done) for task in wanted) if workers else 0

    def next_task(self, worker: str) -> tuple[Lease | None, Study]:
        """The task that the worker holds already, or else the most urgent one that is free."""
        with transaction(self.path) as store:
            study = self.study(store)
            leases = store.open_leases()
            for lease in leases:
                if lease.worker == worker:
                    return lease, study
            free_budget = self._free_budget(store, leases)
            done = self.tasks_done_by(worker)
            for task in self._unassigned(store, leases):
                if task in done:
                    continue
                first_task = study.gold_for(worker, task, done)
                # A gold question is only worth its price if the task after it can be paid too.
                if sum(map(self.price, {first_task, task})) <= free_budget:
                    price = self.price(first_task)
                    minutes = self.settings.workers.minutes
                    return store.create_lease(first_task, worker, price, minutes), study
            return None, study

    def submit(self, worker: str, lease_id: int, value: object, confidence: float) -> None:
        """Returns once the answer is on disk. A further one corrects it, and is not paid."""
        with transaction(self.path) as store:
            lease = store.find_lease(lease_id)
            if not lease or lease.worker != worker:
                raise Expired("This task is not yours. Here is the next one.")
            task = lease.task
            answer = Answer(task, worker, validate_value(task.operation, value), confidence)
            if previous := self._latest_answers(store).get((task, worker)):
                if (previous.value, previous.confidence) != (answer.value, confidence):
                    store.add(answer)
                return

            # After a lease has expired, the worker may have got a new one on the same task.
            leases = store.open_leases()
            still_held = [held for held in leases if (held.worker, held.task) == (worker, task)]
            other_leases = [held for held in leases if held not in still_held]
            is_late = not still_held and task not in gold_questions(self.settings)
            if is_late and not self._unassigned(store, leases)[task]:
                raise Expired(
                    "This task was open too long, and went to somebody else or is no longer needed."
                )
            if lease.price > self._free_budget(store, other_leases):
                raise Expired("This task was open too long, and its budget went to others.")
            store.add(replace(answer, price=lease.price), lease)
            for held in still_held:
                store.release(held)

    def export(self) -> dict[Task, int]:
        """Leases to Label Studio what the budget covers, in place of the last export's tasks."""
        with transaction(self.path) as store:
            store.release_all(LABEL_STUDIO)
            leases = store.open_leases()
            free_budget = self._free_budget(store, leases)
            exported: Counter[Task] = Counter()
            for task, n_wanted in self._unassigned(store, leases).items():
                price = self.price(task)
                for _ in range(min(n_wanted, int(free_budget / price))):
                    store.create_lease(task, LABEL_STUDIO, price, EXPORT_MINUTES)
                    free_budget -= price
                    exported[task] += 1
            return exported

    def import_answers(
        self, records: list[ImportedAnswer], overwrite: bool = False
    ) -> ImportReceipt:
        """All or none. Only a wanted answer is paid, and a corrected one is not paid again."""
        with transaction(self.path) as store:
            latest = self._latest_answers(store)
            earlier_imports = defaultdict(list)
            for task, worker, raw in store.raw_imports():
                earlier_imports[task, worker].append(json.loads(raw))
            leases = store.open_leases()
            unspent = self._free_budget(store, leases=[])
            may_be_paid = any(record.answer.source == LABEL_STUDIO for record in records)
            unassigned = self._unassigned(store, leases) if may_be_paid else Counter()

            receipt = ImportReceipt()
            cost = Decimal(0)
            for record in records:
                answer = record.answer
                key = (answer.task, answer.worker)
                previous = latest.get(key)
                if previous and _has_same_content(previous, answer):
                    continue
                if not overwrite and _is_outdated(json.loads(record.raw), earlier_imports[key]):
                    receipt.outdated.append(record.place)
                    continue
                price = Decimal(0)
                lease = None
                if previous:
                    receipt.replaced.append(record.place)
                elif answer.source == LABEL_STUDIO:
                    lease = _pop_export_lease(leases, answer.task)
                    if lease:
                        price = lease.price
                    elif unassigned[answer.task]:
                        unassigned[answer.task] -= 1
                        price = self.price(answer.task)
                    else:
                        receipt.unpaid += 1
                store.add(replace(answer, price=price), lease, record.raw)
                latest[key] = answer
                cost += price
                receipt.new += 1

            free_budget = max(unspent - sum(lease.price for lease in leases), Decimal(0))
            if cost > free_budget:
                raise FaultlineError(
                    f"These answers cost {format_money(cost)}, and {format_money(free_budget)} of "
                    "the budget is free. Nothing was imported. Raise `mechanisms.budget`."
                )
            return receipt

    def _all_answers(self, store: Store) -> list[Answer]:
        """Answers are only ever added, so only the new ones are read."""
        if new_answers := store.answers(skip=len(self._answers)):
            self._answers = self._answers + new_answers
            self._study = None
        return self._answers

    def _latest_answers(self, store: Store) -> dict[tuple[Task, str], Answer]:
        return {(answer.task, answer.worker): answer for answer in self._all_answers(store)}

    def _free_budget(self, store: Store, leases: list[Lease]) -> Decimal:
        """What is neither spent nor held back for these leases."""
        spent = sum(answer.price for answer in self._all_answers(store))
        return self.settings.budget - spent - sum(lease.price for lease in leases)

    def _unassigned(self, store: Store, leases: list[Lease]) -> Counter[Task]:
        """The answers that are wanted and that nobody is working on, the most urgent first."""
        return Counter(self.study(store).wanted) - Counter(lease.task for lease in leases)


def _has_same_content(first: Answer, second: Answer) -> bool:
    return (
        first.value == second.value
        and first.confidence == second.confidence
        and first.labels == second.labels
    )


def _is_outdated(record: dict[str, object], earlier_records: list[dict[str, object]]) -> bool:
    """Whether it came in before, or is older than one that did. Label Studio dates each edit."""
    if record in earlier_records:
        return True
    edited = _edit_time(record)
    return bool(edited) and any(edited < _edit_time(earlier) for earlier in earlier_records)


def _edit_time(record: dict[str, object]) -> str:
    return str(record.get("updated_at") or "")


def _pop_export_lease(leases: list[Lease], task: Task) -> Lease | None:
    for index, lease in enumerate(leases):
        if lease.worker == LABEL_STUDIO and lease.task == task:
            return leases.pop(index)
    return None
