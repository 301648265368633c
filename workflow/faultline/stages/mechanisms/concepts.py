"""Concepts and mechanisms, and how they are written: `fin (grey, long) & tail`.

A term that holds one of these signs stands in double quotes, as in `"black & white square"`.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

ANYTHING = "anything"  # the element of a concept that is only an attribute
# Only a whole term is quoted, so the mark in `5" nail` is a letter like any other.
_QUOTED = r"""(?<![^\s&(,])"(?:[^"]|"")+"(?=\s*(?:[&(),|]|$))"""


def term(raw: str) -> str:
    """Lower case and trimmed. Spellings are merged only by a synonym or a `relate` answer."""
    return " ".join(raw.lower().split())


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _spelled(word: str, signs: str) -> str:
    return _quoted(word) if set(word) & set(signs) else word


def _unquoted(word: str) -> str:
    return word[1:-1].replace('""', '"') if re.fullmatch(_QUOTED, word) else word


def parts(text: str, sign: str) -> list[str]:
    """What stands between the signs that are outside quotes."""
    found = re.findall(f"(?:{_QUOTED}|[^{sign}])+", text)
    return list(filter(None, map(str.strip, found)))


class Concept(NamedTuple):
    element: str
    attributes: tuple[str, ...] = ()

    def __str__(self) -> str:
        own = (_spelled(one, '&()|",') for one in self.attributes)
        return Concept(_spelled(self.element, '&()|"'), tuple(own)).plain()

    def plain(self) -> str:
        """To read, but not to parse."""
        return f"{self.element} ({', '.join(self.attributes)})" if self.attributes else self.element


Mechanism = tuple[Concept, ...]


def concept(element: str, attributes: Iterable[str] = ()) -> Concept:
    return Concept(term(element), tuple(sorted(set(map(term, attributes)) - {""})))


def parse_concept(text: str) -> Concept:
    found = re.fullmatch(rf"({_QUOTED}|.*?\S)\s*(?:\((.*)\))?", text.strip(), re.S)
    element, attributes = found.groups("") if found else ("", "")
    return concept(_unquoted(element), map(_unquoted, parts(attributes, ",")))


def parse_mechanism(text: str) -> Mechanism:
    return tuple(sorted(set(map(parse_concept, parts(text, "&")))))


def written(mechanism: Mechanism) -> str:
    return " & ".join(map(str, mechanism))


def readable(mechanism: str) -> str:
    """For a sentence, with each term as people typed it."""
    return re.sub(_QUOTED, lambda found: _unquoted(found[0]), mechanism)


def has_attribute(mechanism: str) -> bool:
    return any(one.attributes for one in parse_mechanism(mechanism))


def as_query(mechanism: str) -> str:
    """As the explorer's query view takes it."""
    return " AND ".join(map(_quoted, parts(mechanism, "&")))
