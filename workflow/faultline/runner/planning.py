"""The plan of a whole run, whose config has gained the experiments' models, datasets and audits."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from faultline.auditing.plan import Plan
from faultline.errors import FaultlineError
from faultline.runner.config.loading import parse_config
from faultline.runner.config.reading import read_yaml, respell
from faultline.runner.config.schema import Config
from faultline.runner.messages import tell
from faultline.runner.preflight import problems_of, quick_checks
from studies.experiments.design import Case, Design
from studies.experiments.fault_design import design_faults
from studies.experiments.region_design import design_regions
from studies.experiments.shift_design import PUBLISHED, design_shift, splits_of
from studies.trials.catalogue import PARTS, runs_of

_LAST_FIGURES = {
    "mechanisms": "operations",
    "shift": "rates",
    "regions": "agreement",
    "faults": "recall",
}


def make_plan(raw: Mapping[str, Any], files: list[Path], *, check: bool) -> "RunPlan":
    """`raw` is Snakemake's reading of the `files`. With `check`, every quick problem is raised."""
    for file in files:
        raw = respell(raw, read_yaml(file))
    plan = RunPlan(parse_config(raw, ", ".join(file.name for file in files) or "config"))
    if check and (problems := problems_of(quick_checks(plan))):
        raise FaultlineError("\n".join(problems))
    return plan


class RunPlan(Plan):
    config: Config

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        given = config.experiments
        # The user's own audits. Those that experiments add get a report only on request.
        self.reported = [] if given.shift else list(config.audits)
        designs = {
            "shift": given.shift and design_shift(given.shift, config.audits, self._splits),
            "regions": given.regions and design_regions(given.regions, config.seed),
            "faults": given.faults and design_faults(given.faults, config.seed),
        }
        self.trials = {
            name: list(runs_of(config, name, own)) for name, own in given if own and name in PARTS
        }
        self.cases = {"mnist": Case("mnist", ["mnist"])}
        self.audits_of: dict[str, list[str]] = {}
        for name, design in designs.items():
            if design:
                self._add(design, replacing=name == "shift")
                self.audits_of[name] = list(design.audits)

    def _add(self, design: Design, replacing: bool) -> None:
        sections = {key: getattr(design, key) for key in ("models", "datasets", "audits")}
        added = Config.model_validate({"results": self.config.results, **sections})
        for key, names in sections.items():
            own = getattr(self.config, key)
            for name in (name for name in names if name in own):
                if not (replacing and key == "audits") or name.endswith(PUBLISHED):
                    raise FaultlineError(f"{key}.{name}: an experiment uses this name. Rename it.")
            own.update(getattr(added, key))
        self.cases |= design.cases

    def _splits(self, path: Path) -> list[str]:
        """Remembered by content, since a pickle can only be read whole."""
        known, (digest,) = (
            self.once("splits", lambda: self.memo("splits")),
            self.snapshot.digests([path]),
        )
        if digest not in known:
            known[digest] = splits_of(path)
        return known[digest]

    def conclude(self, proven: set[str]) -> None:
        """Tell the launcher the verdicts that are current, and whether those are all."""
        places = {name: self.layout.report(name) for name in self.reported}
        places |= {
            name: f"{self.layout.results}/{name}" for name in self.config.experiments.chosen()
        }
        said = {
            name: json.loads(Path(file).read_bytes()) | {"report": str(Path(place).absolute())}
            for name, place in places.items()
            if (file := self.layout.verdicts(name)) in proven and Path(file).is_file()
        }
        for name in said.keys() & set(self.reported):
            said[name]["anonymous_report"] = str(
                Path(self.layout.anonymous_report(name)).absolute()
            )
        tell("verdicts", audits=said, whole=len(said) == len(places))

    def last_figure(self, experiment: str) -> str:
        return f"{self.layout.results}/{experiment}/{_LAST_FIGURES.get(experiment, 'aims')}.png"

    def folders(self, case: str) -> dict[str, str]:
        return {name: self.config.public(name) for name in self.cases[case].sets}

    def own_data(self, folders: dict[str, str]) -> list[Path]:
        """The files in the user's own copies of these sets."""
        own = (Path(folder) for folder in folders.values() if not self.is_written(folder))
        return [file for folder in own for file in sorted(folder.rglob("*")) if file.is_file()]

    def tested(self) -> list[tuple[str, str]]:
        """The shift experiment's audits, each with each of its candidates."""
        audits = (name for name in self.audits_of["shift"] if not name.endswith(PUBLISHED))
        return [(name, one) for name in audits for one in self.config.audits[name].candidates]
