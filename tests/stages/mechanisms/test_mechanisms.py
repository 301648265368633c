"""From answers to verdicts, and buying answers within a budget."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

from builders import ROOT, SHARED, call, needs_shared
from faultline.demo.digits import DIGIT_TRUTH
from faultline.demo.workers import SimulatedCrowd, simulate_study
from faultline.mechanisms import aggregate_votes, typicality
from faultline.stages.mechanisms.answers import Answer, Mention, Task
from faultline.stages.mechanisms.concepts import parse_mechanism
from faultline.stages.mechanisms.config import ErrorRates, StudySettings
from faultline.stages.mechanisms.images import ImageSet, StudyImage
from faultline.stages.mechanisms.study import Study
from faultline.stages.mechanisms.tables import study_tables
from faultline.stages.mechanisms.votes import gold_questions
from faultline.stats.association import association_scores
from studies.config import MechanismsExperiment
from studies.mechanisms.simulation import CONDITIONS, evaluate

FISH = SHARED / "data/fish_annotations"


@needs_shared
def test_typicality_matches_the_golden_values():
    lines = list(map(json.loads, (FISH / "fish_biased801.jsonl").read_text().splitlines()))
    elements = json.loads((FISH / "fish_biased801_elements.json").read_text())
    result = typicality(
        [elements[x["image"]] for x in lines], [x["predicted_label"] for x in lines]
    )
    expected = pd.read_csv(SHARED / "golden/concepts/expected.csv")
    result = result.set_index(["class", "concept"]).loc[
        zip(expected["predicted"], expected["concept"], strict=True)
    ]
    assert list(result["typicality"]) == pytest.approx(list(expected["phi"]), abs=1e-4)
    assert list(result["images"]) == list(expected["images"])


@needs_shared
def test_the_fish_report_names_face_grass_and_water(tmp_path):
    config = ROOT / "config/examples/fish.yaml"
    call("faultline", "import", config, FISH / "fish_biased801.jsonl", cwd=tmp_path)
    output = call("faultline", "run", config, cwd=tmp_path).stdout
    result = pd.read_csv(tmp_path / "results/examples/fish/mechanisms/comparison.csv")
    verdicts = result.set_index(["class", "mechanism"])["verdict"]
    for pair in (("tench", "face"), ("tench", "grass"), ("great_white_shark", "water")):
        assert verdicts[pair] == "unexpected" and f"“{pair[1]}”" in output
    assert verdicts["tench", "trout_body"] == "matched"


@needs_shared
def test_votes_on_real_birds():
    votes = pd.read_csv(SHARED / "data/crowd_votes/bluebirds_answer.csv").rename(
        columns={"question": "item"}
    )
    truth = pd.read_csv(SHARED / "data/crowd_votes/bluebirds_truth.csv", index_col=0)["truth"]

    def right(**options):
        result = aggregate_votes(votes, **options).set_index("item").loc[truth.index]
        return result.assign(right=result["answer"] == truth)

    assert right(method="majority")["right"].mean() == pytest.approx(0.76, abs=0.01)
    assert right()["right"].mean() >= 0.88
    gaps = [
        abs(t[36:].eval("confidence - right").mean())
        for t in (right(), right(gold=truth[:36].to_dict()))
    ]
    assert gaps[1] < gaps[0]


def test_votes_learn_whom_to_trust_and_weigh_confidence():
    rng = np.random.default_rng(0)
    truth, skills = rng.integers(3, size=300), [0.95, 0.95, 0.4, 0.4, 0.4, 0.4, 0.4]
    rows = [
        (i, w, t if rng.random() < s else (t + rng.integers(1, 3)) % 3)
        for i, t in enumerate(truth)
        for w, s in enumerate(skills)
    ]
    votes = pd.DataFrame(rows, columns=["item", "worker", "answer"])
    accuracy = {
        m: np.mean(aggregate_votes(votes, method=m)["answer"] == truth)
        for m in ("majority", "dawid_skene")
    }
    assert accuracy["dawid_skene"] > 0.92 > 0.88 > accuracy["majority"]
    few = pd.DataFrame(
        {
            "item": [1, 1, 1, 2],
            "worker": list("abca"),
            "answer": ["x", "y", "y", "cannot tell"],
            "confidence": [1, 0.3, 0.3, 1],
        }
    )
    for method in accuracy:
        result = aggregate_votes(few, method=method)
        assert result["answer"][0] == "x" and result.iloc[1, 1:].isna().all()
    assert aggregate_votes(few, gold={1: "y"})["answer"][0] == "y"


def test_scores_against_their_definitions_and_the_intervals_coverage():
    rng = np.random.default_rng(0)
    inside = np.arange(80) < 30
    present = rng.random((80, 1000)) < np.where(inside, 0.5, 0.1)[:, None]
    result = association_scores(present, inside)._asdict()
    first = present[:, 0]
    a, b = first.sum(), first[inside].sum()
    assert result["typicality"][0] == pytest.approx(np.corrcoef(first, inside)[0, 1])
    assert [
        result[k][0] for k in ("prevalence", "support", "confidence", "coverage", "lift")
    ] == pytest.approx([a / 80, b / 80, b / a, b / 30, 80 * b / (a * 30)])
    assert result["p_value"][0] == pytest.approx(
        fisher_exact(pd.crosstab(first, inside), "greater").pvalue
    )
    true = 0.4 * np.sqrt(0.375 * 0.625 / (0.25 * 0.75))
    assert (
        0.93
        < np.mean((result["typicality_low"] < true) & (true < result["typicality_high"]))
        < 0.98
    )
    assert typicality([["once"], None, [], []], list("aabb")).empty


def annotated(images, extra=(), **settings):
    """Each image is (true class, predicted class, concepts joined by &)."""
    study_images = [
        StudyImage(str(i), str(i), *image[:2], "xy"[i % 2]) for i, image in enumerate(images)
    ]
    answers = [
        Answer(
            Task("annotate", (str(i),)),
            "w",
            tuple(Mention(**c._asdict()) for c in parse_mechanism(image[2])),
        )
        for i, image in enumerate(images)
        if image[2]
    ] + list(extra)
    return study_tables(
        Study(ImageSet(study_images, ["cat", "fish"]), answers, StudySettings(**settings)), answers
    )


def test_the_six_verdicts_through_the_hierarchy():
    images = [("cat", "cat", "Whisker & sofa")] * 30 + [("cat", "cat", "cat ear & fur")] * 30
    images += [("fish", "fish", "finn & scale (grey)")] * 50 + [("fish", "fish", "net")] * 4
    images += [("fish", "fish", "scale")] * 6 + [("fish", "fish", "")] * 500
    tables = annotated(
        images,
        expected={"cat": ["head", "tabby fur", "tail"], "fish": ["fin"]},
        terms={
            "synonyms": {"finn": "fin"},
            "part_of": {"whisker": "head", "cat ear": "head"},
            "kind_of": {"tabby fur": "fur"},
        },
    )
    assert tables["comparison"].set_index("mechanism")["verdict"].to_dict() == {
        "head": "matched",
        "whisker": "finer",
        "cat ear": "finer",
        "fur": "coarser",
        "tabby fur": "missing",
        "tail": "missing",
        "sofa": "unexpected",
        "fin": "matched",
        "scale": "unexpected",
    }
    assert tables["status"]["annotated"][0] == 120  # the rest is unknown, not empty
    errors = tables["implicit_errors"]
    assert len(errors) == 86 and list(errors["image"][:6]) == list(map(str, range(114, 120)))
    assert tables["terms"].set_index("raw")["term"]["finn"] == "fin"
    assert tables["tree"]["agreement"][0] > 0.9
    assert set(annotated(images)["comparison"]["verdict"]) == {"undecided"}  # nothing is expected


def test_what_every_class_shows_is_not_missing_and_a_colour_waits_for_a_judge():
    images = [("cat", "cat", "body (red)"), ("fish", "fish", "body (blue)")] * 40
    expected = {"cat": ["body"], "fish": ["body"]}
    assert annotated(images, expected=expected)["comparison"].query("`class` == 'cat'").set_index(
        "mechanism"
    )["verdict"].to_dict() == {
        "body": "matched",
        "body (red)": "finer",
        "anything (red)": "undecided",
    }
    votes = [
        Answer(Task("judge", pair), "w", choices)
        for pair, choices in (
            (("cat", "anything (red)"), "no"),
            (("fish", "anything (blue)"), "yes"),
        )
    ]
    verdicts = annotated(images, votes, expected=expected, workers={"most": 1})[
        "comparison"
    ].set_index("mechanism")["verdict"]
    assert list(verdicts[["anything (red)", "anything (blue)"]]) == ["unexpected", "matched"]


@pytest.mark.parametrize(
    ("choices", "verdict"), [("yyy", "matched"), ("yy", "unexpected"), ("yynyn", "unexpected")]
)
def test_only_a_clear_judgement_clears_a_shortcut(choices, verdict):
    task, words = Task("judge", ("cat", "sofa")), {"y": "yes", "n": "no"}
    votes = [Answer(task, f"w{i}", words[letter]) for i, letter in enumerate(choices)]
    images = [("cat", "cat", "sofa"), ("fish", "fish", "fin")] * 30
    result = annotated(images, votes, expected={"cat": "fur"}, workers={"certainty": 0.9})
    assert result["comparison"].set_index("mechanism")["verdict"]["sofa"] == verdict


def test_a_rule_is_found_where_no_single_concept_would_do():
    images = [
        ("cat", "cat", "a & b"),
        ("cat", "cat", "c & d"),
        ("fish", "fish", "a & c"),
        ("fish", "fish", "b & d"),
    ] * 20
    tables = annotated(images, expected={"cat": ["a & b"], "fish": ["a", "c"]})
    assert not tables["typicality"]["learned"].any()
    assert set(tables["rules"]["mechanism"]) == {"a & b", "c & d", "a & c", "b & d"}
    verdicts = tables["comparison"].set_index("mechanism")["verdict"]
    assert list(verdicts[["a & b", "c & d", "a & c"]]) == ["matched", "unexpected", "finer"]


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ({"goal": "errors"}, {("true cat", "wrong", "water")}),
        (
            {"goal": "confusion", "classes": ["cat", "fish"]},
            {("true cat", "predicted fish", "water")},
        ),
        ({"goal": "subgroups", "attribute": "s"}, {("predicted cat", "x", "collar")}),
    ],
)
def test_a_goals_contrast(goal, expected):
    images = [("cat", "cat", "fur & collar"), ("cat", "cat", "fur")] * 15
    images += [("cat", "fish", "fur & water")] * 20 + [("fish", "fish", "fin")] * 20
    result = annotated(images, **goal)["contrasts"].query("learned")
    result = result[(result["concept"] != "collar") | (goal["goal"] == "subgroups")]
    assert set(map(tuple, result[["among", "group", "concept"]].to_numpy())) == expected


def test_concepts_that_fall_at_random_are_rarely_accused():
    accused = []
    for seed in range(60):
        rng, names = np.random.default_rng(seed), np.array([f"c{i}" for i in range(20)])
        images = [
            (c, c, " & ".join([c, *names[rng.random(20) < 0.25]])) for c in ["cat", "fish"] * 30
        ]
        study_images = [StudyImage(str(i), str(i), *image[:2]) for i, image in enumerate(images)]
        answers = [
            Answer(
                Task("annotate", (str(i),)),
                "w",
                tuple(Mention(element=c.element) for c in parse_mechanism(image[2])),
            )
            for i, image in enumerate(images)
        ]
        study = Study(
            ImageSet(study_images, ["cat", "fish"]),
            answers,
            StudySettings(expected={"cat": "cat", "fish": "fish"}),
        )
        accused.append(any(row.verdict == "unexpected" for row in study.comparison))
    assert np.mean(accused) <= 0.05


def marked_world(count=80):
    """Odd images are hot on a corner mark, and even ones on their digit. Two maps are flat."""
    study_images, views = [], {}
    for i in range(count):
        name = ("even", "odd")[i % 2]
        study_images.append(StudyImage(str(i), str(i), name, name, "", i, i, flat=i in (4, 5)))
        mask = np.ones((8, 8), int)
        mask[:2, :2] = 1 + i % 2
        views[str(i)] = (
            np.pad(np.ones((2, 2)), (0, 6)),
            mask,
            ["background", ("two", "one")[i % 2], "corner mark"],
        )
    return ImageSet(study_images, ["even", "odd"]), views


@pytest.mark.parametrize("budget", ["0.05", "0.71", "2.03", "100"])
def test_spending_keeps_to_the_budget_and_stops_when_all_is_decided(budget):
    image_set, views = marked_world(400)
    settings = StudySettings(budget=budget)
    answers = simulate_study(
        image_set, settings, SimulatedCrowd(DIGIT_TRUTH, views, ErrorRates(), 0)
    )
    tables = study_tables(Study(image_set, answers, settings), answers)
    assert sum(answer.price for answer in answers) <= Decimal(budget)
    assert sum(answer.task.operation == "annotate" for answer in answers) < 398
    assert len(tables["ledger"]) == len(answers) == len({(a.task, a.worker) for a in answers})
    assert not {("4",), ("5",)} & {answer.task.item for answer in answers}
    assert tables["status"]["decided"][0] == (budget == "100")
    if budget == "100":
        first, *others = tables["comparison"].query("verdict == 'unexpected'")["mechanism"]
        assert first == "corner mark" and set(others) <= {"edge of corner mark", "blot"}


def test_a_poor_record_on_gold_questions_asks_for_more_votes():
    task, gold = Task("relate", ("a", "b")), gold_questions(StudySettings())

    def settled(wrong, choices):
        marks = [
            Answer(t, f"g{w}", "same" if w < wrong else a)
            for t, a in gold.items()
            for w in range(4)
        ]
        votes = [Answer(task, f"w{i}", value) for i, value in enumerate(choices)]
        return Study(ImageSet([], []), marks + votes, StudySettings()).consensus[task].settled

    assert settled(0, ["same"]) and not settled(1, ["same"]) and settled(1, ["same"] * 3)
    assert not settled(0, ["same", "unrelated"]) and not settled(0, ["cannot tell"])
    assert settled(1, ["same", "unrelated"] * 2 + ["cannot tell"])  # no more may be bought


@pytest.mark.parametrize(
    "condition", [c for c in CONDITIONS if c.strength in ("strong", "unused")], ids=str
)
def test_a_strong_bias_is_named_and_an_unused_one_is_not(condition, tmp_path):
    runs = list(evaluate(condition, MechanismsExperiment(orders={}), 0, tmp_path))
    assert len(runs) == 2 and all(run["correct"] for run in runs)
    assert (runs[0]["misled_accuracy"] < 0.2) == (condition.strength == "strong")
