"""How much of a loss does a verified repair win back, on data that it never saw?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import recall_score

from faultline.arrays import Array
from faultline.stages.repair.config import Repair
from faultline.stages.repair.corrections import Correction
from faultline.stages.repair.material import Material
from faultline.stages.repair.targets import Target
from faultline.stages.repair.verification import search
from studies.trials.domains import Domain, predictions_of
from studies.trials.labelling import drawn_weights
from studies.trials.planted import IN_IMAGES, PLANTS
from studies.trials.shifts import SHIFTS, Side
from studies.trials.shortcuts import planted_audit
from studies.trials.verdicts import Row, counted_share, measured

_HARMFUL = 0.1


def _part(side: Side, rows: Array) -> Side:
    task, vectors = side
    return predictions_of(task.truth[rows], task.logits[rows], task.ids[rows]), vectors[rows]


def _halves(side: Side, rng: np.random.Generator) -> tuple[Array, Array]:
    """Rows to audit, and fresh ones of other ids."""
    first = (rng.random(side[0].ids.max() + 1) < 0.6)[side[0].ids]
    return np.flatnonzero(first), np.flatnonzero(~first)


def _material(name: str, side: Side, weights: Array | None = None) -> Material:
    (task, vectors), rows = side, np.arange(len(side[1]))
    own = Material.of(name, task, vectors, rows, np.ones(len(rows)) if weights is None else weights)
    return replace(own, ids=task.ids)


def _repaired(
    parts: list[Material], among: Array | None = None, **pools: Material
) -> Correction | None:
    """The last part is the target, or its rows `among`."""
    data = Material.joined(parts)
    name = data.names[-1]
    target = (
        Target(name, data.datasets == name)
        if among is None
        else Target(name, among, subject="kind")
    )
    kept = search(data, [target], pools, Repair().margin, 0)[1]
    return kept.correction if kept else None


def _score(side: Side, correction: Correction | None = None) -> float:
    data = _material("", side)
    said = data.said(correction(data) if correction else data.logits)
    return recall_score(data.truth, said, labels=np.unique(data.truth), average="macro")


def _row(fault: str, case: str, usual: Side, harmed: Side, found: Correction | None) -> Row:
    """`usual` and `harmed` are fresh."""
    return {
        "fault": fault,
        "case": case,
        "verified": bool(found),
        "lost": _score(usual) - _score(harmed),
        "gain": _score(harmed, found) - _score(harmed),
        "cost": _score(usual) - _score(usual, found),
    }


def _shifts(name: str, domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    for one in SHIFTS[name](domain, rng) if name in SHIFTS else ():
        (old, usual), (new, harmed) = (
            [_part(side, rows) for rows in _halves(side, rng)] for side in (one.old, one.new)
        )
        new = replace(new[0], ids=new[0].ids + 10**6), new[1]
        weights = next(drawn_weights(replace(one, old=old, new=new), rng))
        candidate = _material("new", new, weights)
        pools = {"new": candidate.take(weights == 0)} if (weights == 0).any() else {}
        found = _repaired([_material("old", old), candidate.take(weights > 0)], None, **pools)
        yield _row("shift", one.name, usual, harmed, found)


def _shortcuts(name: str, domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    plants = list(PLANTS.get(name, IN_IMAGES).items())
    for case, (plant, _) in (plants[place] for place in rng.permutation(len(plants))[:2]):
        whole = planted_audit(name, domain, plant, "always", rng)
        sides = [
            whole.model.evaluate(own, whole.truth, whole.ids)
            for own in (whole.samples, whole.clean)
        ]
        old, fresh = _halves(sides[0], rng)
        audit = replace(whole, samples=[whole.samples[i] for i in old], ids=whole.ids[old])
        arms = [
            arm
            for one in audit.experiments().trials
            if one.outcome.verdict == "used"
            for arm in one.arms.values()
            if len(arm.rows)
        ]
        found = None
        if arms:
            rows, logits, vectors = (
                np.concatenate([getattr(arm, key) for arm in arms])
                for key in ("rows", "logits", "embeddings")
            )
            usual = _material("old", _part(sides[0], old))
            found = _repaired([usual, usual.changed(rows, logits, vectors)])
        row = _row("shortcut", case, _part(sides[0], fresh), _part(sides[1], fresh), found)
        # With its feature a model may be near perfect, which no model is without it.
        twin = whole.twin().evaluate([whole.clean[i] for i in fresh], whole.truth[fresh])
        yield row | {"lost": _score(twin) - _score(_part(sides[1], fresh))}


def _subgroups(name: str, domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    kinds, labels = (
        domain.column("kind"),
        domain.finest if name == "speech" else domain.column("label"),
    )
    for kind in rng.permutation(np.unique(kinds))[:5]:
        fitted, audited = domain.split(rng, 0.5, 2500)
        fitted = fitted[kinds[fitted] != kind]
        model = domain.fit(domain.take(fitted), labels[fitted], int(rng.integers(2**32)))
        side, own = model.evaluate(domain.take(audited), labels[audited]), kinds[audited] == kind
        old, fresh = _halves(side, rng)
        found = _repaired([_material("old", _part(side, old))], own[old])
        yield _row(
            "subgroup",
            str(kind),
            _part(side, fresh[~own[fresh]]),
            _part(side, fresh[own[fresh]]),
            found,
        )


def trials(name: str, domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    yield from _shifts(name, domain, rng)
    yield from _shortcuts(name, domain, rng) if name != "census" else ()
    yield from _subgroups(name, domain, rng) if name in ("digits", "clothes", "speech") else ()


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    """Of the cases that lose 10 points or more. One with no verified repair wins back nothing."""
    harmful = runs[runs["lost"] >= _HARMFUL].assign(won_back=runs["gain"] / runs["lost"])
    how = {"cases": ("lost", "size"), "verified": ("verified", "sum"), "lost": ("lost", "median")}
    how |= {"won_back": ("won_back", "median"), "cost": ("cost", "median")}
    return pd.concat(
        own.groupby(["fault", "domain"]).agg(**how)
        for own in (harmful, harmful.assign(domain="all"))
    ).reset_index()


def verdicts(runs: pd.DataFrame) -> Iterator[Row]:
    aims = {"shift": 2 / 3, "shortcut": 0.8, "subgroup": 0.5}
    for row in summary(runs).query("domain == 'all'").itertuples():
        told = (
            f"a median {row.won_back:.0%} in {row.cases} cases, at a median cost of "
            f"{100 * row.cost:.1f} points elsewhere"
        )
        yield measured(
            f"The loss to a {row.fault} that is won back", row.won_back, aims[row.fault], told
        )
    yield counted_share(
        "Verified repairs that are no better on fresh data",
        runs["gain"][runs["verified"]] <= 0,
        0.05,
    )
