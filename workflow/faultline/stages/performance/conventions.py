"""Try the common kinds of image preprocessing on labelled samples, and rank them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.stats import binomtest

from faultline.arrays import Array
from faultline.data.samples import Samples
from faultline.models.decision import Decision
from faultline.models.image_input import ImageInput
from faultline.models.model_input import load_sample
from faultline.models.network import Network
from faultline.models.spec import ModelSpec
from faultline.parallel import batches, ordered_map
from faultline.stages.performance.sanity import WiringNote
from faultline.stats.metrics import balanced_accuracy, roc_auc

CONFIGURED = "as configured"
# Samples seen by the end of a round, and conventions kept. The last only settles a close race.
_ROUNDS = ((24, 6), (72, 3), (200, 3), (1000, 3))
_DOUBTFUL = 0.1  # a gain in accuracy
_NOTABLE_GAIN = 0.02  # in balanced accuracy
_OTHER_SCALE = 20  # no threshold explains scores that spread this many times more, or less

# divide_by, then mean and std in RGB order.
_Scaling = tuple[float, list[float], list[float]]
_ANY: dict[str, _Scaling] = {
    "0 to 1": (255, [0], [1]),
    "0 to 255": (1, [0], [1]),
    "-1 to 1": (255, [0.5], [0.5]),
}
_GREY: dict[str, _Scaling] = {
    "MNIST mean and std": (255, [0.1307], [0.3081]),
    "-1024 to 1024": (255, [0.5], [1 / 2048]),
}
_COLOUR: dict[str, _Scaling] = {
    "ImageNet mean and std": (255, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    "0 to 255 less the ImageNet mean": (1, [123, 117, 104], [1]),
    "CIFAR mean and std": (255, [0.4914, 0.4822, 0.4465], [0.247, 0.243, 0.261]),
}


@dataclass
class Trial:
    name: str
    input: ImageInput
    chance: float  # the accuracy of always giving the commonest class
    ranks: Array  # of the true class among the scores, from 1, for the samples tried so far
    loss: float = 0  # their summed log loss
    truth: Array = field(default_factory=lambda: np.empty(0, int))
    log_odds: Array | None = None  # of the second class beyond the threshold, if there are two

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.ranks == 1))

    @property
    def merit(self) -> float:
        """The mean reciprocal rank, which tells close conventions apart sooner than accuracy."""
        return float(np.mean(1 / self.ranks))

    def settings(self) -> dict[str, Any]:
        return {key: getattr(self.input, key) for key in ("channels", "divide_by", "mean", "std")}

    def beats(self, other: "Trial") -> bool:
        """A sign test, strict because the best of many is being tested."""
        wins, losses = int(np.sum(self.ranks < other.ranks)), int(np.sum(self.ranks > other.ranks))
        return wins > losses and binomtest(wins, wins + losses, alternative="greater").pvalue < 0.01


def advice(trials: list[Trial]) -> str | None:
    """A sentence, if another convention clearly does better than the configured one."""
    best, given = trials[0], next(trial for trial in trials if trial.name == CONFIGURED)
    # A model whose classes are swapped would "gain" from any input that leaves it guessing.
    working = best.accuracy > best.chance + 0.2 * (1 - best.chance)
    worthwhile = best.accuracy - given.accuracy >= min(0.02, (1 - given.accuracy) / 4)
    if not (working and worthwhile and best.beats(given)):
        return None
    settings = ", ".join(f"{key}: {value}" for key, value in best.settings().items())
    return (
        f"`preprocess` looks wrong. On {len(best.ranks)} reference samples the model gets "
        f"{given.accuracy:.1%} right as configured, and {best.accuracy:.1%} with {best.name}: "
        f"`{settings}`."
    )


def _ranks_better(other: Trial, given: Trial) -> bool:
    """Whether another convention surely has the higher AUC, or the configured one has no skill."""
    if other.log_odds is None or given.log_odds is None:
        return True
    is_positive, ids = given.truth == 1, np.arange(len(given.truth))
    other_auc = roc_auc([(is_positive, np.nan_to_num(other.log_odds))], ids)
    given_auc = roc_auc([(is_positive, np.nan_to_num(given.log_odds))], ids)
    if other_auc is None or given_auc is None:
        return True
    return other_auc.compare(given_auc).difference.low > 0 or given_auc.interval().low <= 0.5


def _on_like_scale(other: Trial, given: Trial) -> bool:
    if other.log_odds is None or given.log_odds is None:
        return False
    if not (np.isfinite(given.log_odds).all() and np.isfinite(other.log_odds).all()):
        return False
    narrower, wider = sorted([other.log_odds.std(), given.log_odds.std()])
    return bool(wider < _OTHER_SCALE * narrower)


def _stands_in_for_threshold(trials: list[Trial], given: Trial) -> Trial | None:
    """The convention whose gain a threshold would give too, if none ranks the samples better.
    Another mean or std moves a linear model's scores just as another threshold would."""
    winners = [trial for trial in trials if trial.beats(given)]
    if any(_ranks_better(trial, given) for trial in winners):
        return None
    return next((trial for trial in winners if _on_like_scale(trial, given)), None)


