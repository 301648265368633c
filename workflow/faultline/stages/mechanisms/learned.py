"""What a model has learned: single concepts, rules of up to three, and contrasts of groups."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.stages.mechanisms.concept_matrix import ConceptMatrix
from faultline.stages.mechanisms.concepts import ANYTHING, Concept
from faultline.stages.mechanisms.config import StudySettings
from faultline.stats.association import (
    SCORES,
    association_scores,
    fisher_p_values,
    typicality_table,
    with_q_values,
)

CONTRAST_GOALS = ("errors", "confusion", "subgroups")  # the goals that compare groups of images
# A concept is ruled out once it is clearly below `min_typicality` plus this. With no such margin,
# one that lies at the threshold would take answers for ever.
_INDIFFERENCE_MARGIN = 0.1
_MAX_RULE_CONCEPTS = 15  # rules are made of a class's commonest concepts


def is_ruled_out(typicality_high: Array | pd.Series, settings: StudySettings) -> Array:
    return np.asarray(typicality_high < settings.min_typicality + _INDIFFERENCE_MARGIN)


def _with_decisions(table: pd.DataFrame, settings: StudySettings, level: float) -> pd.DataFrame:
    """Adds the columns `learned` and `ruled_out`. A row with neither needs more images."""
    learned = (table["q_value"] <= level) & (table["typicality"] >= settings.min_typicality)
    ruled_out = ~learned & is_ruled_out(table["typicality_high"], settings)
    return table.assign(learned=learned, ruled_out=ruled_out)


def _improvement_p_values(specific: Array, general: Array, in_class: Array) -> Array:
    """For each column: among images that show `general`, does `specific` go with the class?"""
    return fisher_p_values(
        n_both=specific[in_class].sum(axis=0),
        n_with_concept=specific.sum(axis=0),
        n_in_class=general[in_class].sum(axis=0),
        n_images=general.sum(axis=0),
    )


def score_single_concepts(
    matrix: ConceptMatrix, classes: list[str], settings: StudySettings, level: float
) -> pd.DataFrame:
    """A row for each class and frequent concept.

    The column `certain` is Bonferroni's test. It holds the chance of any false row to `level`, as
    the verdict `unexpected` needs.
    """
    mechanisms = matrix.frequent_concepts(settings.min_count)
    presence = matrix.presence(mechanisms)
    table = typicality_table(presence, mechanisms, matrix.y_pred, classes)
    table = _with_decisions(table, settings, level)
    n_tests = len(table)
    table["certain"] = table["p_value"] * n_tests <= level

    # An attribute must tell more than the element that carries it, or "white" would follow "digit".
    # An attribute with no element is carried by all images on which any attribute was named.
    columns = [column for column, (concept,) in enumerate(mechanisms) if concept.attributes]
    elements = [mechanisms[column][0].element for column in columns]
    has_no_element = np.array([element == ANYTHING for element in elements], dtype=bool)
    all_attributes = [(concept,) for concept in matrix.indices_by_concept if concept.attributes]
    has_any_attribute = np.asarray(matrix.presence(all_attributes).any(axis=1))
    shows_element = matrix.presence([(Concept(element),) for element in elements])
    shows_attribute = presence[:, columns]
    shows_carrier = np.where(has_no_element, has_any_attribute[:, None], shows_element)
    shows_carrier |= shows_attribute

    improves = np.ones((len(classes), len(mechanisms)), dtype=bool)
    may_improve = np.ones_like(improves)
    for row, name in enumerate(classes):
        in_class = matrix.y_pred == name
        p_values = _improvement_p_values(shows_attribute, shows_carrier, in_class)
        improves[row, columns] = p_values * n_tests <= level
        scores = association_scores(shows_attribute[has_any_attribute], in_class[has_any_attribute])
        varies = ~np.isnan(scores.typicality) & (scores.prevalence < 1)
        is_open = ~is_ruled_out(scores.typicality_high, settings)
        may_improve[row, columns] = has_no_element & varies & is_open
    table["learned"] &= improves.ravel()
    table["ruled_out"] |= ~(improves | may_improve).ravel()
    return table


def mine_rules(
    matrix: ConceptMatrix, classes: list[str], settings: StudySettings, level: float
) -> pd.DataFrame:
    """Conjunctions in which each concept adds to the others (Webb, Machine Learning, 2007)."""
    frequent = matrix.frequent_concepts(settings.min_count)
    concepts = [concept for (concept,) in frequent if not concept.attributes]
    presence = matrix.presence([(concept,) for concept in concepts])
    n_tests = len(classes) * (math.comb(len(concepts), 2) + math.comb(len(concepts), 3))

    def shows_all(itemsets: Array) -> Array:
        """(n_images, n_itemsets), from the concepts' columns (n_itemsets, size)."""
        return np.asarray(presence[:, itemsets].all(axis=2))

    tables = []
    for name in classes:
        in_class = matrix.y_pred == name
        by_count = np.argsort(-presence[in_class].sum(axis=0), kind="stable")
        commonest = np.sort(by_count[:_MAX_RULE_CONCEPTS])
        for size in (2, 3):
            itemsets = np.array(list(combinations(commonest, size)), dtype=int).reshape(-1, size)
            support = presence[in_class][:, itemsets].all(axis=2).sum(axis=0)
            itemsets = itemsets[support >= settings.min_count]
            if not len(itemsets):
                continue
            shows_rule = shows_all(itemsets)
            p_values = []
            for left_out in range(size):
                shows_rest = shows_all(np.delete(itemsets, left_out, axis=1))
                p_values.append(_improvement_p_values(shows_rule, shows_rest, in_class))
            is_productive = np.max(p_values, axis=0) * n_tests <= level
            if is_productive.any():
                rules = [tuple(concepts[i] for i in itemset) for itemset in itemsets[is_productive]]
                scores = association_scores(shows_rule[:, is_productive], in_class)
                tables.append(scores.to_frame(**{"class": name, "concept": rules}))
    table = pd.concat(tables) if tables else pd.DataFrame(columns=["class", "concept", *SCORES])
    return table[table["typicality"] >= settings.min_typicality]


