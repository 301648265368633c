from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from faultline.auditing.tables import TableFile
from faultline.errors import FaultlineError, suggestion
from faultline.models.decision import Decision
from faultline.models.inference import make_predictor
from faultline.models.spec import load_spec
from faultline.stages.mechanisms.annotation.store import read_answers
from faultline.stages.mechanisms.answers import Answer
from faultline.stages.mechanisms.cases import Casebook, from_answers, load_casebook
from faultline.stages.mechanisms.config import Inquiry
from faultline.stages.mechanisms.interventions import Bench
from faultline.stages.mechanisms.purchase import purchase
from faultline.stages.mechanisms.rows import study_tables
from faultline.stages.mechanisms.study import Study


def _casebook(cases: list[Path], answers: list[Answer], inquiry: Inquiry) -> Casebook:
    if cases:
        return load_casebook(cases[0])
    book = from_answers(answers, inquiry)
    known = sorted({name for case in book.cases for name in (case.truth, case.predicted)})
    for name in (*inquiry.expected, *inquiry.classes) if known else ():
        if name not in known:
            raise FaultlineError(
                f"`mechanisms` names the class {name!r}, which no imported answer has. "
                f"{suggestion(name, known)}"
            )
    return book


def plan_purchase(inquiry: Inquiry, store: Path | None, cases: list[Path], plan: TableFile) -> None:
    answers = read_answers(store) if store and not cases else []
    plan.write(purchase(_casebook(cases, answers, inquiry), inquiry).table())


def compare_mechanisms(
    inquiry: Inquiry,
    store: Path | None,
    cases: list[Path],
    simulated: list[Path],
    decision: Decision | None,
    spec: list[Path],
    pictures: list[Path],
    tables: list[TableFile],
    threads: int,
) -> None:
    """With imported annotations there is no model, and so no experiment."""
    answers = read_answers(store) if store else []
    for path in simulated:
        answers = TypeAdapter(list[Answer]).validate_json(path.read_bytes())
    study = Study(_casebook(cases, answers, inquiry), answers, inquiry)
    if decision and any(row["verdict"] == "unexpected" for row in study.comparison):
        predict = make_predictor(load_spec(spec[0]), decision, threads)
        Bench(study, np.load(pictures[0], "r"), decision.classes, predict).try_unexpected()
    found = study_tables(study, answers)
    for table in tables:
        table.write(found[table.name.removeprefix("mechanisms/")].assign(simulated=bool(simulated)))
