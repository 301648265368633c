"""Ties a test set to a later audit: its classes to the model's, and its samples to a log's rows."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from faultline.data.cells import fold
from faultline.data.identity import Fingerprints, fingerprint_samples, match_samples
from faultline.data.samples import Samples
from faultline.errors import FaultlineError, suggestion
from faultline.models.decision import Decision
from faultline.stages.test_sets import folder as layout
from faultline.stages.test_sets.folder import StoredSet, rows_digest


class Answer(NamedTuple):
    task: int  # a multi-label model has one for each class
    class_index: int


class Place(NamedTuple):
    dataset: str
    position: int


def expected_answers(stored: StoredSet, decision: Decision) -> list[list[Answer]]:
    """For each case. Of a multi-label model it may name several, as in `cat|not dog`."""
    tasks = decision.tasks()
    answers = {
        name: Answer(position, index)
        for position, task in enumerate(tasks)
        for index, name in enumerate(task.classes)
    }
    by_any_spelling = {fold(name): answer for name, answer in answers.items()} | answers
    expected = []
    for case in stored.cases:
        names = case.class_name.split("|") if len(tasks) > 1 else [case.class_name]
        found = []
        for name in filter(None, map(str.strip, names)):
            answer = by_any_spelling.get(name, by_any_spelling.get(fold(name)))
            if answer is None:
                place = stored.table.place(layout.CLASS)(case.index)
                remedy = suggestion(name, answers)
                raise FaultlineError(f"{place}: {name!r} is not one of the classes. {remedy}")
            found.append(answer)
        expected.append(found)
    return expected


def locate_in_logs(stored: StoredSet, logs: Mapping[str, Samples]) -> list[Place]:
    """For each of its rows. A dataset that is unchanged is read by row, and any other searched."""
    columns = stored.table.columns
    places: dict[int, Place] = {}
    origins = {digest: name for name, digest in stored.settings.tables.items()}
    for name, samples in logs.items():
        if origin := origins.get(rows_digest(samples)):
            positions = {str(row): position for position, row in enumerate(samples.rows)}
            for index, row in enumerate(columns[layout.ROW]):
                if columns[layout.DATASET][index] == origin and row in positions:
                    places.setdefault(index, Place(name, positions[row]))

    n_rows = len(stored.table.rows)
    for name in sorted(logs, key=lambda name: name not in stored.settings.tables):
        if len(places) < n_rows:
            matches = match_samples(_fingerprints(stored), fingerprint_samples(logs[name]))
            places = {index: Place(name, position) for index, position in matches.items()} | places
    if lost := [index for index in range(n_rows) if index not in places]:
        raise FaultlineError(
            f"{stored.table.path}, row {stored.table.rows[lost[0]]}: no row of the audit's logs is "
            f"surely this sample, and so it is with {len(lost):,} of {n_rows:,}. Audit the model's "
            "predictions on the dataset that they came from. If its rows have changed, they need "
            "`columns.key`, set before the test set is written."
        )
    return [places[index] for index in range(n_rows)]


def _fingerprints(stored: StoredSet) -> Fingerprints:
    try:
        identities = [json.loads(cell) for cell in stored.table.columns[layout.IDENTITY]]
        first = identities[0]
        return Fingerprints(
            count=len(identities),
            contents=[each["contents"] for each in identities if "contents" in first],
            paths=[each["paths"] for each in identities if "paths" in first],
            cells={name: [each["cells"][name] for each in identities] for name in first["cells"]},
        )
    except (ValueError, KeyError, TypeError) as error:
        raise FaultlineError(
            f"{stored.table.path}: its column {layout.IDENTITY!r} is damaged. Restore the file."
        ) from error
