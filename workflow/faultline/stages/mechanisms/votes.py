"""Votes on items, aggregated by majority or after Dawid and Skene (Applied Statistics, 1979)."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.errors import FaultlineError, listing
from faultline.stages.mechanisms.answers import CANNOT_TELL

# Made-up votes of each worker on each true answer, so that a few real ones prove little.
_PRIOR_VOTES, _PRIOR_ACCURACY = 2.0, 0.75
_MOST_ANSWERS = 100


def aggregate_votes(
    votes: pd.DataFrame,
    *,
    method: Literal["dawid_skene", "majority"] = "dawid_skene",
    gold: Mapping[Any, Any] | None = None,
) -> pd.DataFrame:
    """`item, answer, confidence` for each item, from `item, worker, answer`.

    A column `confidence`, from 0 to 1, weighs the votes. A blank or "cannot tell" is no vote, and
    a worker's last vote on an item counts. `gold` maps items to their known answers. Dawid and
    Skene's confidence is too high where workers err together; `gold` tempers it.

    >>> votes = pd.DataFrame({"item": 1, "worker": ["a", "b", "c"], "answer": ["x", "y", "y"]})
    >>> aggregate_votes(votes)["answer"].tolist()
    ['y']
    """
    if missing := [name for name in ("item", "worker", "answer") if name not in votes]:
        raise FaultlineError(f"The votes lack the column {listing(missing)}. Add or rename it.")
    if method not in ("dawid_skene", "majority"):
        raise FaultlineError(f"method is {method!r}. Use dawid_skene or majority.")
    if votes[["item", "worker"]].isna().any(axis=None):
        raise FaultlineError("A vote has no item or no worker. Fill it in, or drop the row.")
    names = pd.Index(votes["item"].unique())
    votes = votes.drop_duplicates(["item", "worker"], keep="last")
    votes = votes[votes["answer"].notna() & ~votes["answer"].isin([CANNOT_TELL, ""])]
    weights = np.ones(len(votes))
    if "confidence" in votes:
        weights = pd.to_numeric(votes["confidence"].fillna(1), errors="coerce").to_numpy(float)
    if not ((weights >= 0) & (weights <= 1)).all():
        raise FaultlineError("A vote's confidence is not a number from 0 to 1. Rescale it.")
    known = {names.get_loc(item): said for item, said in (gold or {}).items() if item in names}
    options = pd.Index([*votes["answer"], *known.values()]).unique()
    if len(options) > _MOST_ANSWERS:
        raise FaultlineError(f"The votes hold over {_MOST_ANSWERS} different answers. Merge some.")
    if not len(options):
        return pd.DataFrame({"item": names, "answer": None, "confidence": np.nan})
    cast = names.get_indexer(votes["item"]), pd.factorize(votes["worker"])[0]
    said = options.get_indexer(votes["answer"])
    rows, truth = np.array(list(known), dtype=int), options.get_indexer(list(known.values()))
    counts = np.zeros((len(names), len(options)))
    np.add.at(counts, (cast[0], said), weights)
    belief = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-12)
    if method == "dawid_skene" and len(votes):
        fit = partial(_dawid_skene, belief, *cast, said, weights)
        power = _tempering(fit(rows[:0], truth[:0])[rows], truth)
        belief = _softmax(power * fit(rows, truth))[:, : len(options)]
    belief[rows] = np.eye(len(options))[truth]
    found = pd.DataFrame({"answer": options[belief.argmax(axis=1)], "confidence": belief.max(1)})
    found = found.where(pd.Series(counts.any(axis=1) | np.isin(found.index, rows)), axis=0)
    return found.assign(item=names)[["item", "answer", "confidence"]]


def _softmax(evidence: Array) -> Array:
    odds = np.exp(evidence - evidence.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _dawid_skene(
    belief: Array,
    item: Array,
    worker: Array,
    said: Array,
    weights: Array,
    rows: Array,
    truth: Array,
) -> Array:
    """Log odds (items, answers). The items in `rows` are held at their `truth`."""
    size = max(belief.shape[1], 2)  # where all agree, they could still have said otherwise
    belief = np.pad(belief, [(0, 0), (0, size - belief.shape[1])])
    prior = np.where(np.eye(size), _PRIOR_ACCURACY, (1 - _PRIOR_ACCURACY) / (size - 1))
    for _ in range(100):
        belief[rows] = np.eye(size)[truth]
        confusion = np.tile(_PRIOR_VOTES * prior, (worker.max() + 1, 1, 1))  # worker, said, true
        np.add.at(confusion, (worker, said), weights[:, None] * belief[item])
        confusion /= confusion.sum(axis=1, keepdims=True)
        evidence = np.tile(np.log(belief.sum(axis=0) + 5), (len(belief), 1))
        np.add.at(evidence, item, weights[:, None] * np.log(confusion[worker, said]))
        before, belief = belief, _softmax(evidence)
        if np.abs(np.delete(belief - before, rows, axis=0)).max(initial=0) < 1e-4:
            break
    return evidence


def _tempering(evidence: Array, truth: Array) -> float:
    """The power, up to 1, at which a fit blind to the gold answers predicts them best."""
    powers = np.geomspace(1, 0.02, 30)
    fits = [_softmax(power * evidence)[np.arange(len(truth)), truth] for power in powers]
    return float(powers[np.log(np.maximum(fits, 1e-300)).sum(axis=1).argmax()])
