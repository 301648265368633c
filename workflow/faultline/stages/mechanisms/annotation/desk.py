"""Hands out tasks and takes answers, so that spending never passes the budget."""

import json
from collections import Counter
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Any

from faultline.annotation.tasks import EXPORT_MINUTES, LABEL_STUDIO, Expired, ImportReceipt
from faultline.errors import FaultlineError
from faultline.stages.mechanisms.annotation.store import Lease, Store, transaction
from faultline.stages.mechanisms.answers import Answer, Task, checked_value
from faultline.stages.mechanisms.cases import Casebook, from_answers
from faultline.stages.mechanisms.config import Inquiry
from faultline.stages.mechanisms.consensus import gold_questions
from faultline.stages.mechanisms.purchase import money
from faultline.stages.mechanisms.study import Study


@dataclass(frozen=True)
class Record:
    """An answer from a file. `place` names its line."""

    place: str
    answer: Answer
    raw: str


def _is_outdated(record: dict[str, Any], earlier: list[dict[str, Any]]) -> bool:
    """Whether it came in before, or is older than one that did. Label Studio dates each edit."""
    time = str(record.get("updated_at") or "")
    return any(
        one == record or bool(time and time < str(one.get("updated_at") or "")) for one in earlier
    )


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

    def _room(self, store: Store, held: list[Lease]) -> Counter[Task]:
        """The answers that are wanted, and that nobody is working on."""
        return Counter(self.study(store).wanted) - Counter(lease.task for lease in held)

    def submit(self, worker: str, number: int, value: object, confidence: float) -> None:
        """Returns once the answer is on disk. A further one corrects it, and is not paid."""
        with transaction(self.path) as store:
            lease = store.lease(number)
            if not lease or lease.worker != worker:
                raise Expired("This task is not yours. Here is the next one.")
            task = lease.task
            answer = Answer(task, worker, checked_value(task.operation, value), confidence)
            if own := [a for a in self._refresh(store) if (a.task, a.worker) == (task, worker)]:
                if (own[-1].value, own[-1].confidence) != (answer.value, confidence):
                    store.add(answer)
                return
            held = store.open_leases()
            again = [one for one in held if (one.worker, one.task) == (worker, task)]
            late = not again and task not in gold_questions(self.inquiry)
            if late and not self._room(store, held)[task]:
                raise Expired(
                    "This task was open too long, and went to somebody else or is no longer needed."
                )
            if lease.price > self._left(store, [one for one in held if one not in again]):
                raise Expired("This task was open too long, and its budget went to others.")
            store.add(replace(answer, price=lease.price), lease.id)
            for one in again:
                store.release(one)

    def export(self) -> dict[Task, int]:
        """The wanted tasks that the budget covers, held in place of the last export's."""
        with transaction(self.path) as store:
            store.release_all(LABEL_STUDIO)
            held, exported = store.open_leases(), Counter[Task]()
            left = self._left(store, held)
            for task, count in self._room(store, held).items():
                for _ in range(min(count, int(left / self.price(task)))):
                    left -= store.lend(task, LABEL_STUDIO, self.price(task), EXPORT_MINUTES).price
                    exported[task] += 1
            return exported

    def take_in(self, records: list[Record], overwrite: bool = False) -> ImportReceipt:
        """All or none. Only a wanted answer is paid, and a corrected one is not paid again."""
        with transaction(self.path) as store:
            known = {
                (a.task, a.worker): (a.value, a.confidence, a.labels) for a in self._refresh(store)
            }
            earlier: dict[tuple[Task, str], list[dict[str, Any]]] = {}
            for task, worker, raw in store.imported():
                earlier.setdefault((task, worker), []).append(json.loads(raw))
            held = store.open_leases()
            cost, receipt, left = Decimal(0), ImportReceipt(), self._left(store, [])
            priced = any(record.answer.source == LABEL_STUDIO for record in records)
            room = self._room(store, held) if priced else Counter()
            for record in records:
                answer = record.answer
                key, content = (
                    (answer.task, answer.worker),
                    (answer.value, answer.confidence, answer.labels),
                )
                if known.get(key) == content:
                    continue
                if not overwrite and _is_outdated(json.loads(record.raw), earlier.get(key, [])):
                    receipt.outdated.append(record.place)
                    continue
                price, lease = Decimal(0), None
                if answer.source == LABEL_STUDIO and key not in known:
                    own = (o for o in held if (o.worker, o.task) == (LABEL_STUDIO, answer.task))
                    if lease := next(own, None):
                        held.remove(lease)
                        price = lease.price
                    elif room[answer.task]:
                        room[answer.task] -= 1
                        price = self.price(answer.task)
                    else:
                        receipt.unpaid += 1
                store.add(replace(answer, price=price), lease and lease.id, record.raw)
                if key in known:
                    receipt.replaced.append(record.place)
                known[key], cost = content, cost + price
                receipt.new += 1
            left -= sum(lease.price for lease in held)
            if cost and cost > left:
                raise FaultlineError(
                    f"These answers cost {money(cost)}, and {money(max(left, Decimal(0)))} of the "
                    "budget is free. Nothing was imported. Raise `mechanisms.budget`."
                )
            return receipt
