import json
from collections.abc import Callable
from functools import cache, partial
from itertools import repeat
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.tables import TableFile
from faultline.data.traits import describe_differences, sample_traits
from faultline.digests import text_digest
from faultline.models.predictions import PredictionFiles, Predictions
from faultline.models.spec import load_spec
from faultline.snapshot import write_whole
from faultline.stages.monitor.config import Monitor
from faultline.stages.monitor.recovery import recovery
from faultline.stages.monitor.signals import encoder
from faultline.stages.monitor.states import Row, Watch
from faultline.stages.monitor.timeline import content, drawn_from, episodes, judged, with_undecided
from faultline.stages.monitor.windows import windows
from faultline.stats.sampling import subsample

_DESCRIBED = 20_000
_SAME_INPUTS = (
    "The samples and the model's scores look as before, so the labels probably came to mean "
    "something else."
)
Traits = Callable[[], pd.DataFrame]


def _changed(old: Predictions, new: Predictions, rows: Array, traits: tuple[Traits, Traits]) -> str:
    rng, count = np.random.default_rng(0), len(old.classes)
    before, rows = (
        subsample(np.arange(len(old.ids)), _DESCRIBED, rng),
        subsample(rows, _DESCRIBED, rng),
    )
    texts = [new.samples.sources[i] for i in rows], [old.samples.sources[i] for i in before]
    is_text = new.samples.text and not new.samples.features
    phrases = describe_differences(
        traits[1]().iloc[rows], traits[0]().iloc[before], texts if is_text else None
    )
    here, there = (
        np.bincount(said, minlength=count) / len(said)
        for said in (new.predicted[rows], old.predicted)
    )
    code = int(np.argmax(here - there))
    said = f"The samples are {', and '.join(phrases)}. " * bool(phrases)
    return (
        said + f"The model calls {here[code]:.0%} of them “{old.classes[code]}”, against "
        f"{there[code]:.0%} in the reference." * bool(here[code] - there[code] >= 0.05)
    ).strip()


def watch_windows(
    evaluated: PredictionFiles, settings: Monitor, columns: list[str], memo: Path, code: str,
    embeddings: list[Path], features: list[Path], table: TableFile, harm: TableFile,
    since_harm: TableFile, threads: int,
) -> None:  # fmt: skip
    """The reference comes first. `columns` are the features that stand in for embeddings, if any.
    `memo` keeps each window's verdict between runs, for as long as this `code` is the same."""
    form = load_spec(evaluated.spec).input if evaluated.spec else None
    files = zip(evaluated.items(), embeddings, features or repeat(None), strict=False)
    loaded = (
        (
            name,
            own[0],
            np.load(path, "r"),
            cache(partial(sample_traits, own[0].samples, form, logged, threads)),
        )
        for (name, own), path, logged in files
    )
    _, old, x, old_traits = next(loaded)
    if encode := encoder(old_traits()[columns]) if columns else None:
        x = encode(old_traits()[columns])
    watch = cache(lambda: Watch(old, x, settings.tolerance, features=bool(columns)))
    setting = text_digest(
        [code, settings.tolerance, old.classes, content(old.logits, old.truth, old.ids, x)]
    )
    known: dict[str, Row] = json.loads(memo.read_bytes()).get(setting, {}) if memo.is_file() else {}
    before, kept, rows, found = set(known), dict[str, Row](), [], []
    recoveries = []
    for name, new, y, traits in loaded:
        cut = windows(new.samples, settings.every)
        vectors = (
            (lambda own, t=traits: encode(t()[columns].iloc[own])) if encode else y.__getitem__
        )
        own = list(judged(new, vectors, cut, lambda *window: watch().judge(*window), known))
        kept |= {key: known[key] for key, _ in own}
        timeline = [{"candidate": name} | row for _, row in own]
        harms = episodes(timeline)
        rows += with_undecided(timeline, harms)
        for episode in harms:
            harmed = np.concatenate([cut[position].rows for position in episode.harmed])
            changed = _changed(old, new, harmed, (old_traits, traits))
            if not changed and not any(timeline[at]["shifted"] for at in episode.harmed):
                changed = _SAME_INPUTS
            found.append({"candidate": name, "changed": changed} | episode.row(timeline))
        if harms and (end := harms[-1].end) is not None:
            since = np.concatenate([window.rows for window in cut[end:]])
            drawn = drawn_from(new, vectors, subsample(since, _DESCRIBED, np.random.default_rng(0)))
            about = {"candidate": name, "since": cut[end].start}
            recoveries.append(about | recovery(watch(), new, since, drawn))
    print(f"Tested {len(kept.keys() - before):,} of {len(rows):,} windows.")
    write_whole(json.dumps({setting: kept}).encode(), memo)
    table.write(rows)
    harm.write(found)
    since_harm.write(recoveries)
