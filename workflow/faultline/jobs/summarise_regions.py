from pathlib import Path

import numpy as np

from faultline.data.results import write_result
from faultline.regions.stored import load_drawn
from faultline.regions.summary import preference, summarise


def summarise_regions(drawn: Path, shares: Path, summary: Path, preferred: Path) -> None:
    scored = load_drawn(drawn).scored(np.load(shares))
    write_result(summarise(scored), summary)
    write_result(preference(scored), preferred)
