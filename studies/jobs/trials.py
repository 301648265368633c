import json
import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.auditing import plotting
from faultline.auditing.tables import write_result
from faultline.stats.sampling import derive_seed
from studies.experiments.tables import write_both
from studies.trials.domains import DOMAINS


def run_trials(
    part: str, domain: str, folders: dict[str, Path], seeds: list[int], rows: Path
) -> None:
    """A set with no model to fit is the same for every seed, and its trials get its folders."""
    trials, found = import_module(f"studies.trials.{part}").trials, []
    with tempfile.TemporaryDirectory() as scratch:
        data = DOMAINS[domain](folders, Path(scratch)) if domain in DOMAINS else folders
        for seed in seeds if domain in DOMAINS else seeds[:1]:
            rng = np.random.default_rng(derive_seed(seed, part, domain))
            found += [{"domain": domain, "seed": seed} | row for row in trials(domain, data, rng)]
    pd.DataFrame(found).to_json(rows, orient="records")


def score_trials(part: str, rows: list[Path], runs: Path, summary: list[Path], said: Path) -> None:
    module = import_module(f"studies.trials.{part}")
    table = pd.DataFrame([row for path in rows for row in json.loads(path.read_bytes())])
    write_result(table, runs)
    write_both(module.summary(table), summary)
    said.write_text(json.dumps(list(module.verdicts(table))))


def plot_trials(said: list[Path], figure: list[Path], verdicts: Path) -> None:
    """Each verdict is a sentence, and where it has an aim, the share that was reached and the
    aim."""
    found = [one for path in said for one in json.loads(path.read_bytes())]
    aimed = [one for one in found if one["aim"] is not None]
    drawn = plotting.new_figure(
        "What was measured, beside its aim", 8, 1.4 + 0.35 * max(len(aimed), 1)
    )
    axes, places = drawn.subplots(), range(len(aimed))
    axes.barh(places, [one["value"] for one in aimed], 0.6, color=plotting.SKY, label="Measured")
    axes.plot(
        [one["aim"] for one in aimed],
        places,
        "|",
        color=plotting.INK,
        markersize=16,
        markeredgewidth=2,
        label="Aim",
    )
    plotting.label_rows(axes, [one["measure"] for one in aimed] or [""])
    plotting.legend_below(drawn)
    plotting.save(drawn, figure)
    verdicts.write_text(
        json.dumps({"warnings": [], "verdicts": [one["sentence"] for one in found]})
    )
