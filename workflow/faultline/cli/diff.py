"""`faultline diff`: what has changed between two audits, for the terminal or a pull request."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from faultline.auditing.findings import Effect, Finding
from faultline.auditing.tracking import grown_problems
from faultline.cli.terminal import plain_console, show
from faultline.errors import counted, joined
from faultline.report.changes import (
    FindingChange,
    MeasureChange,
    State,
    compare_findings,
    compare_inputs,
    compare_measures,
)
from faultline.report.markdown import escape, markdown_table
from faultline.runner.finished import load, results_of, shareable_findings

_MAX_MEASURES = 15
_MAX_PROBLEMS = 3
_WORDS: dict[State, str] = {
    "new": "new",
    "worse": "worse",
    "better": "better",
    "gone": "gone",
    "unchecked": "no longer checked",
    "same": "unchanged",
}
_MEASURES_HEADER = ["Dataset", "Measure", "Before", "After", "Beyond chance"]


@dataclass(frozen=True)
class _Line:
    state: State
    finding: Finding  # the later one, if there is one
    remarks: list[str]

    @property
    def heading(self) -> str:
        return f"{_WORDS[self.state].capitalize()} ({self.finding.grade})"

    @property
    def text(self) -> str:
        return " ".join([f"{self.finding.headline}.", *self.remarks])

    @property
    def tone(self) -> str:
        if self.state in ("new", "worse"):
            return self.finding.severity
        return "good" if self.state in ("better", "gone") else ""


@dataclass(frozen=True)
class _Diff:
    headline: str
    inputs: list[str]
    lines: list[_Line]
    measures: list[list[str]]
    n_more_measures: int


def diff(old: Path, new: Path, markdown: bool) -> int:
    """The Markdown is for publishing, so it has the words of the anonymous report."""
    audits = load(old), load(new)
    before, after = map(results_of, audits)
    changes = compare_findings(audits[0].findings, audits[1].findings, after)
    worded = [shareable_findings(audit) if markdown else audit.findings for audit in audits]
    lines = [_line(change, *worded) for change in changes]
    lines = [line for line in lines if line.state != "same" or line.remarks]
    measures = compare_measures(before, after)
    result = _Diff(
        headline=_headline(changes),
        inputs=compare_inputs(before, after),
        lines=sorted(lines, key=lambda line: list(_WORDS).index(line.state)),
        measures=[_measure_cells(change) for change in measures[:_MAX_MEASURES]],
        n_more_measures=len(measures[_MAX_MEASURES:]),
    )
    if markdown:
        print(_as_markdown(after.name, result))
    else:
        show(plain_console(), f"From {old} to {new}", [], _as_terminal_lines(result))
    return 0


def _headline(changes: list[FindingChange]) -> str:
    counts = Counter(change.state for change in changes)
    if not counts:
        return "Neither audit has a finding."
    parts = [f"{counts[state]} {word}" for state, word in _WORDS.items() if counts[state]]
    return f"Findings: {', '.join(parts)}."


def _line(change: FindingChange, old: list[Finding], new: list[Finding]) -> _Line:
    if change.new is None:
        assert change.old is not None
        return _Line(change.state, old[change.old], [])
    after = new[change.new]
    before = None if change.old is None else old[change.old]
    remarks = []
    if before and before.severity != after.severity:
        remarks.append(f"It was {before.severity}.")
    if before and change.state != "same":
        remarks += _describe_sizes(before, after)
    was = before.acceptance if before else None
    if after.acceptance and after.acceptance != was:
        remarks.append(after.acceptance.sentence)
    elif was and not after.acceptance:
        remarks.append("It is no longer accepted.")
    return _Line(change.state, after, remarks)


def _describe_sizes(old: Finding, new: Finding) -> list[str]:
    if not (old.covers and new.covers):
        return []
    before = {size.measure: size for size in old.covers}
    after = {size.measure: size for size in new.covers}
    moved = grown_problems(new.covers, old.covers) + grown_problems(old.covers, new.covers)
    phrases = []
    for name in dict.fromkeys(size.measure for size in moved):
        if name in before and name in after:
            phrases.append(
                f"the {name} went from {before[name].value:.3f} to {after[name].value:.3f}"
            )
        else:
            phrases.append(f"the {name} is {'new' if name in after else 'no longer part of it'}")
    return [f"Of that, {joined(phrases, _MAX_PROBLEMS, '; ')}."] if phrases else []


def _measure_cells(change: MeasureChange) -> list[str]:
    def write(effect: Effect) -> str:
        return f"{effect.value:.3f}" if effect.measure.startswith("AUC") else f"{effect.value:.1%}"

    is_clear = "yes" if change.is_clear else "no"
    return [change.dataset, change.new.measure, write(change.old), write(change.new), is_clear]


def _on_measures(result: _Diff) -> list[str]:
    if not result.measures:
        return ["No measure of a whole dataset has moved."]
    more = counted(result.n_more_measures, "other measure")
    return [f"{more} moved less."] if result.n_more_measures else []


def _as_terminal_lines(result: _Diff) -> list[tuple[str, str]]:
    lines = [("", text) for text in (*result.inputs, result.headline)]
    for line in result.lines:
        name = f" [{line.finding.id}]" if line.finding.id else ""
        lines.append((line.tone, f"  {line.heading}: {line.text}{name}"))
    if result.measures:
        lines.append(("", "Measures that moved:"))
    for dataset, measure, before, after, is_clear in result.measures:
        caveat = "" if is_clear == "yes" else ", which chance could explain"
        lines.append(("", f"  {measure} in {dataset}: from {before} to {after}{caveat}"))
    return lines + [("", text) for text in _on_measures(result)]


def _as_markdown(audit: str, result: _Diff) -> str:
    items = [
        f"- **{line.heading}.** {escape(line.text)}"
        + (f" `{line.finding.id}`" if line.finding.id else "")
        for line in result.lines
    ]
    paragraphs = [
        f"## Faultline: changes in the audit {escape(audit)}",
        " ".join([f"**{result.headline}**", *map(escape, result.inputs)]),
        "\n".join(items),
        markdown_table(_MEASURES_HEADER, result.measures) if result.measures else "",
        *_on_measures(result),
    ]
    return "\n\n".join(filter(None, paragraphs))
