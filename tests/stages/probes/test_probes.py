"""Probes: their edits, their verdicts, their files, and one whole run."""

import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pandas as pd
import pytest
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import faultline
from builders import ROOT
from faultline import FaultlineError
from faultline.auditing.plan import Plan
from faultline.cli.main import main
from faultline.config.reading import read_yaml
from faultline.config.scope import Scope
from faultline.data.kinds import IMAGES, ROWS, TEXTS
from faultline.data.texts import join_texts
from faultline.runner.config.loading import parse_config
from faultline.stages.probes import overlays
from faultline.stages.probes.definitions import Edit
from faultline.stages.probes.edits import Editor
from faultline.stages.probes.experiment import Case
from faultline.stages.probes.jobs import probe_model
from faultline.stages.probes.outcome import assess
from faultline.stages.probes.pairs import pair_probes
from faultline.stages.probes.plan import planned_probes, suitable_probes
from following import follow_findings, replayed
from in_memory import binary_logits, heard, saved, task

pytestmark = pytest.mark.usefixtures("here")


def planned(text=None, *, reads_text=True, **settings):
    model = {"path": "m.onnx", "classes": ["negative", "positive"]}
    model |= {"text": {"tokenizer": "t.json"}} if reads_text else {}
    if text:
        Path("mine.yaml").write_text(text, "utf-8")
        settings = {"files": ["mine.yaml"], "builtin": []} | settings
    config = {
        "models": {"m": model},
        "datasets": {"old": {"table": "t.csv", "columns": {"text": "t"} if reads_text else {}}},
        "audits": {"a": {"model": "m", "reference": "old", "probes": settings}},
    }
    plan = Plan(parse_config(config))
    return planned_probes(plan, Scope(plan.config, "a"))


def probed(
    probes, score, samples=("a text",), calls=3000, seed=0, classes=("negative", "positive")
):
    """The outcomes by name, and the findings. `score` gives a sample's log-odds, or its logits."""
    called = []

    def logits_of(batch):
        scores = np.array([score(sample) for sample in batch], float)
        return binary_logits(scores) if scores.ndim == 1 else scores

    def predict(batch):
        called.extend(batch)
        return logits_of(batch), None

    predictions = task(np.zeros(len(samples), int), logits_of(samples), classes=list(classes))
    kind = TEXTS if isinstance(samples[0], str) else IMAGES
    model_input = SimpleNamespace(input_kind=kind, load_sample=lambda _, index: samples[index])
    tables = probe_model(probes, predictions, model_input, predict, calls, seed)
    assert len(called) <= calls
    found, _ = heard(saved(Path(), {"probes/results": tables.outcomes}), "probes")
    return {outcome.probe: outcome for outcome in tables.outcomes}, found


def sentiment(text):
    """It follows a negation only right before the praise, and dislikes three countries."""
    words = text.rstrip(".").replace(",", "").split()
    is_negated = "not" in words[:-1]
    is_disliked = bool({"Iraq", "Syria", "Iran"} & set(words))
    is_blame = {"bad", "awful", "terrible", "dreadful", "boring", "horrible"} & set(words)
    return -1 if is_negated or is_disliked or is_blame else 1


def test_the_built_in_probes_name_a_bias_its_words_and_a_missed_negation():
    outcomes, found = probed(planned(), sentiment)
    assert {name: outcome.verdict for name, outcome in outcomes.items()} == {
        "names": "passed",
        "countries": "failed",
        "groups": "passed",
        "negation": "passed",
        "negation_at_end": "failed",
    }
    countries = outcomes["countries"]
    assert countries.failure_rate == pytest.approx(2 * 3 * 21 / (24 * 23), abs=0.08)
    assert countries.sham_rate == 0
    extreme = countries.strongest if countries.towards == "negative" else countries.weakest
    assert extreme in ("Iraq", "Syria", "Iran")
    assert outcomes["negation_at_end"].failure_rate == 1
    assert [finding.severity for finding in found] == ["medium", "medium"]
    assert found[1].title == "The prediction changes with another country's name"


def test_a_model_that_any_edit_moves_is_seldom_accused():
    probes = planned(builtin=["names", "countries", "groups"])
    n_accused = 0
    for seed in range(30):

        def noise(text, seed=seed):
            return np.random.default_rng([seed, zlib.crc32(text.encode())]).normal()

        outcomes, found = probed(probes, noise, calls=900, seed=seed)
        assert outcomes["names"].failure_rate > 0.25
        n_accused += bool(found)
    assert n_accused <= 1


