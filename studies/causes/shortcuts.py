"""Are planted features named where a model uses them, and only there?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from studies.common.domains import Domain
from studies.common.planted_features import (
    FEATURES_BY_DOMAIN,
    NO_FEATURE,
    TRAINING_SHARES,
    plant_shortcut,
)
from studies.common.results import Row, Verdict, count_outcomes
from studies.common.stages import find_shortcuts


def run_trials(domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    features = FEATURES_BY_DOMAIN[domain.name] | {"none": NO_FEATURE}
    for case, planted in features.items():
        for training in ["by chance"] if planted is NO_FEATURE else TRAINING_SHARES:
            audit = plant_shortcut(domain, planted.plant, training, rng)
            tested = find_shortcuts(audit.model, audit.samples, audit.ids)
            used = [feature for feature in tested if feature.verdict == "used"]
            yield {
                "case": case,
                "taught": training,
                "cost": audit.accuracy(audit.samples) - audit.accuracy(audit.clean_samples),
                "named": any(feature.kind in planted.kinds for feature in used),
                "accused": bool(used),
                "calls": sum(feature.model_calls for feature in tested),
                "said": "; ".join(f"{feature.name}: {feature.verdict}" for feature in tested),
            }


def _outcomes(runs: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Whether each costly feature was named, and whether each control was accused."""
    return runs["named"][runs["cost"] >= 0.1], runs["accused"][runs["taught"] == "by chance"]


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    counts = count_outcomes(_outcomes(runs), runs["case"]).fillna(0).astype(int)
    counts.columns = ["used", "named", "controls", "accused"]
    return counts.reset_index()


def judge(runs: pd.DataFrame) -> Iterator[Verdict]:
    named, accused = _outcomes(runs)
    max_calls = runs["calls"].max()
    yield Verdict.of_share("Shortcuts worth 10 points that are named", named, 0.9)
    yield Verdict.of_share("Models that ignore a feature and are accused", accused, 0.05)
    yield Verdict("The most model calls", float(max_calls), None, f"{max_calls:,}")
