"""A table's scores count as true on a new population, and not once they or the features break."""

import numpy as np
import pytest
from scipy.special import expit

from faultline.stages.estimate.accuracy import estimate_accuracy
from faultline.stages.monitor.states import HarmDetector
from faultline.stats.estimation.estimator import ModelOutputs
from in_memory import task


def log_odds(features):
    """The truth, which the model knows. Far fewer are positive in the second region."""
    return 3 * features[:, 0] - 3 * features[:, 1]


def people(rng, n, in_second_region):
    features = np.column_stack(
        [rng.normal(size=n), rng.random(n) < in_second_region, rng.normal(size=(n, 3))]
    )
    return features, (rng.random(n) < expit(log_odds(features))).astype(int)


def scored(y_true, margins):
    return task(y_true, np.column_stack([0 * margins, margins]))


def estimates(rng, features, margins):
    """The monitor's and the headline's, neither of which sees a label."""
    old_features, old_labels = people(rng, 3000, 0.3)
    reference = scored(old_labels, log_odds(old_features))
    new = scored(np.full(len(margins), -1), margins)
    detector = HarmDetector(reference, old_features, 0.05, features=True)
    verdict = detector.judge(ModelOutputs(new.logits, features, new.ids, new.truth))
    headline = estimate_accuracy(reference, old_features, new, features, standardise=True)
    assert verdict.shifted
    return verdict.estimate, headline.estimate.value


def bayes_accuracy(features, margins):
    p = expit(log_odds(features))
    return np.where(margins > 0, p, 1 - p).mean()


@pytest.mark.parametrize("seed", range(3))
def test_a_new_population_keeps_its_true_accuracy(seed):
    rng = np.random.default_rng(seed)
    features, _ = people(rng, 2000, 1)
    margins = log_odds(features)
    expected = bayes_accuracy(features, margins)
    assert estimates(rng, features, margins) == pytest.approx([expected] * 2, abs=0.025)


@pytest.mark.parametrize("fault", ["moved", "of other rows"])
def test_scores_that_no_longer_follow_from_the_features_are_not_believed(fault):
    rng = np.random.default_rng(0)
    features, _ = people(rng, 2000, 0.6)
    margins = log_odds(features) + 4 if fault == "moved" else rng.permutation(log_odds(features))
    by_scores = expit(np.abs(margins)).mean()
    assert by_scores > bayes_accuracy(features, margins) + 0.15
    assert max(estimates(rng, features, margins)) < by_scores - 0.08
