"""Repairs: which are verified, what the report says of them, and the files that they give."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from onnx import helper
from PIL import Image
from scipy.special import expit, log_softmax, softmax
from sklearn.metrics import balanced_accuracy_score

import faultline
from builders import ROOT, SHARED, call, needs_shared, save_model, snakemake, write_config
from faultline.auditing.findings import Effect, Finding
from faultline.config.inputs import Preprocessing
from faultline.config.models import Wiring
from faultline.data.samples import Samples
from faultline.models.decision import Decision
from faultline.models.describe import describe
from faultline.models.graph import Graph
from faultline.models.inference import make_predictor
from faultline.models.repair_records import ORIGIN_FORMAT, Origin, RepairRecord, read_origin
from faultline.models.spec import example_samples
from faultline.runner.config.loading import parse_config
from faultline.stages.leakage.matches import fitted_by_repair
from faultline.stages.repair import export
from faultline.stages.repair.corrections import Correction
from faultline.stages.repair.outcome import Outcome
from faultline.stages.repair.report import section
from faultline.stages.repair.samples import RepairSamples
from in_memory import saved, task

NOTE = Origin(original="m.onnx", sha256="0", output="y", method="refit", findings=[], repairs=[])


def simulate(rng, name, count, shift=0.0, share=0.5, separation=3.0, overconfidence=1.0, cut=0.0):
    """The class shows along the first axis. A shift moves all along it, and along the second."""
    y_true = (rng.random(count) < share).astype(int)
    embeddings = rng.normal(size=(count, 8))
    embeddings[:, 0] += separation * (y_true - 0.5) + shift
    embeddings[:, 1] += 3 * shift
    odds = overconfidence * (3 * embeddings[:, 0] + np.log(share / (1 - share)))
    predictions = replace(task(y_true, np.column_stack([0 * odds, odds - cut])), cut=cut)
    return RepairSamples.of(name, predictions, embeddings, np.arange(count), np.ones(count))


def finding(kind, dataset, subject="", severity="high"):
    effect, title = Effect("", 0, 0, 0), f"{kind} in {dataset}"
    texts = {"title": title, "summary": "", "next_step": "", "evidence": [], "effect": effect}
    return Finding(kind=kind, severity=severity, dataset=dataset, subject=subject, **texts)


def search_repair(parts, *findings, members=None, pools=None):
    return Outcome.of(
        list(findings), RepairSamples.joined(parts), members or {}, pools or {}, 0.02, 0
    )


def score(data, outcome=None):
    logits = outcome.kept.correction(data) if outcome else data.logits
    return balanced_accuracy_score(data.y_true, data.predict(logits))


def report_text(outcome, folder):
    """The report's verdicts."""
    tables = {
        "repair/results": outcome.result_rows(outcome.samples.take(slice(0)), ["well", "ill"]),
        "repair/targets": outcome.target_rows(),
        "repair/attempts": outcome.attempt_rows(),
        "repair/thresholds": [],
        "repair/fitted": pd.DataFrame({"dataset": ["old", "new", "new"], "row": 2, "id": ""}),
    }
    (folder / "repair").mkdir(exist_ok=True)
    (folder / "repair/written.json").write_text('{"model": true, "beside": [], "problem": ""}')
    return " ".join(section(replace(saved(folder, tables), cache=folder)).verdicts)


def test_fifty_labels_mend_a_shift_on_fresh_data_and_spare_the_reference(tmp_path):
    rng, won = np.random.default_rng(0), []
    for _ in range(5):
        old, new = simulate(rng, "old", 600), simulate(rng, "new", 50, shift=2.5)
        outcome = search_repair(
            [old, new], finding("shift", "new"), pools={"new": simulate(rng, "new", 300, 2.5)}
        )
        if outcome.kept:
            usual, fresh, verified = (
                simulate(rng, "old", 4000),
                simulate(rng, "new", 4000, 2.5),
                outcome,
            )
            won.append((score(fresh, outcome) - score(fresh)) / (score(usual) - score(fresh)))
            assert score(usual, outcome) > score(usual) - 0.02
    assert len(won) >= 4 and min(won) > 2 / 3
    text = report_text(verified, tmp_path)
    assert text.startswith("A repair was verified") and "accuracy on new (" in text
    assert "fitted on 3 samples: 1 of old and 2 of new" in text and "no final test" in text


