"""A shallow decision tree on concepts that imitates the model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from faultline.arrays import Array
from faultline.stats.proportions import proportion_interval

_COLUMNS = [
    "rule", "class", "images", "confidence", "agreement", "agreement_low", "agreement_high",
    "baseline",
]  # fmt: skip


def imitating_tree(
    present: Array, names: Sequence[str], predicted: Array, min_count: int
) -> pd.DataFrame:
    """A row per leaf. `agreement` is on held-out images, `baseline` the commonest class's."""
    if len(predicted) < 10 or not len(names):
        return pd.DataFrame(columns=_COLUMNS)
    classes, said = np.unique(predicted, return_inverse=True)
    tree = DecisionTreeClassifier(
        max_depth=3, min_samples_leaf=min_count, ccp_alpha=0.005, random_state=0
    )
    guessed = cross_val_predict(tree, present, said, cv=KFold(5, shuffle=True, random_state=0))
    overall = (
        *proportion_interval(guessed == said, np.arange(len(said))),
        max(Counter(said).values()) / len(said),
    )
    nodes = tree.fit(present, said).tree_

    def leaves(node: int, path: list[str]) -> Iterator[tuple[Any, ...]]:
        if nodes.children_left[node] < 0:
            shares = nodes.value[node, 0]
            rule = " & ".join(path) or "always"
            yield rule, classes[shares.argmax()], nodes.n_node_samples[node], shares.max(), *overall
        else:
            name = names[nodes.feature[node]]
            yield from leaves(nodes.children_right[node], [*path, name])
            yield from leaves(nodes.children_left[node], [*path, f"no {name}"])

    return pd.DataFrame(leaves(0, []), columns=_COLUMNS)
