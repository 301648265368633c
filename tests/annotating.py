"""Tasks for people, made up in memory, and the server that hands them out."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np

from faultline.annotation.database import WorkerLinks
from faultline.annotation.server import create_app
from faultline.data.identity import sample_keys
from faultline.data.samples import Samples
from faultline.stages.labelling.entry.batch import Batch
from faultline.stages.labelling.entry.pages import LabelTasks
from faultline.stages.labelling.store import Request, RequestedSample, open_store, stored_labels
from faultline.stages.mechanisms.annotation.pages import ImageArrays, MechanismTasks
from faultline.stages.mechanisms.annotation.store import transaction
from faultline.stages.mechanisms.annotation.task_queue import TaskQueue
from faultline.stages.mechanisms.config import StudySettings
from faultline.stages.mechanisms.images import ImageSet, StudyImage

IMAGE_SET = ImageSet(
    [
        StudyImage(f"i/{n}.jpg#1", f"i/{n}.jpg", "cat", "cat", "", i, i)
        for i, n in enumerate("abcdefgh")
    ],
    ["cat"],
)
_HEAT = np.pad(np.ones((3, 3)), (1, 5))
ARRAYS = ImageArrays(np.zeros((8, 9, 9, 3), np.uint8), np.tile(_HEAT, (8, 1, 1)))
FUR = [{"element": "fur", "box": [0, 0, 1, 1]}]


def queue_at(folder, budget, image_set=IMAGE_SET, **settings):
    study_settings = StudySettings(budget=budget, **({"order": ["annotate"]} | settings))
    return TaskQueue(folder / "a.sqlite", image_set, study_settings)


def texts(*sources, **options):
    return Samples("t.csv", list(range(2, len(sources) + 2)), list(sources), text=True, **options)


def batch_at(folder, classes=("good", "Bad"), budget=3, **candidates):
    """The first samples of each candidate are asked for."""
    candidates = candidates or {"new": texts("fine, thanks", "=1+1", "größer", "not drawn")}
    wanted = [
        RequestedSample(name, index, key)
        for name, samples in candidates.items()
        for index, key in enumerate(sample_keys(samples, name).tolist()[:budget])
    ]
    return Batch(folder / "labels.db", Request("", list(classes), wanted), candidates)


def labels_in(batch, name="new"):
    """By position in the candidate."""
    stored = stored_labels(batch.store, "")
    return {index: stored[key] for index, key in enumerate(batch.keys[name]) if key in stored}


def app_of(work, name="w"):
    """For a queue or a batch: the server, and the address of this worker's page."""
    if isinstance(work, TaskQueue):
        links = WorkerLinks([lambda: transaction(work.path)])
        tasks = MechanismTasks(work, ARRAYS)
    else:
        links = WorkerLinks([lambda: open_store(work.store)])
        tasks = LabelTasks(work)
    links.enrol(name)
    return create_app(links, [tasks]), f"/w/{links.tokens()[name]}/"


def client_of(work, name="w"):
    app, link = app_of(work, name)
    return app.test_client(), link


@contextmanager
def served(port):
    """`faultline annotate`, which ends by SIGKILL. Yields the first link."""
    command = [sys.executable, "-m", "faultline", "annotate", "faultline.yaml", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(m[0] for line in server.stdout if (m := re.search(r"http://\S+", line)))
        finally:
            server.kill()


def ready(page):
    """Waits until the page takes an answer. Its clock, which must be installed, skips the pause."""
    page.locator("#status:empty").wait_for(state="attached")
    page.clock.run_for(600)
    page.locator("body[data-ready=true]").wait_for()


def skip_minutes(monkeypatch, minutes):
    later = time.time() + 60 * minutes
    monkeypatch.setattr(time, "time", lambda: later)
