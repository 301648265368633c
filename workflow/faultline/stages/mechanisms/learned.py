"""The mechanisms that a model has learned: single concepts, and rules of up to three."""

import math
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.stages.mechanisms.association import SCORES, fisher, scores, typicality_table
from faultline.stages.mechanisms.concepts import ANYTHING, Concept, Mechanism
from faultline.stages.mechanisms.config import Inquiry
from faultline.stages.mechanisms.evidence import Evidence

# A concept is ruled out once it is clearly below the bar plus this. With no such margin, one that
# lies at the bar would take answers for ever.
_INDIFFERENCE = 0.1
_RULE_CONCEPTS = 15  # a class's commonest


def decided(table: pd.DataFrame, inquiry: Inquiry, level: float) -> pd.DataFrame:
    learned = (table["q_value"] <= level) & (table["typicality"] >= inquiry.min_typicality)
    return table.assign(learned=learned, ruled_out=~learned & is_ruled_out(table, inquiry))


def is_ruled_out(table: pd.DataFrame, inquiry: Inquiry) -> pd.Series:
    return table["typicality_high"] < inquiry.min_typicality + _INDIFFERENCE


def frequent(evidence: Evidence, inquiry: Inquiry) -> list[Mechanism]:
    return [(one,) for one, rows in evidence.rows.items() if len(rows) >= inquiry.min_count]


def _adds(whole: Array, rest: Array, inside: Array) -> Array:
    """p for each column: among images that show `rest`, does `whole` still go with the class?"""
    return fisher(whole[inside].sum(0), whole.sum(0), rest[inside].sum(0), rest.sum(0))


def single_concepts(
    evidence: Evidence, classes: list[str], inquiry: Inquiry, level: float
) -> pd.DataFrame:
    """`certain` holds the chance of any false one to `level`, as an accusation needs."""
    mechanisms = frequent(evidence, inquiry)
    present = evidence.present(mechanisms)
    table = decided(
        typicality_table(present, mechanisms, evidence.predicted, classes), inquiry, level
    )
    table["certain"] = table["p_value"] * len(table) <= level

    # An attribute must tell more than what carries it, or "white" would follow "digit".
    described: Any = evidence.present([(one,) for one in evidence.rows if one.attributes]).any(
        axis=1
    )
    columns = [i for i, (one,) in enumerate(mechanisms) if one.attributes]
    elements = [mechanisms[i][0].element for i in columns]
    alone = np.array([element == ANYTHING for element in elements], dtype=bool)
    own = present[:, columns]
    carriers = np.where(
        alone, described[:, None], evidence.present([(Concept(e),) for e in elements])
    )
    adds, might = np.ones((2, len(classes), len(mechanisms)), dtype=bool)
    for row, name in enumerate(classes):
        inside = evidence.predicted == name
        adds[row, columns] = _adds(own, carriers | own, inside) * len(table) <= level
        among = pd.DataFrame(scores(own[described], inside[described]))
        varies = among["typicality"].notna() & (among["prevalence"] < 1)
        might[row, columns] = alone & varies & ~is_ruled_out(among, inquiry)
    table["learned"] &= adds.ravel()
    table["ruled_out"] |= ~(adds | might).ravel()
    return table


def rules(evidence: Evidence, classes: list[str], inquiry: Inquiry, level: float) -> pd.DataFrame:
    """Conjunctions in which each concept adds to the others (Webb, Machine Learning, 2007)."""
    elements = [m for m in frequent(evidence, inquiry) if not m[0].attributes]
    present = evidence.present(elements)
    possible = len(classes) * (math.comb(len(elements), 2) + math.comb(len(elements), 3))
    tables = []
    for name in classes:
        inside = evidence.predicted == name
        common = np.sort(np.argsort(-present[inside].sum(axis=0), kind="stable")[:_RULE_CONCEPTS])
        for size in (2, 3):
            sets = np.array(list(combinations(common, size)), dtype=int).reshape(-1, size)
            sets = sets[present[inside][:, sets].all(axis=2).sum(axis=0) >= inquiry.min_count]
            if not len(sets):
                continue
            whole: Any = present[:, sets].all(axis=2)
            rests: Any = (
                present[:, np.delete(sets, left, axis=1)].all(axis=2) for left in range(size)
            )
            worst = np.max([_adds(whole, rest, inside) for rest in rests], axis=0)
            if (kept := worst * possible <= level).any():
                named = [tuple(elements[i][0] for i in members) for members in sets[kept]]
                found = {"class": name, "concept": named} | scores(whole[:, kept], inside)
                tables.append(pd.DataFrame(found))
    table = pd.concat(tables) if tables else pd.DataFrame(columns=["class", "concept", *SCORES])
    return table[table["typicality"] >= inquiry.min_typicality]
