from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from faultline.auditing.tables import TableFile
from faultline.models.inference import make_predictor
from faultline.models.model_input import load_sample
from faultline.models.predictions import PredictionFiles
from faultline.models.spec import load_spec
from faultline.stages.shortcuts import rows
from faultline.stages.shortcuts.examples import FORMAT, examples_of
from faultline.stages.shortcuts.experiment import run_experiments
from faultline.stats.sampling import derive_seed


def try_shortcuts(
    evaluated: PredictionFiles, tensor: str | None, calls: int, expected: dict[str, list[str]], seed: int,
    features: TableFile, samples: TableFile, classes: TableFile, examples: Path, changed: Path,
    threads: int,
) -> None:  # fmt: skip
    """`changed` gets the embeddings of the samples on which a shortcut was added or removed."""
    assert evaluated.spec and evaluated.decision
    ((_, (task,)),), spec = evaluated.items(), load_spec(evaluated.spec)
    predict = make_predictor(
        replace(spec, embedding=tensor or spec.embedding), evaluated.decision, threads
    )
    load = partial(load_sample, spec.input, task.samples)
    found = run_experiments(
        load, task.predicted, task.ids, predict, calls, derive_seed(seed, "shortcuts")
    )
    found = replace(found, trials=rows.in_order(found.trials))
    described = list(rows.feature_rows(found, task, expected))
    features.write(described)
    samples.write(rows.sample_rows(found, task))
    classes.write(rows.class_rows(found, task))
    examples.write_bytes(
        FORMAT.dump_json([e for one in found.trials for e in examples_of(one, task)])
    )
    arms = [
        arm
        for trial, row in zip(found.trials, described, strict=True)
        for arm in trial.arms.values()
        if row["verdict"] == "used" and not row["expected"] and len(arm.rows)
    ]
    kept = {
        key: [getattr(arm, key) for arm in arms] or [[]] for key in ("rows", "logits", "embeddings")
    }
    np.savez(changed, allow_pickle=False, **{key: np.concatenate(own) for key, own in kept.items()})
