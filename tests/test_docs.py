"""The manual's links lead somewhere, and so do the code's mentions of it."""

import re

import pytest

from builders import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("[a-z]*/README.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT)))
def test_each_link_names_a_file_and_one_of_its_headings(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_pages_that_code_and_configs_name_exist():
    files = [
        file
        for folder in ("workflow", "config", "studies")
        for suffix in ("py", "js", "html", "yaml", "smk", "md")
        for file in (ROOT / folder).rglob(f"*.{suffix}")
    ]
    named = {
        name for file in files for name in re.findall(r"docs/[\w/-]+\.md", file.read_text("utf-8"))
    }
    assert len(named) > 10
    assert not [name for name in named if not (ROOT / name).is_file()]