class _Contrast(NamedTuple):
    """One group of images, to be told apart from the rest of a population."""

    population: str
    group: str
    in_population: Array
    in_group: Array


def _contrasts_of_goal(matrix: ConceptMatrix, classes: list[str], goal: str) -> Iterator[_Contrast]:
    y_true = np.array([image.true_class for image in matrix.images], dtype=object)
    subgroups = np.array([image.subgroup for image in matrix.images], dtype=object)
    y_pred = matrix.y_pred
    for name in classes:
        if goal == "subgroups":
            for value in sorted(set(subgroups)):
                yield _Contrast(f"predicted {name}", value, y_pred == name, subgroups == value)
        elif goal == "errors":
            yield _Contrast(f"true {name}", "wrong", y_true == name, y_pred != name)
            yield _Contrast(f"true {name}", "right", y_true == name, y_pred == name)
        elif goal == "confusion":
            population = (y_true == name) & np.isin(y_pred, classes)
            for other in classes:
                yield _Contrast(f"true {name}", f"predicted {other}", population, y_pred == other)


def score_contrasts(
    matrix: ConceptMatrix, classes: list[str], settings: StudySettings, level: float
) -> pd.DataFrame:
    """Which concepts tell the goal's groups apart. It is empty for a goal with no groups."""
    mechanisms = matrix.frequent_concepts(settings.min_count)
    presence = matrix.presence(mechanisms)
    tables = []
    for contrast in _contrasts_of_goal(matrix, classes, settings.goal):
        rows = contrast.in_population
        scores = association_scores(presence[rows], contrast.in_group[rows])
        table = scores.to_frame(among=contrast.population, group=contrast.group, concept=mechanisms)
        tables.append(table[table["images"] >= settings.min_count])
    if tables:
        table = pd.concat(tables, ignore_index=True)
    else:
        table = pd.DataFrame(columns=["among", "group", "concept", *SCORES])
    return _with_decisions(with_q_values(table), settings, level)
