"""A study as the tables that users read."""

from itertools import accumulate

import pandas as pd

from faultline.auditing.interventions.flips import FLIP_COLUMNS
from faultline.stages.mechanisms.answers import Answer, Task
from faultline.stages.mechanisms.association import SCORES
from faultline.stages.mechanisms.concepts import concept, written
from faultline.stages.mechanisms.consensus import gold_questions
from faultline.stages.mechanisms.learned import frequent
from faultline.stages.mechanisms.study import Study
from faultline.stages.mechanisms.tree import imitating_tree

_EXAMPLES = 4


def _item(study: Study, task: Task) -> str:
    first = task.item[0].rpartition("#")[0] if task.operation in ("annotate", "verify") else ""
    keyed = study.book.cases and study.book.cases[0].position is not None
    return " | ".join([first if keyed and first else task.item[0], *task.item[1:]])


def _named(table: pd.DataFrame, name: str, extra: list[str]) -> pd.DataFrame:
    table = table.assign(concept=[written(one) for one in table["concept"]])
    keys = [key for key in ("class", "among", "group", "concept") if key in table]
    table = table.sort_values("typicality", ascending=False, kind="stable")
    return table[keys + SCORES + extra].rename(columns={"concept": name})


def comparison_table(study: Study) -> pd.DataFrame:
    rows = []
    for row in study.comparison:
        showing = study.evidence.present([row["concept"]])[:, 0]
        cases = (case for case, shows in zip(study.evidence.cases, showing, strict=True) if shows)
        names = [case.name for case in cases if case.predicted == row["class"]][:_EXAMPLES]
        rows.append(row | {"mechanism": written(row["concept"]), "examples": " | ".join(names)})
    first = ["class", "mechanism", "verdict", "expected", "waiting_for", "note"]
    return pd.DataFrame(
        rows, columns=[*first, *SCORES, "examples", "experiment", *FLIP_COLUMNS.split()]
    )


def implicit_errors(study: Study) -> pd.DataFrame:
    """Right predictions on which an unexpected mechanism is hot, those with nothing else first."""
    evidence, rows = study.evidence, []
    for name, (expected, _) in study.expected.items():
        own = [row for row in study.comparison if row["class"] == name]
        wrong = [row["concept"] for row in own if row["verdict"] == "unexpected"]
        sound = [row["concept"] for row in own if row["verdict"] in ("matched", "coarser", "finer")]
        excused = evidence.present(expected + sound).sum(axis=1)
        for case, hot, also in zip(evidence.cases, evidence.present(wrong), excused, strict=True):
            if case.truth == case.predicted == name and hot.any():
                shown = " | ".join(written(wrong[i]) for i in hot.nonzero()[0])
                rows.append((case.name, case.row, name, shown, bool(also)))
    table = pd.DataFrame(rows, columns=["image", "row", "class", "mechanism", "also_expected"])
    return table.sort_values("also_expected", kind="stable")


def ledger(study: Study, answers: list[Answer]) -> pd.DataFrame:
    """Every answer, also those that were since corrected or are about another model's map."""
    keys, gold = {case.key for case in study.book.cases}, gold_questions(study.inquiry)
    latest = {id(answer) for own in study.answered.values() for answer in own}
    rows = []
    for one, spent in zip(answers, accumulate(a.price for a in answers), strict=True):
        task = one.task
        about = task.operation not in ("annotate", "verify") or task.item[0] in keys
        said = one.value
        if not isinstance(said, str):
            said = " | ".join(
                f"{m.element} ({', '.join(m.attributes)})".removesuffix(" ()") for m in said
            )
        who = one.time, one.source, one.worker, task.operation, _item(study, task), said
        rows.append(
            (*who, one.confidence, task in gold, about and id(one) in latest, one.price, spent)
        )
    columns = ["time", "source", "worker", "operation", "item", "answer", "confidence", "gold"]
    return pd.DataFrame(rows, columns=[*columns, "used", "price", "spent"])


def concepts_table(study: Study) -> pd.DataFrame:
    """An annotated image that is left with no concept gets one blank row."""
    shown: dict[int, list[str]] = {}
    for one, rows in study.evidence.rows.items():
        for row in rows:
            shown.setdefault(row, []).append(str(one))
    listed = [
        (case.name, case.row, case.truth, case.predicted, name)
        for index, case in enumerate(study.evidence.cases)
        for name in shown.get(index, [""])
    ]
    return pd.DataFrame(
        listed, columns=["image", "row", "true_class", "predicted_class", "concept"]
    )


def terms_table(study: Study, answers: list[Answer]) -> pd.DataFrame:
    raw = pd.Series([m.element for a in answers if not isinstance(a.value, str) for m in a.value])
    rows = []
    for spelling, count in raw.value_counts().items():
        name = study.hierarchy.name(concept(spelling).element)
        rows.append(
            (spelling, name, count, " | ".join(sorted(study.hierarchy.above(name) - {name})))
        )
    return pd.DataFrame(rows, columns=["raw", "term", "mentions", "within"])


def study_tables(study: Study, answers: list[Answer]) -> dict[str, pd.DataFrame]:
    evidence, inquiry = study.evidence, study.inquiry
    concepts = frequent(evidence, inquiry)
    tree = evidence.present(concepts), list(map(written, concepts)), evidence.predicted
    waiting = [(task.operation, _item(study, task), count) for task, count in study.wanted.items()]
    status = {
        "goal": inquiry.goal,
        "decided": bool(evidence.cases) and not study.open_rows() and not study.wants_images(),
        "annotated": len(evidence.cases),
        "budget": float(inquiry.budget),
        "spent": float(sum(answer.price for answer in answers)),
    }
    return {
        "comparison": comparison_table(study),
        "typicality": _named(study.singles, "concept", ["q_value", "learned"]),
        "rules": _named(study.rules, "mechanism", []),
        "contrasts": _named(study.contrasts, "concept", ["q_value", "learned", "ruled_out"]),
        "tree": imitating_tree(*tree, inquiry.min_count),
        "implicit_errors": implicit_errors(study),
        "concepts": concepts_table(study),
        "terms": terms_table(study, answers),
        "waiting": pd.DataFrame(waiting, columns=["operation", "item", "answers"]),
        "ledger": ledger(study, answers),
        "status": pd.DataFrame([status]),
    }
