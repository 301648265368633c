"""Weighs all the evidence on one candidate. Labels clear a warning only by showing it wrong."""

from dataclasses import dataclass, replace

import pandas as pd

from faultline.auditing import grading
from faultline.auditing.findings import SEVERITIES, Effect
from faultline.auditing.results import Results
from faultline.stages.shift import unlabelled
from faultline.stages.shift.harm import Harm, with_drawn_labels, with_labels


@dataclass(frozen=True)
class Labels:
    """What a candidate's labels show, beside the reference's."""

    own: pd.Series | None  # its row of gaps.csv, from the labels in its table
    drawn: pd.Series | None  # its row of labelled_verdicts.csv, which counts those too

    @staticmethod
    def of(results: Results, name: str) -> "Labels":
        own = results.table("gaps").query("dataset == @name and subgroup == 'all'")
        drawn = own[:0]
        if results.has("labelled_verdicts"):
            drawn = results.table("labelled_verdicts")
            drawn = drawn.query("candidate == @name and verdict != 'waiting'")
        return Labels(own.iloc[0] if len(own) else None, drawn.iloc[0] if len(drawn) else None)

    @property
    def rule_out_large_harm(self) -> bool:
        if self.drawn is not None:
            return bool(self.drawn["gap_high"] < grading.HARM)
        return self.own is not None and bool(self.own["most_harm"] < grading.HARM)

    @property
    def contradict_a_fall(self) -> bool:
        """Whether they rule out a large fall, and their best guess is that there is none to speak
        of. Or else they have measured the fall themselves, and an estimate has nothing to add."""
        row = self.own if self.drawn is None else self.drawn
        if row is None or not self.rule_out_large_harm:
            return False
        return row["verdict"] in ("lower", "class_mix") or row["gap"] < grading.NOTABLE_FALL

    @property
    def show_a_fall(self) -> bool:
        if self.drawn is None:
            return self.own is not None and self.own["verdict"] != "not_found"
        return self.drawn["verdict"] == "lower"


def _drawn_labels_are_better(results: Results, name: str, harm: Harm) -> bool:
    """Whether the weighted measure is surely above the one that the table's own labels gave."""
    measures = results.table("labelled_measures").query("dataset == @name and subgroup == 'all'")
    measures = measures[measures["class"] == (harm.missed or "")]
    lower_bounds = measures["recall_low" if harm.missed else "accuracy_low"]
    return harm.chart is not None and bool((lower_bounds > harm.chart.bars[0][1]).any())


def _by_labels(results: Results, name: str, labels: Labels) -> list[Harm]:
    own = None if labels.own is None else with_labels(results, name, labels.own)
    if labels.drawn is None:
        return [own] if own else []
    drawn = with_drawn_labels(labels.drawn)
    if own is None or own.severity == "low" or _drawn_labels_are_better(results, name, own):
        return [drawn]
    return [drawn, own]


def _as_changed_labels(harm: Harm) -> Harm:
    return replace(
        harm,
        title="the samples look as before, but their labels have changed",
        said=harm.said + " Neither the samples nor the model's scores differ from the reference's. "
        "So the labels probably mean something else there, or are wrong, or depend on something "
        "that the model does not see.",
        step="Ask how these labels were made, and whether their definition has changed. If they "
        "are right, train on them.",
    )


def weigh(results: Results, name: str, size: Effect | None, moved: float) -> list[Harm]:
    """Each verdict that stands, those of the labels first. It is empty if there is no finding.

    `size` is the effect size, if the candidate is shifted, and `moved` the share that has moved.
    """
    labels = Labels.of(results, name)
    by_labels = _by_labels(results, name, labels)
    has_fallen = labels.show_a_fall or any(harm.severity != "low" for harm in by_labels)
    if has_fallen and not size and unlabelled.looks_like_reference(results, name):
        by_labels = [_as_changed_labels(harm) for harm in by_labels]
    warnings = [unlabelled.stopped_answering(results, name)]
    if not labels.contradict_a_fall:
        warnings.append(unlabelled.by_predictions(results, name))
    if size and not labels.rule_out_large_harm:
        warnings.append(unlabelled.by_embeddings(results, name, size, moved))
    standing = [harm for harm in warnings if harm]
    return by_labels + standing if size or has_fallen or standing else []


def worst(harms: list[Harm]) -> Harm:
    """The first of the most severe. A model that has stopped answering explains all else."""
    return min(harms, key=lambda harm: (SEVERITIES.index(harm.severity), not harm.is_cause))
