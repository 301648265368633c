"""Adaptive sampling: what it saves, what it finds, and its intervals wherever it stops."""

import itertools
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from builders import results_of, rules_to_run, snakemake
from faultline.auditing.findings import Finding, NotChecked
from faultline.auditing.tables import read_result
from faultline.stages.regions.composition import Composition
from faultline.stages.regions.sampling import sample_triplets
from faultline.stages.regions.stage import Regions
from faultline.stages.regions.summary import preference
from faultline.stages.regions.triplet_sets import DrawnTriplets
from faultline.stages.regions.triplets import Group, draw_triplets
from faultline.stages.robustness.adaptive import (
    SamplingDesign,
    ShiftForecast,
    sample_sets,
    spread_order,
)
from faultline.stages.robustness.config import Robustness
from faultline.stages.robustness.figures import accuracy_figure
from faultline.stages.robustness.findings import findings
from faultline.stages.robustness.outcomes import CLEAN, BatchResult, Outcome
from faultline.stages.robustness.summary import breaking_points, noticed_sets, summarise
from faultline.stats.multiple_testing import alpha_share, sequential_sizes
from faultline.stats.proportions import paired_difference

HARMLESS = [0] * 5


class Simulated:
    """A model that is 90 % right. `drops` are each perturbation's true falls, by severity, on top
    of flips that go both ways. Those named in `visible` move the embeddings."""

    def __init__(self, seed, drops, visible=(), count=500, churn=0.01):
        rng = np.random.default_rng(seed)
        self.y_true = rng.integers(2, size=count)
        self.visible = visible
        right = rng.random(count) < 0.9
        self.clean = np.where(right, self.y_true, 1 - self.y_true)
        severities = list(range(1, 1 + max(map(len, drops.values()))))
        self.design = SamplingDesign(list(drops), severities, 0.05, 2, seed)
        self.y_preds = {}
        self.asked = Counter()
        for name, falls in drops.items():
            frailty = rng.random(count)
            for severity, fall in enumerate(falls, start=1):
                flips = frailty < np.where(right, (fall + churn) / 0.9, churn / 0.1)
                self.y_preds[name, severity] = self.clean ^ flips
        self._embeddings = rng.normal(size=(count, 2))
        self._logits = np.eye(2)[self.clean] * rng.random((count, 1))

    def _run_batch(self, name, severity, rows):
        self.asked.update((name, severity, row) for row in rows.tolist())
        embeddings = self._embeddings[rows] + 3 * (name in self.visible)
        return BatchResult(self.y_preds[name, severity][rows], embeddings, {})

    def sampled(self, with_forecast=True):
        rows = np.arange(len(self.y_true))
        return sample_sets(
            lambda requests: [self._run_batch(*request) for request in requests],
            self.design,
            self.y_true,
            self.clean,
            self._logits,
            ShiftForecast(self._embeddings, rows, rows, 0) if with_forecast else None,
            np.empty((len(rows), len(self.y_preds), 2)),
            64,
        )

    def full(self):
        return [Outcome(*key, y_pred.tolist()) for key, y_pred in self.y_preds.items()]

    def tables(self, outcomes, **subgroups):
        rows = np.arange(len(self.y_true))
        clean = Outcome(CLEAN, 0, self.clean.tolist())
        summary = summarise([clean, *outcomes], self.y_true, rows, {"all": rows} | subgroups)
        whole = summary[summary["subgroup"] == "all"]
        verdicts = [
            {"noticed": outcome.perturbation in self.visible if len(outcome.indices) else None}
            for outcome in outcomes[: len(self.y_preds)]
        ]
        return summary, noticed_sets(whole, verdicts, 0.05)


def findings_of(summary, noticed):
    return list(findings(results_of(robustness__summary=summary, robustness__noticed=noticed)))


def graded(summary, noticed):
    items = findings_of(summary, noticed)
    return [(item.title, item.severity) for item in items if isinstance(item, Finding)]


@pytest.mark.parametrize("total", [1, 32, 42, 43, 500, 10_000])
def test_the_looks_end_at_the_whole_and_the_early_ones_add_little_error(total):
    sizes = sequential_sizes(32, total)
    assert sizes == sorted(set(sizes)) and sizes[-1] == total
    *early, last = (alpha_share(look, len(sizes)) for look in range(len(sizes)))
    assert last == 1 and sum(early) == pytest.approx(0.2 if early else 0)


def test_a_first_look_is_spread_out_and_favours_no_sample():
    orders = np.array([spread_order(21, np.random.default_rng(seed)) for seed in range(1000)])
    assert (np.sort(orders) == np.arange(21)).all()
    assert np.diff(np.sort(orders[:, :8])).max() <= 5
    assert np.bincount(orders[:, :8].ravel()) / 1000 == pytest.approx(8 / 21, abs=0.06)