def test_no_repair_is_verified_where_none_can_help(tmp_path):
    """The candidate's classes overlap more, and its boundary is still the best."""
    rng = np.random.default_rng(1)
    outcomes = [
        search_repair(
            [simulate(rng, "old", 300), simulate(rng, "new", 60, separation=1)],
            finding("shift", "new"),
        )
        for _ in range(20)
    ]
    assert sum(bool(outcome.kept) for outcome in outcomes) <= 1
    assert report_text(
        next(outcome for outcome in outcomes if not outcome.kept), tmp_path
    ).startswith("No repair was verified")


def test_a_gain_that_is_only_the_majority_class_is_no_repair():
    rng = np.random.default_rng(2)
    new = simulate(rng, "new", 900, share=0.1, separation=0)
    new = replace(new, logits=new.logits + np.array([0, 6]))
    assert not search_repair([simulate(rng, "old", 600), new], finding("shift", "new")).kept


def test_a_repair_that_would_cost_the_reference_is_refused(tmp_path):
    rng = np.random.default_rng(3)
    parts = [
        replace(part, embeddings=None)
        for part in (simulate(rng, "old", 900), simulate(rng, "new", 900, 3))
    ]
    outcome = search_repair(parts, finding("shift", "new"))
    assert not outcome.kept and "cost too much on old" in report_text(outcome, tmp_path)


def test_a_sound_model_is_left_alone_and_too_few_labels_are_counted(tmp_path):
    rng = np.random.default_rng(4)
    old = simulate(rng, "old", 400)
    sound = search_repair([old, simulate(rng, "new", 400)], finding("shift", "new", severity="low"))
    assert not sound.attempts and "no finding calls for one" in report_text(sound, tmp_path)
    few = search_repair([old, simulate(rng, "new", 7, 3)], finding("shift", "new"))
    assert not few.kept and "at least 13 more ids" in report_text(few, tmp_path)


def test_the_best_repair_that_suits_is_kept():
    rng = np.random.default_rng(5)
    hot = search_repair(
        [simulate(rng, "old", 3000, overconfidence=4)], finding("miscalibrated", "old")
    ).kept
    assert hot.method == "temperature" and hot.correction.slope == pytest.approx(0.25, rel=0.15)
    rare = search_repair([simulate(rng, "old", 6000, share=0.01)], finding("weak_class", "old"))
    assert [attempt.method for attempt in rare.attempts] == ["prior", "gentle refit", "refit"]
    assert rare.kept.gain == max(attempt.gain for attempt in rare.attempts) > 0.1


def test_a_weak_subgroup_is_mended_and_a_threshold_keeps_its_sensitivity():
    rng, cut = np.random.default_rng(6), -2.0
    parts = [simulate(rng, "old", 2400, cut=cut), simulate(rng, "old", 600, shift=-3, cut=cut)]
    data = replace(RepairSamples.joined(parts), positions=np.arange(3000), ids=np.arange(3000))
    members = {("old", "site=b"): np.arange(2400, 3000)}
    outcome = search_repair([data], finding("weak_subgroup", "old", "site=b"), members=members)
    usual, weak = simulate(rng, "old", 4000, cut=cut), simulate(rng, "old", 4000, shift=-3, cut=cut)
    assert score(weak, outcome) - score(weak) > (score(usual) - score(weak)) / 2
    recalls = [
        usual.predict(logits)[usual.y_true == 1].mean()
        for logits in (usual.logits, outcome.kept.correction(usual))
    ]
    assert recalls[1] > recalls[0] - 0.03


