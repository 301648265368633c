from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.auditing.tables import TableFile
from faultline.data.availability import load_shard
from faultline.data.samples import Samples
from faultline.data.shards import nonempty_files, table_batches
from faultline.models.graph import Graph
from faultline.models.spec import load_spec
from faultline.parallel import ordered_map
from faultline.stages.robustness.activations import Bounds, Layout, Neurons
from faultline.stages.robustness.config import Layers
from faultline.stages.robustness.layers import choose_layers
from faultline.stages.robustness.selection import load_original
from faultline.stages.robustness.subject import Subject


def measure_bounds(
    given: Layers, skip: bool, spec: Path, sources: Samples | Path, bounds: Path, threads: int
) -> None:
    model, samples = load_spec(spec), load_shard(sources, skip, threads)
    layers = choose_layers(Graph(Path(model.path)), model.output, given.layers)
    subject = Subject(model, layers, given.unit)

    def run(part: slice) -> Bounds:
        indices = range(part.start, part.stop)
        batch = [load_original(model.input, samples, index) for index in indices]
        places = list(map(samples.place, indices))
        if not part.start:
            subject.check_undisturbed(batch, places)
        active = subject.respond(batch, places).neurons
        assert active
        return Bounds().update(active)

    bounds.touch()
    if parts := table_batches(samples, model.batch):
        found = reduce(Bounds.merge, ordered_map(run, parts, threads)).extremes()
        widths = found.layout.widths
        np.savez(bounds, extremes=found.values, widths=widths, unit=given.unit, layers=layers)


def join_bounds(parts: list[Path], bounds: Path, table: TableFile) -> None:
    total = Bounds()
    for path in nonempty_files(parts):
        with np.load(path) as file:
            about = {key: file[key].tolist() for key in ("layers", "unit", "widths")}
            total.update(Neurons(file["extremes"], Layout(about["unit"], tuple(about["widths"]))))
    np.savez(bounds, extremes=total.extremes().values, **about)
    table.write(pd.DataFrame(about).set_axis(["layer", "unit", "neurons"], axis=1))


def load_subject(spec: Path, bounds: Path, tensor: str | None = None) -> Subject:
    model = load_spec(spec)
    with np.load(bounds) as file:
        layers, unit = file["layers"].tolist(), file["unit"].item()
    return Subject(replace(model, embedding=tensor or model.embedding), layers, unit)