@pytest.fixture(scope="module")
def planted():
    drops = {f"harmless{n}": HARMLESS for n in range(12)}
    drops |= {"loud": [0.01, 0.2, 0.3, 0.4, 0.4], "quiet": [0, 0, 0, 0.15, 0.3]}
    model = Simulated(0, drops, visible=["loud"])
    return model, *model.tables(model.sampled(), first=np.arange(1))


def test_a_fifth_of_the_calls_gives_the_full_runs_findings_and_breaking_points(planted):
    model, summary, noticed = planted
    assert max(model.asked.values()) == 1 and len(model.asked) < 500 * len(model.y_preds) / 5
    assert len(graded(summary, noticed)) == 2
    assert graded(summary, noticed) == graded(*model.tables(model.full()))
    points = breaking_points(summary, 0.05).query("subgroup == 'all'").set_index("perturbation")
    assert points["breaking_point"].dropna().to_dict() == {"loud": 2, "quiet": 4}


def test_what_was_not_run_is_blank_and_says_so(planted):
    _, summary, noticed = planted
    skipped = summary[summary["status"] == "not_run"]
    assert set(skipped["subgroup"]) == {"all", "first"} and not skipped["n"].any()
    assert skipped[["accuracy", "drop", "drop_low", "macro_f1"]].isna().all(axis=None)
    assert noticed.query("status == 'not_run'")[["harmful", "noticed"]].isna().all(axis=None)
    assert not noticed.query("status != 'complete'")["noticed"].isin([False]).any()
    assert set(breaking_points(summary, 0.05).query("subgroup == 'first'")["status"]) == {"open"}
    few = summary.query("subgroup == 'all' and perturbation in ['clean', 'loud', 'harmless0']")
    (legend,) = accuracy_figure(few, noticed, 0.05).legends
    assert {"not run", "stopped early"} <= {text.get_text() for text in legend.get_texts()}


def test_harm_that_few_samples_did_not_show_as_shift_is_unchecked_and_no_accusation(planted):
    _, summary, noticed = planted
    stopped = noticed.assign(status=noticed["status"].replace("complete", "decided"))
    finding, line = sorted(
        findings_of(summary, stopped), key=lambda item: isinstance(item, NotChecked)
    )
    assert finding.subject == "loud" and "quiet" in line.text and "loud" not in line.text


def test_the_mean_over_all_sets_is_not_that_of_the_sets_that_were_run(planted):
    model, summary, _ = planted
    whole = np.mean([y_pred == model.y_true for y_pred in model.y_preds.values()])
    together = summary.query("subgroup == 'all' and perturbation == 'all'").iloc[0]
    assert together["accuracy_low"] < whole < together["accuracy_high"]
    run = summary.query("subgroup == 'all' and severity > 0 and n > 0")
    assert np.average(run["accuracy"], weights=run["n"]) < together["accuracy_low"]


def test_intervals_cover_wherever_a_set_stops_and_a_sound_model_is_not_accused():
    """Falls near the bar are those at which stopping depends most on luck."""
    rows = []
    widened_if_early = []
    accused = 0
    for seed in range(60):
        drops = {"a": [0.04, 0.07], "b": [0.02, 0.1], "c": [0, 0.05]}
        model = Simulated(seed, drops, visible=list(drops), count=200, churn=0.03)
        outcomes = model.sampled(with_forecast=False)
        summary, _ = model.tables(outcomes)
        rows.append(summary[1:-1].assign(true=np.ravel(list(drops.values()))))
        for outcome, high in zip(outcomes[:-1], summary["drop_high"][1:], strict=False):
            hits = (
                y_pred[outcome.indices] == model.y_true[outcome.indices]
                for y_pred in (model.clean, np.array(outcome.y_pred))
            )
            is_wider = high > paired_difference(*hits, outcome.indices).high + 1e-9
            widened_if_early.append(is_wider == (outcome.status != "complete"))
        sound = Simulated(seed, {name: [0, 0] for name in "ab"}, count=100, churn=0.09)
        accused += bool(graded(*sound.tables(sound.sampled(with_forecast=False))))
    table = pd.concat(rows)
    covered = table["true"].between(table["drop_low"], table["drop_high"])
    assert covered.groupby(table["status"] == "complete").mean().min() >= 0.95
    assert table["n"].nunique() == 4 and all(widened_if_early) and accused <= 3


def test_without_a_forecast_every_set_that_does_harm_runs_on_all_samples():
    model = Simulated(0, {"a": [0, 0.2, 0.4]}, visible=["a"], count=100)
    assert [outcome.status for outcome in model.sampled(with_forecast=False)[1:3]] == [
        "complete"
    ] * 2


@pytest.mark.parametrize("count", [1, 2, 33])
def test_few_samples_are_one_look_with_the_usual_intervals(count):
    model = Simulated(0, {"a": [0.5], "b": [0]}, count=count)
    sampled, full = (model.tables(outcomes)[0] for outcomes in (model.sampled(), model.full()))
    pd.testing.assert_frame_equal(sampled[:-1], full[:-1])