def test_no_id_is_judged_by_a_fit_that_saw_it():
    """Each id's rows are copies with a random label, so only a leak could look like a gain."""
    rng = np.random.default_rng(7)
    for count in (60, 300):
        new = replace(
            simulate(rng, "new", count, separation=0), embeddings=rng.normal(size=(count, 200))
        )
        old = replace(simulate(rng, "old", 300), embeddings=np.zeros((300, 200)))
        assert not search_repair(
            [old, new.take(np.repeat(np.arange(count), 5))], finding("shift", "new")
        ).kept


def network(path, *, batch="n", dtype="f", width=3, end="", more=(), outputs=(), **options):
    rng = np.random.default_rng(0)
    shapes = {"k": (6, 1, 3, 3), "w": (6, width)}
    weights = {name: rng.normal(size=shape).astype(dtype) for name, shape in shapes.items()}
    nodes = [("Conv", "x k", "c"), ("Relu", "c", "maps"), ("GlobalAveragePool", "maps", "p")]
    nodes += [("Flatten", "p", "e"), ("MatMul", "e w", "z"), (end or "Identity", "z", "y"), *more]
    ports = {"y": (dtype, [batch, width]), **dict(outputs)}
    return save_model(path, nodes, {"x": (dtype, [batch, 1, 8, 8])}, ports, weights, **options)


def ports(path):
    session = onnxruntime.InferenceSession(path)
    return [
        (port.name, port.type, port.shape)
        for port in (*session.get_inputs(), *session.get_outputs())
    ]


def check_file(path, folder, wiring=None, target=None, tolerance=1e-4):
    """The file gives the correction's probabilities. Returns its bare outputs."""
    rng, before = np.random.default_rng(1), Path(path).read_bytes()
    spec = describe(Path(path), wiring or Wiring())
    names = list(map(str, range(max(spec.width, 2))))
    decision = Decision(names, target=None if target is None else names[target])
    batch = example_samples(spec.input, 5)
    logits, embeddings = make_predictor(spec, decision, 1)(batch)
    count, scale = logits.shape[1], np.linalg.norm(embeddings, axis=1).mean()
    correction = Correction(
        0.6, rng.normal(size=count), rng.normal(size=(embeddings.shape[1], count)) / scale
    )
    export.save(
        export.repaired(spec, correction, target),
        note := replace(NOTE, output=spec.output),
        new := folder / "new.onnx",
    )
    expected = softmax(0.6 * logits + correction.bias + embeddings @ correction.weights, axis=1)
    again = describe(new, wiring or Wiring())
    assert softmax(make_predictor(again, decision, 1)(batch)[0], axis=1) == pytest.approx(
        expected, abs=tolerance
    )
    assert (again.scores, again.repaired) == (spec.scores, True) and read_origin(Graph(new)) == note
    assert ports(new) == ports(path) and Path(path).read_bytes() == before
    onnx.checker.check_model(new)
    feed = spec.input.feed(batch[: spec.fixed_batch or 5])
    return [onnxruntime.InferenceSession(file).run(None, feed) for file in (path, new)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"batch": 1},
        {"batch": 4, "end": "Softmax"},
        {"dtype": "e", "end": "Softmax"},
        {"width": 1},
        {"width": 1, "end": "Sigmoid"},
        {"width": 2, "end": "Softmax"},
        {"save_as_external_data": True, "size_threshold": 0, "location": "weights.bin"},
    ],
    ids=str,
)
def test_the_file_drops_in_for_the_original(tmp_path, options):
    (elsewhere := tmp_path / "repair").mkdir()
    tolerance = 5e-3 if "dtype" in options else 1e-4
    check_file(network(tmp_path / "m.onnx", **options), elsewhere, tolerance=tolerance)


def test_a_feature_map_is_pooled_and_log_probabilities_stay_so(tmp_path):
    path = network(tmp_path / "m.onnx", end="LogSoftmax")
    _, (new,) = check_file(path, tmp_path, Wiring(embedding="maps"))
    assert new == pytest.approx(log_softmax(new, axis=1), abs=1e-5)


