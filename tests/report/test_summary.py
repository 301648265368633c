"""What the summary makes of findings and of users' names."""

import pandas as pd
from matplotlib.text import Text

from faultline.auditing import fonts
from faultline.auditing.findings import Effect, Finding
from faultline.auditing.plotting import save
from faultline.auditing.results import Provenance
from faultline.report.findings import group_by_cause, load_results
from faultline.report.page import Page
from faultline.report.summary import markdown, terminal_lines
from faultline.stages.config import Config
from faultline.stages.regions.figures import composition_figure


def finding(kind, subject, dataset, title="t"):
    return Finding(
        kind=kind,
        severity="high",
        subject=subject,
        dataset=dataset,
        title=title,
        summary="",
        effect=Effect("e", 0, 0, 0),
        evidence=[],
        next_step="Go.",
    )


def test_findings_with_one_cause_stand_together():
    findings = [
        finding("shift", "new", "new"),
        finding("leakage", "new", "new"),
        finding("weak_class", "cat", "new"),
        finding("weak_subgroup", "age=old", "new"),
        finding("weak_subgroup", "age=old", "old"),
        finding("weak_subgroup", "site=b", "new"),
    ]
    assert group_by_cause(findings) == [[0, 2, 5], [1], [3, 4]]


def test_a_stage_that_is_off_is_still_off_when_the_provenance_is_read(tmp_path):
    config = Config.model_validate({"audits": {"a": {"reference": "old", "slices": {}}}})
    file = tmp_path / "provenance.json"
    file.write_text(Provenance(config=config.model_dump(mode="json")).model_dump_json())
    audit = load_results(file, tmp_path, tables=[], files=[]).scope.audit
    assert audit.slices is not None and audit.labelling is None


def test_many_findings_still_fit_the_terminal():
    findings = [finding("weak_subgroup", f"a{n // 5}=b", str(n), f"title {n}") for n in range(100)]
    lines = [line for _, line in terminal_lines(Page(findings, {}))]
    assert len(lines) == 12 and lines[-1].strip() == "The report has 90 more."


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
