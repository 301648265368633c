"""Which triplets to show as region maps, and the model's decisions at their points."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from faultline.arrays import Array
from faultline.stages.regions.triplet_sets import DrawnTriplets, ScoredTriplets

MAP_STEPS = 16
WEIGHT_COLUMNS = ["weight_1", "weight_2", "weight_3"]
_MAX_CLASSES = 3
_NEARLY_WHOLE = 0.95  # of a triangle

# The sheet of virtual images walks round the triangle's edge, and ends at its centre.
SHEET_WEIGHTS = (
    np.array([(6, 0, 0), (3, 3, 0), (0, 6, 0), (0, 3, 3), (0, 0, 6), (3, 0, 3), (2, 2, 2)]) / 6
)
SHEET_CORNERS = SHEET_WEIGHTS.argmax(axis=0)  # where it has the three real images


def choose_examples(scored: ScoredTriplets) -> dict[int, str]:
    """For the classes that keep least of their space: a typical triplet and the worst one.

    Where there is room, a poor one joins them. The keys are indices in `scored`.
    """
    y_true = scored.y_true[:, 0]
    kept_shares = scored.shares[np.arange(len(y_true)), y_true]
    table = pd.DataFrame({"share": kept_shares, "class": y_true})
    table = table.sort_values("share", kind="stable")
    class_means = table.groupby("class")["share"].mean()
    weakest_classes = class_means.sort_values(kind="stable").index[:_MAX_CLASSES]

    roles: dict[int, str] = {}
    for class_index in sorted(weakest_classes):
        ranked = table.index[table["class"] == class_index]
        divided = ranked[kept_shares[ranked] < _NEARLY_WHOLE]
        roles[int(ranked[len(ranked) // 2])] = "typical"
        if len(weakest_classes) < _MAX_CLASSES and len(divided) > 2:
            roles.setdefault(int(divided[len(divided) // 3]), "poor")
        roles.setdefault(int(ranked[0]), "worst")
    return roles


@dataclass(frozen=True)
class Example:
    triplet: int  # its number among those drawn
    indices: list[int]
    group: str
    true_index: int  # the class of its first corner
    role: str
    share: float  # that the true class keeps

    def point_table(self, weights: Array, logits: Array, classes: list[str]) -> pd.DataFrame:
        """A row per point. `score` is the true class's probability against the best other class,
        so 0.5 is the boundary."""
        best_other = np.delete(logits, self.true_index, axis=1).max(axis=1)
        margins = logits[:, self.true_index] - best_other
        return pd.DataFrame(
            {
                "triplet": self.triplet,
                "group": self.group,
                "true_class": classes[self.true_index],
                "example": self.role,
                "share": self.share,
                **dict(zip(WEIGHT_COLUMNS, weights.T, strict=True)),
                "class": [classes[index] for index in logits.argmax(axis=1)],
                "margin": margins,
                "score": expit(margins),
            }
        )


def find_examples(drawn: DrawnTriplets, shares: Array) -> list[Example]:
    scored_triplets = np.flatnonzero(~np.isnan(shares[:, 0])).tolist()
    examples = []
    for index, role in choose_examples(drawn.scored(shares)).items():
        triplet = scored_triplets[index]
        true_index = drawn.y_true[triplet][0]
        example = Example(
            triplet=triplet,
            indices=drawn.indices[triplet],
            group=drawn.groups[drawn.group_indices[triplet]].name,
            true_index=true_index,
            role=role,
            share=shares[triplet, true_index],
        )
        examples.append(example)
    return examples
