"""Writing the repaired model, and checking that the file gives the numbers that were judged."""

import hashlib
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from faultline.data.samples import Samples
from faultline.digests import file_digest
from faultline.errors import FaultlineError
from faultline.models.decision import Decision
from faultline.models.inference import make_predictor
from faultline.models.model_input import load_sample
from faultline.models.repair_records import (
    Origin,
    OriginWithFingerprints,
    RepairRecord,
    read_origin,
    save_record,
)
from faultline.models.spec import ModelSpec
from faultline.stages.repair import export
from faultline.stages.repair.companions import companions_of, remove_companions
from faultline.stages.repair.material import CHANGED
from faultline.stages.repair.verification import Attempt
from faultline.stats.sampling import subsample

_CHECKED, _TOLERANCE = 32, 0.03  # samples, and a difference in probability that float16 stays under


def remove(path: Path) -> None:
    for file in (path, path.with_name(f"{path.name}.data")):
        file.unlink(missing_ok=True)
    remove_companions(path)


def _check(
    spec: ModelSpec, decision: Decision, kept: Attempt, samples: dict[str, Samples], threads: int
) -> None:
    data = kept.data.take(
        subsample(np.flatnonzero(kept.data.datasets != CHANGED), _CHECKED, np.random.default_rng(0))
    )
    batch = [
        load_sample(spec.input, samples[name], at)
        for name, at in zip(data.datasets, data.positions, strict=True)
    ]
    both = make_predictor(spec, decision, threads)(batch)[0] + data.offset, kept.correction(data)
    found, expected = (
        np.exp(own - np.logaddexp.reduce(own, axis=1, keepdims=True)) for own in both
    )
    if not np.abs(found - expected).max() <= _TOLERANCE:
        raise FaultlineError("The new file did not give the scores that were judged.")


def deliver(
    spec: ModelSpec, decision: Decision, kept: Attempt, kinds: list[str],
    samples: dict[str, Samples], shipped: dict[str, Path], path: Path, threads: int,
) -> list[str]:  # fmt: skip
    """Returns the names of the files beside the model. One that fails the check is not left behind.

    `kinds` are those of the findings that it answers, and `shipped` came with the original.
    """
    target = decision.outputs.index(decision.target) if decision.target else None
    graph = export.repaired(spec, kept.correction, target)
    earlier = read_origin(graph)
    # Of the graph alone, so that it tells nothing which the model does not.
    repair = hashlib.sha256(graph.model.graph.SerializeToString()).hexdigest()[:16]
    note = Origin(
        original=graph.path.name,
        sha256=file_digest(graph.path),
        output=spec.output,
        method=kept.method,
        findings=kinds,
        repairs=[*earlier.repairs, repair] if isinstance(earlier, Origin) else [repair],
    )
    records = [RepairRecord.of(samples[name], at.tolist()) for name, at in kept.fitted().items()]
    if isinstance(earlier, OriginWithFingerprints):
        records.append(RepairRecord(samples=earlier.samples, ids=earlier.ids))

    draft = path.with_name(f".{path.name}") / path.name
    shutil.rmtree(draft.parent, ignore_errors=True)
    draft.parent.mkdir()
    try:
        export.save(graph, note, draft)
        _check(replace(spec, path=str(draft), digest=""), decision, kept, samples, threads)
        save_record(repair, RepairRecord.merged(records))
        for name, content in companions_of(spec, shipped).items():
            draft.with_name(name).write_bytes(content)
        beside = sorted(file.name for file in draft.parent.iterdir() if file != draft)
        for name in (*beside, path.name):  # the model last, so that it never lacks one
            draft.with_name(name).replace(path.with_name(name))
    finally:
        shutil.rmtree(draft.parent)
    return beside
