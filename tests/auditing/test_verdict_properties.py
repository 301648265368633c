"""What holds for every verdict, on generated audits."""

from dataclasses import replace

import numpy as np
import pytest

from faultline.auditing.findings import SEVERITIES
from faultline.auditing.population import Population
from faultline.report.findings import hear
from faultline.report.headlines import terminal_lines
from faultline.report.page import build_page
from in_memory import (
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
    rng, ours, theirs = np.random.default_rng(seed), {}, {}
    for name, harm in (("old", 0), ("new", rng.uniform(1, 4))):
        site = rng.choice(list("abc"), 600)
        ids = np.arange(600) // (1 + seed % 2)
        (own,) = theirs[name] = calibrated(rng, 600, rng.uniform(0.15, 0.5), site=site, ids=ids)
        odds = 3 * (own.logits[:, 1] - own.truth * (harm + 3 * (site == "b")))
        ours[name] = [replace(own, logits=np.column_stack([0 * odds, odds]))]
    return ours, theirs


def each(datasets, change):
    return {name: [change(tasks[0])] for name, tasks in datasets.items()}


def verdicts(ours, theirs):
    return judged(ours, rival=theirs, require=REQUIRE)


def highs(findings):
    return {(one.kind, one.dataset) for one in findings if one.severity == "high"}


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_rows_and_the_names_of_classes_change_nothing(seed):
    order = np.random.default_rng(seed).permutation(600)

    def shuffled(own):
        columns = {key: getattr(own, key)[order] for key in ("truth", "logits", "ids")}
        return replace(own, samples=own.samples.take(order), classes=["zebra", "ant"], **columns)

    before, after = (
        verdicts(*faulty(seed)),
        verdicts(*(each(side, shuffled) for side in faulty(seed))),
    )
    assert len({one.kind for one in before}) >= 5
    renamed = [one.summary.replace("“well”", "“zebra”").replace("“ill”", "“ant”") for one in before]
    assert renamed == [one.summary for one in after]
    assert [one.severity for one in before] == [one.severity for one in after]


@pytest.mark.parametrize("seed", range(4))
def test_one_repeated_id_or_one_more_label_removes_no_high_finding(seed):
    def repeated(own):
        return replace(own, ids=np.minimum(own.ids, own.ids.max() - 1))

    def less_labelled(own):
        return replace(own, truth=np.where(np.arange(600) == seed, -1, own.truth))

    whole = highs(verdicts(*faulty(seed)))
    assert whole <= highs(verdicts(*(each(side, repeated) for side in faulty(seed))))
    assert highs(verdicts(*(each(side, less_labelled) for side in faulty(seed)))) <= whole


@pytest.mark.parametrize("rows_an_id", [1, 5, 20])
def test_a_better_reference_or_a_worse_candidate_never_softens_a_finding(rows_an_id):
    rng = np.random.default_rng(rows_an_id)
    truth, hardness, ids = rng.integers(2, size=800), rng.random(800), np.arange(800) // rows_an_id

    def rank(old, new):
        both = {
            "old": hard(truth, hardness < old, ids=ids),
            "new": hard(truth, hardness < new, ids=ids),
        }
        return min(
            (SEVERITIES.index(one.severity) for one in judged(both, only_gaps=True)), default=3
        )

    ranks = np.array(
        [[rank(old, new) for new in (0.95, 0.9, 0.86, 0.8, 0.6)] for old in (0.9, 0.99, 0.998, 1)]
    )
    assert (np.diff(ranks, axis=0) <= 0).all() and (np.diff(ranks, axis=1) <= 0).all()
    assert ranks.max() == 3 and ranks.min() == 0


@pytest.mark.parametrize("seed", range(3))
def test_the_findings_the_sections_and_the_terminal_agree(seed):
    ours, theirs = faulty(seed) if seed else [faulty(0)[1]] * 2
    results = results_for(ours, theirs, REQUIRE, skipped=frame("skipped"))
    results.audit["report"] = {"anonymous": False}
    found = findings_of(results)
    page = build_page(
        results, stages_of(results), hear(results, stages_of(results), []), Population()
    )
    said = " ".join(
        text for own in page.sections for block in own.blocks for text in block.sentences
    )
    said += " ".join(text for own in page.sections for text in own.verdicts)
    kinds = {one.kind for one in found}
    assert ("clearly worse in" in said) == ("regression" in kinds) == bool(seed)
    assert ("is clearly off" in said) == ("miscalibrated" in kinds)
    assert ("unmet" in dict(page.checks)) == (
        ("requirement", "high") in {one[:2] for one in gist(found)}
    )
    told = [(tone, line) for tone, line in terminal_lines(page) if tone]
    assert len(told) == min(len(found), 10)
    assert all(
        any(one.severity == tone and one.title in line for one in found) for tone, line in told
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
        one[1:] for one in gist(judged(audit(np.random.default_rng(0), 0.5)))
    }


def ordinary(rng, rows_an_id):
    """Scores, a site, a candidate and an equally good second model. An id's rows are copies."""

    def repeated(own):
        rows = np.arange(200).repeat(rows_an_id)
        return replace(
            own,
            samples=own.samples.take(rows),
            truth=own.truth[rows],
            logits=own.logits[rows],
            ids=rows,
        )

    def rescored(own):
        odds = 2.5 * rng.normal(2.5 * (own.truth - 0.5))
        return replace(own, logits=np.column_stack([0 * odds, odds]))

    ours = {
        name: calibrated(rng, 200, site=rng.choice(list("abc"), 200)) for name in ("old", "new")
    }
    return each(ours, repeated), each(each(ours, rescored), repeated)


@pytest.mark.parametrize("rows_an_id", [1, 4])
def test_a_sound_model_is_seldom_accused_by_all_kinds_together(rows_an_id):
    audits = (ordinary(np.random.default_rng(seed), rows_an_id) for seed in range(40))
    assert sum(bool(serious(judged(ours, rival=theirs))) for ours, theirs in audits) <= 4
