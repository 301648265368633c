"""Try the common conventions of image preprocessing on labelled samples, by successive halving."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.data.samples import Samples, load_samples
from faultline.models.decision import Decision
from faultline.models.image_input import ImageInput
from faultline.models.inference import count_label_disagreements
from faultline.models.network import Network
from faultline.models.spec import ModelSpec, load_spec
from faultline.parallel import batches, ordered_map
from faultline.stages.performance.conventions import CONFIGURED, common_conventions
from faultline.stages.performance.wiring import WiringNote, check_label_output, save_note
from faultline.stats.metrics import balanced_accuracy, roc_auc

_BATCH_SIZE = 6
_MAX_LOG_LOSS = 10
_MAX_LOG_ODDS = 100
_MIN_LOSS_GAIN = 0.02  # as a share of the loss. A linear model's differ only by rounding
_DOUBTFUL_GAIN = 0.1  # in accuracy
_NOTABLE_GAIN = 0.02  # in balanced accuracy
_MAX_SPREAD_RATIO = 20  # no threshold explains scores that spread this many times more, or less


class _Round(NamedTuple):
    n_samples: int  # tried by its end
    n_kept: int  # conventions
    only_if_close: bool = False


_ROUNDS = (_Round(24, 6), _Round(72, 3), _Round(200, 3), _Round(1000, 3, only_if_close=True))


@dataclass(frozen=True, eq=False)
class Trial:
    """How one convention has done on the samples tried so far."""

    name: str
    input: ImageInput
    chance: float  # the accuracy of always giving the commonest class
    is_binary: bool
    cut: float = 0.0  # the threshold, as log-odds
    y_true: Array = field(default_factory=lambda: np.empty(0, int))
    ranks: Array = field(default_factory=lambda: np.empty(0))  # of the true class, from 1
    log_odds: Array = field(default_factory=lambda: np.empty(0))  # beyond a binary threshold
    total_log_loss: float = 0

    def after(self, y_true: Array, logits: Array) -> "Trial":
        """With these further samples."""
        true_logits = logits[np.arange(len(y_true)), y_true][:, None]
        with np.errstate(invalid="ignore"):
            log_losses = np.logaddexp.reduce(logits - true_logits, axis=1)
            log_odds = logits[:, 1] - logits[:, 0]
        log_losses = np.nan_to_num(log_losses, nan=np.inf).clip(max=_MAX_LOG_LOSS)
        ranks = np.sum(~(logits < true_logits), axis=1)  # ties and NaN count against the true class
        return replace(
            self,
            y_true=np.append(self.y_true, y_true),
            ranks=np.append(self.ranks, ranks),
            log_odds=np.append(self.log_odds, log_odds),
            total_log_loss=self.total_log_loss + log_losses.sum(dtype=float),
        )

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.ranks == 1))

    @property
    def balanced_accuracy(self) -> float:
        y_pred = np.where(self.ranks == 1, self.y_true, -1)
        return balanced_accuracy(self.y_true, y_pred, np.arange(len(y_pred))).value

    @property
    def mean_reciprocal_rank(self) -> float:
        """It tells close conventions apart sooner than accuracy does."""
        return float(np.mean(1 / self.ranks))

    def without_threshold(self) -> "Trial":
        """Of a binary model, where it predicts the likelier class."""
        is_right = (self.log_odds + self.cut > 0) == self.y_true
        return replace(self, ranks=np.where(is_right, 1, 2))

    def settings(self) -> dict[str, object]:
        """As they are written under `preprocess`."""
        return {key: getattr(self.input, key) for key in ("channels", "divide_by", "mean", "std")}

    def beats(self, other: "Trial") -> bool:
        """A sign test on the samples that both saw, strict since the best of many is tested."""
        n_shared = min(len(self.ranks), len(other.ranks))
        gains = other.ranks[:n_shared] - self.ranks[:n_shared]
        wins = int(np.sum(gains > 0))
        losses = int(np.sum(gains < 0))
        if wins <= losses:
            return False
        return scipy.stats.binomtest(wins, wins + losses, alternative="greater").pvalue < 0.01


class _Race:
    """Tries conventions on labelled samples. None is run on a sample twice."""

    def __init__(self, spec: ModelSpec, decision: Decision, samples: Samples, threads: int) -> None:
        self._network = Network(spec)
        self._decision = decision
        self._samples = samples
        self._threads = threads
        self._logits: dict[tuple[str, int], Array] = {}  # by convention and sample
        self.y_true = decision.truth(samples)

    def _run_batch(self, trials: list[Trial], rows: list[int]) -> None:
        image_input = _configured(trials).input
        images = {row: image_input.load_sample(self._samples, row) for row in rows}
        for trial in trials:
            if new := [row for row in rows if (trial.name, row) not in self._logits]:
                outputs = self._network.run(trial.input.feed([images[row] for row in new]))[0]
                logits = self._decision.logits(outputs, self._network.spec.scores)
                self._logits.update(zip(product([trial.name], new), logits, strict=True))

    def extend(self, trials: list[Trial], rows: Array) -> list[Trial]:
        """The trials after these further samples."""
        if not len(rows):
            return trials
        row_batches = [rows[part].tolist() for part in batches(len(rows), _BATCH_SIZE)]
        list(ordered_map(partial(self._run_batch, trials), row_batches, self._threads))
        return [
            trial.after(
                self.y_true[rows], np.array([self._logits[trial.name, row] for row in rows])
            )
            for trial in trials
        ]

    def could_be_lost(self, trials: list[Trial], rows: Array) -> bool:
        """Whether another convention could beat the configured one by the end of these samples.

        It can gain only on those that the configured one gets wrong, which are usually few.
        """
        (configured,) = self.extend([_configured(trials)], rows)
        errors = rows[configured.ranks[-len(rows) :] > 1]
        at_best = self.extend(trials, errors)
        return any(trial.beats(_configured(at_best)) for trial in at_best)


def rank_conventions(
    spec: ModelSpec, configured: ImageInput, decision: Decision, samples: Samples, threads: int
) -> list[Trial]:
    """The finalists, best first, with the configured one among them. Poor ones drop out early."""
    race = _Race(spec, decision, samples, threads)
    y_true = race.y_true
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(y_true >= 0))
    chance = np.bincount(y_true[shuffled]).max() / len(shuffled)
    trials = [
        Trial(name, convention, chance, is_binary=len(decision.classes) == 2, cut=decision.cut)
        for name, convention in common_conventions(configured).items()
    ]
    n_tried = 0
    for round_ in _ROUNDS:
        rows = shuffled[n_tried : round_.n_samples]
        if not len(rows):
            break
        if round_.only_if_close and not (
            _is_close_race(trials) and race.could_be_lost(trials, rows)
        ):
            break
        trials = _survivors(race.extend(trials, rows), round_.n_kept)
        n_tried = round_.n_samples
    return trials


def _configured(trials: list[Trial]) -> Trial:
    return next(trial for trial in trials if trial.name == CONFIGURED)


def _lowest_loss(trials: list[Trial]) -> Trial:
    return min(trials, key=lambda trial: trial.total_log_loss)


def _survivors(trials: list[Trial], n_kept: int) -> list[Trial]:
    # With few classes, ranks are too coarse to drop a convention by them alone.
    protected = {_lowest_loss(trials).name, CONFIGURED}
    ranked = sorted(trials, key=lambda trial: (-trial.mean_reciprocal_rank, trial.total_log_loss))
    return ranked[:n_kept] + [trial for trial in ranked[n_kept:] if trial.name in protected]


def _is_close_race(trials: list[Trial]) -> bool:
    """Whether another convention leads in rank or in loss, but not yet clearly, or perhaps only
    because it moves the scores as another threshold would."""
    if recommend_convention(trials):
        return _substitute_for_threshold(trials, _configured(trials)) is not None
    leaders = {trials[0].name, _lowest_loss(trials).name}
    return leaders != {CONFIGURED}


def recommend_convention(trials: list[Trial]) -> str | None:
    """A sentence, if another convention clearly does better than the configured one."""
    best = trials[0]
    configured = _configured(trials)
    # A model whose classes are swapped would "gain" from any input that leaves it guessing.
    is_skilled = best.accuracy > best.chance + 0.2 * (1 - best.chance)
    min_gain = min(0.02, (1 - configured.accuracy) / 4)
    is_worthwhile = best.accuracy - configured.accuracy >= min_gain
    if not (is_skilled and is_worthwhile and best.beats(configured)):
        return None
    settings = ", ".join(f"{key}: {value}" for key, value in best.settings().items())
    return (
        f"`preprocess` looks wrong. On {len(best.ranks)} reference samples the model gets "
        f"{configured.accuracy:.1%} right as configured, and {best.accuracy:.1%} with "
        f"{best.name}: `{settings}`."
    )


def check_convention(trials: list[Trial]) -> WiringNote | None:
    """It is inconclusive where another convention is right more often, but none works well."""
    best = trials[0]
    configured = _configured(trials)
    if recommendation := recommend_convention(trials):
        if substitute := _substitute_for_threshold(trials, configured):
            return _threshold_note(substitute, configured)
        return WiringNote(recommendation)
    if not best.beats(configured) or best.accuracy - configured.accuracy < _DOUBTFUL_GAIN:
        return None
    return WiringNote(
        f"Whether `preprocess` is right: the model gets {configured.accuracy:.1%} right as "
        f"configured and {best.accuracy:.1%} with {best.name}, which is too poor to settle it. "
        "Confirm it against your training code.",
        is_inconclusive=True,
    )


def _substitute_for_threshold(trials: list[Trial], configured: Trial) -> Trial | None:
    """The convention whose gain a threshold would give too, if none separates the classes better.

    Another mean or std moves a linear model's scores just as another threshold would.
    """
    if not configured.is_binary:
        return None
    winners = [trial for trial in trials if trial.beats(configured)]
    without_threshold = configured.without_threshold()
    if configured.cut and not any(trial.beats(without_threshold) for trial in winners):
        return next(iter(winners), None)
    if any(_separates_better(trial, configured) for trial in winners):
        return None
    return next((trial for trial in winners if _has_similar_spread(trial, configured)), None)


def _separates_better(trial: Trial, configured: Trial) -> bool:
    """Whether a convention surely tells the classes apart better, wherever the threshold lies, or
    the configured one has no skill. The loss shows that on far fewer samples than the AUC does."""
    is_positive = configured.y_true == 1
    groups = np.arange(len(is_positive))
    auc = roc_auc([(is_positive, np.nan_to_num(configured.log_odds))], groups)
    if auc is None or auc.interval().low <= 0.5:
        return True
    configured_losses = _recalibrated_losses(configured)
    gains = configured_losses - _recalibrated_losses(trial)
    if gains.mean() < _MIN_LOSS_GAIN * configured_losses.mean():
        return False
    return bool(scipy.stats.ttest_1samp(gains, 0, alternative="greater").pvalue < 0.025)


def _recalibrated_losses(trial: Trial) -> Array:
    """Each sample's log loss after Platt scaling, which undoes a move or stretch of the scores."""
    from sklearn.linear_model import LogisticRegression  # slow to import

    log_odds = np.nan_to_num(trial.log_odds, posinf=_MAX_LOG_ODDS, neginf=-_MAX_LOG_ODDS)
    x = ((log_odds - log_odds.mean()) / (log_odds.std() or 1))[:, None]
    y_proba = LogisticRegression(C=100).fit(x, trial.y_true).predict_proba(x)
    return -np.log(y_proba[np.arange(len(x)), trial.y_true].clip(np.exp(-_MAX_LOG_LOSS)))


