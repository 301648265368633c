"""The report's section on the labels that were asked for."""

from dataclasses import replace

import numpy as np
import pandas as pd

from faultline.auditing import performance_text
from faultline.auditing.blocks import Block, Cell, Section, ranged, table
from faultline.auditing.harm.verdict import HarmVerdict, judge_harm
from faultline.auditing.link_filters import describe_errors_in, errors_in
from faultline.auditing.links import LISTED, Link, Selected
from faultline.auditing.results import Results
from faultline.data.labels import UNLABELLED
from faultline.errors import counted, joined
from faultline.models.outcomes import Outcomes
from faultline.models.predictions import PredictionFiles
from faultline.stages.labelling.findings import describe_waiting


def section(results: Results) -> Section:
    lines = []
    summary_lines = []
    for _, row in results.table("labelled_verdicts").iterrows():
        if row["verdict"] == "waiting":
            lines.append(f"{row['candidate']} has too few labels so far. {describe_waiting(row)}")
            continue
        verdict = judge_harm(results, row["candidate"])
        lines.append(_describe_labels(row, verdict))
        first_sentence = performance_text.describe_labelled_accuracy(row).partition(". ")[0]
        is_spent = verdict.needs_more_labels and not row["waiting"]
        spent = " The budget of labels is spent." if is_spent else ""
        summary_lines.append(f"{first_sentence}.{spent} {verdict.sentence}")
    if waiting := _describe_wait(results.table("labelled_verdicts")):
        summary_lines.insert(0, waiting)
    if not lines:
        lines.append("Every candidate is labelled already.")

    n_conflicts = len(results.table("label_conflicts")) if results.has("label_conflicts") else 0
    if n_conflicts:
        lines.append(
            f"For {counted(n_conflicts, 'sample')}, the dataset's table has another label than "
            "a person gave. The table's counts, and label_conflicts.csv lists both."
        )
    measures = results.table("labelled_measures")
    blocks = [_measures_block(measures)] if len(measures) else []
    return Section("Labelling", lines, blocks, lead=summary_lines)


def _describe_wait(verdicts: pd.DataFrame) -> str:
    waiting = verdicts[verdicts["waiting"] > 0]
    if waiting.empty:
        return ""
    return (
        f"The audit is waiting for {counted(waiting['waiting'].sum(), 'label')} of "
        f"{joined(list(waiting['candidate']), 4)}. Start `faultline annotate`, or fill in a copy "
        f"of labelling/{waiting['candidate'].iloc[0]}.csv for `faultline import`."
    )


def _describe_labels(row: pd.Series, verdict: HarmVerdict) -> str:
    sentences = [performance_text.describe_labelled_accuracy(row)]
    n_skipped = row["answered"] - row["labelled"]
    if n_skipped > 0:
        sentences.append(f"That leaves out {counted(n_skipped, 'sample')} that nobody could label.")
    if row["waiting"]:
        sentences.append(describe_waiting(row))
    elif verdict.needs_more_labels:
        sentences.append(performance_text.advise_more_labels(row))
    return " ".join(sentences)


def _measures_block(measures: pd.DataFrame) -> Block:
    columns: dict[str, str | Cell] = {
        "Candidate": "dataset",
        "Subgroup": "subgroup",
        "Class": "class",
        "Labels": "n",
    }
    for name in ("accuracy", "recall", "precision"):
        columns[name.capitalize()] = ranged(name, f"{name}_low", f"{name}_high")
    return Block(
        "What do the labels show?",
        [
            "Doubtful samples and rare predictions were drawn more often, and each label is "
            "weighed to make up for that."
        ],
        table=table("labelled_measures.csv", measures, columns),
    )


def select(results: Results, predictions: PredictionFiles, link: Link) -> Selected | None:
    """The errors that the chosen labels show."""
    if link["view"] != LISTED:
        return None
    dataset = link["dataset"]
    (task,) = predictions.load(dataset)
    labelled = results.table("labelled_samples")
    labelled = labelled[labelled["dataset"] == dataset]
    rows = np.array(task.samples.rows)
    y_true = np.full(len(rows), UNLABELLED)
    y_true[np.searchsorted(rows, labelled["row"])] = labelled["label"].map(task.classes.index)
    is_error = errors_in(Outcomes.of([replace(task, truth=y_true)]), link)[:, 0]
    description = (
        f"By the labels that were asked for, these are the samples {describe_errors_in(link)}. "
        "Doubtful samples were drawn more often, so their share is no error rate."
    )
    labels = [task.classes[code] for code in y_true[is_error]]
    return Selected(dataset, rows[is_error].tolist(), description, labels)
