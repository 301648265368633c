"""Failures and examples, replayed from their seeds with no model call, and saved."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from faultline.auditing.tables import TableFile
from faultline.data.kinds import save_sample
from faultline.data.sounds import Sound
from faultline.models.spec import load_spec
from faultline.stages.robustness.jobs.perturbing import Choice, Recipe, perturbed
from faultline.stages.robustness.outcomes import ALL, SKIPPED, load_outcomes
from faultline.stages.robustness.selection import load_original
from faultline.stats.sampling import derive_seed


def replay_samples(
    choice: Choice,
    recipe: Recipe,
    most: int,
    spec: Path,
    samples: Path,
    outcomes: list[Path],
    failures: TableFile,
    examples: TableFile,
    folder: Path,
) -> None:
    model, chosen = load_spec(spec), choice.select(samples)
    chains, data, classes = recipe.build(model), chosen.samples, choice.decision.classes
    clean, *sets = (one for one in load_outcomes(outcomes, {}) if one.perturbation != ALL)
    right = chosen.truth == clean.predicted
    folder.mkdir()

    @lru_cache(maxsize=256)
    def original(index: int) -> tuple[Any, str]:
        sample = load_original(model.input, data, index)
        return sample, f"samples/{save_sample(sample, folder, f'row{data.rows[index]}')}"

    def record(name: str, severity: int, index: int, said: int, saved: bool) -> tuple[Any, ...]:
        before = after = ""
        if saved:
            sample, before = original(index)
            changed = perturbed(chains[name], sample, severity, chosen, index)
            stem = f"row{data.rows[index]}-{name}-{severity}"
            after = f"samples/{save_sample(changed, folder, stem)}"
        about = data.rows[index], data.sources[index], classes[chosen.truth[index]]
        answer = "" if said == SKIPPED else classes[said]
        return name, severity, *about, answer, chosen.seeds[index], before, after

    # Every set that was run has the samples of the smallest.
    common = min((one.rows for one in sets if one.status != "not_run"), key=len)
    # A text or sound must be long enough to show a change.
    first = (common[right[common]] if right[common].any() else common)[:20].tolist()
    shown = max(first, key=lambda index: _extent(load_original(model.input, data, index)))
    failed, sheet = [], []
    for one in sets:
        name, severity = one.perturbation, one.severity
        wrong = np.intersect1d(one.rows, np.flatnonzero(right & (one.predicted != chosen.truth)))
        kept = np.random.default_rng(derive_seed(choice.seed, name, severity)).permutation(wrong)
        saved = set(kept[:most].tolist())
        failed += [record(name, severity, i, one.predicted[i], i in saved) for i in wrong.tolist()]
        sheet.append(record(name, severity, shown, one.predicted[shown], True))
    failures.write(failed)
    examples.write(sheet)


def _extent(sample: Any) -> int:
    if isinstance(sample, str):
        return -abs(len(sample) - 100)
    return -abs(len(sample.waveform) - sample.rate) if isinstance(sample, Sound) else 0
