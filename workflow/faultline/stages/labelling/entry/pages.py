"""The samples to label, as the annotation pages show them."""

from functools import lru_cache

from faultline.annotation.tasks import LABEL_STUDIO, Expired, Media, Progress
from faultline.data.identity import format_key
from faultline.data.kinds import IMAGES, ROWS, SOUNDS, TEXTS
from faultline.errors import FaultlineError, counted
from faultline.stages.labelling.entry.batch import Batch, show_sample
from faultline.stages.labelling.store import CANNOT_TELL, open_store

_HOLD_MINUTES = 15


class LabelTasks:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._task = batch.request.task
        self._keys = {format_key(key): key for key in batch.wanted}
        self._show = lru_cache(16)(lambda key: show_sample(batch, batch.wanted[key]))
        self._faults: dict[int, str] = {}  # why a sample cannot be shown

    def _take(self, worker: str) -> int | None:
        """The sample that the worker holds already, or else the first that is free."""
        with open_store(self._batch.store) as store:
            labels = store.labels(self._task)
            holders = store.holders(self._task)
            free = [
                key
                for key in self._batch.wanted
                if key not in labels
                and key not in self._faults
                and holders.get(key, worker) == worker
            ]
            key = min(free, key=lambda key: key not in holders, default=None)
            if key is not None:
                store.release_all(worker)
                store.hold(key, self._task, worker, _HOLD_MINUTES)
            return key

    def offer(self, worker: str) -> dict[str, object] | None:
        while (key := self._take(worker)) is not None:
            try:
                sample = self._show(key)
            except FaultlineError as error:
                self._faults[key] = str(error)
                continue
            address = f"sample/{format_key(key)}"
            noun = "case" if sample.kind is ROWS else sample.kind.noun
            return {
                "task": format_key(key),
                "operation": "label",
                "text": f"Which class is this {noun}?",
                "classes": self._batch.request.classes,
                "pictures": [address] if sample.kind is IMAGES else [],
                "sound": address if sample.kind is SOUNDS else None,
                "passage": sample.content if sample.kind is TEXTS else None,
                "cells": sample.content if sample.kind is ROWS else [],
            }
        return None

    def progress(self, worker: str) -> Progress:
        with open_store(self._batch.store) as store:
            history = store.history(self._task)
            holders = store.holders(self._task)
        wanted = self._batch.wanted
        waiting = [key for key in wanted if key not in history]
        done = sum(
            any(answer.worker == worker for answer in history.get(key, ())) for key in wanted
        )
        exported = sum(holders.get(key) == LABEL_STUDIO for key in waiting)
        faults = [self._faults[key] for key in waiting if key in self._faults]
        remark = f"{counted(len(faults), 'sample')} cannot be shown. {faults[0]}" if faults else ""
        if not waiting:
            remark = (
                "The budget of labels is spent. Whoever runs this audit can now run it again, or "
                "raise “labelling.budget”."
            )
        return Progress(done, len(waiting), exported, remark)

    def submit(self, worker: str, task: int | str, value: object, confidence: float) -> bool:
        """A further answer by the same person corrects their first."""
        key = self._keys.get(str(task))
        if key is None:
            return False
        if value is not None and value not in self._batch.request.classes:
            raise FaultlineError(f"{value!r:.80} is not a class. Reload the page.")
        label = CANNOT_TELL if value is None else str(value)
        with open_store(self._batch.store) as store:
            answers = store.history(self._task).get(key, [])
            if answers and answers[-1].label == label:
                return True
            if answers and answers[-1].worker != worker:
                raise Expired("Somebody else has labelled this sample meanwhile.")
            if store.holders(self._task).get(key, worker) != worker:
                raise Expired("Somebody else is working on this sample.")
            store.add(key, self._task, label, worker, "page")
        return True

    def content(self, kind: str, name: str) -> Media | None:
        if kind != "sample" or name not in self._keys:
            return None
        content = self._show(self._keys[name]).content
        return content if isinstance(content, Media) else None
