"""How much of a loss does a verified repair win back, on data that it never saw?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import recall_score

from faultline.arrays import Array
from studies.common import stages
from studies.common.domains import Domain
from studies.common.models import Outputs
from studies.common.planted_features import FEATURES_BY_DOMAIN, Plant, plant_shortcut
from studies.common.results import Row, Verdict
from studies.new_data.shifts import draw_shifts

_MIN_HARM = 0.1
_AIMS = {"shift": 2 / 3, "shortcut": 0.8, "subgroup": 0.5}  # the share of the loss to win back


def _split_by_id(outputs: Outputs, rng: np.random.Generator) -> tuple[Array, Array]:
    """Rows to audit, and held-out rows of other ids."""
    ids = outputs.predictions.ids
    audited = (rng.random(ids.max() + 1) < 0.6)[ids]
    return np.flatnonzero(audited), np.flatnonzero(~audited)


def _balanced_accuracy(
    outputs: Outputs, repair: stages.Repaired | None = None, dataset: str = "old"
) -> float:
    y_true = outputs.predictions.truth
    y_pred = stages.predict_repaired(outputs, repair, dataset)
    return recall_score(y_true, y_pred, labels=np.unique(y_true), average="macro")


def _score_repair(
    fault: str, case: str, usual: Outputs, harmed: Outputs, repair: stages.Repaired | None
) -> Row:
    """`usual` and `harmed` are held-out data, without and with the fault."""
    usual_score = _balanced_accuracy(usual)
    harmed_score = _balanced_accuracy(harmed)
    return {
        "fault": fault,
        "case": case,
        "verified": repair is not None,
        "lost": usual_score - harmed_score,
        "gain": _balanced_accuracy(harmed, repair, "new") - harmed_score,
        "cost": usual_score - _balanced_accuracy(usual, repair),
    }


def _repair_shifts(domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    for shift in draw_shifts(domain, rng):
        reference, usual = map(shift.reference.take, _split_by_id(shift.reference, rng))
        candidate, harmed = map(shift.candidate.take, _split_by_id(shift.candidate, rng))
        distinct_ids = candidate.predictions.ids + 10**6  # from those of the reference
        candidate = Outputs(replace(candidate.predictions, ids=distinct_ids), candidate.embeddings)
        weights = next(stages.draw_selections(reference, candidate, rng)).weights
        repair = stages.repair_shift(reference, candidate, weights)
        yield _score_repair("shift", shift.name, usual, harmed, repair)


def _repair_shortcut(domain: Domain, case: str, plant: Plant, rng: np.random.Generator) -> Row:
    audit = plant_shortcut(domain, plant, "always", rng)
    with_feature = audit.model.evaluate(audit.samples, audit.y_true, audit.ids)
    without_feature = audit.model.evaluate(audit.clean_samples, audit.y_true, audit.ids)
    audited, held_out = _split_by_id(with_feature, rng)

    samples = [audit.samples[row] for row in audited]
    tested = stages.find_shortcuts(audit.model, samples, audit.ids[audited])
    edits = [edit for feature in tested if feature.verdict == "used" for edit in feature.edits]
    repair = stages.repair_shortcut(with_feature.take(audited), edits) if edits else None
    harmed = without_feature.take(held_out)
    row = _score_repair("shortcut", case, with_feature.take(held_out), harmed, repair)

    # With its feature a model may be near perfect, which no model is without it. So the loss is
    # measured against a model that never saw the feature.
    clean_samples = [audit.clean_samples[index] for index in held_out]
    attainable = audit.fit_clean_model().evaluate(clean_samples, audit.y_true[held_out])
    return row | {"lost": _balanced_accuracy(attainable) - _balanced_accuracy(harmed)}


def _repair_shortcuts(domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    features = list(FEATURES_BY_DOMAIN[domain.name].items())
    for index in rng.permutation(len(features))[:2]:
        case, feature = features[index]
        yield _repair_shortcut(domain, case, feature.plant, rng)


def _repair_subgroups(domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    kinds = domain.column("kind")
    labels = domain.labels_across_kinds
    for kind in rng.permutation(np.unique(kinds))[:5]:
        train, test = domain.split(rng, 0.5, 2500)
        model = domain.fit_rows(train[kinds[train] != kind], labels, rng)
        outputs = model.evaluate(domain.take(test), labels[test])
        in_subgroup = kinds[test] == kind
        audited, held_out = _split_by_id(outputs, rng)
        repair = stages.repair_subgroup(outputs.take(audited), in_subgroup[audited])
        usual = outputs.take(held_out[~in_subgroup[held_out]])
        harmed = outputs.take(held_out[in_subgroup[held_out]])
        yield _score_repair("subgroup", str(kind), usual, harmed, repair)


def run_trials(domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    yield from _repair_shifts(domain, rng)
    if domain.name in FEATURES_BY_DOMAIN:
        yield from _repair_shortcuts(domain, rng)
    if domain.name in ("digits", "clothes", "speech"):
        yield from _repair_subgroups(domain, rng)


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """Of the cases that lose 10 points or more. One with no verified repair wins back nothing."""
    harmful = runs[runs["lost"] >= _MIN_HARM].assign(won_back=runs["gain"] / runs["lost"])
    tables = [
        rows.groupby(["fault", "domain"]).agg(
            cases=("lost", "size"),
            verified=("verified", "sum"),
            lost=("lost", "median"),
            won_back=("won_back", "median"),
            cost=("cost", "median"),
        )
        for rows in (harmful, harmful.assign(domain="all"))
    ]
    return pd.concat(tables).reset_index()


def judge(runs: pd.DataFrame) -> Iterator[Verdict]:
    for row in summarise(runs).query("domain == 'all'").itertuples():
        measure = f"The loss to a {row.fault} that is won back"
        detail = (
            f"a median {row.won_back:.0%} in {row.cases} cases, at a median cost of "
            f"{100 * row.cost:.1f} points elsewhere"
        )
        yield Verdict(measure, row.won_back, _AIMS[row.fault], detail)
    useless = runs["gain"][runs["verified"]] <= 0
    yield Verdict.of_share("Verified repairs that are no better on fresh data", useless, 0.05)
