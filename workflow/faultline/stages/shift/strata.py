"""The classes of the reference's rows, with or without a model."""

import numpy as np

from faultline.arrays import Array
from faultline.data.cells import unify_spellings
from faultline.data.samples import Samples
from faultline.models.decision import Decision


def strata(reference: Samples, naming: Decision | None) -> tuple[Array, list[str]]:
    """Each row's class or −1, and their names. Without `naming`, the labels give the classes."""
    if naming:
        return naming.truth(reference), naming.classes
    names, codes = np.unique(
        ["", *unify_spellings(reference.labels or [""] * len(reference))], return_inverse=True
    )
    return codes[1:] - 1, names[1:].tolist()
