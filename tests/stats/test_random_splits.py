"""Random splits never divide a group."""

import numpy as np
import pytest

from faultline.stats.sampling import group_folds, split_clean_and_perturbed

pytestmark = pytest.mark.parametrize("seed", range(4))


def test_folds_keep_groups_whole_and_share_out_each_stratum_evenly(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(50, size=300)
    strata = groups % 3
    folds = group_folds(groups, 4, rng, strata)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    for stratum in range(3):
        counts = [len(set(groups[(folds == fold) & (strata == stratum)])) for fold in range(4)]
        assert max(counts) - min(counts) <= 1


def test_the_clean_and_the_perturbed_side_share_no_group(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(50, size=300)
    indices = rng.choice(300, 100, replace=False)
    is_clean, is_perturbed = split_clean_and_perturbed(groups, indices, rng)
    assert is_clean.any() and is_perturbed.any()
    assert set(groups[is_clean]).isdisjoint(groups[indices[is_perturbed]])
