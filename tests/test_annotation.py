"""The store, the desk that hands out tasks, the server's guards, and files from other tools."""

import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from builders import ROOT, SHARED, needs_shared
from faultline import FaultlineError
from faultline.cli.main import main
from faultline.core.annotation.label_studio import submissions
from faultline.core.annotation.links import Links
from faultline.core.annotation.server import create_app
from faultline.runner.config.loading import parse_config
from faultline.stages.mechanisms.annotation.desk import Desk, Expired
from faultline.stages.mechanisms.annotation.label_studio import read_label_studio, write_tasks
from faultline.stages.mechanisms.annotation.pages import MechanismTasks
from faultline.stages.mechanisms.annotation.questions import Gallery
from faultline.stages.mechanisms.annotation.store import read_answers, transaction
from faultline.stages.mechanisms.answers import Mention, Task
from faultline.stages.mechanisms.cases import Case, Casebook
from faultline.stages.mechanisms.config import Inquiry

NAMES = "abcdefgh"
BOOK = Casebook(
    [Case(f"i/{n}.jpg#1", f"i/{n}.jpg", "cat", "cat", "", i, i) for i, n in enumerate(NAMES)],
    ["cat"],
)
GALLERY = Gallery(np.zeros((8, 9, 9, 3), np.uint8), np.ones((8, 9, 9)))
FUR = [{"element": "fur", "box": [0, 0, 1, 1]}]


def desk_at(folder, budget, **settings):
    return Desk(
        folder / "a.sqlite", BOOK, Inquiry(budget=budget, **({"order": ["annotate"]} | settings))
    )


def client_of(desk, name="w"):
    """The server's, and the address of this worker's page."""
    links = Links([lambda: transaction(desk.path)])
    links.enrol(name)
    client = create_app(links, [MechanismTasks(desk, GALLERY)]).test_client()
    return client, f"/w/{links.tokens()[name]}/"


def records_of(content):
    return read_label_studio(submissions(Path("e.json"), content), BOOK)


def test_workers_at_once_never_pass_the_budget_and_double_submits_are_paid_once(tmp_path):
    def work(name):
        desk = desk_at(tmp_path, "0.55")  # each its own, as separate servers would be
        while lease := desk.next_task(name)[0]:
            with ThreadPoolExecutor(2) as clicks:
                list(clicks.map(lambda _, n=lease.id: desk.submit(name, n, FUR, 1), range(2)))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, "uvwxyz"))
    answers = read_answers(tmp_path / "a.sqlite")
    assert len(answers) == len({a.task for a in answers}) == 5
    assert sum(a.price for a in answers) == Decimal("0.5")


def test_an_open_task_goes_back_to_the_pool_with_its_money(tmp_path, monkeypatch):
    desk = desk_at(tmp_path, "0.1")
    first = desk.next_task("slow")[0]
    assert desk.next_task("slow")[0] == first and desk.next_task("quick")[0] is None
    later = time.time() + 16 * 60
    monkeypatch.setattr(time, "time", lambda: later)
    second = desk.next_task("quick")[0]
    assert second.task == first.task
    for worker, lease in (("slow", first), ("slow", second)):
        with pytest.raises(Expired):
            desk.submit(worker, lease.id, FUR, 1)
    desk.submit("quick", second.id, FUR, 1)
    assert [answer.worker for answer in read_answers(desk.path)] == ["quick"]


def test_the_server_serves_only_the_audits_images_and_only_by_a_secret_link(tmp_path):
    desk = desk_at(tmp_path, 1)
    client, own = client_of(desk)
    assert client.get(f"{own}map/7.png").mimetype == "image/png"
    for path in (
        "/",
        "/w/guess/",
        "/w/é/image/0.png",
        f"{own}image/8.png",
        f"{own}image/-1.png",
        f"{own}image/../a.sqlite",
        "/static/../server.py",
    ):
        assert client.get(path).status_code == 404, path
    assert client.post("/w/guess/task").status_code == 404
    number = client.post(f"{own}task").json["task"]
    for value in ([], "yes", [{"element": " "}], [{"element": "a", "box": [0, 0, 2, 1]}], None):
        assert (
            client.post(
                f"{own}answer", json={"task": number, "value": value, "confidence": 1}
            ).status_code
            == 400
        )
    assert client.post(f"{own}answer", data="x" * 10**6).status_code == 413
    assert not read_answers(desk.path)


