from pathlib import Path

import pytest

from builders import (
    SHARED,
    call,
    needs_shared,
    save_model,
    save_parity_model,
    small_digits,
    write_config,
)
from faultline.cli.main import main
from faultline.config.reading import read_yaml
from faultline.runner.config.loading import parse_config

INIT = ["init", "--model", "model.onnx", "--table", "old.csv"]


def written():
    return parse_config(read_yaml(Path("faultline.yaml")))


def test_init_asks_rather_than_guesses_and_never_overwrites(project, capsys):
    assert main(INIT) == 1
    assert "Name one of 'odd', 'site' with --label" in capsys.readouterr().err
    assert main([*INIT, "--label", "Odd", "--candidate", "new.csv"]) == 0
    config = written()
    assert config.models["model"].classes == ["No", "Yes"]
    columns = {"path": "path", "label": "odd", "id": "patient", "subgroups": ["site"]}
    assert config.datasets["new"].columns.model_dump(exclude_unset=True) == columns
    assert config.audits["model"].regions and config.audits["model"].shift
    assert main([*INIT, "--label", "site"]) == 1 and written() == config
    assert main(["check", "faultline.yaml"]) == 0


@pytest.mark.parametrize("seconds", [0.01, 60])
def test_init_samples_adaptively_unless_even_that_takes_too_long(project, monkeypatch, seconds):
    monkeypatch.setattr("faultline.cli.init.writing.seconds_per_call", lambda *_: seconds)
    assert main([*INIT, "--label", "odd"]) == 0
    audit, text = written().audits["model"], Path("faultline.yaml").read_text()
    for name in ("regions", "robustness"):
        assert f"{name}: {{" in text and "sampling" not in text
        assert bool(getattr(audit, name)) == (seconds < 1)


def test_init_finds_the_order_of_two_classes(project):
    save_parity_model("model.onnx", sign=-1)
    assert main([*INIT, "--label", "odd"]) == 0
    assert written().models["model"].classes == ["Yes", "No"]


def test_init_settles_an_ambiguous_graph_with_set(project, capsys):
    _, _, weights, bias = small_digits()
    nodes = [("Flatten", "x", "f"), ("Gemm", "f w b", "y"), ("Gemm", "f w", "z")]
    ports = {"x": ("f", ["n", 1, "h", "w"])}, dict.fromkeys("yz", ("f", ["n", 1]))
    save_model("model.onnx", nodes, *ports, {"w": weights, "b": bias})
    assert main([*INIT, "--label", "odd"]) == 1
    assert "Set `output` to one of 'y', 'z'. Here, use --set" in capsys.readouterr().err
    assert (
        main([*INIT, "--label", "odd", "--set", "output=y", "--set", "preprocess.divide_by=99"])
        == 0
    )
    model = written().models["model"]
    assert (model.output, model.preprocess.size, model.preprocess.divide_by) == ("y", (8, 8), 99)


@needs_shared
def test_init_takes_dragens_table_unchanged(project):
    folder = SHARED / "golden/regions"
    files = ["--model", str(folder / "model.onnx"), "--table", str(folder / "table.csv")]
    assert main(["init", *files, "--label", "COVID_positive", "--classes", "No", "Yes"]) == 0
    assert written().datasets["reference"].columns.subgroups == ["sex"]
    assert main(["check", "faultline.yaml"]) == 0


def test_check_shows_groups_settings_and_work(project, capsys):
    assert main(["check", write_config(project)]) == 0
    said = capsys.readouterr().out
    for part in ("120 samples", "60 ids", "north (60)", "group Yes, site=south", "embedding: flat"):
        assert part in said
    assert "virtual images" in said and "no warnings" in said and not Path("results").exists()


def test_check_lists_all_problems_at_once(project, capsys):
    project["audits"]["audit"]["regions"] = {"triplets": 100_000, "grid": "lattice", "steps": 999}
    project["audits"]["audit"]["shift"]["levle"] = 0.1
    project["audits"]["audit"]["shift"]["pairs"] = "many"
    project["audits"]["other"] = {"model": "nobody", "reference": "old"}
    project["models"]["parity"]["classes"].append("Maybe")
    project["datasets"]["new"]["columns"]["id"] = "person"
    Path("images/3.png").unlink()
    Path("images/4.png").write_text("?")
    assert main(["check", write_config(project)]) == 1
    errors = capsys.readouterr().err
    for cause in (
        "levle",
        "pairs",
        "nobody",
        "the limit is",
        "3 names",
        "'person'",
        "3.png",
        "4.png",
    ):
        assert cause in errors


@pytest.mark.parametrize(
    ("change", "warning"),
    [({"classes": ["Yes", "No"]}, "look swapped"), ({"preprocess": {"std": 1e4}}, "looks wrong")],
)
def test_check_warns_of_wrong_wiring(project, capsys, change, warning):
    project["models"]["parity"].update(change)
    assert main(["check", write_config(project)]) == 0
    assert warning in capsys.readouterr().out


def test_run_passes_flags_and_shows_the_cause_of_a_failure(project):
    path = write_config(project)
    dry = call("faultline", "run", path, "-n", "--config", "results=elsewhere")
    assert "elsewhere/audit/report.html" in dry.stdout and "Report:" not in dry.stdout
    Path("images/130.png").write_text("?")
    failed = call("faultline", "run", path, "--until", "embed", check=False)
    last = failed.stderr.strip().split("\n")[-1]
    assert failed.returncode == 1 and last.startswith(
        "Faultline error: new.csv, row 12: images/130"
    )
    assert "RuleException" not in failed.stderr
