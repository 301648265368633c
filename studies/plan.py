"""Turns a config with `experiments` into a plain one that has what its studies need."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from pydantic import ValidationError

from faultline import FaultlineError
from faultline.config.explaining import explain_errors
from faultline.config.reading import read_yaml, respell
from faultline.config.schema import overlaid
from faultline.config.section import Distinct, Text
from faultline.errors import suggestion
from faultline.runner.config.loading import STUDIES_KEYS, parse_config
from faultline.stages.config import Config
from studies.common.design import Case, Design, Keys
from studies.config import DOMAIN_SETS, DomainName, Experiments, Trials
from studies.faults.design import design_faults
from studies.regions.design import design_regions, regions_problems
from studies.shift.design import design_shift, shift_problems

# Faultline refuses a config with no audits, as those of trials and benchmarks are. This one needs
# no files, and nothing asks for its results.
_IDLE_AUDITS: Keys = {"no_audit": {"mechanisms": {}}}
_PLAIN_KEYS = {"model", "target", "reference", "candidates", "shift"}
# Any config may name these, as {results}/_data/NAME.
_NAMED_CASES = {
    "mnist": Case("mnist", ["mnist"]),
    "covid": Case("covid", ["cxr_nih", "cxr_hannover"]),
}


class StudyConfig(Config):
    experiments: Experiments = Experiments()
    """Studies of Faultline's own methods. Each writes to `<results>/<name>/`."""
    only: Distinct[Text] = []
    """Runs the shift or regions experiment on these of the config's audits, and on no others."""


@dataclass
class StudyPlan:
    config: StudyConfig  # as the user wrote it
    workflow_config: Keys  # for Faultline's workflow
    audits_by_study: dict[str, list[str]] = field(default_factory=dict)
    cases: dict[str, Case] = field(default_factory=_NAMED_CASES.copy)

    @property
    def reported_audits(self) -> list[str]:
        """Under the shift experiment, only those that ask for more than its tests."""
        if not self.config.experiments.shift:
            return list(self.config.audits)
        return [
            name
            for name, audit in self.config.audits.items()
            if audit.model_dump(exclude_defaults=True).keys() - _PLAIN_KEYS
        ]

    def folders(self, data_sets: list[str]) -> dict[str, str]:
        """Where each set lies, or will once it is downloaded."""
        config = self.config
        return {
            name: config.public(name) if name in config.public_sets else f"{config.data}/{name}"
            for name in data_sets
        }

    def trial_domains(self, study: str) -> dict[str, list[str]]:
        """The domains that each part of a study runs on.

        Those that have no download are not chosen in the config: they run if `data` holds them.
        """
        trials = self.config.experiments.trials()[study]

        def runs(domain: str) -> bool:
            if domain in get_args(DomainName):
                return domain in trials.domains
            return all(
                Path(folder).is_dir() for folder in self.folders(DOMAIN_SETS[domain]).values()
            )

        parts = trials.parts or trials.domains_by_part
        by_part = {part: list(filter(runs, trials.domains_by_part[part])) for part in parts}
        return {part: domains for part, domains in by_part.items() if domains}

    def add(self, study: str, design: Design) -> None:
        additions = {"models": design.models, "datasets": design.datasets, "audits": design.audits}
        for key, sections in additions.items():
            existing = self.workflow_config.get(key) or {}
            if taken := sections.keys() & existing.keys():
                raise FaultlineError(
                    f"{key}.{min(taken)}: an experiment uses this name. Rename it."
                )
            self.workflow_config[key] = existing | sections
        for name, keys in design.extended_audits.items():
            self.workflow_config["audits"][name] = self.workflow_config["audits"][name] | keys
        self.cases |= design.cases
        self.audits_by_study[study] = [*design.extended_audits, *design.audits]


def _unknown_parts(study: str, trials: Trials) -> Iterator[str]:
    for part in trials.parts:
        if part not in trials.domains_by_part:
            remedy = suggestion(part, trials.domains_by_part)
            yield f"experiments.{study}.parts: {part!r} is unknown. {remedy}"


def _problems(config: StudyConfig) -> Iterator[str]:
    experiments = config.experiments
    if not experiments.chosen() and not config.audits:
        yield "experiments: names no study. Add one; studies/README.md lists them."
    for name in sorted(config.audits.keys() & experiments.chosen()):
        yield f"audits.{name}: the experiment writes to this folder. Rename the audit."
    for name in config.only:
        if name not in config.audits:
            remedy = suggestion(name, config.audits) if config.audits else "Add it to `audits`."
            yield f"only: there is no audit {name!r}. {remedy}"
    if experiments.shift:
        yield from shift_problems(experiments.shift, config)
    if experiments.regions:
        yield from regions_problems(experiments.regions, config, config.only)
    for study, trials in experiments.trials().items():
        yield from _unknown_parts(study, trials)


def parse_study_config(raw: Keys, source: str = "config") -> StudyConfig:
    """The checked config, or an error that lists the problems."""
    parse_config(raw, source)  # which checks all but `experiments` and `only`
    try:
        config = StudyConfig.model_validate(raw)
        problems = list(_problems(config))
    except ValidationError as error:
        problems = list(dict.fromkeys(explain_errors(error, StudyConfig)))
    if problems:
        raise FaultlineError("\n".join(f"{source}: {problem}" for problem in problems))
    return config


def _narrowed(raw: Keys, config: StudyConfig) -> Keys:
    """With the audits that `only` names, and none that an experiment would add."""
    experiments = config.experiments
    left_out: Keys = {}
    if shift := experiments.shift:
        ablation = shift.ablation if shift.ablation in config.only else None
        left_out["shift"] = {"folder": None, "ablation": ablation}
    if experiments.regions:
        left_out["regions"] = {"xray_seeds": 0, "digit_models": 0}
    audits = {name: raw["audits"][name] for name in config.only}
    return overlaid(raw, {"experiments": left_out}) | {"audits": audits}


def plan_studies(snakemake_config: Mapping[str, object], files: list[Path]) -> StudyPlan:
    """`snakemake_config` is Snakemake's reading of the `files`."""
    raw: Keys = dict(snakemake_config)
    for file in files:
        raw = respell(raw, read_yaml(file))
    source = ", ".join(file.name for file in files) or "config"
    config = parse_study_config(raw, source)
    if config.quick:
        raw = overlaid(raw, raw["if_quick"])
    raw = {key: raw[key] for key in raw if key not in ("quick", "if_quick")}
    if config.only:
        raw = _narrowed(raw, config)
        config = parse_study_config(raw, source)
    plain = {key: raw[key] for key in raw if key not in STUDIES_KEYS}

    plan = StudyPlan(config, plain)
    experiments = config.experiments
    if experiments.shift:
        plan.add("shift", design_shift(experiments.shift, config))
    if experiments.regions:
        plan.add("regions", design_regions(experiments.regions, config))
    if experiments.faults:
        plan.add("faults", design_faults(experiments.faults, config.seed))
    plain["audits"] = plain.get("audits") or _IDLE_AUDITS
    return plan
