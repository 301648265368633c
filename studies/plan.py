"""Turns a config with `experiments` into a plain one that has what its studies need."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from pydantic import ValidationError

from faultline import FaultlineError
from faultline.config.schema import overlaid
from faultline.config.section import Section
from faultline.errors import suggestion
from faultline.runner.config.loading import explain_errors, parse_config, section_in
from faultline.runner.config.reading import read_yaml, respell
from faultline.stages.config import Config
from studies.common.design import Case, Design, Keys
from studies.config import DOMAIN_SETS, DomainName, Experiments, Trials
from studies.faults.design import design_faults
from studies.regions.design import design_regions
from studies.shift.design import PUBLISHED, design_shift, shift_problems

# Faultline refuses a config with no audits, as those of trials and benchmarks are. This one needs
# no files, and nothing asks for its results.
_IDLE_AUDITS: Keys = {"no_audit": {"mechanisms": {}}}


class StudyConfig(Config):
    experiments: Experiments = Experiments()
    """Studies of Faultline's own methods. Each writes to `<results>/<name>/`."""


@dataclass
class StudyPlan:
    config: StudyConfig  # as the user wrote it
    workflow_config: Keys  # for Faultline's workflow
    audits_by_study: dict[str, list[str]] = field(default_factory=dict)
    # Any config may name the case `mnist`, as config/papers/shift-mnist.yaml does.
    cases: dict[str, Case] = field(default_factory=lambda: {"mnist": Case("mnist", ["mnist"])})

    @property
    def reported_audits(self) -> list[str]:
        """The user's own. Those that a study adds or takes over get a report only on request."""
        return [] if self.config.experiments.shift else list(self.config.audits)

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
            for name in sorted(sections.keys() & existing.keys()):
                takes_over = study == "shift" and key == "audits" and not name.endswith(PUBLISHED)
                if not takes_over:
                    raise FaultlineError(f"{key}.{name}: an experiment uses this name. Rename it.")
            self.workflow_config[key] = existing | sections
        self.cases |= design.cases
        self.audits_by_study[study] = list(design.audits)


def _explain(error: ValidationError) -> Iterator[str]:
    """As Faultline does, except that it cannot suggest the keys of `experiments`."""
    yield from (line for line in explain_errors(error) if ": unknown key." not in line)
    for problem in error.errors():
        if problem["type"] != "extra_forbidden":
            continue
        *parents, key = map(str, problem["loc"])
        section: type[Section] = StudyConfig
        for parent in parents:
            section = section_in(section.model_fields[parent].annotation) or section
        yield f"{'.'.join([*parents, key])}: unknown key. {suggestion(key, section.model_fields)}"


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
    if experiments.shift:
        yield from shift_problems(experiments.shift, config)
    for study, trials in experiments.trials().items():
        yield from _unknown_parts(study, trials)


def parse_study_config(raw: Keys, source: str = "config") -> StudyConfig:
    """The checked config, or an error that lists the problems."""
    parse_config(raw, source)  # which checks all but `experiments`
    try:
        config = StudyConfig.model_validate(raw)
        problems = list(_problems(config))
    except ValidationError as error:
        problems = list(dict.fromkeys(_explain(error)))
    if problems:
        raise FaultlineError("\n".join(f"{source}: {problem}" for problem in problems))
    return config


def plan_studies(snakemake_config: Mapping[str, object], files: list[Path]) -> StudyPlan:
    """`snakemake_config` is Snakemake's reading of the `files`."""
    raw: Keys = dict(snakemake_config)
    for file in files:
        raw = respell(raw, read_yaml(file))
    config = parse_study_config(raw, ", ".join(file.name for file in files) or "config")
    if config.quick:
        raw = overlaid(raw, raw["if_quick"])
    plain = {key: raw[key] for key in raw if key not in ("experiments", "quick", "if_quick")}

    plan = StudyPlan(config, plain)
    experiments = config.experiments
    if experiments.shift:
        plan.add("shift", design_shift(experiments.shift, config))
    if experiments.regions:
        plan.add("regions", design_regions(experiments.regions, config.seed))
    if experiments.faults:
        plan.add("faults", design_faults(experiments.faults, config.seed))
    plain["audits"] = plain.get("audits") or _IDLE_AUDITS
    return plan
