"""Runs one probe: makes its cases, calls the model on them, and marks those that fail."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from faultline.arrays import Array
from faultline.auditing.cases import SampleFile, fails
from faultline.data.kinds import Sample
from faultline.models.inference import Predict
from faultline.stages.probes.definitions import Probe
from faultline.stages.probes.edits import Edited, Editor

_MAX_CASES = 250
_DRAWS_PER_CASE = 20  # from templates, which may have few distinct fillings
_BATCH_SIZE = 25
_MAX_EXAMPLES = 3


class Original(NamedTuple):
    """One from a template has no row, and has yet to be scored."""

    sample: Sample
    row: int | None = None
    logits: Array | None = None


@dataclass(frozen=True)
class Case:
    row: int | None
    samples: tuple[Sample, ...]  # the original, edited and sham. Only some images are kept
    inserted: str
    before: Array  # the logits
    after: Array
    after_sham: Array | None
    failed: bool
    sham_failed: bool | None
    saved: SampleFile | None = None  # the edited sample, if it failed


class _Draft(NamedTuple):
    original: Original
    edited: Edited
    sham: Sample | None
    turned: Sample | None  # by the probe's `only_if`


def filled_templates(probe: Probe, editor: Editor) -> Iterator[Original]:
    texts = (editor.fill(probe.templates) for _ in range(_DRAWS_PER_CASE * _MAX_CASES))
    return map(Original, dict.fromkeys(texts))


def _draft(probe: Probe, editor: Editor, original: Original) -> _Draft | None:
    """None unless each of the probe's edits changes the sample."""
    if not probe.edit:
        return _Draft(original, Edited(original.sample, original.sample), None, None)
    edited, sham, turned = (
        editor.apply(edit, original.sample) if edit else None
        for edit in (probe.edit, probe.sham, probe.only_if)
    )
    if not edited or (probe.sham and not sham) or (probe.only_if and not turned):
        return None
    sham_sample = sham.sample if sham else edited.default_sham
    return _Draft(original, edited, sham_sample, turned.sample if turned else None)


def _score(
    probe: Probe, class_index: int, drafts: list[_Draft], logits_of: Callable[[list[Sample]], Array]
) -> Iterator[Case]:
    def logits_or_none(samples: list[Sample | None]) -> list[Array | None]:
        present = [sample for sample in samples if sample is not None]
        return [*logits_of(present)] if present else [None] * len(samples)

    afters = logits_of([draft.edited.sample for draft in drafts])
    befores = afters
    if probe.edit and probe.templates:
        befores = logits_of([draft.original.sample for draft in drafts])
    elif probe.edit:
        befores = np.array([draft.original.logits for draft in drafts])
    shams = logits_or_none([draft.sham for draft in drafts])
    turns = logits_or_none([draft.turned for draft in drafts])
    # A sham should change nothing, whatever the edit should do.
    sham_expect = probe.expect if probe.expect in ("rises", "falls") else "same"
    for draft, before, after, sham, turn in zip(drafts, befores, afters, shams, turns, strict=True):
        if turn is not None and turn.argmax() == before.argmax():
            continue
        samples = (draft.original.sample, draft.edited.sample, draft.sham)
        has_failed = fails(probe.expect, class_index, before, after)
        yield Case(
            row=draft.original.row,
            samples=tuple(sample for sample in samples if sample is not None),
            inserted=draft.edited.inserted,
            before=before,
            after=after,
            after_sham=sham,
            failed=has_failed,
            sham_failed=None if sham is None else fails(sham_expect, class_index, before, sham),
            saved=SampleFile.of(draft.edited.sample) if has_failed else None,
        )


def is_example(case: Case) -> bool:
    return case.failed and not case.sham_failed and bool(case.samples)


def run_probe(
    probe: Probe,
    class_index: int,
    originals: Iterable[Original],
    editor: Editor,
    predict: Predict,
    calls: int,
) -> list[Case]:
    """With at most `calls` model calls. `class_index` is that of the probe's class, if any."""
    calls_per_case = 2 + bool(probe.templates) + bool(probe.only_if) if probe.edit else 1
    all_drafts = filter(None, (_draft(probe, editor, original) for original in originals))
    drafts = islice(all_drafts, min(_MAX_CASES, calls // calls_per_case))
    cases: list[Case] = []
    while batch := list(islice(drafts, _BATCH_SIZE)):
        for case in _score(probe, class_index, batch, lambda samples: predict(samples)[0]):
            is_wanted = is_example(case) and sum(map(is_example, cases)) < _MAX_EXAMPLES
            is_kept = is_wanted or not isinstance(case.samples[0], np.ndarray)
            cases.append(case if is_kept else replace(case, samples=()))
    return cases