def _has_similar_spread(trial: Trial, configured: Trial) -> bool:
    if not (np.isfinite(configured.log_odds).all() and np.isfinite(trial.log_odds).all()):
        return False
    narrower, wider = sorted([trial.log_odds.std(), configured.log_odds.std()])
    return bool(wider < _MAX_SPREAD_RATIO * narrower)


def _threshold_note(substitute: Trial, configured: Trial) -> WiringNote | None:
    """None where the gain is only on the commoner class, which a threshold may well give up."""
    before = configured.balanced_accuracy
    after = substitute.balanced_accuracy
    if after - before < _NOTABLE_GAIN:
        return None
    return WiringNote(
        f"The `threshold` does not suit the scores. On {len(configured.y_true)} reference samples, "
        f"balanced accuracy is {before:.1%}, and {after:.1%} once the scores are moved. Scaling "
        f"the input as {substitute.name} moves them so, but another threshold would do as well.",
        blames_threshold=True,
    )


def try_preprocessing(
    decision: Decision, spec: Path, samples: Path, wiring_note: Path, threads: int
) -> None:
    """The job. It is not in jobs.py, whose jobs need not import onnxruntime."""
    model = load_spec(spec)
    reference = load_samples(samples)
    decision.check(model)
    note = check_label_output(*count_label_disagreements(model, decision, reference))
    if isinstance(model.input, ImageInput) and (decision.truth(reference) >= 0).any():
        trials = rank_conventions(model, model.input, decision, reference, threads)
        note = check_convention(trials) or note
    save_note(note, wiring_note)
