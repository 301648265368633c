"""Hands out tasks and takes answers, so that spending never passes the budget."""

from collections import Counter
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

from faultline.core.errors import FaultlineError
from faultline.stages.mechanisms.annotation.store import Lease, Store, transaction
from faultline.stages.mechanisms.answers import Answer, Task, checked_value
from faultline.stages.mechanisms.cases import Casebook, from_answers
from faultline.stages.mechanisms.config import Inquiry
from faultline.stages.mechanisms.purchase import money
from faultline.stages.mechanisms.study import Study

LABEL_STUDIO = "label_studio"
_EXPORT_MINUTES = 14 * 24 * 60


class Expired(FaultlineError):
    """The task went back to the pool, and its money to others."""


@dataclass(frozen=True)
class Record:
    """An answer from a file. `place` names its line."""

    place: str
    answer: Answer
    raw: str


class Desk:
    """Every decision is made inside a transaction, so threads and processes can share a store."""

    def __init__(self, path: Path, book: Casebook | None, inquiry: Inquiry) -> None:
        self.path, self.book, self.inquiry = path, book, inquiry
        self._answers: list[Answer] = []
        self._study: Study | None = None

    def _refresh(self, store: Store) -> list[Answer]:
        if new := store.answers(len(self._answers)):
            self._answers, self._study = self._answers + new, None
        return self._answers

    def study(self, store: Store) -> Study:
        answers = self._refresh(store)
        if self._study is None:
            book = self.book or from_answers(answers, self.inquiry)
            self._study = Study(book, answers, self.inquiry)
        return self._study

    def price(self, task: Task) -> Decimal:
        return getattr(self.inquiry.prices, task.operation)

    def _left(self, store: Store, held: list[Lease]) -> Decimal:
        spent = sum(answer.price for answer in self._refresh(store))
        return self.inquiry.budget - spent - sum(lease.price for lease in held)

    def done(self, worker: str) -> set[Task]:
        return {answer.task for answer in self._answers if answer.worker == worker}

    def next_task(self, worker: str) -> tuple[Lease | None, Study]:
        """The task that the worker holds already, or else the most urgent one that is free."""
        with transaction(self.path) as store:
            study, held = self.study(store), store.open_leases()
            if own := [lease for lease in held if lease.worker == worker]:
                return own[0], study
            left, done = self._left(store, held), self.done(worker)
            lent = Counter(lease.task for lease in held)
            for task, count in study.wanted.items():
                if task in done or lent[task] >= count:
                    continue
                due = study.gold_for(worker, task, done)
                if sum(map(self.price, {due, task})) <= left:
                    return store.lend(
                        due, worker, self.price(due), self.inquiry.workers.minutes
                    ), study
            return None, study

    def submit(self, worker: str, number: int, value: object, confidence: float) -> None:
        """Returns once the answer is on disk. A second submit changes nothing."""
        with transaction(self.path) as store:
            lease = store.lease(number)
            if not lease or lease.worker != worker:
                raise Expired("This task is not yours. Here is the next one.")
            self._refresh(store)
            if lease.task in self.done(worker):
                return
            held = store.open_leases()
            again = [one for one in held if (one.worker, one.task) == (worker, lease.task)]
            if lease.price > self._left(store, [one for one in held if one not in again]):
                raise Expired("This task was open too long, and its budget went to others.")
            said = checked_value(lease.task.operation, value)
            store.add(Answer(lease.task, worker, said, confidence, lease.price), lease.id)
            for one in again:
                store.release(one)

    def export(self) -> dict[Task, int]:
        """The wanted tasks that the budget covers, held in place of the last export's."""
        with transaction(self.path) as store:
            for lease in store.open_leases():
                if lease.worker == LABEL_STUDIO:
                    store.release(lease)
            held, exported = store.open_leases(), Counter[Task]()
            left, lent = self._left(store, held), Counter(lease.task for lease in held)
            for task, count in self.study(store).wanted.items():
                for _ in range(min(count - lent[task], int(left / self.price(task)))):
                    left -= store.lend(task, LABEL_STUDIO, self.price(task), _EXPORT_MINUTES).price
                    exported[task] += 1
            return exported

    def take_in(self, records: list[Record]) -> int:
        """All or none. Returns how many were new; a corrected answer is not paid again."""
        with transaction(self.path) as store:
            known = {
                (a.task, a.worker): (a.value, a.confidence, a.labels) for a in self._refresh(store)
            }
            held = store.open_leases()
            cost, count, left = Decimal(0), 0, self._left(store, [])
            for record in records:
                answer = record.answer
                key, content = (
                    (answer.task, answer.worker),
                    (answer.value, answer.confidence, answer.labels),
                )
                if known.get(key) == content:
                    continue
                paid = answer.source == LABEL_STUDIO and key not in known
                own = (one for one in held if (one.worker, one.task) == (LABEL_STUDIO, answer.task))
                if lease := next(own, None) if paid else None:
                    held.remove(lease)
                price = (lease.price if lease else self.price(answer.task)) if paid else Decimal(0)
                store.add(replace(answer, price=price), lease and lease.id, record.raw)
                known[key], cost, count = content, cost + price, count + 1
            left -= sum(lease.price for lease in held)
            if cost and cost > left:
                raise FaultlineError(
                    f"These answers cost {money(cost)}, and {money(max(left, Decimal(0)))} of the "
                    "budget is free. Nothing was imported. Raise `mechanisms.budget`."
                )
            return count
