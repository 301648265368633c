"""What holds for every verdict, on generated audits."""

from dataclasses import replace

import numpy as np
import pytest

from faultline.auditing.findings import SEVERITIES
from faultline.auditing.population import Population
from faultline.report.findings import gather_findings
from faultline.report.page import build_page
from faultline.report.summary import terminal_lines
from in_memory import (
    binary_logits,
    calibrated,
    drawn,
    findings_of,
    frame,
    gist,
    hard,
    judged,
    results_for,
    serious,
    stages_of,
)

REQUIRE = [{"metric": "recall", "at_least": 0.8, "by": "site"}]


def faulty(seed):
    """An audit with most kinds of finding: its datasets, and another model's."""
    rng = np.random.default_rng(seed)
    audited = {}
    compared = {}
    for name, harm in (("old", 0), ("new", rng.uniform(1, 4))):
        site = rng.choice(list("abc"), 600)
        ids = np.arange(600) // (1 + seed % 2)
        (task,) = compared[name] = calibrated(rng, 600, rng.uniform(0.15, 0.5), site=site, ids=ids)
        log_odds = 3 * (task.logits[:, 1] - task.truth * (harm + 3 * (site == "b")))
        audited[name] = [replace(task, logits=binary_logits(log_odds))]
    return audited, compared


def map_tasks(datasets, change):
    return {name: [change(tasks[0])] for name, tasks in datasets.items()}


def verdicts(audited, compared):
    return judged(audited, compared=compared, require=REQUIRE)


def highs(findings):
    return {(finding.kind, finding.dataset) for finding in findings if finding.severity == "high"}


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_rows_and_the_names_of_classes_change_nothing(seed):
    order = np.random.default_rng(seed).permutation(600)

    def shuffled(task):
        columns = {key: getattr(task, key)[order] for key in ("truth", "logits", "ids")}
        return replace(task, samples=task.samples.take(order), classes=["zebra", "ant"], **columns)

    before = verdicts(*faulty(seed))
    after = verdicts(*(map_tasks(side, shuffled) for side in faulty(seed)))
    assert len({finding.kind for finding in before}) >= 5
    renamed = [
        finding.summary.replace("“well”", "“zebra”").replace("“ill”", "“ant”") for finding in before
    ]
    assert renamed == [finding.summary for finding in after]
    assert [finding.severity for finding in before] == [finding.severity for finding in after]


@pytest.mark.parametrize("seed", range(4))
def test_one_repeated_id_or_one_more_label_removes_no_high_finding(seed):
    def repeated(task):
        return replace(task, ids=np.minimum(task.ids, task.ids.max() - 1))

    def less_labelled(task):
        return replace(task, truth=np.where(np.arange(600) == seed, -1, task.truth))

    whole = highs(verdicts(*faulty(seed)))
    assert whole <= highs(verdicts(*(map_tasks(side, repeated) for side in faulty(seed))))
    assert highs(verdicts(*(map_tasks(side, less_labelled) for side in faulty(seed)))) <= whole


@pytest.mark.parametrize("rows_an_id", [1, 5, 20])
def test_a_better_reference_or_a_worse_candidate_never_softens_a_finding(rows_an_id):
    rng = np.random.default_rng(rows_an_id)
    y_true = rng.integers(2, size=800)
    hardness = rng.random(800)
    ids = np.arange(800) // rows_an_id

    def rank(old, new):
        both = {
            "old": hard(y_true, hardness < old, ids=ids),
            "new": hard(y_true, hardness < new, ids=ids),
        }
        return min(
            (SEVERITIES.index(finding.severity) for finding in judged(both, only_gaps=True)),
            default=3,
        )

    ranks = np.array(
        [[rank(old, new) for new in (0.95, 0.9, 0.86, 0.8, 0.6)] for old in (0.9, 0.99, 0.998, 1)]
    )
    assert (np.diff(ranks, axis=0) <= 0).all()
    assert (np.diff(ranks, axis=1) <= 0).all()
    assert ranks.max() == 3
    assert ranks.min() == 0


