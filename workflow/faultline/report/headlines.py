"""The summary as plain lines for the terminal, and as Markdown for a pull request."""

import re

from faultline.auditing.blocks import counted, percent
from faultline.auditing.findings import Finding
from faultline.errors import joined
from faultline.report.page import Page

_LEAD, _FINDINGS, _DATASETS = 6, 10, 5


def _headline(finding: Finding) -> str:
    """With the numbers of its chart."""
    chart = finding.chart
    if not chart or not chart.shares:
        return finding.title or finding.summary
    values = " against ".join(percent(value) for _, value in chart.bars)
    measure = f"{chart.measure}: " * (chart.measure not in finding.title)
    return f"{finding.title} ({measure}{values})"


def terminal_lines(page: Page) -> list[tuple[str, str]]:
    """About 20, each after its tone: a severity, or nothing."""
    lines = [("", one) for one in page.lead[:_LEAD]]
    for measure, own in page.measures.items():
        values = [f"{name} {percent(one.value)}" for name, one in own.items()]
        lines += [("", f"{measure}: {joined(values, _DATASETS)}")] * (len(own) > 1)
    if met := [text for verdict, text in page.checks if verdict == "met"]:
        lines.append(
            ("", f"{len(met)} of {counted(len(page.checks), 'requirement')} met: {joined(met, 2)}")
        )
    lines.append(("", page.headline))
    firsts = [group[0] for group in page.groups[:_FINDINGS]]
    others = [place for group in page.groups[:_FINDINGS] for place in group[1:]]
    told = {*firsts, *sorted(others)[: _FINDINGS - len(firsts)]}
    for place in (place for group in page.groups for place in group if place in told):
        one = page.findings[place]
        lines.append(
            (
                one.severity,
                "  " * (1 + (place not in firsts))
                + f"{one.severity.capitalize()}: {_headline(one)}",
            )
        )
    if rest := len(page.findings) - len(told):
        lines.append(("", f"  The report has {rest} more."))
    if page.unchecked:
        lines.append(
            ("", f"Not checked: {counted(len(page.unchecked), 'thing')}, which the report lists.")
        )
    return lines + [("", one) for one in page.remedy]


def _escaped(text: str) -> str:
    """Users' names stay text: they make no link, tag, mention or cell."""
    return re.sub(
        r"[\\`*_\[\]<>|#~$&!@:]|(?<=www)\.", lambda found: f"\\{found[0]}", " ".join(text.split())
    ).replace("@", "@&#8203;")


def markdown(name: str, page: Page) -> str:
    parts = [f"## Faultline audit: {_escaped(name)}", f"**{page.headline}.**"]
    parts += [f"> **Warning.** {_escaped(one)}" for one in page.warnings]
    parts += map(_escaped, page.lead)
    if measures := page.measures:
        rows = [["Dataset", *measures], ["---"] * (len(measures) + 1)]
        for dataset in dict.fromkeys(dataset for own in measures.values() for dataset in own):
            row = (own.get(dataset) for own in measures.values())
            rows.append(
                [
                    _escaped(dataset),
                    *("{} ({} to {})".format(*map(percent, one)) if one else "–" for one in row),
                ]
            )
        parts += [
            "\n".join(f"| {' | '.join(row)} |" for row in rows),
            "Ranges in brackets are 95 % intervals.",
        ]
    found = [
        "  " * (place != group[0])
        + (
            f"- **{one.severity.capitalize()}.** {_escaped(_headline(one))}. "
            f"{_escaped(one.next_step)}"
        )
        for group in page.groups
        for place in group
        if (one := page.findings[place])
    ]
    checks = [f"- **{verdict.capitalize()}.** {_escaped(text)}" for verdict, text in page.checks]
    unchecked = [f"- {_escaped(one)}" for one in page.unchecked]
    remedy = [f"- {_escaped(one)}" for one in page.remedy]
    lists = {"Requirements": checks, "Findings": found, "Repair": remedy, "Not checked": unchecked}
    for title, lines in lists.items():
        parts += [f"### {title}", "\n".join(lines)] * bool(lines)
    return "\n\n".join(parts) + "\n"
