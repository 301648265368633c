"""The samples to label, as the annotation pages show them."""

from functools import lru_cache
from typing import Any

from faultline.annotation.tasks import LABEL_STUDIO, Expired, Media, Progress
from faultline.data.identity import format_key
from faultline.errors import FaultlineError
from faultline.stages.labelling.entry.batch import Batch
from faultline.stages.labelling.entry.showing import shown
from faultline.stages.labelling.store import CANNOT_TELL, opened

_MINUTES = 15
_QUESTIONS = {
    "image": "Which class is this image?",
    "sound": "Which class is this sound?",
    "text": "Which class is this text?",
    "row": "Which class is this case?",
}


class LabelTasks:
    def __init__(self, batch: Batch) -> None:
        self._batch, self._task = batch, batch.request.task
        self._keys = {format_key(key): key for key in batch.wanted}
        self._shown = lru_cache(16)(lambda key: shown(batch, batch.wanted[key]))
        self._faults: dict[int, str] = {}  # why a sample cannot be shown

    def _take(self, worker: str) -> int | None:
        """The sample that the worker holds already, or else the first that is free."""
        with opened(self._batch.store) as store:
            labels, holders = store.labels(self._task), store.holders(self._task)
            free = [
                key
                for key in self._batch.wanted
                if key not in labels
                and key not in self._faults
                and holders.get(key, worker) == worker
            ]
            key = min(free, key=lambda one: one not in holders, default=None)
            if key is not None:
                store.release_all(worker)
                store.hold(key, self._task, worker, _MINUTES)
            return key

    def offer(self, worker: str) -> dict[str, Any] | None:
        while (key := self._take(worker)) is not None:
            try:
                sample = self._shown(key)
            except FaultlineError as error:
                self._faults[key] = str(error)
                continue
            address = f"sample/{format_key(key)}"
            return {
                "task": format_key(key),
                "operation": "label",
                "text": _QUESTIONS[sample.kind],
                "classes": self._batch.request.classes,
                "pictures": [address] if sample.image else [],
                "sound": address if sample.sound else None,
                "passage": sample.text,
                "cells": sample.row or [],
            }
        return None

    def progress(self, worker: str) -> Progress:
        with opened(self._batch.store) as store:
            history, holders = store.history(self._task), store.holders(self._task)
        wanted = self._batch.wanted
        waiting = [key for key in wanted if key not in history]
        done = sum(any(one.worker == worker for one in history.get(key, ())) for key in wanted)
        exported = sum(holders.get(key) == LABEL_STUDIO for key in waiting)
        faults = [self._faults[key] for key in waiting if key in self._faults]
        remark = f"{len(faults)} sample(s) cannot be shown. {faults[0]}" if faults else ""
        return Progress(done, len(waiting), exported, remark)

    def submit(self, worker: str, task: int | str, value: object, confidence: float) -> bool:
        """A further answer by the same person corrects their first."""
        if (key := self._keys.get(str(task))) is None:
            return False
        if value is not None and value not in self._batch.request.classes:
            raise FaultlineError(f"{value!r:.80} is not a class. Reload the page.")
        label = CANNOT_TELL if value is None else str(value)
        with opened(self._batch.store) as store:
            given = store.history(self._task).get(key, [])
            if given and given[-1].label == label:
                return True
            if given and given[-1].worker != worker:
                raise Expired("Somebody else has labelled this sample meanwhile.")
            if store.holders(self._task).get(key, worker) != worker:
                raise Expired("Somebody else is working on this sample.")
            store.add(key, self._task, label, worker, "page")
        return True

    def content(self, kind: str, name: str) -> Media | None:
        if kind != "sample" or name not in self._keys:
            return None
        sample = self._shown(self._keys[name])
        return sample.image or sample.sound