@pytest.mark.parametrize("seed", range(3))
def test_the_findings_the_sections_and_the_terminal_agree(seed):
    audited, compared = faulty(seed) if seed else [faulty(0)[1]] * 2
    results = results_for(audited, compared, REQUIRE, skipped=frame("skipped"))
    findings = findings_of(results)
    page = build_page(
        results, stages_of(results), gather_findings(results, stages_of(results), []), Population()
    )
    page_text = " ".join(
        text for section in page.sections for block in section.blocks for text in block.sentences
    )
    page_text += " ".join(text for section in page.sections for text in section.verdicts)
    kinds = {finding.kind for finding in findings}
    assert ("clearly worse in" in page_text) == ("regression" in kinds) == bool(seed)
    assert ("is clearly off" in page_text) == ("miscalibrated" in kinds)
    assert ("unmet" in dict(page.checks)) == (
        ("requirement", "high") in {finding[:2] for finding in gist(findings)}
    )
    graded_lines = [(tone, line) for tone, line in terminal_lines(page) if tone]
    assert len(graded_lines) == min(len(findings), 10)
    assert all(
        any(finding.severity == tone and finding.title in line for finding in findings)
        for tone, line in graded_lines
    )


def many_candidates(rng, harm):
    sets = {f"set{i}": drawn(rng, 150, rng.uniform(0.2, 0.8), (0.95, 0.8)) for i in range(30)}
    return (
        {"old": drawn(rng, 600, 0.5, (0.95, 0.8))}
        | sets
        | {"set0": drawn(rng, 150, 0.5, (0.95, 0.8 - harm))}
    )


def many_subgroups(rng, harm):
    site = np.arange(8000) % 200
    recalls = (0.95 - harm * (site == 7), 0.8 - harm * (site == 7))
    return {
        "old": drawn(rng, 8000, rng.uniform(0.2, 0.8, 200)[site], recalls, site=site.astype(str))
    }


def many_labels(rng, harm):
    site = rng.choice(list("ab"), 800)
    return {
        name: [
            drawn(
                rng,
                800,
                0.1,
                (0.95, 0.8 - harm * (label == 3 and name == "new")),
                classes=[f"not {label}", str(label)],
                site=site,
            )[0]
            for label in range(14)
        ]
        for name in ("old", "new")
    }


@pytest.mark.parametrize(
    ("audit", "subject"),
    [(many_candidates, "set0"), (many_subgroups, "site=7"), (many_labels, "new")],
)
def test_among_many_a_sound_model_is_left_alone_and_a_clear_fault_is_found(audit, subject):
    """benchmarks/verdicts.py measures the same rates on many more audits."""
    assert (
        sum(bool(serious(judged(audit(np.random.default_rng(seed), 0)))) for seed in range(4)) <= 1
    )
    assert ("high", subject) in {
        finding[1:] for finding in gist(judged(audit(np.random.default_rng(0), 0.5)))
    }


def ordinary(rng, rows_an_id):
    """Scores, a site, a candidate and an equally good second model. An id's rows are copies."""

    def repeated(task):
        rows = np.arange(200).repeat(rows_an_id)
        return replace(
            task,
            samples=task.samples.take(rows),
            truth=task.truth[rows],
            logits=task.logits[rows],
            ids=rows,
        )

    def rescored(task):
        log_odds = 2.5 * rng.normal(2.5 * (task.truth - 0.5))
        return replace(task, logits=binary_logits(log_odds))

    audited = {
        name: calibrated(rng, 200, site=rng.choice(list("abc"), 200)) for name in ("old", "new")
    }
    return map_tasks(audited, repeated), map_tasks(map_tasks(audited, rescored), repeated)


@pytest.mark.parametrize("rows_an_id", [1, 4])
def test_a_sound_model_is_seldom_accused_by_all_kinds_together(rows_an_id):
    audits = (ordinary(np.random.default_rng(seed), rows_an_id) for seed in range(40))
    assert (
        sum(bool(serious(judged(audited, compared=compared))) for audited, compared in audits) <= 4
    )
