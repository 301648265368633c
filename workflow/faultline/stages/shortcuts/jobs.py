"""The job that runs the experiments on the reference."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from faultline.arrays import Array
from faultline.auditing.cases import CASES_FORMAT, Case
from faultline.auditing.marked_regions import marked_region
from faultline.auditing.tables import TableFile
from faultline.data.samples import Samples
from faultline.models.image_input import ImageInput
from faultline.models.inference import make_predictor
from faultline.models.patch_features import PatchEncoder
from faultline.models.predictions import PredictionFiles
from faultline.models.spec import Input, load_spec
from faultline.parallel import ordered_map
from faultline.stages.shortcuts.backgrounds import FindMasks
from faultline.stages.shortcuts.experiment import Arm
from faultline.stages.shortcuts.objects import find_objects
from faultline.stages.shortcuts.report import EXAMPLES_FORMAT
from faultline.stages.shortcuts.search import run_experiments
from faultline.stages.shortcuts.tables import (
    class_rows,
    examples_of,
    failed_cases,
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


def _mask_finder(
    samples: Samples, model_input: Input, weights: list[Path], threads: int
) -> FindMasks | None:
    """From the table's masks or boxes, or else by the model whose `weights` are given."""
    if not isinstance(model_input, ImageInput):
        return None

    def read_masks(indices: Array, _: list[Array]) -> list[Array | None]:
        regions = (marked_region(samples, index, model_input) for index in indices)
        return [None if region is None else region > 0.5 for region in regions]

    if samples.masks or samples.boxes:
        return read_masks
    if not weights:
        return None
    encode = PatchEncoder(weights[0])

    def find_masks(_: Array, images: list[Array]) -> list[Array | None]:
        features = np.array(list(ordered_map(encode, images, threads)))
        return [*find_objects(features, model_input.size)]

    return find_masks


def try_shortcuts(
    prediction_files: PredictionFiles,
    embedding_tensor: str | None,
    calls: int,
    expected: dict[str, list[str]],
    seed: int,
    object_weights: list[Path],
    features: TableFile,
    samples: TableFile,
    classes: TableFile,
    examples: Path,
    changed: Path,
    failures: Path,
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
        find_masks=_mask_finder(task.samples, spec.input, object_weights, threads),
    )
    trials = rank_trials(experiments.trials)
    experiments = replace(experiments, trials=trials)

    features.write(feature_table(experiments, task, expected))
    samples.write(sample_rows(experiments, task))
    classes.write(class_rows(experiments, task))
    all_examples = [example for trial in trials for example in examples_of(trial, task)]
    examples.write_bytes(EXAMPLES_FORMAT.dump_json(all_examples))
    shortcut_arms: list[Arm] = []
    cases = defaultdict[str, list[Case]](list)
    for trial in trials:
        if trial.outcome.verdict == "used" and not is_expected(trial, task.classes, expected):
            shortcut_arms += trial.arms.values()
            cases[trial.feature.name] += failed_cases(trial, task, reference)
    failures.write_bytes(CASES_FORMAT.dump_json(cases))
    _save_changed_samples(shortcut_arms, changed)
