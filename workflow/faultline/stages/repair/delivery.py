"""Writing the repaired model and its companions, and checking that it gives the evaluated scores.

Companions are the files that come with the original, such as its tokenizer and its config.json.
"""

import hashlib
import json
import shutil
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath

import numpy as np
import scipy
from pydantic import JsonValue

from faultline.data.samples import Samples
from faultline.digests import file_digest
from faultline.errors import FaultlineError
from faultline.models.decision import Decision
from faultline.models.inference import make_predictor
from faultline.models.repair_records import (
    Origin,
    OriginWithFingerprints,
    RepairRecord,
    read_origin,
    save_record,
)
from faultline.models.shipped import shipped_files
from faultline.models.spec import ModelSpec
from faultline.models.text_input import TextInput
from faultline.stages.repair import export
from faultline.stages.repair.samples import EDITED
from faultline.stages.repair.verification import Attempt
from faultline.stats.sampling import subsample

_N_CHECKED_SAMPLES = 32
_PROBABILITY_TOLERANCE = 0.03  # float16 stays under it

_CONFIG = "config.json"
_TOKENIZER = "tokenizer.json"
# A config.json with none of these is some other program's, and may hold anything.
_MODEL_KEYS = {"model_type", "architectures", "id2label", "label_names", "pretrained_cfg", "mean"}


def remove_model(path: Path) -> None:
    """Remove the files of an earlier repair, which may have been of another model."""
    path.unlink(missing_ok=True)
    export.weights_file(path).unlink(missing_ok=True)
    for file in shipped_files(path.as_posix()).values():
        file.unlink()


def write_model(
    spec: ModelSpec,
    decision: Decision,
    attempt: Attempt,
    finding_kinds: list[str],
    datasets: dict[str, Samples],
    companions: dict[str, Path],
    path: Path,
    threads: int,
) -> list[str]:
    """Return the names of the files beside it. A model that fails the check is not left behind."""
    target = decision.outputs.index(decision.target) if decision.target else None
    graph = export.repaired(spec, attempt.correction, target)
    earlier = read_origin(graph)
    earlier_ids = earlier.repairs if isinstance(earlier, Origin) else []
    # A digest of the graph alone, so that it tells nothing which the model does not.
    repair_id = hashlib.sha256(graph.model.graph.SerializeToString()).hexdigest()[:16]
    origin = Origin(
        original=graph.path.name,
        sha256=file_digest(graph.path),
        output=spec.output,
        method=attempt.method,
        findings=finding_kinds,
        repairs=[*earlier_ids, repair_id],
    )
    records = [
        RepairRecord.of(datasets[name], positions.tolist())
        for name, positions in attempt.training_positions().items()
    ]
    if isinstance(earlier, OriginWithFingerprints):
        records.append(RepairRecord(samples=earlier.samples, ids=earlier.ids))

    staging = path.with_name(f".{path.name}")
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    try:
        draft = staging / path.name
        export.save(graph, origin, draft)
        draft_spec = replace(spec, path=str(draft), digest="")
        _check_scores(draft_spec, decision, attempt, datasets, threads)
        save_record(repair_id, RepairRecord.merged(records))
        for name, content in read_companions(spec, companions).items():
            (staging / name).write_bytes(content)
        beside = sorted(file.name for file in staging.iterdir() if file != draft)
        for name in (*beside, path.name):  # the model last, so that it never lacks a companion
            (staging / name).replace(path.with_name(name))
    finally:
        shutil.rmtree(staging)
    return beside


def _check_scores(
    spec: ModelSpec,
    decision: Decision,
    attempt: Attempt,
    datasets: dict[str, Samples],
    threads: int,
) -> None:
    unedited = np.flatnonzero(attempt.samples.datasets != EDITED)
    samples = attempt.samples.take(
        subsample(unedited, _N_CHECKED_SAMPLES, np.random.default_rng(0))
    )
    batch = [
        spec.input.load_sample(datasets[name], position)
        for name, position in zip(samples.datasets, samples.positions, strict=True)
    ]
    logits, _ = make_predictor(spec, decision, threads)(batch)
    actual = scipy.special.softmax(logits + samples.offset, axis=1)
    expected = scipy.special.softmax(attempt.correction(samples), axis=1)
    if not np.allclose(actual, expected, rtol=0, atol=_PROBABILITY_TOLERANCE):
        raise FaultlineError("The new file did not give the scores that were judged.")


def read_companions(spec: ModelSpec, companions: dict[str, Path]) -> dict[str, bytes]:
    """The content of each one to hand on, by name. The tokenizer is the one that was audited."""
    contents = {}
    for name, file in companions.items():
        content = file.read_bytes()
        if name == _TOKENIZER:
            contents[name] = content
            continue
        try:
            settings = json.loads(content)
        except ValueError:  # no library could have read it
            continue
        describes_model = isinstance(settings, dict) and not _MODEL_KEYS.isdisjoint(settings)
        if name == _CONFIG and not describes_model:
            continue
        cleaned = _without_paths(settings)
        if cleaned != settings:
            content = (json.dumps(cleaned, indent=2) + "\n").encode()
        contents[name] = content
    if isinstance(spec.input, TextInput):
        contents[_TOKENIZER] = Path(spec.input.tokenizer).read_bytes()
    return contents


def _without_paths(settings: JsonValue) -> JsonValue:
    """transformers notes where it loaded a model from, under keys such as `_name_or_path`."""
    if not isinstance(settings, dict):
        return settings
    return {
        key: _without_paths(value)
        for key, value in settings.items()
        if not (key.endswith(("_path", "_file", "_dir")) and _is_absolute_path(value))
    }


def _is_absolute_path(value: JsonValue) -> bool:
    if not isinstance(value, str):
        return False
    return PurePosixPath(value).is_absolute() or PureWindowsPath(value).is_absolute()
