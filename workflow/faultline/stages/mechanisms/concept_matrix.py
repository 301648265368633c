"""From answers to the concepts that each image shows, and those that each class should show."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from faultline.arrays import Array
from faultline.stages.mechanisms.answers import Answer, AnswersByTask, Mention, Task
from faultline.stages.mechanisms.concepts import (
    ANYTHING,
    Concept,
    Hierarchy,
    Mechanism,
    normalise_term,
    parse_mechanism,
)
from faultline.stages.mechanisms.config import StudySettings
from faultline.stages.mechanisms.images import Box, StudyImage
from faultline.stages.mechanisms.votes import Consensus


class Expectation(NamedTuple):
    """What should decide a class."""

    mechanisms: list[Mechanism]
    settled: bool  # nobody else needs to be asked

    @property
    def concepts(self) -> list[Concept]:
        return [concept for mechanism in self.mechanisms for concept in mechanism]


def find_expectation(
    class_name: str, answers: Sequence[Answer], hierarchy: Hierarchy, settings: StudySettings
) -> Expectation:
    """From the config, or else from the workers' answers on this class.

    A worker's concept counts once a second names it, or while too few have answered for that.
    """
    if configured := settings.expected.get(class_name):
        mechanisms = []
        for text in configured:
            concepts = set(map(hierarchy.canonical_concept, parse_mechanism(text)))
            if concepts:
                mechanisms.append(tuple(sorted(concepts)))
        return Expectation(list(dict.fromkeys(mechanisms)), settled=True)

    n_workers: Counter[Concept] = Counter()
    for answer in answers:
        n_workers.update(
            {hierarchy.canonical_concept(mention.as_concept()) for mention in answer.mentions}
        )
    agreed = [concept for concept, count in n_workers.items() if count > 1]
    workers = settings.workers
    settled = len(answers) >= workers.most or (len(answers) >= workers.start and bool(agreed))
    return Expectation([(concept,) for concept in sorted(agreed or n_workers)], settled)


class ConceptMatrix:
    """Which concepts lie in the salient areas of which images.

    `images` are only the annotated ones: an image that nobody annotated is unknown, not empty.
    """

    def __init__(
        self,
        images: Sequence[StudyImage],
        answers: AnswersByTask,
        consensus: dict[Task, Consensus],
        hierarchy: Hierarchy,
        expected_concepts: Sequence[Concept],
    ) -> None:
        self._hierarchy = hierarchy
        self._expected_concepts = expected_concepts
        self._implied_cache: dict[tuple[str, tuple[str, ...]], set[Concept]] = {}
        self._mentions: dict[str, list[Mention]] = defaultdict(list)  # by the image's key
        self._rejected_boxes = {
            task
            for task, votes in consensus.items()
            if task.operation == "verify" and votes.answer == "no"
        }
        self.images: list[StudyImage] = []
        self.spellings: Counter[str] = Counter()  # of elements, before synonyms are merged

        indices: dict[Concept, list[int]] = defaultdict(list)
        for image in images:
            annotations = answers.get(Task("annotate", (image.key,)), [])
            annotations = [answer for answer in annotations if answer.mentions]
            for answer in annotations:
                self._mentions[image.key] += answer.mentions
                self.spellings.update(
                    {normalise_term(mention.element) for mention in answer.mentions}
                )
            if any(answer.confidence for answer in annotations):
                for concept in self._majority_concepts(image, annotations):
                    indices[concept].append(len(self.images))
                self.images.append(image)
        self.indices_by_concept = dict(sorted(indices.items()))
        self.y_pred = np.array([image.predicted_class for image in self.images], dtype=object)

    def presence(self, mechanisms: Sequence[Mechanism]) -> Array:
        """(n_images, n_mechanisms): whether the image shows all of the mechanism's concepts."""
        counts = np.zeros((len(self.images), len(mechanisms)), dtype=np.int8)
        for column, mechanism in enumerate(mechanisms):
            for concept in mechanism:
                counts[self.indices_by_concept.get(concept, []), column] += 1
        return counts == np.array([len(mechanism) for mechanism in mechanisms], dtype=int)

    def frequent_concepts(self, min_count: int) -> list[Mechanism]:
        """Each as a mechanism of one concept."""
        return [
            (concept,)
            for concept, indices in self.indices_by_concept.items()
            if len(indices) >= min_count
        ]

    def images_showing(self, mechanism: Mechanism, predicted_class: str) -> list[StudyImage]:
        matches = self.presence([mechanism])[:, 0] & (self.y_pred == predicted_class)
        return [self.images[index] for index in np.flatnonzero(matches)]

    def verify_tasks(self, concept: Concept, predicted_class: str) -> list[Task]:
        """One box to verify from each image of the class on which the concept was named."""
        tasks = []
        for image in self.images:
            if image.predicted_class != predicted_class or image.position is None:
                continue
            for mention in self._mentions[image.key]:
                if mention.box and concept in self._implied_by(mention):
                    tasks.append(_verify_task(image, mention))
                    break
        return tasks

    def boxes(self, image: StudyImage, mechanism: Mechanism) -> list[Box]:
        """All that were drawn on one image around any part of the mechanism."""
        return [
            mention.box
            for mention in self._mentions[image.key]
            if mention.box and self._implied_by(mention) & set(mechanism)
        ]

    def _majority_concepts(self, image: StudyImage, annotations: list[Answer]) -> list[Concept]:
        """Those named by at least half of the image's workers, weighted by their confidence."""
        weights: dict[Concept, float] = defaultdict(float)
        total_weight = 0.0
        for answer in annotations:
            concepts: set[Concept] = set()
            for mention in answer.mentions:
                if not self._is_rejected(image, mention):
                    concepts |= self._implied_by(mention)
            for concept in concepts:
                weights[concept] += answer.confidence
            total_weight += answer.confidence
        return [concept for concept, weight in weights.items() if weight >= total_weight / 2]

    def _is_rejected(self, image: StudyImage, mention: Mention) -> bool:
        return bool(self._rejected_boxes) and _verify_task(image, mention) in self._rejected_boxes

    def _implied_by(self, mention: Mention) -> set[Concept]:
        """The mention's concept, and all that follow from it through the hierarchy."""
        wording = (mention.element, mention.attributes)
        if wording not in self._implied_cache:
            hierarchy = self._hierarchy
            seen = hierarchy.canonical_concept(mention.as_concept())
            implied = {Concept(term) for term in hierarchy.ancestors(seen.element)}
            for kind in (ANYTHING, *hierarchy.ancestors(seen.element, parts=False)):
                implied |= {Concept(kind, (attribute,)) for attribute in seen.attributes}
            implied |= {
                concept for concept in self._expected_concepts if hierarchy.implies(seen, concept)
            }
            self._implied_cache[wording] = implied
        return self._implied_cache[wording]


def _verify_task(image: StudyImage, mention: Mention) -> Task:
    box = ",".join(f"{side:.4f}" for side in mention.box or ())
    return Task("verify", (image.key, mention.as_concept().unquoted(), box))