def test_adaptive_sampling_changes_only_the_defaults_that_were_not_given():
    search = Robustness(search={"samples": 30}).search
    in_full = Robustness(sampling="full").search
    assert (search.samples, search.budget, in_full.budget) == (30, 40, 100)
    tolerances = ({"sampling": "full"}, {}, {"tolerance": 0.01})
    assert [Regions(**keys).tolerance for keys in tolerances] == [0.01, 0.05, 0.01]


def sampled_regions(seed, lean, sizes=(100, 100)):
    """Class b truly holds 0.5 + `lean`. An id moves all its triplets alike. In place of its
    model calls, a triplet gets its turn."""
    rng = np.random.default_rng(seed)
    indices = np.vstack(
        [60 * g + draw_triplets(range(60), n, seed=seed + g) for g, n in enumerate(sizes)]
    )
    group_of = np.repeat(range(len(sizes)), sizes)
    groups = [Group("ab"[g > 0], {"site": str(g)}, [], 60) for g in range(len(sizes))]
    truth = np.tile(group_of[:, None] > 0, 3).astype(int)
    drawn = DrawnTriplets(
        ["a", "b"], groups, *(x.tolist() for x in (group_of, indices, indices, truth))
    )
    pull = rng.uniform(-0.15, 0.15, 60 * len(sizes))
    turns = itertools.count(1)

    def score(triplets):
        for rows in triplets:
            share = (0.3, 0.7)[rows[0] >= 60] + lean + pull[rows].mean() + rng.uniform(-0.05, 0.05)
            yield Composition(shares=np.array([1 - share, share]), model_calls=next(turns))

    compositions = sample_triplets(score, drawn, seed)
    return compositions, drawn.scored(compositions.shares, adaptive=True)


@pytest.mark.parametrize("lean", [0, 0.06])
def test_the_preferred_class_is_covered_wherever_the_triplets_stop(lean):
    stops = [sampled_regions(seed, lean)[1] for seed in range(40)]
    table = pd.concat(map(preference, stops)).query("`class` == 'b'")
    assert ((table["low"] <= 0.5 + lean) & (table["high"] >= 0.5 + lean)).mean() >= 0.95
    assert table["preferred"].mean() >= 0.9 if lean else table["preferred"].mean() <= 0.05
    assert all((scored.alpha_share < 1) == (len(scored.shares) < 200) for scored in stops)


def test_a_clear_preference_stops_early_and_the_other_triplets_are_blank():
    compositions, scored = sampled_regions(0, 0.1, sizes=(200, 200))
    skipped = np.isnan(compositions.shares[:, 0])
    assert len(scored.shares) == (~skipped).sum() <= 128
    assert not compositions.model_calls[skipped].any()


def test_the_first_look_has_even_the_rarest_class():
    compositions, _ = sampled_regions(0, 0, sizes=(1, 200, 200))
    assert 1 <= compositions.model_calls[0] <= 32


def run_both_ways(project, stage, settings):
    audit = {"model": "parity", "reference": "old"}
    modes = ("full", "adaptive")
    project["audits"] = {mode: audit | {stage: settings | {"sampling": mode}} for mode in modes}
    snakemake(project)
    return Path("results/adaptive/report.html").read_text("utf-8")


def both(name):
    return (read_result(Path(f"results/{mode}/{name}.csv")) for mode in ("full", "adaptive"))


def test_the_sets_that_a_run_completes_equal_the_full_runs(project):
    stage = {"perturbations": ["gaussian_noise", "jpeg", "gamma"], "search": {"samples": 2}}
    assert "Sampling was adaptive" in run_both_ways(project, "robustness", stage)
    full, ours = (table[:-1] for table in both("robustness/summary"))
    complete = ours["status"] == "complete"
    assert set(full["status"]) == {"complete"} and "not_run" in set(ours["status"])
    columns = ["n", "accuracy", "drop_low", "macro_f1", "nc", "tknp"]
    assert complete.sum() > 1 and np.allclose(ours[complete][columns], full[complete][columns])
    full, ours = (
        {*table[["perturbation", "severity", "row"]].itertuples(False)}
        for table in both("robustness/failures")
    )
    assert ours and ours < full
    assert not rules_to_run(project)


def test_the_triplets_that_a_run_scores_equal_the_full_runs(project):
    project["models"]["parity"]["threshold"] = 0.999  # so that it plainly prefers one class
    report = run_both_ways(project, "regions", {"triplets": 40, "tolerance": 0.05})
    assert "The preferred class was settled after" in report
    full, ours = (table["share"] for table in both("regions/composition"))
    assert ours.isna().any() and ours.dropna().equals(full[ours.notna()])
