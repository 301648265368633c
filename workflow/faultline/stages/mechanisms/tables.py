"""A study as the tables that users read."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from decimal import Decimal
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from faultline.auditing.interventions.flips import FLIP_COLUMNS
from faultline.auditing.tables import frame_of
from faultline.stages.mechanisms.answers import Answer, Task, Value
from faultline.stages.mechanisms.concept_matrix import ConceptMatrix
from faultline.stages.mechanisms.concepts import format_mechanism, normalise_term
from faultline.stages.mechanisms.study import Study
from faultline.stages.mechanisms.votes import gold_questions
from faultline.stats.association import SCORES
from faultline.stats.proportions import proportion_interval

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

_N_EXAMPLES = 4
_MIN_IMAGES_FOR_TREE = 10
_IMAGE_OPERATIONS = ("annotate", "verify")  # their item starts with an image's key


def study_tables(study: Study, answers: list[Answer]) -> dict[str, pd.DataFrame]:
    """By their names in mechanisms/. `answers` are all, including those corrected since."""
    status = _Status(
        goal=study.settings.goal,
        decided=study.is_decided(),
        annotated=len(study.matrix.images),
        model_labelled=study.n_model_labelled,
        budget=float(study.settings.budget),
        spent=float(sum(answer.price for answer in answers)),
    )
    waiting = [
        _WaitingTask(task.operation, _format_item(study, task), n_answers)
        for task, n_answers in study.wanted.items()
    ]
    implicit_errors = _frame(_ImplicitError, _implicit_errors(study))
    return {
        "comparison": _comparison_table(study),
        "typicality": _by_typicality(study.single_concepts).drop(columns=["ruled_out", "certain"]),
        "rules": _by_typicality(study.rules).rename(columns={"concept": "mechanism"}),
        "contrasts": _by_typicality(study.contrasts),
        "tree": _frame(_Leaf, _surrogate_tree(study.matrix, study.settings.min_count)),
        "implicit_errors": implicit_errors.sort_values("also_expected", kind="stable"),
        "concepts": _frame(_ImageConcept, _image_concepts(study.matrix)),
        "terms": _frame(_Term, _terms(study, answers)),
        "waiting": _frame(_WaitingTask, waiting),
        "ledger": _frame(_LedgerEntry, _ledger(study, answers)),
        "status": _frame(_Status, [status]),
    }


def _frame(row_type: "type[DataclassInstance]", rows: Iterable[object]) -> pd.DataFrame:
    return frame_of(rows, [field.name.removesuffix("_") for field in fields(row_type)])


@dataclass(frozen=True)
class _Status:
    goal: str
    decided: bool
    annotated: int
    model_labelled: int
    budget: float
    spent: float


@dataclass(frozen=True)
class _WaitingTask:
    operation: str
    item: str
    answers: int


def _format_item(study: Study, task: Task) -> str:
    """With an image's name in place of its key. With no model, the key is the name already."""
    first, *rest = task.item
    images = study.image_set.images
    if task.operation in _IMAGE_OPERATIONS and images and images[0].position is not None:
        first = first.rpartition("#")[0] or first
    return " | ".join([first, *rest])


