"""`faultline accept`: record a finding in the file of those that pass the gate."""

import io
from datetime import date
from pathlib import Path

from filelock import FileLock
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from faultline.auditing.acceptance import VERSION, parse_date, read_accepted, withheld_name
from faultline.cli.lookup import Found, look_up
from faultline.cli.terminal import printable
from faultline.digests import write_whole
from faultline.errors import FaultlineError, unwritable

_NEW_FILE = f"""\
# Findings that pass Faultline's gate until they clearly worsen. `faultline accept` adds them.
# Commit this file. You may add comments, change a `reason` or an `until`, and delete entries.
version: {VERSION}
accepted:
"""


def accept(
    config: Path,
    finding_id: str,
    reason: str,
    until: str | None,
    audit: str | None,
    overrides: list[str],
) -> int:
    if not reason.strip():
        raise FaultlineError("--reason is blank. Say why the finding may stay.")
    last_day = _last_day(until)
    found = look_up(config, overrides, audit, finding_id)
    path = Path(found.plan.config.audits[found.audit].accepted)
    if found.plan.config.is_in_results(path):
        raise FaultlineError(
            f"{config}: audits.{found.audit}.accepted lies inside `results`, where a clean-up "
            "would delete it. Name a file beside the config."
        )
    try:
        with FileLock(Path(found.plan.layout.cache, "accepted.lock")):
            _record(path, found, _entry(found, reason.strip(), last_day))
    except OSError as error:
        raise unwritable(error, path) from error
    ending = f" through {last_day}," if last_day else ""
    print(printable(f"Accepted {found.finding.id}: {found.finding.title}."))
    print(f"It passes the gate{ending} unless it clearly worsens. Commit {path}.")
    return 0


def _last_day(until: str | None) -> date | None:
    try:
        day = parse_date(until)
    except ValueError as error:
        raise FaultlineError(f"--until: {error}.") from error
    if isinstance(day, date) and day < date.today():
        raise FaultlineError(f"--until: {day} has passed. Give the last day on which it holds.")
    return day if isinstance(day, date) else None


def _entry(found: Found, reason: str, last_day: date | None) -> dict[str, object]:
    """The file is committed, so it says no more than the anonymous report does."""
    public_names = {size.measure for size in found.shareable.covers}
    covers = []
    for size in found.finding.covers:
        name = size.measure if size.measure in public_names else withheld_name(size.measure)
        numbers = {key: round(getattr(size, key), 4) for key in ("value", "low", "high")}
        covers.append(CommentedMap({"what": name} | numbers))
        covers[-1].fa.set_flow_style()
    return {
        "id": found.finding.id,
        "audit": found.audit,
        "title": found.shareable.title,
        "reason": reason,
        "since": date.today(),
        "until": last_day,
        "severity": found.finding.severity,
        "covers": covers,
    }


def _record(path: Path, found: Found, entry: dict[str, object]) -> None:
    """In place of any earlier entry for the finding. All else stays as it was written."""
    earlier = read_accepted(path)
    yaml = YAML()
    yaml.width = 200
    yaml.preserve_quotes = True
    yaml.indent(mapping=2, sequence=4, offset=2)
    content = yaml.load(path.read_bytes() if path.exists() else _NEW_FILE)
    content["accepted"] = content.get("accepted") or []
    for old, written in zip(earlier, content["accepted"], strict=True):
        if (old.audit, old.id) == (found.audit, found.finding.id):
            written.update(entry)
            break
    else:
        content["accepted"].append(entry)
    text = io.BytesIO()
    yaml.dump(content, text)
    write_whole(text.getvalue(), path)