def _threshold_note(other: Trial, given: Trial) -> WiringNote | None:
    """None where the gain is only on the commoner class, which a threshold may well give up."""
    ids = np.arange(len(given.truth))
    before, after = (
        balanced_accuracy(given.truth, np.where(trial.ranks == 1, given.truth, -1), ids).value
        for trial in (given, other)
    )
    if after - before < _NOTABLE_GAIN:
        return None
    return WiringNote(
        f"The `threshold` does not suit the scores. On {len(ids)} reference samples, balanced "
        f"accuracy is {before:.1%}, and {after:.1%} once the scores are moved, though they rank "
        f"the samples no better. Scaling the input as {other.name} moves them so.",
        threshold=True,
    )


def convention_note(trials: list[Trial]) -> WiringNote | None:
    """The advice, or a doubt where another convention is right more often but none works well."""
    best, given = trials[0], next(trial for trial in trials if trial.name == CONFIGURED)
    if sentence := advice(trials):
        if stand_in := _stands_in_for_threshold(trials, given):
            return _threshold_note(stand_in, given)
        return WiringNote(sentence)
    if not best.beats(given) or best.accuracy - given.accuracy < _DOUBTFUL:
        return None
    return WiringNote(
        f"Whether `preprocess` is right: the model gets {given.accuracy:.1%} right as configured "
        f"and {best.accuracy:.1%} with {best.name}, which is too poor to settle it. Confirm it "
        "against your training code.",
        doubt=True,
    )


def _conventions(given: ImageInput) -> dict[str, ImageInput]:
    grey = given.channels == "grey"
    scalings = _ANY | (_GREY if grey else _COLOUR)
    if "int" in given.dtype:
        scalings = {"0 to 255": _ANY["0 to 255"], "-128 to 127": (1, [128], [1])}
    found = {CONFIGURED: given}
    for channels in ("grey",) if grey else ("rgb", "bgr"):
        step = -1 if channels == "bgr" else 1
        for name, (divide_by, mean, std) in scalings.items():
            scaling = {"divide_by": divide_by, "mean": mean[::step], "std": std[::step]}
            changes: dict[str, Any] = {"channels": channels, **scaling}
            if (convention := replace(given, **changes)) != given:
                found[name if grey else f"{channels.upper()}, {name}"] = convention
    return found


def rank_conventions(
    spec: ModelSpec, given: ImageInput, decision: Decision, samples: Samples, threads: int
) -> list[Trial]:
    """The finalists, best first, with the configured one among them. Poor ones drop out early."""
    truth = decision.truth(samples)
    order = np.random.default_rng(0).permutation(np.flatnonzero(truth >= 0))
    network = Network(spec)
    chance = np.bincount(truth[order]).max() / len(order)
    trials = [Trial(name, form, chance, np.empty(0)) for name, form in _conventions(given).items()]

    def ranks(rows: Array) -> Array:
        pixels = [load_sample(given, samples, row) for row in rows]
        found = []
        for trial in trials:
            logits = decision.logits(network.run(trial.input.feed(pixels))[0], spec.scores)
            own = logits[np.arange(len(rows)), truth[rows]][:, None]
            with np.errstate(invalid="ignore"):
                loss = np.nan_to_num(np.logaddexp.reduce(logits - own, axis=1), nan=np.inf)
                log_odds = logits[:, 1] - logits[:, 0]
            # Ties and NaN count against it.
            found.append([np.sum(~(logits < own), axis=1), loss.clip(max=10), log_odds])
        return np.array(found)

    done = 0
    for until, kept in _ROUNDS:
        rows, done = order[done:until], until
        if until == _ROUNDS[-1][0] and not _close(trials):
            break
        if len(rows):
            parts = [rows[part] for part in batches(len(rows), 6)]
            found = np.dstack(list(ordered_map(ranks, parts, threads)))
            for trial, (new_ranks, loss, log_odds) in zip(trials, found, strict=True):
                trial.ranks = np.append(trial.ranks, new_ranks)
                trial.loss += loss.sum()
                trial.truth = np.append(trial.truth, truth[rows])
                if len(decision.classes) == 2:
                    earlier = np.empty(0) if trial.log_odds is None else trial.log_odds
                    trial.log_odds = np.append(earlier, log_odds)
            # With few classes, ranks are too coarse to drop a convention by them alone.
            safe = min(trials, key=lambda trial: trial.loss).name, CONFIGURED
            trials.sort(key=lambda trial: (-trial.merit, trial.loss))
            trials = [t for place, t in enumerate(trials) if place < kept or t.name in safe]
    return trials


def _close(trials: list[Trial]) -> bool:
    """Whether another convention leads in either measure, but not yet clearly."""
    leaders = trials[0].name, min(trials, key=lambda trial: trial.loss).name
    return set(leaders) != {CONFIGURED} and not advice(trials)
