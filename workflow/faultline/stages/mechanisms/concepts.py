"""Concepts, mechanisms, and the hierarchy of their terms.

A concept is an element with attributes, and a mechanism is a conjunction of concepts. It is
written as in `fin (grey, long) & tail`. A term that holds one of these signs stands in double
quotes, as in `"black & white square"`.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from faultline.stages.mechanisms.config import Terms

ANYTHING = "anything"  # the element of a concept that is only an attribute
# Only a whole term is quoted, so the mark in `5" nail` is a letter like any other.
_QUOTED_TERM = r"""(?<![^\s&(,])"(?:[^"]|"")+"(?=\s*(?:[&(),|]|$))"""
_INVERSE_RELATIONS = {"has_kind": "kind_of", "has_part": "part_of"}


class Concept(NamedTuple):
    element: str
    attributes: tuple[str, ...] = ()

    def __str__(self) -> str:
        """As `parse_concept` reads it."""
        element = _quote_if_needed(self.element, '&()|"')
        attributes = tuple(_quote_if_needed(word, '&()|",') for word in self.attributes)
        return Concept(element, attributes).unquoted()

    def unquoted(self) -> str:
        """For people to read. It cannot always be parsed."""
        return f"{self.element} ({', '.join(self.attributes)})" if self.attributes else self.element


Mechanism = tuple[Concept, ...]


def normalise_term(text: str) -> str:
    """Lower case and trimmed. Spellings are merged only by a synonym or a `relate` answer."""
    return " ".join(text.lower().split())


def make_concept(element: str, attributes: Iterable[str] = ()) -> Concept:
    distinct_attributes = set(map(normalise_term, attributes)) - {""}
    return Concept(normalise_term(element), tuple(sorted(distinct_attributes)))


def parse_concept(text: str) -> Concept:
    match = re.fullmatch(rf"({_QUOTED_TERM}|.*?\S)\s*(?:\((.*)\))?", text.strip(), re.S)
    element, attributes = match.groups("") if match else ("", "")
    return make_concept(_unquote(element), map(_unquote, split_outside_quotes(attributes, ",")))


def parse_mechanism(text: str) -> Mechanism:
    return tuple(sorted(set(map(parse_concept, split_outside_quotes(text, "&")))))


def format_mechanism(mechanism: Mechanism) -> str:
    return " & ".join(map(str, mechanism))


def readable(mechanism: str) -> str:
    """For a sentence, with each term as people typed it."""
    return re.sub(_QUOTED_TERM, lambda match: _unquote(match[0]), mechanism)


def has_attribute(mechanism: str) -> bool:
    return any(concept.attributes for concept in parse_mechanism(mechanism))


def as_query(mechanism: str) -> str:
    """As the explorer's query view takes it."""
    return " AND ".join(map(_quote, split_outside_quotes(mechanism, "&")))


def split_outside_quotes(text: str, separator: str) -> list[str]:
    pieces = re.findall(f"(?:{_QUOTED_TERM}|[^{separator}])+", text)
    return [piece.strip() for piece in pieces if piece.strip()]


def _quote(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _quote_if_needed(term: str, special_characters: str) -> str:
    return _quote(term) if set(term) & set(special_characters) else term


def _unquote(term: str) -> str:
    return term[1:-1].replace('""', '"') if re.fullmatch(_QUOTED_TERM, term) else term


class Relation(NamedTuple):
    """Such as ("claw", "part_of", "lobster")."""

    first: str
    name: str
    second: str


def relations_of(terms: Terms) -> list[Relation]:
    triples = [(term, "same", synonym) for term, synonym in terms.synonyms.items()]
    for name, parents_of in (("kind_of", terms.kind_of), ("part_of", terms.part_of)):
        for term, parents in parents_of.items():
            triples += [(term, name, parent) for parent in parents]
    return [
        Relation(normalise_term(first), name, normalise_term(second))
        for first, name, second in triples
    ]


class Hierarchy:
    """Which terms are synonyms, kinds and parts of which. Of two synonyms, the second is kept."""

    def __init__(self, relations: Iterable[Relation]) -> None:
        upward = [_pointing_up(relation) for relation in relations]
        self._synonyms: dict[str, str] = {}
        for first, name, second in upward:
            if name == "same" and self.canonical(first) != self.canonical(second):
                self._synonyms[self.canonical(first)] = self.canonical(second)
        self._parents: dict[str, list[tuple[str, str]]] = {}
        for first, name, second in upward:
            if name in ("kind_of", "part_of"):
                parents = self._parents.setdefault(self.canonical(first), [])
                parents.append((name, self.canonical(second)))

    def canonical(self, term: str) -> str:
        """The term that stands for this one and all its synonyms."""
        while term in self._synonyms:
            term = self._synonyms[term]
        return term

    def canonical_concept(self, concept: Concept) -> Concept:
        attributes = map(self.canonical, concept.attributes)
        return make_concept(self.canonical(concept.element), attributes)

    def ancestors(self, term: str, *, parts: bool = True) -> set[str]:
        """The term itself, and all that it is a kind of or, with `parts`, a part of."""
        visited = set()
        stack = [self.canonical(term)]
        while stack:
            current = stack.pop()
            if current in visited:
                continue
            visited.add(current)
            for relation, parent in self._parents.get(current, []):
                if parts or relation == "kind_of":
                    stack.append(parent)
        return visited

    def related(self, first: str, second: str) -> bool:
        if self.canonical(first) in self.ancestors(second):
            return True
        return self.canonical(second) in self.ancestors(first)

    def implies(self, seen: Concept, other: Concept) -> bool:
        """A red claw is a claw and shows a lobster, but does not make it a red lobster."""
        elements = {ANYTHING, *self.ancestors(seen.element, parts=not other.attributes)}
        return other.element in elements and set(other.attributes) <= set(seen.attributes)

    def refines(self, fine: Mechanism, coarse: Mechanism) -> bool:
        """Whether each concept of `coarse` follows from one of `fine`."""
        return all(any(self.implies(seen, concept) for seen in fine) for concept in coarse)


def _pointing_up(relation: Relation) -> Relation:
    """With the kind or the part first."""
    if relation.name in _INVERSE_RELATIONS:
        return Relation(relation.second, _INVERSE_RELATIONS[relation.name], relation.first)
    return relation
