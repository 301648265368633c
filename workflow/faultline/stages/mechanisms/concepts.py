"""Concepts and mechanisms, and how they are written: `fin (grey, long) & tail`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

ANYTHING = "anything"  # the element of a concept that is only an attribute


def term(raw: str) -> str:
    """Lower case and trimmed. Spellings are merged only by a synonym or a `relate` answer."""
    return " ".join(raw.lower().split())


class Concept(NamedTuple):
    element: str
    attributes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.element} ({', '.join(self.attributes)})" if self.attributes else self.element


Mechanism = tuple[Concept, ...]


def concept(element: str, attributes: Iterable[str] = ()) -> Concept:
    return Concept(term(element), tuple(sorted(set(map(term, attributes)) - {""})))


def parse_mechanism(text: str) -> Mechanism:
    found = (re.fullmatch(r"(.+?)(?:\((.*)\))?", part.strip(), re.S) for part in text.split("&"))
    return tuple(sorted({concept(m[1], (m[2] or "").split(",")) for m in found if m}))


def written(mechanism: Mechanism) -> str:
    return " & ".join(map(str, mechanism))


def has_attribute(mechanism: str) -> bool:
    return any(one.attributes for one in parse_mechanism(mechanism))


def as_query(mechanism: str) -> str:
    """As the explorer's query view takes it."""
    return " AND ".join('"' + part.replace('"', '""') + '"' for part in mechanism.split(" & "))
