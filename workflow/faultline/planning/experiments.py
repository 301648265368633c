"""A plan whose config has gained the experiments' models, datasets and audits."""

import json
from pathlib import Path

from faultline.config.schema import Config
from faultline.errors import FaultlineError
from faultline.experiments.design import Case, Design
from faultline.experiments.fault_design import design_faults
from faultline.experiments.region_design import design_regions
from faultline.experiments.shift_design import PUBLISHED, design_shift, splits_of
from faultline.planning.file_digests import remember, text_digest
from faultline.planning.plan import Plan
from faultline.public.catalogue import MAIN_FILES

_LAST_FIGURES = {
    "mechanisms": "operations",
    "shift": "rates",
    "regions": "agreement",
    "faults": "recall",
}


class ExperimentsPlan(Plan):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        given = config.experiments
        designs = {
            "shift": given.shift and design_shift(config, self._splits),
            "regions": given.regions and design_regions(given.regions, config.seed),
            "faults": given.faults and design_faults(given.faults, config.seed),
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
        memo = Path(self.layout.cache) / "splits" / f"{self.digests.of([path])[0]}.json"
        if not memo.is_file():
            remember(splits_of(path), memo)
        return json.loads(memo.read_text())

    def last_figure(self, experiment: str) -> str:
        return f"{self.layout.results}/{experiment}/{_LAST_FIGURES[experiment]}.png"

    def folders(self, case: str) -> dict[str, str]:
        return {name: self.config.public(name) for name in self.cases[case].sets}

    def case_digest(self, case: str) -> str:
        """Of the user's own copies of its sets."""
        own = {n: f for n, f in self.folders(case).items() if not self.is_written(f)}
        # X-rays stay where they are, so their content counts too.
        images = [file for f in own.values() for file in sorted(Path(f).glob("images/*"))]
        tables = [Path(folder, MAIN_FILES[name]) for name, folder in own.items()]
        return text_digest(self.digests.of(tables + images))

    def tested(self) -> list[tuple[str, str]]:
        """The shift experiment's audits, each with each of its candidates."""
        audits = (name for name in self.audits_of["shift"] if not name.endswith(PUBLISHED))
        return [(name, one) for name in audits for one in self.config.audits[name].candidates]
