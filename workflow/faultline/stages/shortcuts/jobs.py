"""The job that runs the experiments on the reference."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from faultline.auditing.tables import TableFile
from faultline.models.inference import make_predictor
from faultline.models.predictions import PredictionFiles
from faultline.models.spec import load_spec
from faultline.stages.shortcuts.experiment import Arm, run_experiments
from faultline.stages.shortcuts.report import EXAMPLES_FORMAT
from faultline.stages.shortcuts.tables import (
    class_rows,
    examples_of,
    feature_table,
    is_expected,
    rank_trials,
    sample_rows,
)
from faultline.stats.sampling import derive_seed


def _save_changed_samples(arms: list[Arm], path: Path) -> None:
    arms = [arm for arm in arms if len(arm.indices)]
    np.savez(
        path,
        allow_pickle=False,
        rows=np.concatenate([arm.indices for arm in arms] or [np.empty(0)]),
        logits=np.concatenate([arm.logits for arm in arms] or [np.empty(0)]),
        embeddings=np.concatenate([arm.embeddings for arm in arms] or [np.empty(0)]),
    )


def try_shortcuts(
    prediction_files: PredictionFiles,
    embedding_tensor: str | None,
    calls: int,
    expected: dict[str, list[str]],
    seed: int,
    features: TableFile,
    samples: TableFile,
    classes: TableFile,
    examples: Path,
    changed: Path,
    threads: int,
) -> None:
    """`changed` gets the embeddings of the samples on which a shortcut was added or removed."""
    assert prediction_files.spec and prediction_files.decision
    (reference,) = prediction_files.files
    (task,) = prediction_files.load(reference)
    spec = load_spec(prediction_files.spec)
    spec = replace(spec, embedding=embedding_tensor or spec.embedding)
    experiments = run_experiments(
        load=partial(spec.input.load_sample, task.samples),
        y_pred=task.predicted,
        ids=task.ids,
        predict=make_predictor(spec, prediction_files.decision, threads),
        calls=calls,
        seed=derive_seed(seed, "shortcuts"),
    )
    trials = rank_trials(experiments.trials)
    experiments = replace(experiments, trials=trials)

    features.write(feature_table(experiments, task, expected))
    samples.write(sample_rows(experiments, task))
    classes.write(class_rows(experiments, task))
    all_examples = [example for trial in trials for example in examples_of(trial, task)]
    examples.write_bytes(EXAMPLES_FORMAT.dump_json(all_examples))
    shortcut_arms: list[Arm] = []
    for trial in trials:
        if trial.outcome.verdict == "used" and not is_expected(trial, task.classes, expected):
            shortcut_arms += trial.arms.values()
    _save_changed_samples(shortcut_arms, changed)
