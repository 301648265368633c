"""Writing the repaired model, and checking that the file gives the numbers that were judged."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from faultline.core.data.samples import Samples
from faultline.core.digests import file_digest
from faultline.core.errors import FaultlineError
from faultline.core.models.calling import predictor
from faultline.core.models.decision import Decision
from faultline.core.models.loading import load_sample
from faultline.core.models.origin import Origin, id_prints, origin_of, sample_prints
from faultline.core.models.spec import ModelSpec
from faultline.core.statistics.folds import at_most
from faultline.stages.repair import export
from faultline.stages.repair.material import CHANGED
from faultline.stages.repair.verification import Attempt

_CHECKED, _TOLERANCE = 32, 0.03  # samples, and a difference in probability that float16 stays under


def remove(path: Path) -> None:
    for file in (path, path.with_name(f"{path.name}.data")):
        file.unlink(missing_ok=True)


def _check(
    spec: ModelSpec, decision: Decision, kept: Attempt, samples: dict[str, Samples], threads: int
) -> None:
    data = kept.data.take(
        at_most(np.flatnonzero(kept.data.datasets != CHANGED), _CHECKED, np.random.default_rng(0))
    )
    batch = [
        load_sample(spec.input, samples[name], at)
        for name, at in zip(data.datasets, data.positions, strict=True)
    ]
    both = predictor(spec, decision, threads)(batch)[0] + data.offset, kept.correction(data)
    found, expected = (
        np.exp(own - np.logaddexp.reduce(own, axis=1, keepdims=True)) for own in both
    )
    if not np.abs(found - expected).max() <= _TOLERANCE:
        raise FaultlineError("The new file did not give the scores that were judged.")


def deliver(
    spec: ModelSpec, decision: Decision, kept: Attempt, titles: list[str],
    samples: dict[str, Samples], path: Path, threads: int,
) -> None:  # fmt: skip
    """A file that fails the check is not left behind."""
    target = decision.outputs.index(decision.target) if decision.target else None
    graph, prints = export.repaired(spec, kept.correction, target), (set[str](), set[str]())
    for name, positions in kept.fitted().items():
        prints[0].update(sample_prints(samples[name], positions))
        prints[1].update(id_prints(samples[name], positions))
    if earlier := origin_of(graph):
        prints[0].update(earlier.samples)
        prints[1].update(earlier.ids)
    note = Origin(
        original=graph.path.name,
        sha256=file_digest(graph.path),
        output=spec.output,
        method=kept.method,
        findings=titles,
        samples=sorted(prints[0] - {""}),
        ids=sorted(prints[1] - {""}),
    )
    remove(draft := path.with_name(f".{path.name}") / path.name)
    draft.parent.mkdir(exist_ok=True)
    try:
        export.save(graph, note, draft)
        _check(replace(spec, path=str(draft), digest=""), decision, kept, samples, threads)
        for file in sorted(draft.parent.iterdir(), reverse=True):  # its weights first
            file.replace(path.with_name(file.name))
    finally:
        remove(draft)
        draft.parent.rmdir()
