"""Which samples of a dataset pass the filters of a link into the report."""

import numpy as np

from faultline.arrays import Array
from faultline.auditing.links import Link
from faultline.data.subgroups import subgroup_mask
from faultline.models.outcomes import Outcomes


def answers_in(outcomes: Outcomes, link: Link) -> Array:
    """A mask (n_samples, n_tasks) of the answers that pass the link's filters."""
    passes = np.ones(outcomes.truth.shape, bool)
    names = np.array([*outcomes.classes, ""], dtype=object)
    if "truth" in link:
        passes &= names[outcomes.truth] == link["truth"]
    if "predicted" in link:
        passes &= names[outcomes.predicted] == link["predicted"]
    if "subgroup" in link:
        samples = outcomes.samples
        passes &= subgroup_mask(samples.subgroups, link["subgroup"], len(samples))[:, None]
    return passes


def errors_in(outcomes: Outcomes, link: Link) -> Array:
    """Of those, the ones that are wrong."""
    is_wrong = (outcomes.truth >= 0) & (outcomes.truth != outcomes.predicted)
    return answers_in(outcomes, link) & is_wrong


def describe_errors_in(link: Link) -> str:
    """A phrase that can follow “the samples”."""
    phrase = f"of {link['subgroup']} " if "subgroup" in link else ""
    phrase += f"in {link['dataset']} that "
    if "truth" in link:
        return f"{phrase}are “{link['truth']}”, and that the model misses"
    if "predicted" in link:
        return f"{phrase}the model wrongly calls “{link['predicted']}”"
    return f"{phrase}the model gets wrong"
