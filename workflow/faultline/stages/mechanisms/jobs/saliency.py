import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from faultline.arrays import Array
from faultline.auditing.tables import TableFile
from faultline.data.shards import NpyWriter, Span, join_arrays
from faultline.digests import file_digest
from faultline.errors import FaultlineError
from faultline.models.decision import Decision
from faultline.models.model_input import load_sample
from faultline.models.predictions import load_predictions
from faultline.models.spec import load_spec
from faultline.parallel import ordered_map
from faultline.stages.mechanisms.cases import Case, Casebook, case_key, choose, load_casebook
from faultline.stages.mechanisms.config import Viewing
from faultline.stages.mechanisms.saliency import Explainer, Saliency
from faultline.stats.sampling import derive_seed

_FOR_THE_FILL = 50


def map_saliency(
    viewing: Viewing,
    decision: Decision,
    seed: int,
    span: Span,
    spec: Path,
    samples: Path,
    scores: Path,
    cases: Path,
    pictures: Path,
    maps: Path,
    rows_file: Path,
    threads: int,
    answered: Sequence[str] = (),
) -> None:
    """`answered` names the images that people have annotated."""
    model, found = load_spec(spec), load_predictions(decision, spec, samples, scores)
    data, said = found.samples, found.predicted
    truth, predicted = ([[*decision.classes, ""][i] for i in side] for side in (found.truth, said))
    subgroups = data.subgroups[viewing.attribute] if viewing.attribute else [""] * len(data)
    positions = {data.name(index): index for index in range(len(data))} if answered else {}
    kept = [positions[name] for name in answered if name in positions]
    chosen, classes = choose(
        truth, predicted, subgroups, found.ids, viewing, derive_seed(seed, "cases"), kept
    )
    # The median colour, unlike the mean, is the background's where there is a plain one.
    spread = np.unique(np.linspace(0, len(data) - 1, _FOR_THE_FILL).astype(int))
    fill = np.median([load_sample(model.input, data, i)[::4, ::4] for i in spread], axis=(0, 1, 2))
    explainer = Explainer(model, decision, viewing.saliency, fill)

    def explain(index: int) -> tuple[Array, Saliency]:
        image = load_sample(model.input, data, index)
        try:
            return image, explainer.explain(image, said[index], derive_seed(seed, data.name(index)))
        except FaultlineError as error:
            raise FaultlineError(f"{data.place(index)}: {error}") from error

    chosen = chosen[slice(*span)]
    writers = [NpyWriter(path, len(chosen)) for path in (pictures, maps)]
    book, rows = list[Case](), []
    for i, (image, saliency) in zip(chosen, ordered_map(explain, chosen, threads), strict=True):
        writers[0].append(image.round().astype(np.uint8)[None])
        writers[1].append(saliency.heat.astype(np.float16)[None])
        content = file_digest(Path(data.sources[i]))
        name, row = data.name(i), data.rows[i]
        key = case_key(name, content, model, explainer.method, predicted[i])
        about = truth[i], predicted[i], subgroups[i], row, span[0] + len(book)
        book.append(Case(key, name, *about, saliency.flat))
        checks = saliency.flat, saliency.deletion, saliency.random_deletion
        rows.append((name, row, truth[i], predicted[i], explainer.method, *checks))
    Casebook(book, classes).save(cases)
    rows_file.write_text(json.dumps(rows))


def join_saliency(
    case_parts: list[Path],
    picture_parts: list[Path],
    map_parts: list[Path],
    table_parts: list[Path],
    cases: Path,
    pictures: Path,
    maps: Path,
    table: TableFile,
) -> None:
    books = [load_casebook(path) for path in case_parts]
    distinct = {case.key: case for book in books for case in book.cases}
    Casebook(list(distinct.values()), books[0].classes).save(cases)
    join_arrays(picture_parts, pictures)
    join_arrays(map_parts, maps)
    rows = [row for path in table_parts for row in json.loads(path.read_bytes())]
    table.write(rows)