def test_other_outputs_follow_and_a_repair_can_be_repaired(tmp_path):
    more = [("Identity", "z", "logits"), ("ArgMax", "z", "label", {"axis": 1, "keepdims": 0})]
    outputs = {"logits": ("f", ["n", 3]), "label": ("int64", ["n"])}
    path = network(tmp_path / "m.onnx", end="Softmax", more=more, outputs=outputs)
    for _ in range(2):
        _, (y_proba, logits, label) = check_file(path, tmp_path)
        assert y_proba == pytest.approx(softmax(logits, axis=1), abs=1e-5)
        assert (label == y_proba.argmax(axis=1)).all()
        path = (tmp_path / "new.onnx").rename(tmp_path / "m.onnx")


@pytest.mark.parametrize("end", ["", "Sigmoid"])
def test_only_the_target_of_a_multi_label_model_changes(tmp_path, end):
    (old,), (new,) = check_file(network(tmp_path / "m.onnx", end=end), tmp_path, target=1)
    assert new[:, [0, 2]] == pytest.approx(old[:, [0, 2]], abs=1e-5)


def test_a_tree_gets_corrected_scores_and_a_label_to_match(tmp_path):
    names = {"classlabels_strings": ["no", "yes"], "domain": "ai.onnx.ml"}
    tree = {
        "nodes_treeids": [0] * 3, "nodes_nodeids": [0, 1, 2], "nodes_featureids": [0] * 3,
        "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"], "nodes_values": [0.5, 0.0, 0.0],
        "nodes_truenodeids": [1, 0, 0], "nodes_falsenodeids": [2, 0, 0], "class_treeids": [0] * 4,
        "class_nodeids": [1, 1, 2, 2], "class_ids": [0, 1, 0, 1],
        "class_weights": [0.95, 0.05, 0.6, 0.4],
    }  # fmt: skip
    nodes = [
        ("TreeEnsembleClassifier", "dose", "label p", tree | names),
        ("ZipMap", "p", "y", names),
    ]
    floats = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None)
    dicts = helper.make_sequence_type_proto(
        helper.make_map_type_proto(onnx.TensorProto.STRING, floats)
    )
    outputs = {"label": ("O", ["n"]), "y": dicts}
    path = save_model(tmp_path / "m.onnx", nodes, {"dose": ("f", ["n", 1])}, outputs)
    rows = Samples("t", [2, 3], ['["0"]', '["1"]'], text=True, features=["dose"])
    spec = describe(path, Wiring(features=["dose"]), rows)
    export.save(
        export.repaired(spec, Correction(1, np.array([0, 1.0])), None), NOTE, tmp_path / "n"
    )
    labels, y_proba = onnxruntime.InferenceSession(tmp_path / "n").run(
        None, {"dose": np.array([[0], [1]], "f")}
    )
    assert list(labels) == ["no", "yes"]
    assert [row["yes"] for row in y_proba] == pytest.approx(
        expit(np.log([1 / 19, 2 / 3]) + 1), abs=1e-5
    )


@needs_shared
@pytest.mark.parametrize("name", ["winml_mnist", "winml_squeezenet_fp16"])
def test_old_and_awkward_exports_are_repaired_too(tmp_path, name):
    wiring = Wiring(preprocess=Preprocessing(divide_by=1))
    check_file(SHARED / f"data/models/{name}.onnx", tmp_path, wiring, tolerance=0.01)


def test_fitted_samples_and_ids_are_known_again_and_numbers_alone_are_doubted():
    def people(ids, texts):
        return Samples("t", list(range(len(ids))), texts, ids=ids, text=True)

    old = people(["7", "Ann"], ["first", "second"])
    note = RepairRecord.of(old, [0, 1])
    released = ORIGIN_FORMAT.validate_json((ROOT / "tests/formats/repair-1.json").read_bytes())
    assert (note.samples, note.ids) == (released.samples, released.ids)
    matches = fitted_by_repair(people(["7", "ann", "8"], ["a", "b", "c"]), note)
    assert list(matches) == [(0, "id number"), (1, "id")]
    assert list(fitted_by_repair(people(["7", "9"], ["a", "first"]), note)) == [
        (0, "id"),
        (1, "sample"),
    ]


