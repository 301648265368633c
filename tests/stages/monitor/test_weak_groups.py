"""An episode of harm that a group brings, on which the model has always been weak."""

import numpy as np
import pandas as pd
import pytest

from faultline.stages.monitor.weak_groups import find_weak_group
from in_memory import drawn


@pytest.mark.parametrize(
    ("recall", "later_share", "is_found"), [(0.4, 0.6, True), (0.9, 0.6, False), (0.4, 0.1, False)]
)
def test_the_group_must_have_grown_and_be_weak_in_the_reference(recall, later_share, is_found):
    rng = np.random.default_rng(0)
    before, during = (
        pd.DataFrame({"ward": 3.0 * (rng.random(2000) < share), "age": rng.normal(size=2000)})
        for share in (0.1, later_share)
    )
    (reference,) = drawn(rng, 2000, recalls=(0.9, np.where(before["ward"], recall, 0.9)))
    found = find_weak_group(reference, before, during, reference.truth == 1)
    assert bool(found) == is_found
    if found:
        group = found.group
        is_missed = (reference.truth == 1) & (reference.predicted == 0)
        assert list(found.errors) == list(np.flatnonzero(is_missed & (before["ward"] == 3)))
        assert (group.column, group.value) == ("ward", "3")
        assert group.share == (during["ward"] == 3).mean() and group.gap.low < 0.5 < group.gap.high
