"""The report's section on the labels that were asked for."""

import pandas as pd

from faultline.auditing import wording
from faultline.auditing.blocks import Block, Cell, Section, counted, ranged, table
from faultline.auditing.results import Results


def waiting_for(row: pd.Series) -> str:
    if not row["waiting"]:
        return "Too few of the answers name a class. Raise `labelling.budget`."
    return (
        f"It waits for {counted(row['waiting'], 'label')}. Fill in a copy of "
        f"labelling/{row['candidate']}.csv for `faultline import`, or start `faultline annotate`."
    )


def _verdict(row: pd.Series) -> str:
    if row["verdict"] == "waiting":
        return f"{row['candidate']} has too few labels so far. {waiting_for(row)}"
    skipped = row["answered"] - row["labelled"]
    said = wording.drawn_labels(
        row
    ) + f" That leaves out {counted(skipped, 'sample')} that nobody could label." * (skipped > 0)
    if row["waiting"]:
        return f"{said} {waiting_for(row)}"
    return f"{said} {wording.more_labels(row)}" if row["verdict"] == "undecided" else said


def _measure(name: str) -> Cell:
    return ranged(name, f"{name}_low", f"{name}_high")


def section(results: Results) -> Section:
    verdicts, rows = results.table("labelled_verdicts"), results.table("labelled_measures")
    said = [_verdict(row) for _, row in verdicts.iterrows()] or [
        "Every candidate is labelled already."
    ]
    if results.has("label_conflicts") and len(conflicts := results.table("label_conflicts")):
        said.append(
            f"For {counted(len(conflicts), 'sample')}, the dataset's table has another label than "
            "a person gave. The table's counts, and label_conflicts.csv lists both."
        )
    columns: dict[str, str | Cell] = {
        "Candidate": "dataset",
        "Subgroup": "subgroup",
        "Class": "class",
        "Labels": "n",
    }
    columns |= {name.capitalize(): _measure(name) for name in ("accuracy", "recall", "precision")}
    block = Block(
        "What do the labels show?",
        [
            "Doubtful samples and rare predictions were drawn more often, and each label is "
            "weighed to make up for that."
        ],
        table=table("labelled_measures.csv", rows, columns),
    )
    lead = [
        wording.drawn_labels(row).partition(". ")[0] + "."
        for _, row in verdicts.iterrows()
        if row["verdict"] != "waiting"
    ]
    return Section("Labelling", said, [block] * bool(len(rows)), lead=lead)
