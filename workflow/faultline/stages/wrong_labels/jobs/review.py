from pathlib import Path

import numpy as np
import pandas as pd

from faultline.auditing.tables import TableFile
from faultline.models.predictions import PredictionFiles
from faultline.stages.wrong_labels import rows
from faultline.stages.wrong_labels.review import DIMENSIONS, review
from faultline.stats.components import PrincipalComponents
from faultline.stats.sampling import derive_seed


def review_labels(
    evaluated: PredictionFiles, embedding: str, seed: int, embeddings: list[Path], suspects: TableFile,
    noise: TableFile, disagreement: TableFile,
) -> None:  # fmt: skip
    listed, carried = list[rows.Line](), list[rows.Line]()
    summaries, steps = [], []
    for (name, tasks), path in zip(evaluated.items(), embeddings, strict=True):
        vectors, points = np.load(path, "r"), None
        if embedding != "scores":
            points = PrincipalComponents.of(
                vectors, DIMENSIONS, standardise=embedding == "features"
            )(vectors)
        lines = rows.Sheet(name, tasks[0].samples)
        carried += lines.corrections()
        for task in (task for task in tasks if (task.truth >= 0).any()):
            found = review(task, points, derive_seed(seed, "wrong labels"))
            about = name, task.classes[1] if len(tasks) > 1 else ""
            listed += lines.suspects(task, found)
            summaries.append((*about, *rows.summary(task, found)))
            steps += [(*about, *row) for row in rows.disagreement(found)]
    sheet = pd.DataFrame(map(vars, listed + carried), columns=suspects.names)
    sheet = sheet.astype({"copy_of": "Int64"})
    suspects.write(sheet.sort_values("score", ascending=False, kind="stable"))
    noise.write(summaries)
    disagreement.write(steps)
