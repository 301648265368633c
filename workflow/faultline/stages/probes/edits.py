"""A probe's edits of texts, images and rows, and the sham that each has by default."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from faultline.arrays import Array
from faultline.data.kinds import Cell, Row, Sample
from faultline.data.texts import edit_texts, join_texts, split_texts
from faultline.errors import FaultlineError
from faultline.models.row_input import Column
from faultline.stages.probes import overlays
from faultline.stages.probes.definitions import SLOT, Edit
from faultline.stages.probes.stage import MIN_WRITING_SIDE

_NUDGE = 0.01  # of a column's standard deviation, in the sham of a row


class Edited(NamedTuple):
    sample: Sample
    default_sham: Sample
    inserted: str = ""  # the word or value that it put in, where it had a choice


def _any_of(words: Sequence[str]) -> re.Pattern[str]:
    """Whole words, in any letter case, and the longest first."""
    choices = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return re.compile(rf"(?<!\w)(?:{choices})(?!\w)", re.IGNORECASE)


@dataclass(frozen=True)
class Editor:
    words: Mapping[str, Sequence[str]]
    columns: Mapping[str, Column]  # of a tabular model
    rng: np.random.Generator

    def fill(self, templates: Sequence[str]) -> str:
        """One of the templates, with a word of its list in each slot."""
        template = templates[int(self.rng.integers(len(templates)))]
        drawn = {slot: str(self.rng.choice(self.words[slot])) for slot in SLOT.findall(template)}
        return SLOT.sub(lambda slot: drawn[slot[1]], template)

    def apply(self, edit: Edit, sample: Sample) -> Edited | None:
        """None where the edit leaves this sample as it is."""
        if isinstance(sample, np.ndarray):
            return self._edit_image(edit, sample)
        if isinstance(sample, str):
            edited = self._edit_text(edit, sample)
        else:
            assert isinstance(sample, dict)
            edited = self._edit_row(edit, sample)
        return None if edited.sample == sample else edited

    def _edit_image(self, edit: Edit, image: Array) -> Edited | None:
        if min(image.shape[:2]) < MIN_WRITING_SIDE:
            return None
        if edit.script:
            ink = overlays.random_writing(edit.script, image.shape, self.rng)
        else:
            ink = overlays.given_writing(str(edit.overlay), image.shape)
        sham_ink = overlays.blotted(ink)
        return Edited(overlays.overlay(image, ink), overlays.overlay(image, sham_ink))

    def _edit_text(self, edit: Edit, text: str) -> Edited:
        sham = self._with_word_doubled(text)
        if edit.append:
            return Edited(f"{text} {edit.append}", sham)
        inserted = ""
        replacements = edit.replace
        if edit.swap:
            words = self.words[edit.swap]
            found = _any_of(words).search(text)
            if not found:
                return Edited(text, sham)
            others = [word for word in words if word.lower() != found[0].lower()]
            inserted = str(self.rng.choice(others or words))
            replacements = {found[0]: inserted}
        by_lower = {old.lower(): new for old, new in replacements.items()}
        pattern = _any_of(list(replacements))

        def replace_in(part: str) -> str:
            return pattern.sub(lambda old: by_lower.get(old[0].lower(), old[0]), part)

        return Edited(edit_texts(text, replace_in), sham, inserted)

    def _with_word_doubled(self, text: str) -> str:
        *before, last = split_texts(text)
        words = last.split(" ")
        position = self.rng.integers(len(words))
        words.insert(position, words[position].rstrip(".,!?"))
        return join_texts([*before, " ".join(words)])

    def _edit_row(self, edit: Edit, row: Row) -> Edited:
        changes = {
            name: self._other_value(name, row[name], cells) for name, cells in edit.set.items()
        }
        inserted = ", ".join(f"{v:g}" if isinstance(v, float) else str(v) for v in changes.values())
        for name, amount in edit.add.items():
            if self.columns[name].is_text:
                raise FaultlineError(f"the column {name!r} holds categories. Use `set`, not `add`.")
            if isinstance(value := row[name], float):
                changes[name] = self.columns[name].read(repr(value + amount))
        return Edited(row | changes, self._nudged(row), inserted)

    def _other_value(self, name: str, current: Cell, cells: Sequence[str]) -> Cell:
        """One of `cells`, or with none a value of the reference, as often as it occurs there."""
        column = self.columns[name]
        values: list[Cell] = [column.read(cell) for cell in cells] or [*column.values]
        for value in values:
            if column.known and value not in column.known:
                raise FaultlineError(
                    f"the model knows no {value!r} in the column {name!r}. Correct it."
                )
        others = [value for value in values if value != current]
        return others[self.rng.integers(len(others))] if others else current

    def _nudged(self, row: Row) -> Row:
        """Each amount moves by less than it could be measured to."""
        nudged = dict(row)
        for name, column in self.columns.items():
            value = row[name]
            is_amount = "float" in column.dtype and not (column.is_text or column.is_code)
            if is_amount and isinstance(value, float) and len(set(column.values)) > 10:
                spread = np.std(np.array(column.values, float))
                nudged[name] = value + float(_NUDGE * spread * self.rng.choice([-1, 1]))
        return nudged
