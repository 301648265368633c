"""A repair that mends only the probabilities does not pass for one that mends the errors."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from builders import call, write_config


@pytest.mark.parametrize(
    ("threshold", "headline"),
    [
        (0.5, "Only the probabilities are better"),
        (0.3, "Only the probabilities are clearly better"),
    ],
)
def test_a_better_brier_score_is_told_as_no_more_than_that(here, threshold, headline):
    """The logged log-odds are four times the true ones. Scaling moves no score past 0.5."""
    rng = np.random.default_rng(0)
    ill = rng.random(3000) < 0.5
    scores = expit(4 * 1.5 * rng.normal(1.5 * (ill - 0.5)))
    pd.DataFrame({"p": scores, "label": np.where(ill, "ill", "well")}).to_csv("t.csv", index=False)
    model = {"predictions": {"scores": "p"}, "classes": ["well", "ill"], "threshold": threshold}
    config = {
        "models": {"m": model},
        "datasets": {"d": {"table": "t.csv", "columns": {"label": "label"}}},
        "audits": {"a": {"model": "m", "reference": "d", "repair": {"margin": 0.1}}},
    }
    terminal = call("faultline", "run", write_config(config)).stdout
    report = Path("results/a/report.html").read_text("utf-8")
    for text in (terminal, Path("results/a/summary.md").read_text("utf-8"), report):
        assert headline in text and "A repair was verified" not in text
    assert "<td>only the probabilities are better</td>" in report  # beside the finding

    slope = pd.read_csv("results/a/repair/correction.csv")["slope"][0]
    changed = np.sum((expit(slope * logit(scores)) >= threshold) != (scores >= threshold))
    assert (f"It changes {changed} predictions" if changed else "changes no prediction") in terminal
