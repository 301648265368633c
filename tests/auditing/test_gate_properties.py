"""What holds of the gate whichever stages run, on drawn audits that go through the real jobs."""

import json
import re
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pytest

from faultline.auditing.findings import SEVERITIES
from faultline.auditing.grading import worst
from faultline.auditing.harm.verdict import judge_harm
from faultline.auditing.population import Population
from faultline.auditing.tables import TableFile
from faultline.config.verdicts import Requirement
from faultline.models.decision import Decision
from faultline.report.findings import gather_findings
from faultline.report.page import build_page
from faultline.report.summary import markdown, terminal_lines
from faultline.runner.outputs import STAGES, TABLES
from faultline.stages.estimate.jobs import estimate_candidates
from faultline.stages.labelling.design import Selection, draw, select_samples
from faultline.stages.labelling.jobs import VerdictRow
from faultline.stages.labelling.measures import compare_with_reference, weighted_measures
from faultline.stages.monitor.jobs import watch_windows
from faultline.stages.monitor.stage import Monitor
from faultline.stages.requirements.jobs import judge_requirements
from faultline.stages.requirements.plan import Basis, ResolvedRequirement, required_classes
from faultline.stages.shift.attribution import class_mix
from faultline.stages.shift.jobs import ClassMixRow
from faultline.stages.shift.subsample import subsample_test
from faultline.stages.shift.tables import ShiftTest, decide, result_rows, summary_table
from in_memory import MEASURES, frame, results_for, task

OPTIONAL = ("shift", "labelling", "monitor")
WINDOW, WINDOWS = 150, 4
FAULTS = ("none", "mix", "lean", "dead", "noise", "labels")


def selected(weights):
    """Labels with these weights, that were not drawn along a line."""
    return Selection(np.flatnonzero(weights), weights, np.full(len(weights), np.nan), covers=True)


