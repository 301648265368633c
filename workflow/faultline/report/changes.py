"""What has changed between two audits: in their findings, their measures and what they ran on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from faultline.auditing.findings import SEVERITIES, Effect, Finding
from faultline.auditing.harm.evidence import effect_in
from faultline.auditing.results import Results
from faultline.auditing.tracking import grown_problems, is_clearly_larger
from faultline.errors import joined
from faultline.stages import all_stages
from faultline.stages.requirements.findings import requirement_names

State = Literal["new", "worse", "better", "gone", "unchecked", "same"]
_MIN_MOVE = 0.005
_MAX_NAMES = 6
_OF_ALL_CLASSES = {"accuracy": "Accuracy", "balanced_accuracy": "Balanced accuracy", "auc": "AUC"}
_OF_POSITIVES = {"recall": "Sensitivity", "specificity": "Specificity", "precision": "Precision"}


@dataclass(frozen=True)
class FindingChange:
    """`old` and `new` are positions among each audit's findings."""

    state: State
    old: int | None
    new: int | None


@dataclass(frozen=True)
class MeasureChange:
    dataset: str
    old: Effect
    new: Effect

    @property
    def is_clear(self) -> bool:
        return is_clearly_larger(self.new, self.old) or is_clearly_larger(self.old, self.new)


def compare_findings(old: list[Finding], new: list[Finding], now: Results) -> list[FindingChange]:
    """`now` are the results that the `new` findings come from."""
    earlier = _pair(old, new)
    changes = [
        FindingChange("new", None, index)
        if index not in earlier
        else FindingChange(_state(old[earlier[index]], finding), earlier[index], index)
        for index, finding in enumerate(new)
    ]
    for index, finding in enumerate(old):
        if index not in earlier.values():
            changes.append(
                FindingChange("gone" if _is_checked(finding, now) else "unchecked", index, None)
            )
    return changes


def _pair(old: list[Finding], new: list[Finding]) -> dict[int, int]:
    """For the position of a new finding, that of the old one that is about the same thing."""

    def by_id(before: Finding, after: Finding) -> bool:
        if before.id and after.id:
            return before.id == after.id
        # An earlier release gave no ids.
        keys = ("kind", "dataset", "subject")
        return all(getattr(before, key) == getattr(after, key) for key in keys)

    def by_problem(before: Finding, after: Finding) -> bool:
        names = {size.measure for size in before.covers}
        return before.kind == after.kind and any(size.measure in names for size in after.covers)

    pairs: dict[int, int] = {}
    for is_same in (by_id, by_problem):
        for position, after in enumerate(new):
            for index, before in enumerate(old):
                if position not in pairs and index not in pairs.values() and is_same(before, after):
                    pairs[position] = index
    return pairs


def _state(old: Finding, new: Finding) -> State:
    """Where some of it is worse and some better, it is worse."""
    improvement = SEVERITIES.index(new.severity) - SEVERITIES.index(old.severity)
    has_sizes = bool(old.covers and new.covers)
    if improvement < 0:
        return "worse"
    if has_sizes and not improvement and grown_problems(new.covers, old.covers):
        return "worse"
    if improvement or (has_sizes and grown_problems(old.covers, new.covers)):
        return "better"
    return "same"


def _is_checked(finding: Finding, now: Results) -> bool:
    """Whether the later audit could have found it again."""
    scope = now.scope
    stage = next((each for each in all_stages() if each.name == finding.stage), None)
    if stage and not stage.runs(scope):
        return False
    if finding.stage == "test_sets":
        return finding.subject in set(now.table("test_sets")["test_set"])
    if finding.stage == "requirements":
        judged = requirement_names(now.table("requirements"))
        return all(size.measure in judged for size in finding.covers)
    return not finding.dataset or finding.dataset in now.n_samples


def compare_measures(old: Results, new: Results) -> list[MeasureChange]:
    """Of whole datasets that both have. Those that moved beyond chance come first."""
    before = dict(_measures(old))
    changes = [
        MeasureChange(key[0], before[key], after)
        for key, after in _measures(new)
        if key in before and abs(after.value - before[key].value) >= _MIN_MOVE
    ]
    return sorted(
        changes, key=lambda each: (not each.is_clear, -abs(each.new.value - each.old.value))
    )


def _measures(results: Results) -> Iterator[tuple[tuple[str, str], Effect]]:
    for folder, unit in (("", ""), ("per_id/", " by id")):
        if not results.has(f"{folder}classes"):
            continue
        for dataset, effect in _whole_datasets(results, folder):
            if pd.notna([effect.value, effect.low, effect.high]).all():
                yield (dataset, effect.measure + unit), effect.named(effect.measure + unit)


def _whole_datasets(results: Results, folder: str) -> Iterator[tuple[str, Effect]]:
    for _, row in results.table(f"{folder}performance").query("subgroup == 'all'").iterrows():
        for column, name in _OF_ALL_CLASSES.items():
            yield row["dataset"], effect_in(row, column, name)
    classes = results.table(f"{folder}classes").query("subgroup == 'all'")
    names = classes["class"].unique()
    is_binary = len(names) == 2 or not results.scope.one_task
    for _, row in classes.iterrows():
        if not is_binary:
            yield row["dataset"], effect_in(row, "recall", f"Recall of “{row['class']}”")
        elif list(names).index(row["class"]) % 2:  # each positive class follows its negative one
            for column, name in _OF_POSITIVES.items():
                yield row["dataset"], effect_in(row, column, f"{name} for “{row['class']}”")


def compare_inputs(old: Results, new: Results) -> list[str]:
    """Sentences on what else differs, since that may be why the findings do."""
    before = old.provenance
    after = new.provenance
    sentences = []
    if before.hashes.model != after.hashes.model:
        sentences.append("The model's file has changed.")
    elif _model_keys(old) != _model_keys(new):
        sentences.append("The model's settings have changed.")
    shared = [name for name in after.samples if name in before.samples]
    datasets = {
        "New data": [name for name in after.samples if name not in before.samples],
        "No longer audited": [name for name in before.samples if name not in after.samples],
        "Changed data": [
            name for name in shared if before.hashes.datasets[name] != after.hashes.datasets[name]
        ],
    }
    sentences += [
        f"{what}: {joined(names, _MAX_NAMES)}." for what, names in datasets.items() if names
    ]
    old_keys = old.scope.audit.model_dump()
    new_keys = new.scope.audit.model_dump()
    told = ("model", "reference", "candidates")
    if keys := [key for key in new_keys if key not in told and old_keys[key] != new_keys[key]]:
        sentences.append(f"Changed settings of the audit: {joined(keys, _MAX_NAMES)}.")
    return sentences


def _model_keys(results: Results) -> dict[str, object]:
    return results.scope.model.model_dump(exclude={"path"}) if results.scope.audit.model else {}