def test_the_first_format_of_the_store_opens_whole_and_others_are_left_alone(tmp_path):
    with sqlite3.connect(path := tmp_path / "a.sqlite") as connection:
        connection.executescript((ROOT / "tests/formats/answers-1.sql").read_text("utf-8"))
    first, second, third = read_answers(path)
    assert first.value == (Mention(element=" Claw", attributes=("red",), box=(0, 0.25, 0.5, 0.5)),)
    assert (second.task, second.value, second.confidence) == (
        Task("relate", ("a", "b")),
        "same",
        0.7,
    )
    assert third.labels == ("tench", "gar") and first.price == Decimal("0.1")
    connection.execute("PRAGMA user_version = 2")
    with pytest.raises(FaultlineError, match="newer Faultline"):
        read_answers(path)
    (other := tmp_path / "b.sqlite").write_text("notes, not a database")
    with pytest.raises(FaultlineError, match="Nothing was changed"):
        read_answers(other)
    assert other.read_text() == "notes, not a database"


def test_answers_cannot_be_kept_inside_the_results():
    with pytest.raises(FaultlineError, match="lies inside `results`"):
        parse_config({"audits": {"a": {"mechanisms": {"answers": "results/kept"}}}})


def line(image, **changes):
    box = {
        "left": 1,
        "top": 2,
        "width": 3,
        "height": 4,
        "object_label": "net",
        "attributes_label": "grey, wet",
    }
    return json.dumps(
        {"image": image, "true_label": "tench", "predicted_label": "tench", "boxes": [box]}
        | changes
    )


def test_seca_lines_come_in_whole_or_not_at_all(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("c.yaml").write_text("audits: {a: {mechanisms: {}}}")
    lines = [line("1"), "", '{"image": ', line("2", boxes=[{}]), line("1", boxes=[]), line("3")]
    Path("s.jsonl").write_text("\n".join(lines))
    assert main(["import", "c.yaml", "s.jsonl"]) == 1 and not read_answers(
        Path("annotations/a.sqlite")
    )
    errors = capsys.readouterr().err
    assert all(f"s.jsonl, line {n}: " in errors for n in (3, 4, 5)) and "boxes.0.left" in errors
    Path("s.jsonl").write_text("\r\n".join([lines[0], "", lines[-1], ""]), "utf-8-sig")
    for expected in ("Imported 2", "Imported 0"):
        assert main(["import", "c.yaml", "s.jsonl"]) == 0 and expected in capsys.readouterr().out
    assert read_answers(Path("annotations/a.sqlite"))[1].value == (
        Mention(element="net", attributes=("grey", " wet")),
    )


@needs_shared
def test_label_studios_own_example():
    content = json.loads((SHARED / "examples/label_studio_export.json").read_text())
    (record,) = records_of(content)
    (mention,) = record.answer.value
    assert record.answer.task == Task("annotate", ("i/a.jpg#1",)) and mention.attributes == (
        "black",
    )
    assert mention.box == pytest.approx((0.4448, 0.2441, 0.0569, 0.0234))


def answered(task, results, by=1):
    result = [{"id": "r", "from_name": name, "value": value} for name, value in results.items()]
    return task | {"annotations": [{"completed_by": by, "result": result}, {"was_cancelled": True}]}


def test_a_round_trip_through_label_studio_keeps_to_the_budget(tmp_path):
    desk = desk_at(tmp_path, "0.3", order=["expect", "annotate"], workers={"most": 1})
    tasks = desk.export()
    assert desk.export() == tasks and desk.next_task("w")[0] is None  # the money is held
    with transaction(desk.path) as store:
        write_tasks(tmp_path, tasks, desk.study(store), GALLERY)
    (expect,), annotate = (
        json.loads((tmp_path / f"{n}.json").read_text()) for n in ("expect", "annotate")
    )
    tags = ElementTree.parse(tmp_path / "annotate.xml").iter()
    assert {t.get("value")[1:] for t in tags if t.get("value", "").startswith("$")} <= set(
        annotate[0]["data"]
    )
    box = {"x": 50, "y": 10, "width": 20, "height": 40, "rotation": 90}
    done = [
        answered(
            expect,
            {"concepts": {"text": ["Fur (soft)\ntail"]}, "confidence": {"choices": ["guessing"]}},
        ),
        answered(annotate[0], {"box": box, "element": box | {"text": ["ear"]}}),
        answered(annotate[1], {"answer": {"choices": ["cannot tell"]}}),
    ]

    def take(content):
        return desk.take_in(records_of(content)).new

    with pytest.raises(FaultlineError, match="task 2, annotation 1: concept 1 element"):
        take([done[0], answered(annotate[0], {"box": box})])
    with pytest.raises(FaultlineError, match="Raise `mechanisms.budget`"):
        desk_at(tmp_path, "0.2").take_in(records_of(done))  # it was cut after the export
    assert not read_answers(desk.path) and take(done) == 3 and take(done) == 0
    assert take([answered(expect, {"concepts": {"text": ["paw"]}})]) == 1  # a correction
    stored = read_answers(desk.path)
    assert [m.element for m in stored[0].value] == ["fur", "tail"] and stored[0].confidence == 0.3
    assert stored[1].value[0].box == pytest.approx((0.1, 0.1, 0.4, 0.2))
    assert sum(answer.price for answer in stored) == Decimal("0.3")