@pytest.mark.parametrize(("values", "recognised"), [(10**6, 200), (20, 0)])
def test_fitted_rows_are_known_again_after_sorting_unless_chance_explains_them(values, recognised):
    def table(cells, first_row):
        rows = list(range(first_row, first_row + len(cells)))
        return Samples("t", rows, [f"dose={cell}" for cell in cells], features=["dose"])

    doses = np.random.default_rng(0).integers(values, size=400)
    record = RepairRecord.of(table(doses, 0), list(range(200)))
    matches = fitted_by_repair(table(np.sort(doses), 1000), RepairRecord.merged([record, record]))
    assert len(list(matches)) == recognised


def test_a_repair_never_replaces_an_audited_file(project):
    project["audits"]["audit"]["repair"] = {"hold_out": ["nwe"]}
    project["models"]["parity"]["path"] = "results/audit/repair/model.onnx"
    with pytest.raises(
        faultline.FaultlineError, match=r"(?s)Did you mean 'new'.*would replace the file"
    ):
        parse_config(project, "config")


def test_a_whole_run_writes_the_model_keeps_the_gate_and_tells_of_a_leak(project):
    for name, source in (("moved", "old"), ("new", "new")):
        rows = pd.read_csv(f"{source}.csv")
        for path in rows["path"]:
            Image.fromarray(np.roll(Image.open(path), 2, axis=1)).save(f"{path}.png")
        rows = rows.assign(path=rows["path"] + ".png", patient=name + rows["patient"])
        rows.to_csv(f"{name}.csv", index=False)
    project["datasets"]["moved"] = project["datasets"]["new"] | {"table": "moved.csv"}
    audit = {"model": "parity", "reference": "old", "candidates": ["moved", "new"]}
    project["audits"] = {"a": audit | {"repair": {"hold_out": ["new"]}}}
    done = call("faultline", "run", write_config(project), "--fail-on", "high", check=False)
    assert done.returncode == 3 and "A repair was verified" in done.stdout, done.stderr
    first = faultline.load("results/a")
    assert re.search(
        r"It was fitted on \d+ samples: .* The final test, .* was new", first.report.read_text()
    )
    assert "shift" in {item.kind for item in first.findings}
    assert set(first.table("repair/fitted")["dataset"]) == {"old", "moved"}

    new = pd.read_csv("new.csv")
    pixels = np.array([np.asarray(Image.open(path), "f")[None] / 255 for path in new["path"]])
    (odds,) = onnxruntime.InferenceSession("results/a/repair/model.onnx").run(
        None, {"pixels": pixels}
    )
    (row,) = (
        first.table("repair/results")
        .query("dataset == 'new' and metric == 'balanced_accuracy'")
        .itertuples()
    )
    assert row.after == pytest.approx(
        balanced_accuracy_score(new["odd"] == "Yes", odds[:, 0] > 0), abs=1e-5
    )
    assert row.judged == "final_test" and row.verdict == "better"

    Path("results/a/repair/model.onnx").rename("mended.onnx")
    project["models"]["mended"] = project["models"]["parity"] | {"path": "mended.onnx"}
    project["audits"]["b"] = audit | {"model": "mended"}
    (written,) = Path("results/_cache").rglob("repair/written.json")
    snakemake(project, "results/b/findings.json", str(written))
    findings = json.loads(Path("results/b/findings.json").read_bytes())
    leaks = {(item["dataset"], item["severity"]) for item in findings if item["kind"] == "leakage"}
    assert leaks == {("old", "high"), ("moved", "high")}
    assert Path("results/a/repair/model.onnx").read_bytes() == Path("mended.onnx").read_bytes()
