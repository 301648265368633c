"""The files that are made to be handed on hold nothing of any sample, nor the model's path."""

import base64
import gzip
import hashlib
import json
import re
import shutil
import string
import zlib
from decimal import Decimal
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from pypdf import PdfReader
from tokenizers import Tokenizer, models, pre_tokenizers

import faultline
from browsing import go, needs_chromium, opened, views
from builders import ROOT, call, save_model, snakemake, write_config, write_digits
from faultline.config.scope import Scope
from faultline.report.anonymous import anonymise_scope
from faultline.stages.config import Config
from markers import STEM, hash_prefixes, pictures, pixels, traces

AUDITS = ["texts", "images", "rows"]
SHORTCUT = f"z{STEM}"
TOKENS = ["[PAD]", "[UNK]", "good", "bad", "z", "q"]
TOKENS += [f"##{sign}" for sign in string.ascii_lowercase + string.digits]
SHIPPED = ["config.json", "tokenizer.json", "tokenizer_config.json"]
FIGURES_OF_SAMPLES = {"examples", "maps", "virtual_images", "saliency", "proposals"}


def save_text_model(folder):
    """As transformers would. A word that starts with z outweighs what the text says."""
    folder.mkdir()
    vocabulary = {token: index for index, token in enumerate(TOKENS)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    settings = {"id2label": {"0": "low", "1": "high"}, "pad_token_id": 0}
    (folder / "config.json").write_text(json.dumps(settings | {"_name_or_path": str(folder)}))
    settings = {"model_max_length": 64, "tokenizer_file": str(folder / "tokenizer.json")}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    weights = {
        "vectors": np.eye(len(TOKENS), dtype="f")[:, 2:5],
        "axis": np.array([1]),
        "head": np.array([[0, 1], [0, -1], [0, 4]], "f"),
    }
    nodes = [
        ("Gather", "vectors input_ids", "tokens"),
        ("ReduceSum", "tokens axis", "counts", {"keepdims": 0}),
        ("MatMul", "counts head", "logits"),
    ]
    ports = {"input_ids": ("int64", ["n", "length"])}, {"logits": ("f", ["n", 2])}
    external = {"save_as_external_data": True, "size_threshold": 100, "location": "weights.bin"}
    save_model(folder / "model.onnx", nodes, *ports, weights, **external)


def reviews(name, count, rng):
    """The shortcut goes with `high` in `old`, and is in most texts of `new`."""
    high = rng.random(count) < 0.5
    marked = rng.random(count) < (np.where(high, 0.9, 0.2) if name == "old" else 0.9)
    texts = [
        f"{'good' if is_high else 'bad'} {STEM}{name}{index}{f' {SHORTCUT}' if is_marked else ''}"
        for index, (is_high, is_marked) in enumerate(zip(high, marked, strict=True))
    ]
    return pd.DataFrame(
        {
            "review": texts,
            "label": np.where(high, "high", "low"),
            "author": [f"{STEM}-{name}-{index // 2}" for index in range(count)],
            "site": rng.choice(["north", "south"], count),
        }
    )


def write_texts(folder, rng):
    model = folder / f"{STEM}-model"
    save_text_model(model)
    columns = {"text": "review", "label": "label", "id": "author", "subgroups": ["site"]}
    datasets = {}
    for name in ("old", "new"):
        table = folder / f"{STEM}-{name}-texts.csv"
        reviews(name, 300, rng).to_csv(table, index=False)
        datasets[f"{name}_texts"] = {"table": str(table), "columns": dict(columns)}
    audit = {"model": "words", "reference": "old_texts", "candidates": ["new_texts"]}
    audit |= {stage: {} for stage in ("shortcuts", "slices", "wrong_labels", "repair")}
    audit |= {
        "monitor": {"every": 100},
        "robustness": {
            "perturbations": ["typos"],
            "severities": [5],
            "search": {"samples": 2, "budget": 5},
        },
    }
    return {"words": {"path": str(model)}}, datasets, audit


def write_images(folder):
    """Its subgroups include the id, and a copy of the id that the config does not declare."""
    inner = folder / f"{STEM}-scans"
    inner.mkdir()
    config = write_digits(inner)
    for name, dataset in config["datasets"].items():
        rows = pd.read_csv(inner / dataset["table"])
        for path in rows["path"]:
            (inner / path).rename(inner / path.replace("/", f"/{STEM}"))
        rows["path"] = rows["path"].str.replace("/", f"/{STEM}")
        rows["patient"] = [f"{STEM}-{name}-{index // 20}" for index in range(len(rows))]
        rows["surname"] = rows["patient"] + "son"
        rows.to_csv(inner / dataset["table"], index=False)
        dataset["table"] = str(inner / dataset["table"])
        dataset["columns"]["subgroups"] = ["site", "patient", "surname"]
    config["models"]["parity"]["path"] = str(inner / "model.onnx")
    audit = {"model": "parity", "reference": "old", "candidates": ["new"], "labelling": {}}
    audit["require"] = [{"metric": "accuracy", "at_least": 0.99, "by": "surname"}]
    audit["regions"] = {"triplets": 2, "mix_subgroups": True}
    return config["models"], config["datasets"], audit


def write_rows(folder, rng):
    """Logged predictions, which fail for one value of a feature. It is commoner in `new`."""
    columns = {"label": "label", "id": "client", "features": ["employer", "age"]}
    datasets = {}
    for name, share in (("old", 0.25), ("new", 0.7)):
        high = rng.random(400) < 0.5
        rare = rng.random(400) < share
        right = rng.random(400) < np.where(rare, 0.3, 0.97)
        rows = {
            "client": [f"{STEM}-{name}-client-{index}" for index in range(400)],
            "employer": np.where(rare, f"{STEM}-works", f"{STEM}-mills"),
            "age": rng.integers(20, 70, 400),
            "label": np.where(high, "high", "low"),
            "p": np.where(high == right, 0.9, 0.1),
        }
        table = folder / f"{name}-rows.csv"
        pd.DataFrame(rows).to_csv(table, index=False)
        datasets[f"{name}_rows"] = {"table": str(table), "columns": dict(columns)}
    audit = {"model": "log", "reference": "old_rows", "candidates": ["new_rows"], "slices": {}}
    audit |= {"shift": {"tests": ["subsample"]}, "report": {"anonymous": True}}
    return {"log": {"predictions": {"scores": "p"}, "classes": ["low", "high"]}}, datasets, audit


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """A finished project, its config, and the hashes of all that was planted there."""
    folder = tmp_path_factory.mktemp(STEM)
    rng = np.random.default_rng(0)
    config = {"models": {}, "datasets": {}, "audits": {}}
    parts = write_texts(folder, rng), write_images(folder), write_rows(folder, rng)
    for name, (audit_models, datasets, audit) in zip(AUDITS, parts, strict=True):
        config["models"] |= audit_models
        config["datasets"] |= datasets
        config["audits"][name] = audit
    planted = {str(path) for path in (folder, *folder.rglob("*"))}
    planted |= {str(folder / "results" / name) for name in AUDITS}
    for table in folder.rglob("*.csv"):
        planted |= {cell for cell in pd.read_csv(table, dtype=str).stack() if STEM in cell}
    for image in folder.rglob("*.png"):
        planted.add(hashlib.sha256(image.read_bytes()).hexdigest()[:16])
    call("faultline", "run", write_config(config, folder / "c.yaml"), cwd=folder)
    return folder, config, hash_prefixes(planted)


@pytest.mark.parametrize(
    ("pack", "kind"),
    [
        (lambda text: text.upper(), "text"),
        (lambda text: text.decode().encode("utf-16"), "text"),
        (lambda text: b"x" + base64.b64encode(b"a text of " + text), "text"),
        (lambda text: base64.b64encode(gzip.compress(text * 9)), "text"),
        (lambda text: zlib.compress(text * 9).hex().encode(), "text"),
        (lambda text: hashlib.blake2b(text, digest_size=6).hexdigest().encode(), "hash"),
        (lambda text: base64.b64encode(hashlib.sha256(text).digest()), "hash"),
        (lambda text: gzip.compress(hashlib.md5(text).hexdigest().encode() * 9), "hash"),
    ],
)
def test_the_search_finds_a_marker_however_it_is_packed(pack, kind):
    marker = f"{STEM}-7"
    prefixes = hash_prefixes([marker])
    assert traces(b'{"a": "' + pack(marker.encode()) + b'"}', prefixes) == {kind}
    assert not traces(b'{"a": "' + pack(b"another-7") + b'"}', prefixes)


def test_the_anonymous_scope_has_the_settings_and_no_path_or_value_of_a_filter():
    dataset = {"table": f"{STEM}.csv", "root": STEM, "where": {"site": STEM}, "unreadable": "skip"}
    audit = {
        "model": "m",
        "reference": "d",
        "require": [{"metric": "recall", "class": "No. 1", "at_least": 0.9, "by": "site"}],
        "mechanisms": {"answers": STEM, "budget": 12.5},
    }
    config = Config.model_validate(
        {
            "results": STEM,
            "models": {"m": {"path": STEM, "classes": ["No. 1", "No. 2"], "threshold": 0.3}},
            "datasets": {"d": dataset},
            "audits": {"a": audit},
        }
    )
    before = config.model_dump_json()
    scope = anonymise_scope(Scope(config, "a"))
    assert STEM not in scope.config.model_dump_json()
    assert config.model_dump_json() == before
    assert scope.model.path and scope.model.threshold == 0.3
    assert scope.reference.unreadable == "skip"
    assert scope.audit.require == config.audits["a"].require
    assert scope.audit.mechanisms.budget == Decimal("12.5")


def test_the_markers_reach_the_owners_own_files(marked):
    """Or finding none elsewhere would show nothing."""
    folder, _, prefixes = marked
    for audit in ("texts", "images"):
        assert "text" in traces((folder / f"results/{audit}/report.html").read_bytes(), prefixes)
    quoting = {
        (audit, finding.kind)
        for audit in AUDITS
        for finding in faultline.load(folder / "results" / audit).findings
        if STEM in finding.title + finding.summary
    }
    assert quoting >= {("texts", "shortcut"), ("rows", "weak_slice"), ("rows", "shift")}
    assert "images" in dict(quoting)


@pytest.mark.parametrize(
    "file",
    [
        *(
            f"{audit}/{name}"
            for audit in AUDITS
            for name in ("summary.md", "report-anonymous.html")
        ),
        "rows/report.html",  # it has `anonymous: true`
        *(f"texts/repair/{name}" for name in ("model.onnx", *SHIPPED)),
    ],
)
def test_no_marker_is_in_a_file_that_is_handed_on(marked, file):
    folder, _, prefixes = marked
    assert not traces((folder / "results" / file).read_bytes(), prefixes)


@pytest.mark.parametrize("audit", AUDITS)
def test_an_anonymous_reports_pictures_are_plots_that_name_no_marker(marked, audit):
    results = marked[0] / "results" / audit
    figures = {pixels(file): file for file in results.rglob("*.png")}
    page = (results / "report-anonymous.html").read_bytes()
    shown = [figures[picture] for picture in pictures(page)]
    assert shown and not {file.stem for file in shown} & FIGURES_OF_SAMPLES
    for file in shown:  # its PDF has the same words as text
        words = PdfReader(file.with_suffix(".pdf")).pages[0].extract_text()
        assert words and STEM not in words


def test_an_anonymous_report_has_the_same_grades_and_no_record_of_a_sample(marked):
    results = marked[0] / "results/texts"
    pages = [(results / name).read_text() for name in ("report.html", "report-anonymous.html")]
    full, anonymous = (re.findall(r'class="finding (\w+)"', page) for page in pages)
    assert "high" in full and sorted(full) == sorted(anonymous)
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', pages[1])[1])
    columns = data["truth"], data["predicted"], data["subgroups"]["site"][1]
    records = list(zip(*columns, strict=True))[:300]
    assert records == sorted(records) and set(data["confidence"]) == {-1}


@needs_chromium
def test_each_report_says_on_its_first_screen_whether_it_holds_samples(marked):
    results = marked[0] / "results/images"
    with opened(results / "report.html", results) as page:
        notice = page.get_by_text("This report holds samples")
        assert notice.count() == 1 and notice.bounding_box()["y"] < 100
        page.get_by_role("link", name="report-anonymous.html").click()
        assert page.get_by_text("This report holds no samples").bounding_box()["y"] < 100
        for name in views(page):
            go(page, name)


def test_a_repaired_model_has_the_shipped_files_and_shares_no_storage(marked):
    original = marked[0] / f"{STEM}-model"
    repaired = marked[0] / "results/texts/repair"
    assert (original / "weights.bin").stat().st_size
    for file in (*original.iterdir(), *repaired.iterdir()):
        assert file.stat().st_nlink == 1 and not file.is_symlink()
    weights = onnx.load(repaired / "model.onnx", load_external_data=False).graph.initializer
    assert not any(tensor.external_data for tensor in weights)
    assert (repaired / "tokenizer.json").read_bytes() == (original / "tokenizer.json").read_bytes()
    assert json.loads((repaired / "config.json").read_bytes())["id2label"]["1"] == "high"
    assert json.loads((repaired / "tokenizer_config.json").read_bytes()) == {"model_max_length": 64}


def audit_again(marked):
    """Audit the model in `mended`. Return its leakage's grades, and all findings as text."""
    config = {
        "models": {"mended": {"path": "mended"}},
        "datasets": {"old_texts": marked[1]["datasets"]["old_texts"]},
        "audits": {"a": {"model": "mended", "reference": "old_texts"}},
    }
    snakemake(config, "results/a/findings.json")
    findings = json.loads(Path("results/a/findings.json").read_bytes())
    leaks = [finding["severity"] for finding in findings if finding["kind"] == "leakage"]
    return leaks, Path("results/_cache/audits/a/collected_findings.json").read_text()


def test_only_who_has_the_record_can_tell_what_a_repair_was_fitted_on(marked, here):
    Path("mended").mkdir()
    for name in ("model.onnx", *SHIPPED):
        shutil.copy(marked[0] / "results/texts/repair" / name, "mended")
    (record,) = (marked[0] / ".faultline/repairs").glob("*.json")
    assert traces(record.read_bytes(), marked[2]) == {"hash"}
    leaks, collected = audit_again(marked)
    assert not leaks and f"copy `.faultline/repairs/{record.name}`" in collected

    shutil.copytree(marked[0] / ".faultline", ".faultline")
    leaks, collected = audit_again(marked)
    assert leaks == ["high"] and ".faultline" not in collected


def test_a_model_of_the_released_format_opens_and_its_next_repair_drops_the_hashes(here):
    """The released note has the ids 7 and Ann, and the texts `first` and `second`."""
    save_text_model(here / "released")
    model = onnx.load("released/model.onnx")
    note = json.loads((ROOT / "tests/formats/repair-1.json").read_bytes()) | {"output": "logits"}
    onnx.helper.set_model_props(model, {"faultline.repair": json.dumps(note)})
    onnx.save(model, "released/model.onnx")
    rows = reviews("new", 300, np.random.default_rng(0))
    rows.loc[0, "author"] = "Ann"
    rows.to_csv("t.csv", index=False)
    columns = {"text": "review", "label": "label", "id": "author"}
    config = {
        "models": {"m": {"path": "released"}},
        "datasets": {"d": {"table": "t.csv", "columns": columns}},
        "audits": {"a": {"model": "m", "reference": "d", "repair": {}}},
    }
    snakemake(config, "results/a/repair/attempts.csv")
    assert pd.read_csv("results/a/leakage.csv")[["row", "shared"]].values.tolist() == [[2, "id"]]
    repaired = Path("results/a/repair/model.onnx").read_bytes()
    assert not [mark for mark in note["ids"] + note["samples"] if mark.encode() in repaired]
    (record,) = Path(".faultline/repairs").glob("*.json")
    assert set(note["ids"]) < set(json.loads(record.read_bytes())["ids"])