def generate(rng, fault="none", harmed=()):
    """A dataset and its embeddings. The fault is in the windows `harmed`."""
    hit = np.isin(np.arange(WINDOW * WINDOWS) // WINDOW, harmed)
    truth = (rng.random(len(hit)) < np.where(hit & (fault == "mix"), 0.1, 0.5)).astype(int)
    vectors = rng.normal(size=(len(hit), 4))
    vectors[:, 0] += 3 * (truth - 0.5)
    if fault == "lean":
        vectors[hit, :2] += rng.uniform(1, 3)
    odds = 3 * vectors[:, 0]
    if fault == "dead":
        odds[hit] = -20
    if fault == "noise":
        odds[hit] = rng.permutation(odds[hit])
    if fault == "labels":
        truth[hit & (vectors[:, 0] < 1.5)] = 0
    sex = rng.choice(["f", "m"], len(hit))
    return task(truth, np.column_stack([0 * odds, odds]), sex=sex), vectors


@dataclass
class InMemory:
    """Stands in for the files of predictions that a job loads."""

    files: dict
    spec = None

    def load(self, name):
        return self.files[name]

    def items(self):
        return iter(self.files.items())


class Audit:
    """One generated audit, which can be heard with any of the optional stages."""

    def __init__(self, seed, folder, harmed=None):
        self.rng, self.folder = np.random.default_rng(seed), folder
        harmed = harmed or [(0, 1, 2, 3), (0, 1), (2, 3)][self.rng.integers(3)]
        self.old, self.x = generate(self.rng)
        self.whole, self.y = generate(self.rng, FAULTS[seed % len(FAULTS)], harmed)
        self.given = self.rng.random(len(self.y)) < self.rng.choice([0, 0.5, 0.9])
        self.new = replace(self.whole, truth=np.where(self.given, self.whole.truth, -1))
        self.prediction_files = InMemory({"old": [self.old], "new": [self.new]})
        self.embeddings = [folder / "old.npy", folder / "new.npy"]
        for path, vectors in zip(self.embeddings, (self.x, self.y), strict=True):
            np.save(path, vectors)
        self.measured = results_for(self.prediction_files.files)
        self.verdicts = {}
        self.tables = {name: getattr(self, name)() for name in OPTIONAL}

    def file(self, name, rows=None):
        made = TableFile(self.folder / f"{name.replace('/', '-')}.csv", name, TABLES[name].columns)
        if rows is not None:
            made.write(rows)
        return made

    def files(self, tables):
        return {name: self.file(name, rows) for name, rows in tables.items()}

    def shift(self):
        result = subsample_test(self.x, self.y, repeats=1, subsample=300)
        self.size = result.effect_size.value
        test = ShiftTest("new", "subsample", "energy", "permutation")
        tests = summary_table([result_rows(test, result)])
        mix = class_mix(self.x, self.old.truth, self.y, (None, None), 0)
        shares = zip(
            self.old.classes, np.bincount(self.old.truth) / len(self.x), mix.shares, strict=True
        )
        return self.files(
            {
                "shift/tests": tests,
                "shift/verdicts": decide(tests, 0.05, 1),
                "shift/class_mix": [
                    ClassMixRow("new", *cells, mix.remaining, mix.explained) for cells in shares
                ],
                "shift/map": frame("shift/map", [("new", "reference", 2, 0, 0, 0.5, 0.5)]),
            }
        )

    def labelling(self):
        keys, budget = np.arange(len(self.y)), self.rng.choice([15, 50])
        drawn = draw(keys, self.new.predicted, self.new.confidence(), self.y, self.rng)
        answered = np.isin(
            keys, select_samples(keys, [drawn], budget, self.given, keys < 0, self.given).wanted
        )
        known = self.given | answered
        weights = select_samples(keys, [drawn], budget, self.given, answered, known).weights
        test = compare_with_reference(self.old, self.whole, selected(weights))
        return self.files(
            {
                "labelled_verdicts": [VerdictRow("new", 0, budget, known.sum(), test)],
                "labelled_measures": weighted_measures("new", self.whole, selected(weights)),
            }
        )

    def monitor(self):
        made = {name: self.file(name) for name in TABLES if name.startswith("monitor/")}
        settings, memo = Monitor(every=WINDOW), self.folder / "memo.json"
        watch_windows(
            self.prediction_files, settings, [], memo, "", self.embeddings, [], *made.values(), 1
        )
        return made

    def page(self, chosen):
        tables = dict(self.measured.tables)
        for name in chosen:
            tables |= self.tables[name]

        def if_made(name):
            return [tables[name]] if isinstance(tables.get(name), TableFile) else []

        (sizes := self.folder / "sizes.json").write_text(json.dumps({"new": self.size}))
        tables |= {name: self.file(name) for name in ("estimates", "assumptions", "requirements")}
        estimate_candidates(
            self.prediction_files, "old", "learned", [sizes], self.embeddings,
            if_made("shift/class_mix"), [self.file("score_shifts", tables["score_shifts"])],
            if_made("monitor/windows"),
            tables["estimates"], tables["assumptions"],
        )  # fmt: skip
        judge_requirements(
            requirements(
                {"metric": "auc", "at_least": 0.95},
                {"metric": "accuracy", "at_least": 0.88},
                {"metric": "recall", "at_least": 0.85, "by": "sex"},
            ),
            Basis("old"),
            *(self.file(name, tables[name]) for name in MEASURES),
            if_made("labelled_measures"),
            tables["requirements"],
        )
        results = replace(self.measured, tables=tables | {"skipped": frame("skipped")})
        results.scope.audit.candidates.append("new")
        running = ("performance", "requirements", "shift", "estimate", *chosen)
        stages = [stage for stage in STAGES if stage.name in running]
        population = Population(self.old.classes, {})
        page = build_page(results, stages, gather_findings(results, stages, []), population)
        self.verdicts[frozenset(chosen)] = judge_harm(results, "new")
        return page, results.table("requirements")


def requirements(*asked):
    decision = Decision(["well", "ill"])
    return [
        ResolvedRequirement(requirement, required_classes(requirement, decision))
        for requirement in map(Requirement.model_validate, asked)
    ]


@pytest.fixture(scope="module", params=range(12))
def pages(request, tmp_path_factory):
    """An audit's page and requirements, for every set of the optional stages."""
    audit = Audit(request.param, tmp_path_factory.mktemp("audit"))
    choices = product(*[((), (name,)) for name in OPTIONAL])
    return audit, {frozenset(sum(one, ())): audit.page(sum(one, ())) for one in choices}


def additions(pages):
    for chosen, name in product(pages, OPTIONAL):
        if name not in chosen:
            yield name, pages[chosen], pages[chosen | {name}]


def test_the_summary_the_findings_the_terminal_and_the_gate_agree(pages):
    for page, judged in pages[1].values():
        severities = sorted(finding.severity for finding in page.findings)
        summary, lines = markdown("a", page), terminal_lines(page)
        listed = re.findall(r"- \*\*(High|Medium|Low)\.\*\*", summary)
        assert sorted(word.lower() for word in listed) == severities
        assert sorted(tone for tone, _ in lines if tone) == severities
        assert page.headline in summary and ("", page.headline) in lines
        assert sum(each.fails("high") for each in page.findings) == listed.count("High")
        assert sum(each.fails("medium") for each in page.findings) == len(listed) - listed.count(
            "Low"
        )
        required = {one.severity for one in page.findings if one.kind == "requirement"}
        for outcome, severity in (("unmet", "high"), ("undecided", "medium")):
            assert (outcome in set(judged["verdict"])) == (severity in required)
        assert ("**Unmet.**" in summary) == ("high" in required)
        if any(one.kind == "drift" and one.severity == "high" for one in page.findings):
            assert not any("is steady." in line for line in page.lead)
        if any("stopped answering" in one.title for one in page.findings):
            assert "No shift was found" not in summary


def test_the_summary_and_the_findings_follow_the_verdict_on_harm(pages):
    audit, by_stages = pages
    for chosen, (page, _) in by_stages.items():
        verdict = audit.verdicts[chosen]
        grades = {finding.kind: finding.severity for finding in page.findings}
        assert grades.get("shift") == (verdict.severity if verdict.is_finding else None)
        assert worst(grades.get(kind, "low") for kind in ("shift", "drift")) == verdict.severity
        assert verdict.is_harmed or verdict.severity == "low"

        on_new_data = r"Without labels, |By \d+ labels, |new has \d+ windows"
        lines = [line for line in page.lead if re.match(on_new_data, line)]
        assert len(lines) >= len(chosen - {"shift"})
        assert all(line.endswith(verdict.sentence) for line in lines)
        if verdict.is_harmed:
            assert "No shift was found in new." not in page.lead
        if verdict.status in ("harmed", "not harmed"):
            assert not any(line.startswith("Harm on new") for line in page.unchecked)


def test_adding_a_stage_never_clears_an_unmet_requirement(pages):
    for _, (_, before), (_, after) in additions(pages[1]):
        assert set(after["verdict"][before["verdict"] == "unmet"]) <= {"unmet"}


def test_adding_a_stage_opens_the_gate_only_for_a_model_that_is_better(pages):
    """The gate fails on the worst severity. Labels speak of the whole, the monitor of the end."""
    audit, is_right = pages[0], pages[0].whole.truth == pages[0].whole.predicted
    usual = np.mean(audit.old.truth == audit.old.predicted)
    falls = {"labelling": usual - is_right.mean(), "monitor": usual - is_right[-WINDOW:].mean()}

    def gate(page):
        return min((SEVERITIES.index(one.severity) for one in page.findings), default=2)

    for name, (before, _), (after, _) in additions(pages[1]):
        if gate(after) > gate(before):
            assert falls.get(name, 1) < 0.15, name


def test_harm_in_the_last_window_decides_though_the_whole_dilutes_it(tmp_path):
    audit = Audit(FAULTS.index("labels"), tmp_path, harmed=(WINDOWS - 1,))
    audit.page(())
    audit.page(("monitor",))
    assert audit.verdicts[frozenset()].severity == "medium"
    watched = audit.verdicts[frozenset({"monitor"})]
    assert (watched.status, watched.severity, watched.basis) == ("harmed", "high", "monitor")


def test_drawn_labels_leave_an_unmet_auc_unmet(tmp_path):
    """They are weighted, and give no AUC of their own."""
    rng = np.random.default_rng(0)
    old, (new, _) = generate(rng)[0], generate(rng, "noise", range(WINDOWS))
    tables = results_for({"old": [old], "new": [new]}).tables
    weighted = weighted_measures("new", new, selected(rng.uniform(1, 3, len(new.ids))))
    names = (*MEASURES, "labelled_measures", "requirements")
    *files, judged = [TableFile(tmp_path / name, name, TABLES[name].columns) for name in names]
    for file in files:
        file.write(tables.get(file.name, weighted))
    asked = requirements({"metric": "auc", "at_least": 0.9})
    judge_requirements(asked, Basis("old"), *files[:-1], files[-1:], judged)
    assert list(judged.read()["verdict"]) == ["met", "unmet"]
