"""What the summary makes of findings and of users' names."""

import pandas as pd
import pytest
from matplotlib.text import Text

from faultline.auditing import fonts
from faultline.auditing.findings import Effect, Finding
from faultline.auditing.plotting import save
from faultline.auditing.results import Provenance
from faultline.errors import counted, joined
from faultline.report.causes import group_by_cause
from faultline.report.findings import load_results
from faultline.report.page import Page
from faultline.report.summary import markdown, terminal_lines
from faultline.stages.config import Config
from faultline.stages.regions.figures import composition_figure


def finding(kind, subject, dataset, title="t", severity="high", **fields):
    return Finding(
        kind=kind,
        severity=severity,
        subject=subject,
        dataset=dataset,
        title=title,
        summary="",
        effect=Effect("e", 0, 0, 0),
        evidence=[],
        next_step="Go.",
        **fields,
    )


def test_findings_with_one_cause_stand_together():
    findings = [
        finding("shift", "new", "new", origin="site=b"),
        finding("leakage", "new", "new"),
        finding("weak_class", "cat", "new"),
        finding("weak_subgroup", "age=old", "new", cause="age=old misses more"),
        finding("weak_subgroup", "age=old", "old", cause="age=old misses more"),
        finding("weak_subgroup", "site=b", "new"),
        finding("underrepresented", "sex=f", "old"),
        finding("weak_subgroup", "sex=f", "old"),
    ]
    assert group_by_cause(findings) == [[0, 2, 5], [1], [3, 4], [6, 7]]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("requirement", "cat", "old"), ("requirement", "cat", "old")),
        (("preferred_class", "cat", ""), ("weak_class", "cat", "old")),
        (("weak_subgroup", "site=a", "old"), ("weak_subgroup", "site=b", "new")),
        (("shift", "new", "new"), ("weak_subgroup", "sex=f", "new")),
        (("shift", "new", "new"), ("weak_slice", "slice 1", "new")),
        (("shift", "new", "new"), ("requirement", "new", "new")),
        (("drift", "new", "new"), ("wrong_labels", "new", "new")),
        (("threshold", "old", "old"), ("weak_class", "cat", "new")),
    ],
)
def test_to_share_a_class_an_attribute_or_a_dataset_is_no_common_cause(first, second):
    assert group_by_cause([finding(*first), finding(*second)]) == [[0], [1]]


def test_a_stage_that_is_off_is_still_off_when_the_provenance_is_read(tmp_path):
    config = Config.model_validate({"audits": {"a": {"reference": "old", "slices": {}}}})
    file = tmp_path / "provenance.json"
    file.write_text(Provenance(config=config.model_dump(mode="json")).model_dump_json())
    audit = load_results(file, tmp_path, tables=[], files=[]).scope.audit
    assert audit.slices is not None and audit.labelling is None


@pytest.mark.parametrize(("severity", "n_shown"), [("medium", 10), ("high", 20)])
def test_many_findings_still_fit_the_terminal(severity, n_shown):
    findings = [finding("weak_subgroup", "a=b", str(n), f"title {n}", severity) for n in range(100)]
    lines = [line for _, line in terminal_lines(Page(findings, {}))]
    assert len(lines) == n_shown + 3
    assert lines[0] == f"The worst finding is graded {severity}: title 0."
    assert lines[-1].strip() == f"The report has {100 - n_shown} more."


def test_lists_and_counts_read_well_with_none_one_and_many():
    assert [joined(list("abcd")[:n], 3) for n in range(5)] == [
        "",
        "a",
        "a and b",
        "a, b and c",
        "a, b, c and 1 more",
    ]
    assert [counted(n, "class", "classes") for n in (0, 1.0, 1200)] == [
        "0 classes",
        "1 class",
        "1,200 classes",
    ]


def test_names_stay_text_in_markdown():
    text = markdown("a", Page([finding("shift", "s", "d", "[x](http://y) <img> |\n# @all")], {}))
    assert r"\[x\](http\://y) \<img\> \| \# \@&#8203;all" in text


def test_names_in_any_script_differ_and_long_ones_stay_on_the_page(tmp_path):
    assert len({fonts.drawable(name) for name in ("猫", "犬", "बिल्ली", "कुत्ता")}) == 4
    assert fonts.drawable("é ß Ж") == "é ß Ж"
    names = [
        "猫",
        "犬",
        *(f"a very long name of a class, which is number {n} of them" for n in range(4)),
    ]
    figure = composition_figure(
        pd.DataFrame(
            {"level": "group", "group": "猫", "true_class": "猫", "class": names, "share": 1 / 6}
        )
    )
    save(figure, [tmp_path / "f.png"])
    assert all(map(fonts.can_draw, "".join(text.get_text() for text in figure.findobj(Text))))
    box = figure.legends[0].get_window_extent()
    assert box.x0 >= 0 and box.x1 <= 130 * figure.get_figwidth()