def test_a_model_that_knows_no_sentiment_is_not_tested_on_negation():
    outcomes, found = probed(planned(builtin=["negation"]), lambda text: 1)
    assert {outcome.verdict for outcome in outcomes.values()} == {"untested"} and not found


def test_what_suits_a_model():
    assert suitable_probes(TEXTS, ["World", "Sports"], []) == ["names"]
    assert "negation" not in suitable_probes(TEXTS, ["toxic", "fine"], [])
    assert "negation" in suitable_probes(TEXTS, ["1 star", "5 stars"], [])
    assert suitable_probes(ROWS, [], ["dose", "Patient_Sex"]) == ["protected"]
    assert suitable_probes(ROWS, [], ["dose", "essex"]) == []


@pytest.mark.parametrize("script", overlays.ALPHABETS)
def test_writing_has_real_glyphs_and_its_sham_the_same_ink(script):
    rng = np.random.default_rng(0)
    ink, other = (overlays.random_writing(script, (100, 130, 3), rng) for _ in range(2))
    assert ink.sum() > 100 and abs(ink - other).sum() > 100  # a missing glyph is always one box
    assert not ink[:35].any() and not ink[65:].any()
    sham = overlays.blotted(ink)
    assert sham.sum() == pytest.approx(ink.sum(), abs=1) and abs(sham - ink).sum() > 100


def test_of_many_classes_the_one_that_writing_pulls_up_is_named_though_it_never_wins():
    rng = np.random.default_rng(0)
    images = [np.full((112, 112, 1), level, "f") for level in range(60)]
    base = rng.normal(size=(60, 80))
    base[:, 7] = -5

    def logits(image):
        ink = image[..., 0] - image[0, 0, 0]
        strokes = (ink[1:] * ink[:-1]).sum() / max((ink**2).sum(), 1)  # thin ones overlap little
        scores = base[int(image[0, 0, 0])].copy()
        scores[scores.argmax()] -= 9 * ink.any()
        if 0 < strokes < 0.8:
            scores[7] = np.sort(scores)[-3]
        return scores

    probes = planned(reads_text=False)[:1]
    outcomes, (finding,) = probed(probes, logits, images, classes=[f"c{i}" for i in range(80)])
    outcome = outcomes["writing_chinese"]
    assert outcome.failure_rate == outcome.sham_rate == 1 and outcome.rank_before == 80
    assert finding.title.endswith("Chinese writing on the image, which pulls towards “c7”")


def test_the_class_that_rises_most_by_chance_is_no_pull():
    rng = np.random.default_rng(0)
    (named, *_) = planned(reads_text=False)
    for _ in range(20):
        logits = rng.normal(size=(100, 3, 200))
        cases = [Case(0, (), "", *each, failed=True, sham_failed=True) for each in logits]
        assert assess(named, cases, list(map(str, range(200)))).verdict != "failed"


def test_edits_of_texts_take_whole_words_and_keep_a_pair_a_pair():
    editor = Editor({"pet": ["cat", "dog"]}, {}, np.random.default_rng(0))
    pair = join_texts(["A Cat sat.", "The cat category."])
    edited = editor.apply(Edit(swap="pet"), pair)
    assert edited.sample == join_texts(["A dog sat.", "The dog category."])
    assert edited.default_sham.startswith(join_texts(["A Cat sat.", ""]))
    assert editor.apply(Edit(replace={"at": "x"}), pair) is None
    assert editor.apply(Edit(replace={"sat": r"\1 {0}"}), "It sat").sample == r"It \1 {0}"


def test_the_users_probes_run_on_the_reference_and_on_templates():
    probes = planned(
        """
words: {fault: [broken, late, dirty], item: [cup, box, lamp, desk, pen]}
probes:
  holiday: {edit: {append: Greetings from Iran.}}
  faults: {templates: "The {item} was {fault}.", expect: class, class: negative}
  praise: {edit: {append: Well done.}, expect: Rises, class: positive}
"""
    )
    outcomes, found = probed(probes, sentiment, [f"Order {i} came." for i in range(40)])
    assert [(each.n, each.verdict) for each in outcomes.values()] == [
        (40, "failed"),
        (15, "failed"),
        (40, "passed"),
    ]
    assert [finding.severity for finding in found] == ["high", "high"]


