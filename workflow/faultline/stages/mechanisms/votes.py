"""Aggregating workers' votes, and deciding when a question needs no more of them.

Votes count by majority, or after Dawid and Skene (Applied Statistics, 1979).
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.errors import FaultlineError, listing
from faultline.stages.mechanisms.answers import CANNOT_TELL, Answer, AnswersByTask, Task, Value
from faultline.stages.mechanisms.config import CHOICES, StudySettings, Workers

# Made-up votes of each worker on each true answer, so that a few real ones prove little.
_PRIOR_VOTES = 2.0
_PRIOR_ACCURACY = 0.75
_MAX_OPTIONS = 100
_MAX_ITERATIONS = 100
_DEFAULT_GOLD = {
    Task("relate", ("wheel", "bicycle")): "part_of",
    Task("relate", ("bird", "sparrow")): "has_kind",
    Task("relate", ("spoon", "cloud")): "unrelated",
    Task("relate", ("couch", "sofa")): "same",
    Task("relate", ("hand", "thumb")): "has_part",
    Task("relate", ("oak", "tree")): "kind_of",
}


class _EncodedVotes(NamedTuple):
    """Each is (n_votes,)."""

    items: Array
    workers: Array
    options: Array
    weights: Array


def aggregate_votes(
    votes: pd.DataFrame,
    *,
    method: Literal["dawid_skene", "majority"] = "dawid_skene",
    gold: Mapping[Any, object] | None = None,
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
    items = pd.Index(votes["item"].unique())
    votes = votes.drop_duplicates(["item", "worker"], keep="last")
    votes = votes[votes["answer"].notna() & ~votes["answer"].isin([CANNOT_TELL, ""])]
    weights = _vote_weights(votes)
    gold = {items.get_loc(item): answer for item, answer in (gold or {}).items() if item in items}
    options = pd.Index([*votes["answer"], *gold.values()]).unique()
    if len(options) > _MAX_OPTIONS:
        raise FaultlineError(f"The votes hold over {_MAX_OPTIONS} different answers. Merge some.")
    if not len(options):
        return pd.DataFrame({"item": items, "answer": None, "confidence": np.nan})

    encoded = _EncodedVotes(
        items=items.get_indexer(votes["item"]),
        workers=pd.factorize(votes["worker"])[0],
        options=options.get_indexer(votes["answer"]),
        weights=weights,
    )
    gold_items = np.array(list(gold), dtype=int)
    gold_options = options.get_indexer(list(gold.values()))
    counts = np.zeros((len(items), len(options)))
    np.add.at(counts, (encoded.items, encoded.options), weights)
    posterior = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-12)
    if method == "dawid_skene" and len(votes):
        blind_fit = _dawid_skene(posterior, encoded, gold_items[:0], gold_options[:0])
        power = _fit_tempering(blind_fit[gold_items], gold_options)
        log_odds = _dawid_skene(posterior, encoded, gold_items, gold_options)
        posterior = _softmax(power * log_odds)[:, : len(options)]
    posterior[gold_items] = np.eye(len(options))[gold_options]

    best = pd.DataFrame(
        {"answer": options[posterior.argmax(axis=1)], "confidence": posterior.max(axis=1)}
    )
    is_known = counts.any(axis=1) | np.isin(best.index, gold_items)
    best = best.where(pd.Series(is_known), axis=0)
    return best.assign(item=items)[["item", "answer", "confidence"]]


def _vote_weights(votes: pd.DataFrame) -> Array:
    if "confidence" not in votes:
        return np.ones(len(votes))
    weights: Array = pd.to_numeric(votes["confidence"].fillna(1), errors="coerce").to_numpy(float)
    if not ((weights >= 0) & (weights <= 1)).all():
        raise FaultlineError("A vote's confidence is not a number from 0 to 1. Rescale it.")
    return weights


def _softmax(log_odds: Array) -> Array:
    odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _dawid_skene(
    posterior: Array, votes: _EncodedVotes, gold_items: Array, gold_options: Array
) -> Array:
    """Log odds (n_items, n_options), by EM from `posterior`. Gold items keep their answers."""
    n_options = max(posterior.shape[1], 2)  # where all agree, they could still have said otherwise
    n_workers = votes.workers.max() + 1
    posterior = np.pad(posterior, [(0, 0), (0, n_options - posterior.shape[1])])
    prior = np.where(np.eye(n_options), _PRIOR_ACCURACY, (1 - _PRIOR_ACCURACY) / (n_options - 1))
    weights = votes.weights[:, None]
    for _ in range(_MAX_ITERATIONS):
        posterior[gold_items] = np.eye(n_options)[gold_options]
        confusion = np.tile(_PRIOR_VOTES * prior, (n_workers, 1, 1))  # worker, vote, true answer
        np.add.at(confusion, (votes.workers, votes.options), weights * posterior[votes.items])
        confusion /= confusion.sum(axis=1, keepdims=True)

        log_odds = np.tile(np.log(posterior.sum(axis=0) + 5), (len(posterior), 1))
        np.add.at(log_odds, votes.items, weights * np.log(confusion[votes.workers, votes.options]))
        previous = posterior
        posterior = _softmax(log_odds)
        if np.abs(np.delete(posterior - previous, gold_items, axis=0)).max(initial=0) < 1e-4:
            break
    return log_odds


def _fit_tempering(log_odds: Array, y_true: Array) -> float:
    """The power, up to 1, at which a fit blind to the gold answers predicts them best."""
    powers = np.geomspace(1, 0.02, 30)
    likelihoods = [_softmax(power * log_odds)[np.arange(len(y_true)), y_true] for power in powers]
    log_likelihoods = np.log(np.maximum(likelihoods, 1e-300)).sum(axis=1)
    return float(powers[log_likelihoods.argmax()])


class Consensus(NamedTuple):
    """What the votes on one question come to."""

    answer: str | None
    settled: bool  # it gets no more votes
    clear: bool  # by its lead, and not just because no more may be bought


def gold_questions(settings: StudySettings) -> dict[Task, str]:
    configured = {Task(gold.operation, gold.about): gold.answer for gold in settings.gold}
    return configured or dict(_DEFAULT_GOLD)


def find_consensus(answers: AnswersByTask, settings: StudySettings) -> dict[Task, Consensus]:
    """For every question that has votes, except the gold ones."""
    gold = gold_questions(settings)
    required_lead = _required_lead(answers, settings)
    consensus = {}
    for operation in CHOICES:
        tasks = [task for task in answers if task.operation == operation]
        if all(task in gold for task in tasks):
            continue
        for task, winner in zip(tasks, _winners(tasks, answers, gold), strict=True):
            if task in gold:
                continue
            # A judge's yes overturns what other operations found, so it must lead by one more.
            overturns = operation == "judge" and winner == "yes"
            lead = required_lead + 1 if overturns else required_lead
            consensus[task] = _assess_winner(winner, answers[task], lead, settings.workers)
    return consensus


def _required_lead(answers: AnswersByTask, settings: StudySettings) -> int:
    """How many votes the winner must lead by. Each multiplies the odds by right to wrong.

    Those come from gold questions, since Dawid and Skene's own confidence runs too high.
    """
    is_right = [
        answer.value == right_answer
        for task, right_answer in gold_questions(settings).items()
        for answer in answers.get(task, [])
        if answer.value != CANNOT_TELL
    ]
    n_right = sum(is_right)
    odds = (n_right + 4) / (len(is_right) - n_right + 1)  # 4 to 1 before any gold
    workers = settings.workers
    if odds <= 1:
        return workers.most
    required_log_odds = math.log(workers.certainty / (1 - workers.certainty))
    return min(workers.most, math.ceil(required_log_odds / math.log(odds) - 1e-9))


def _winners(tasks: list[Task], answers: AnswersByTask, gold: dict[Task, str]) -> list[str | None]:
    votes = pd.DataFrame(
        [
            (item, answer.worker, answer.value, answer.confidence)
            for item, task in enumerate(tasks)
            for answer in answers[task]
        ],
        columns=["item", "worker", "answer", "confidence"],
    )
    gold_by_item = {item: gold[task] for item, task in enumerate(tasks) if task in gold}
    winners = aggregate_votes(votes, gold=gold_by_item)["answer"]
    return [None if pd.isna(winner) else winner for winner in winners]


def _assess_winner(
    winner: str | None, votes: list[Answer], required_lead: int, workers: Workers
) -> Consensus:
    weights: dict[Value | None, float] = defaultdict(float)
    for vote in votes:
        if vote.value != CANNOT_TELL:
            weights[vote.value] += vote.confidence
    winner_weight = weights.pop(winner, 0)
    runner_up_weight = max(weights.values(), default=0)

    is_full = len(votes) >= workers.most
    leads = winner_weight - runner_up_weight >= min(required_lead, workers.most) - 1e-9
    clear = leads or (is_full and not runner_up_weight)
    settled = is_full or (len(votes) >= workers.start and clear)
    return Consensus(winner, settled, clear)
