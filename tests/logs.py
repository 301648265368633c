"""Made-up logs of predictions, and what a run would read from them, with no workflow."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit, softmax

from faultline.auditing.plan import Plan
from faultline.cli.main import main
from faultline.config.reading import read_yaml
from faultline.data.cell_cache import CellCache
from faultline.data.jobs import import_table
from faultline.models.jobs import choose_threshold, import_scores
from faultline.runner.config.loading import parse_config

CONFIG = Path("faultline.yaml")


def binary_log(n_rows=400, seed=0, prevalence=0.4):
    """A label, a calibrated score with three decimals, and one feature."""
    rng = np.random.default_rng(seed)
    y_true = (rng.random(n_rows) < prevalence).astype(int)
    y_proba = expit(2 * rng.normal(2 * y_true - 1) + logit(prevalence)).round(3).clip(0.001, 0.999)
    y_proba[y_proba == 0.5] = 0.501
    income = rng.uniform(500, 90_000, n_rows).round(2)
    return pd.DataFrame({"label": y_true, "score": y_proba, "income": income})


def multiclass_log(classes, n_rows=300, seed=0):
    """Labels, and probabilities in the order of `classes`."""
    rng = np.random.default_rng(seed)
    y_true = rng.integers(len(classes), size=n_rows)
    y_proba = softmax(2 * rng.normal(2 * np.eye(len(classes))[y_true]), axis=1)
    return np.array(classes)[y_true], y_proba


def init(table, *flags):
    """The exit status of `faultline init`. A DataFrame is saved as log.csv first."""
    if isinstance(table, pd.DataFrame):
        table.to_csv("log.csv", index=False)
        table = "log.csv"
    CONFIG.unlink(missing_ok=True)
    return main(["init", "--table", str(table), *flags])


def read_back(config=None):
    """Each dataset's predictions on the config's one task, through the jobs of a run."""
    plan = Plan(parse_config(config or read_yaml(CONFIG)))
    ((audit_name, audit),) = plan.config.audits.items()
    model = plan.config.models[audit.model]
    for name in audit.datasets:
        dataset = plan.config.datasets[name]
        samples = Path(plan.samples_file(name))
        scores = Path(plan.scores_file(audit.model, name))
        for path in (samples, scores):
            path.parent.mkdir(parents=True, exist_ok=True)
        cells = CellCache(samples.with_name("cells.npz"), saves=True)
        import_table(dataset, False, [], cells, samples)
        decision = plan.decision_without_threshold(audit.model)
        outputs = [scores, scores.with_name("logits.npy"), scores.with_name("decisions.npy")]
        import_scores(
            dataset, model.predictions, decision, [], CellCache(cells.file), samples, *outputs
        )
    if plan.threshold_dataset(audit.model):
        cuts = Path(plan.threshold_file(audit.model))
        cuts.parent.mkdir(parents=True, exist_ok=True)
        choose_threshold(plan.tuning_predictions(audit.model), audit.model, model.choice, cuts)
    files = plan.prediction_files(audit_name, audit.datasets)
    return {name: task for name, (task,) in files.items()}


def initialised(table, *flags):
    """The reference's predictions, as the config of `init` gives them. `check` must accept it."""
    assert init(table, *flags) == 0
    assert main(["check", str(CONFIG)]) == 0
    return read_back()["reference"]


def written_columns(dataset="reference"):
    return read_yaml(CONFIG)["datasets"][dataset]["columns"]