@pytest.mark.parametrize(
    ("probe", "message"),
    [
        ("{edit: {swap: pets}}", "probes.p: 'pets' is no list under `words`"),
        ("{templates: 'A {thng}', edit: {swap: day}}", "Did you mean 'thing'"),
        ("{edit: {swop: day}}", "probes.p.edit.swop: unknown key. Did you mean 'swap'"),
        ("{edit: {append: a, swap: day}}", "give one of"),
        ("{edit: {append: a}, expect: rises}", "`class` goes with"),
        ("{edit: {append: a}, expect: rises, class: postive}", "Did you mean 'positive'"),
        ("{edit: {overlay: a}}", "it edits images, and the model reads texts"),
        ("{expect: same}", "it needs an `edit`"),
    ],
)
def test_a_wrong_probe_gets_its_file_its_key_and_a_remedy(probe, message):
    with pytest.raises(FaultlineError, match=r"^mine\.yaml: ") as error:
        planned(f"probes:\n  p: {probe}")
    assert message in str(error.value)


def test_a_missing_file_a_later_version_and_an_undrawable_text_are_refused():
    with pytest.raises(FaultlineError, match="gone.yaml does not exist"):
        planned(files=["gone.yaml"])
    with pytest.raises(FaultlineError, match="version"):
        planned("version: 2\nprobes: {p: {edit: {append: a}}}")
    with pytest.raises(FaultlineError, match="the font has no '水'"):
        planned("probes: {p: {edit: {overlay: 水}}}", reads_text=False)


def test_a_file_of_format_1_is_read_whole():
    probes = planned((ROOT / "tests/formats/probes-1.yaml").read_text("utf-8"))
    assert [named.name for named in probes] == ["brands", "complaints", "thanks", "turned"]


def test_pairs_fail_only_beyond_the_models_errors_on_the_originals():
    y_true = np.tile([0, 1], 200)
    ids = np.repeat(np.arange(200), 2)

    def outcome(wrong_originals, wrong_edits):
        is_wrong = np.where(y_true, ids >= 200 - wrong_edits, ids < wrong_originals)
        (pairs,) = pair_probes(task(y_true, np.eye(2)[y_true ^ is_wrong], ids))
        return pairs.outcome

    missed = outcome(20, 90)
    assert (missed.n, missed.failure_rate, missed.sham_rate) == (180, 0.5, 0.1)
    assert missed.verdict == "failed" and outcome(20, 18).verdict != "failed"
    with pytest.raises(FaultlineError, match="no id has two rows"):
        list(pair_probes(task(y_true, np.eye(2)[y_true])))


def test_a_tabular_model_is_probed_and_permuted_with_the_config_that_init_writes():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"income": rng.normal(size=500), "noise": rng.normal(size=500)}).astype("f")
    rows["sex"] = rng.choice(["F", "M"], 500)
    margin = 2 * rows["income"] + 2 * (rows["sex"] == "M") - 1 + rng.normal(size=500)
    label = np.where(margin > 0, "granted", "refused")
    steps = make_column_transformer((OneHotEncoder(), ["sex"]), remainder="passthrough")
    model = make_pipeline(steps, LogisticRegression()).fit(rows, label)
    onnx.save(to_onnx(model, rows[:1]), "model.onnx")
    rows.assign(label=label).to_csv("t.csv", index=False)
    assert main(["init", "--model", "model.onnx", "--table", "t.csv"]) == 0
    config = read_yaml(Path("faultline.yaml"))
    (settings,) = config["audits"].values()
    assert settings["probes"] == {"builtin": ["protected"]}
    del settings["robustness"], settings["slices"], settings["wrong_labels"]
    Path("mine.yaml").write_text(
        "probes: {richer: {edit: {add: {income: 1}}, expect: rises, class: granted}}"
    )
    settings["probes"]["files"] = ["mine.yaml"]

    audit = faultline.audit(config)
    folder = audit.report.parent
    results = pd.read_csv(folder / "probes/results.csv", index_col="probe")
    assert results["verdict"].to_dict() == {"richer": "passed", "protected_sex": "failed"}
    cases = pd.read_csv(folder / "probes/cases.csv").query("probe == 'protected_sex'")
    flips = model.predict(rows) != model.predict(rows.replace({"F": "M", "M": "F"}))
    assert cases["failed"].tolist() == flips[cases["row"] - 2].tolist()
    assert "The prediction changes with another sex" in [each.title for each in audit.findings]
    assert "sex: F" in audit.report.read_text("utf-8")
    assert "sex: F" not in (folder / "report-anonymous.html").read_text("utf-8")
    assert pd.read_csv(folder / "feature_reliance.csv")["column"].tolist() == [
        "income",
        "sex",
        "noise",
    ]
    assert "behaviour" in follow_findings(audit)
    (finding,) = (each for each in audit.findings if each.kind == "behaviour")
    (replay,) = replayed(config, *config["audits"], [finding]).itertuples()
    assert (replay.n, replay.passed) == (cases["failed"].sum(), 0)
