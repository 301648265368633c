"""The store, the queue that hands out tasks, the server's guards, and files from other tools."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from annotating import ARRAYS, FUR, IMAGE_SET, client_of, queue_at, skip_minutes
from builders import ROOT, SHARED, needs_shared, results_of
from faultline import FaultlineError
from faultline.annotation import label_studio
from faultline.annotation.database import WorkerLinks
from faultline.annotation.label_studio import parse_export
from faultline.annotation.tasks import Expired
from faultline.cli.main import main
from faultline.runner.config.loading import parse_config
from faultline.stages.mechanisms.annotation.label_studio import read_label_studio, write_tasks
from faultline.stages.mechanisms.annotation.pages import question_for
from faultline.stages.mechanisms.annotation.store import read_answers, transaction
from faultline.stages.mechanisms.answers import Mention, Task
from faultline.stages.mechanisms.concepts import format_mechanism, make_concept, parse_mechanism
from faultline.stages.mechanisms.config import StudySettings
from faultline.stages.mechanisms.images import ImageSet, StudyImage
from faultline.stages.mechanisms.report import _progress_block
from faultline.stages.mechanisms.study import Study
from faultline.stages.mechanisms.tables import study_tables
from faultline.stages.mechanisms.votes import gold_questions


def records_of(content):
    return read_label_studio(parse_export(Path("e.json"), content), IMAGE_SET)


def test_workers_at_once_never_pass_the_budget_and_double_submits_are_paid_once(tmp_path):
    def work(name):
        queue = queue_at(tmp_path, "0.55")  # each its own, as separate servers would be
        while lease := queue.next_task(name)[0]:
            with ThreadPoolExecutor(2) as clicks:
                list(clicks.map(lambda _, n=lease.id: queue.submit(name, n, FUR, 1), range(2)))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, "uvwxyz"))
    answers = read_answers(tmp_path / "a.sqlite")
    assert len(answers) == len({a.task for a in answers}) == 5
    assert sum(a.price for a in answers) == Decimal("0.5")


def test_an_open_task_goes_back_to_the_pool_with_its_money(tmp_path, monkeypatch):
    queue = queue_at(tmp_path, "0.1")
    first = queue.next_task("slow")[0]
    assert queue.next_task("slow")[0] == first and queue.next_task("quick")[0] is None
    skip_minutes(monkeypatch, 16)
    second = queue.next_task("quick")[0]
    assert second.task == first.task
    for worker, lease in (("slow", first), ("slow", second)):
        with pytest.raises(Expired):
            queue.submit(worker, lease.id, FUR, 1)
    queue.submit("quick", second.id, FUR, 1)
    assert [answer.worker for answer in read_answers(queue.path)] == ["quick"]


def test_the_page_says_that_the_budget_is_spent(tmp_path):
    queue = queue_at(tmp_path, "0.1")
    client, link = client_of(queue)
    queue.submit("w", queue.next_task("w")[0].id, FUR, 1)
    assert "is spent" in client.post(f"{link}task").json["remarks"][0]


def test_the_server_serves_only_the_audits_images_and_only_by_a_secret_link(tmp_path):
    queue = queue_at(tmp_path, 1)
    client, link = client_of(queue)
    assert client.get(f"{link}map/7.png").mimetype == "image/png"
    for path in (
        "/",
        "/w/guess/",
        "/w/é/image/0.png",
        f"{link}image/8.png",
        f"{link}image/-1.png",
        f"{link}image/../a.sqlite",
        "/static/../server.py",
    ):
        assert client.get(path).status_code == 404, path
    assert client.post("/w/guess/task").status_code == 404
    number = client.post(f"{link}task").json["task"]
    for value in ([], "yes", [{"element": " "}], [{"element": "a", "box": [0, 0, 2, 1]}], None):
        assert (
            client.post(
                f"{link}answer", json={"task": number, "value": value, "confidence": 1}
            ).status_code
            == 400
        )
    assert client.post(f"{link}answer", data="x" * 10**6).status_code == 413
    assert not read_answers(queue.path)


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
    assert WorkerLinks([lambda: transaction(path)]).worker("not-a-real-token") == "worker 1"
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
    queue = queue_at(tmp_path, "0.3", order=["expect", "annotate"], workers={"most": 1})
    tasks = queue.export()
    assert queue.export() == tasks and queue.next_task("w")[0] is None  # the money is held
    write_tasks(tmp_path, tasks, queue.current_study(), ARRAYS)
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
        return queue.import_answers(records_of(content)).new

    with pytest.raises(FaultlineError, match="task 2, annotation 1: concept 1 element"):
        take([done[0], answered(annotate[0], {"box": box})])
    with pytest.raises(FaultlineError, match="Raise `mechanisms.budget`"):
        queue_at(tmp_path, "0.2").import_answers(records_of(done))  # it was cut after the export
    assert not read_answers(queue.path) and take(done) == 3 and take(done) == 0
    assert take([answered(expect, {"concepts": {"text": ["paw"]}})]) == 1  # a correction
    stored = read_answers(queue.path)
    assert [m.element for m in stored[0].value] == ["fur", "tail"] and stored[0].confidence == 0.3
    assert stored[1].value[0].box == pytest.approx((0.1, 0.1, 0.4, 0.2))
    assert sum(answer.price for answer in stored) == Decimal("0.3")


def paid(queue):
    return [(answer.worker, float(answer.price)) for answer in read_answers(queue.path)]


def test_a_late_answer_is_paid_only_if_nobody_else_got_its_task(tmp_path, monkeypatch):
    queue = queue_at(tmp_path, 5, workers={"most": 1})
    taken, untaken = (queue.next_task(name)[0] for name in ("slow", "idle"))
    skip_minutes(monkeypatch, 16)
    queue.submit("quick", queue.next_task("quick")[0].id, FUR, 1)
    with pytest.raises(Expired, match="went to somebody else"):
        queue.submit("slow", taken.id, FUR, 1)
    queue.submit("idle", untaken.id, FUR, 1)
    assert paid(queue) == [("quick", 0.1), ("idle", 0.1)]


def test_an_answer_changed_after_a_lost_reply_is_kept_and_not_paid_again(tmp_path):
    queue = queue_at(tmp_path, 1)
    lease = queue.next_task("w")[0]
    for value in (FUR, FUR, [FUR[0] | {"element": "ear"}]):
        queue.submit("w", lease.id, value, 1)
    assert paid(queue) == [("w", 0.1), ("w", 0)]
    assert [answer.value[0].element for answer in queue.current_study().answers[lease.task]] == [
        "ear"
    ]


def marked_audit(folder, mark, **settings):
    """Three simulated workers, who each word what they expect otherwise, do all that they get."""
    names = ["cat", "dog"] * 20
    study_images = [
        StudyImage(str(i), str(i), name, name, "", i, i) for i, name in enumerate(names)
    ]
    queue = queue_at(
        folder, 30, ImageSet(study_images, names[:2]), order=StudySettings().order, **settings
    )
    gold, asked = gold_questions(queue.settings), []

    def work(worker):
        lease, study = queue.next_task(worker)
        if not lease:
            return False
        operation, item = lease.task
        value = gold.get(lease.task) or {"verify": "yes", "judge": "no"}.get(operation, "unrelated")
        if operation == "expect":
            value = [{"element": f"{item[0]} {worker}"}]
        elif operation == "annotate":
            seen = mark if names[int(item[0])] == "cat" else "dog shape"
            value = [{"element": seen, "box": [0, 0, 1, 1]}]
        asked.append((operation, question_for(lease.task, study)))
        queue.submit(worker, lease.id, value, 1)
        return True

    while sum(map(work, ["shape", "body", "outline"])):
        pass
    return queue, asked


def test_people_who_word_expectations_otherwise_still_name_a_mark_with_any_name(tmp_path):
    mark = 'black & white "square" (5, 6)'
    queue, asked = marked_audit(tmp_path, mark)
    answers = read_answers(queue.path)
    tables = study_tables(study := Study(queue.image_set, answers, queue.settings), answers)
    (named,) = tables["comparison"].query("verdict == 'unexpected'")["mechanism"]
    assert parse_mechanism(named) == (make_concept(mark),)
    judged = [question for operation, question in asked if operation == "judge"]
    assert judged and all(question.pictures and f"“{mark}”" in question.text for question in judged)

    advice = "Everybody who took part has answered 2 open tasks, so another person is needed."
    client, link = client_of(queue, "shape")
    assert client.post(f"{link}task").json["remarks"][0].startswith(advice)
    tables = {f"mechanisms__{k}": v for k, v in tables.items()} | {
        "mechanisms__plan": study.plan.table()
    }
    status = pd.Series(tables["mechanisms__status"].iloc[0].to_dict() | {"simulated": False})
    rows = tables["mechanisms__comparison"]
    text = str(
        _progress_block(results_of(**tables), status, rows, queue.settings.prices, has_model=True)
    )
    assert advice in text and "faultline annotate" not in text


def test_any_words_come_back_from_how_a_mechanism_is_written():
    rng = np.random.default_rng(0)

    def word():
        return "".join(rng.choice(list('ab &(),|"'), rng.integers(1, 7))).strip() or "a"

    for _ in range(1000):
        concepts = {
            make_concept(word(), [word() for _ in range(rng.integers(3))]) for _ in range(2)
        }
        assert parse_mechanism(format_mechanism(mechanism := tuple(sorted(concepts)))) == mechanism
    assert parse_mechanism('5" nail & Fin (long,grey)') == (
        make_concept('5" nail'),
        make_concept("fin", ["grey", "long"]),
    )


EXPECT = {"data": {"operation": "expect", "item_id": '["cat"]'}}


def expecting(word, task=EXPECT, by=1):
    return answered(task, {"concepts": {"text": [word]}}, by)


def test_the_first_file_does_not_undo_its_correction(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("c.yaml").write_text("audits: {a: {mechanisms: {}}}")
    Path("first.jsonl").write_text(line("1"))
    Path("second.jsonl").write_text(line("1", true_label="gar"))

    def truth_after(*arguments):
        assert main(["import", "c.yaml", *arguments]) == 0
        return read_answers(Path("annotations/a.sqlite"))[-1].labels[0]

    names = ["first.jsonl", "second.jsonl", "first.jsonl"]
    assert list(map(truth_after, names)) == ["tench", "gar", "gar"]
    assert "the corrections stand: (first.jsonl, line 1)" in capsys.readouterr().out
    assert truth_after("first.jsonl", "--overwrite") == "tench"


def test_an_unknown_class_is_refused_and_answers_beyond_those_wanted_are_not_paid(tmp_path):
    queue = queue_at(tmp_path, 5, order=["expect"])
    with pytest.raises(FaultlineError, match="'dog' is none of the classes"):
        records_of([expecting("ear", {"data": EXPECT["data"] | {"item_id": '["dog"]'}})])
    receipt = queue.import_answers(records_of([expecting("ear", by=by) for by in (1, 2, 3)]))
    assert (receipt.new, receipt.unpaid) == (3, 2)
    assert [price for _, price in paid(queue)] == [0.1, 0, 0]


def test_an_empty_submission_or_a_relation_does_not_stop_an_import():
    box = {"x": 0, "y": 0, "width": 9, "height": 9}
    boxed = answered({"data": {"item_id": "a"}}, {"box": box, "element": {"text": ["ear"]}})
    boxed["annotations"][0]["result"].append({"type": "relation", "from_id": "r", "to_id": "r"})
    empty = [
        answered(EXPECT, results) for results in ({}, {"confidence": {"choices": ["guessing"]}})
    ]
    (record,) = records_of([*empty, boxed])
    assert record.place.endswith("task 3, annotation 1") and len(record.answer.value) == 1


def test_label_studios_configs_require_a_choice_and_label_each_text_box(tmp_path):
    tasks = [Task("relate", ("a", "b")), Task("expect", ("cat",)), Task("annotate", ("i/a.jpg#1",))]
    write_tasks(tmp_path, dict.fromkeys(tasks, 1), queue_at(tmp_path, 1).current_study(), ARRAYS)
    relate, *others = (list(ElementTree.parse(tmp_path / f"{t[0]}.xml").iter()) for t in tasks)
    assert [tag.get("required") for tag in relate if tag.get("name") == "answer"] == ["true"]
    before = [a.tag for tags in others for a, b in pairwise(tags) if b.tag == "TextArea"]
    assert before == ["Header"] * 3


def test_a_large_export_is_cut_into_files_that_label_studio_takes(tmp_path, monkeypatch):
    assert label_studio._FILE_BYTES < 250 * 10**6
    monkeypatch.setattr(label_studio, "_FILE_BYTES", 1000)
    tasks = [{"image": str(number) * 300} for number in range(7)]
    label_studio.write_project(tmp_path, "a", [], tasks)
    files = [(tmp_path / name).read_bytes() for name in ("a.json", "a-2.json", "a-3.json")]
    assert max(map(len, files)) <= 1000
    assert [task["data"] for file in files for task in json.loads(file)] == tasks


def test_a_revoked_link_stops_at_once_and_frees_its_task(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("c.yaml").write_text("audits: {a: {mechanisms: {answers: .}}}")
    queue = queue_at(tmp_path, "0.1")
    client, link = client_of(queue, "ann")
    assert client.post(f"{link}task").json["task"] and not queue.next_task("bob")[0]
    assert main(["annotate", "c.yaml", "--revoke", "anne"]) == 1
    assert "Did you mean 'ann'" in capsys.readouterr().err
    assert main(["annotate", "c.yaml", "--revoke", "ann"]) == 0
    assert client.get(link).status_code == 404 and queue.next_task("bob")[0]
    assert client_of(queue, "ann")[1] != link
