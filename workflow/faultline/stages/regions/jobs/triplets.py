from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.auditing.tables import TableFile
from faultline.data.samples import load_samples
from faultline.models.decision import Decision
from faultline.stages.regions.config import Drawing
from faultline.stages.regions.groups import dataset_groups, group_triplets
from faultline.stages.regions.stored import Drawn, attribute_columns


def generate_triplets(
    drawing: Drawing,
    decision: Decision,
    seed: int,
    samples: Path,
    drawn: Path,
    triplets: TableFile,
    groups: TableFile,
) -> None:
    data = load_samples(samples)
    truth, ids = decision.truth(data), data.id_codes()
    found = dataset_groups(data, truth, decision.classes, drawing)
    each = [group_triplets(group, truth, ids, drawing.triplets, seed) for group in found]
    indices = np.vstack(each)
    result = Drawn(
        classes=decision.classes,
        groups=[replace(group, members=[]) for group in found],
        group_of=np.repeat(range(len(found)), list(map(len, each))).tolist(),
        indices=indices.tolist(),
        ids=ids[indices].tolist(),
        truth=truth[indices].tolist(),
    )
    result.save(drawn)

    corners = result.table().iloc[np.repeat(range(len(indices)), 3)]
    corners["corner"] = [1, 2, 3] * len(indices)
    corners["row"] = [data.rows[index] for index in indices.flat]
    corners["source"] = [data.sources[index] for index in indices.flat]
    triplets.write(corners)
    sizes = pd.DataFrame(map(attribute_columns, found))
    sizes["samples"] = [len(group.members) for group in found]
    sizes["ids"] = [group.ids for group in found]
    sizes["triplets"] = list(map(len, each))
    sizes["note"] = np.where(sizes["ids"] < 3, "skipped: fewer than three ids", "")
    groups.write(sizes)
