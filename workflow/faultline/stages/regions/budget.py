"""How many virtual images a config asks for."""

import math
from collections.abc import Sequence

from faultline import limits
from faultline.errors import FaultlineError
from faultline.stages.regions.config import Grid
from faultline.stages.regions.groups import Group


def most_triplets(groups: Sequence[Group], asked: int) -> int:
    return sum(min(asked, math.comb(len(g.members), 3)) for g in groups if g.ids >= 3)


def virtual_image_count(triplets: int, grid: Grid, classes: int = 2) -> int:
    """Exact for a lattice and a typical figure otherwise. Refuses a count past the limit."""
    each = {
        # More classes draw more boundaries: 1,000 take some 14 times the calls of two.
        "adaptive": round((15 + 0.4 / grid.tolerance) * (1.5 * math.log2(classes) - 0.5)),
        "lattice": math.comb(grid.steps + 2, 2),
        "dragen": grid.steps**2 // (2 if grid.shape == "triangle" else 1),
    }[grid.grid]
    if triplets * each > limits.VIRTUAL_IMAGES:
        raise FaultlineError(
            f"`regions` asks for about {triplets * each:,} virtual images, and the limit is "
            f"{limits.VIRTUAL_IMAGES:,}. Lower `triplets` or `steps`, or raise `tolerance`."
        )
    return triplets * each
