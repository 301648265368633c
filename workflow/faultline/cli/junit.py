"""The gate's result as JUnit XML. CI systems publish it, so it has the anonymous report's words."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from faultline.auditing.findings import Finding, Severity
from faultline.cli.terminal import printable
from faultline.digests import write_whole
from faultline.errors import unwritable

_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def write_findings(audits: Mapping[str, list[Finding]], fail_on: Severity, path: Path) -> None:
    """A suite for each audit, and in it a case for each finding. An accepted one is skipped."""
    root = Element("testsuites", name="faultline")
    for audit, findings in audits.items():
        suite = _add_suite(root, audit)
        for finding in findings:
            _add_finding(suite, audit, finding, fail_on)
    _write(root, path)


def write_unfinished(path: Path) -> None:
    """So that no earlier run's file stands for this one."""
    root = Element("testsuites", name="faultline")
    suite = _add_suite(root, "run")
    SubElement(suite[0], "error", message="The audit did not finish. Its terminal output says why.")
    _write(root, path)


def _add_suite(root: Element, name: str) -> Element:
    suite = SubElement(root, "testsuite", name=name)
    SubElement(suite, "testcase", classname=name, name="The audit finished")
    return suite


def _add_finding(suite: Element, audit: str, finding: Finding, fail_on: Severity) -> None:
    case = SubElement(
        suite, "testcase", classname=audit, name=finding.id or printable(finding.title)
    )
    headline = printable(f"{finding.grade.capitalize()}: {finding.headline}")
    acceptance = finding.acceptance.sentence if finding.acceptance else ""
    paragraphs = [headline, acceptance, finding.summary, finding.next_step]
    details = "\n".join(map(printable, filter(None, paragraphs)))
    if finding.fails(fail_on):
        SubElement(case, "failure", message=headline, type=finding.kind).text = details
        return
    if finding.is_accepted:
        SubElement(case, "skipped", message=printable(acceptance))
    SubElement(case, "system-out").text = details


def _write(root: Element, path: Path) -> None:
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        for attribute, tag in _COUNTED.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    indent(root)
    try:
        write_whole(tostring(root, "utf-8", xml_declaration=True) + b"\n", path)
    except OSError as error:
        raise unwritable(error, path) from error
