"""How terms relate: synonyms, kinds and parts."""

from collections.abc import Iterable

from faultline.stages.mechanisms.concepts import ANYTHING, Concept, Mechanism, concept, term
from faultline.stages.mechanisms.config import Terms

Relation = tuple[str, str, str]  # a term, what it is of the other, and the other
_INVERSE = {"has_kind": "kind_of", "has_part": "part_of"}


def relations_of(terms: Terms) -> list[Relation]:
    found = [(a, "same", b) for a, b in terms.synonyms.items()]
    for name, table in (("kind_of", terms.kind_of), ("part_of", terms.part_of)):
        found += [(a, name, b) for a, above in table.items() for b in above]
    return [(term(a), name, term(b)) for a, name, b in found]


class Hierarchy:
    def __init__(self, relations: Iterable[Relation]) -> None:
        """Of two synonyms, the second gives the name."""
        turned = [(b, _INVERSE[r], a) if r in _INVERSE else (a, r, b) for a, r, b in relations]
        self._merged: dict[str, str] = {}
        for a, relation, b in turned:
            if relation == "same" and self.name(a) != self.name(b):
                self._merged[self.name(a)] = self.name(b)
        self._above: dict[str, list[tuple[str, str]]] = {}
        for a, relation, b in turned:
            if relation in _INVERSE.values():
                self._above.setdefault(self.name(a), []).append((relation, self.name(b)))

    def name(self, word: str) -> str:
        while word in self._merged:
            word = self._merged[word]
        return word

    def named(self, one: Concept) -> Concept:
        return concept(self.name(one.element), map(self.name, one.attributes))

    def above(self, word: str, *, parts: bool = True) -> set[str]:
        """The term itself, and all that it is a kind of or, with `parts`, a part of."""
        found, waiting = set(), [self.name(word)]
        while waiting:
            if (word := waiting.pop()) not in found:
                found.add(word)
                waiting += [b for r, b in self._above.get(word, []) if parts or r == "kind_of"]
        return found

    def related(self, a: str, b: str) -> bool:
        return self.name(a) in self.above(b) or self.name(b) in self.above(a)

    def implies(self, seen: Concept, other: Concept) -> bool:
        """A red claw is a claw and shows a lobster, but does not make it a red lobster."""
        elements = {ANYTHING, *self.above(seen.element, parts=not other.attributes)}
        return other.element in elements and set(other.attributes) <= set(seen.attributes)

    def refines(self, fine: Mechanism, coarse: Mechanism) -> bool:
        return all(any(self.implies(a, b) for a in fine) for b in coarse)
