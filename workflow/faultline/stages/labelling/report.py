"""The report's section on the labels that were asked for."""

import pandas as pd

from faultline.auditing import performance_text
from faultline.auditing.blocks import Block, Cell, Section, counted, ranged, table
from faultline.auditing.harm.verdict import HarmVerdict, judge_harm
from faultline.auditing.results import Results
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
        summary_lines.append(f"{first_sentence}. {verdict.sentence}")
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