def _by_typicality(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(concept=[format_mechanism(mechanism) for mechanism in table["concept"]])
    return table.sort_values("typicality", ascending=False, kind="stable")


def _comparison_table(study: Study) -> pd.DataFrame:
    records = []
    for row in study.comparison:
        examples = study.matrix.images_showing(row.mechanism, row.class_name)[:_N_EXAMPLES]
        record: dict[str, object] = {
            "class": row.class_name,
            "mechanism": format_mechanism(row.mechanism),
            "verdict": row.verdict,
            "expected": row.expected,
            "waiting_for": row.waiting_for,
            "note": row.note,
            **row.scores,
            "examples": " | ".join(image.name for image in examples),
        }
        if row.experiment:
            record |= {"experiment": row.experiment.verdict, **row.experiment.cells()}
        records.append(record)
    columns = ["class", "mechanism", "verdict", "expected", "waiting_for", "note", *SCORES]
    columns += ["examples", "experiment", *FLIP_COLUMNS.split()]
    return pd.DataFrame(records, columns=columns)


@dataclass(frozen=True)
class _ImplicitError:
    """A right prediction on which an unexpected mechanism is salient."""

    image: str
    row: int | None
    class_: str
    mechanism: str
    also_expected: bool


def _implicit_errors(study: Study) -> Iterator[_ImplicitError]:
    for name, expectation in study.expectations.items():
        rows = [row for row in study.comparison if row.class_name == name]
        unexpected = [row.mechanism for row in rows if row.verdict == "unexpected"]
        valid = [row.mechanism for row in rows if row.verdict in ("matched", "coarser", "finer")]
        shows_unexpected = study.matrix.presence(unexpected)
        n_valid = study.matrix.presence(expectation.mechanisms + valid).sum(axis=1)
        for index, image in enumerate(study.matrix.images):
            shown = [unexpected[column] for column in np.flatnonzero(shows_unexpected[index])]
            if shown and image.true_class == image.predicted_class == name:
                mechanisms = " | ".join(map(format_mechanism, shown))
                yield _ImplicitError(image.name, image.row, name, mechanisms, bool(n_valid[index]))


@dataclass(frozen=True)
class _LedgerEntry:
    time: str
    source: str
    worker: str
    operation: str
    item: str
    answer: str
    confidence: float
    gold: bool
    used: bool
    price: Decimal
    spent: Decimal


def _ledger(study: Study, answers: list[Answer]) -> Iterator[_LedgerEntry]:
    """Every answer, also those that were since corrected or are about another model's map."""
    image_keys = {image.key for image in study.image_set.images}
    gold = gold_questions(study.settings)
    latest_ids = {id(answer) for latest in study.answers.values() for answer in latest}
    spent = Decimal(0)
    for answer in answers:
        task = answer.task
        is_relevant = task.operation not in _IMAGE_OPERATIONS or task.item[0] in image_keys
        spent += answer.price
        yield _LedgerEntry(
            time=answer.time,
            source=answer.source,
            worker=answer.worker,
            operation=task.operation,
            item=_format_item(study, task),
            answer=_format_value(answer.value),
            confidence=answer.confidence,
            gold=task in gold,
            used=is_relevant and id(answer) in latest_ids,
            price=answer.price,
            spent=spent,
        )


def _format_value(value: Value) -> str:
    if isinstance(value, str):
        return value
    mentions = (f"{mention.element} ({', '.join(mention.attributes)})" for mention in value)
    return " | ".join(text.removesuffix(" ()") for text in mentions)


@dataclass(frozen=True)
class _ImageConcept:
    image: str
    row: int | None
    true_class: str
    predicted_class: str
    concept: str


def _image_concepts(matrix: ConceptMatrix) -> Iterator[_ImageConcept]:
    """An annotated image that is left with no concept gets one blank row."""
    concepts_by_index: dict[int, list[str]] = {}
    for concept, indices in matrix.indices_by_concept.items():
        for index in indices:
            concepts_by_index.setdefault(index, []).append(str(concept))
    for index, image in enumerate(matrix.images):
        for text in concepts_by_index.get(index, [""]):
            yield _ImageConcept(
                image.name, image.row, image.true_class, image.predicted_class, text
            )


@dataclass(frozen=True)
class _Term:
    raw: str
    term: str
    mentions: int
    within: str


def _terms(study: Study, answers: list[Answer]) -> Iterator[_Term]:
    spellings = pd.Series([mention.element for answer in answers for mention in answer.mentions])
    for spelling, count in spellings.value_counts().items():
        term = study.hierarchy.canonical(normalise_term(spelling))
        broader_terms = sorted(study.hierarchy.ancestors(term) - {term})
        yield _Term(spelling, term, count, " | ".join(broader_terms))


@dataclass(frozen=True)
class _Leaf:
    rule: str
    class_: str
    images: int
    confidence: float
    agreement: float  # of the whole tree with the model, on held-out images
    agreement_low: float
    agreement_high: float
    baseline: float  # the agreement of always naming the commonest class


def _surrogate_tree(matrix: ConceptMatrix, min_count: int) -> list[_Leaf]:
    """A shallow decision tree on the concepts that imitates the model."""
    concepts = matrix.frequent_concepts(min_count)
    if len(matrix.images) < _MIN_IMAGES_FOR_TREE or not concepts:
        return []
    presence = matrix.presence(concepts)
    classes, y_model = np.unique(matrix.y_pred, return_inverse=True)
    tree = DecisionTreeClassifier(
        max_depth=3, min_samples_leaf=min_count, ccp_alpha=0.005, random_state=0
    )
    y_tree = cross_val_predict(tree, presence, y_model, cv=KFold(5, shuffle=True, random_state=0))
    agreement = proportion_interval(y_tree == y_model, np.arange(len(y_model)))
    baseline = np.bincount(y_model).max() / len(y_model)
    nodes = tree.fit(presence, y_model).tree_

    def leaves_under(node: int, conditions: list[str]) -> Iterator[_Leaf]:
        if nodes.children_left[node] >= 0:
            concept = format_mechanism(concepts[nodes.feature[node]])
            yield from leaves_under(nodes.children_right[node], [*conditions, concept])
            yield from leaves_under(nodes.children_left[node], [*conditions, f"no {concept}"])
            return
        class_shares = nodes.value[node, 0]
        yield _Leaf(
            rule=" & ".join(conditions) or "always",
            class_=classes[class_shares.argmax()],
            images=nodes.n_node_samples[node],
            confidence=class_shares.max(),
            agreement=agreement.value,
            agreement_low=agreement.low,
            agreement_high=agreement.high,
            baseline=baseline,
        )

    return list(leaves_under(0, []))
