from pathlib import Path

from pydantic import TypeAdapter

from faultline.annotation.store import read_answers
from faultline.config.mechanisms import Inquiry
from faultline.data.results import write_result
from faultline.errors import FaultlineError, suggestion
from faultline.mechanisms.answers import Answer
from faultline.mechanisms.cases import Casebook, from_answers, load_casebook
from faultline.mechanisms.plan import purchase
from faultline.mechanisms.study import Study
from faultline.mechanisms.tables import study_tables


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


def plan_purchase(inquiry: Inquiry, store: Path | None, cases: list[Path], plan: Path) -> None:
    answers = read_answers(store) if store and not cases else []
    write_result(purchase(_casebook(cases, answers, inquiry), inquiry).table(), plan)


def compare_mechanisms(
    inquiry: Inquiry,
    store: Path | None,
    cases: list[Path],
    names: list[str],
    simulated: list[Path],
    tables: list[Path],
) -> None:
    answers = read_answers(store) if store else []
    for path in simulated:
        answers = TypeAdapter(list[Answer]).validate_json(path.read_bytes())
    found = study_tables(Study(_casebook(cases, answers, inquiry), answers, inquiry), answers)
    for name, path in zip(names, tables, strict=True):
        write_result(found[name].assign(simulated=bool(simulated)), path)
