"""A config's section `experiments`, which has a key for each study."""

from typing import Annotated, ClassVar, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from faultline.config.section import DefaultsIfBare, Distinct, Name, Section, Text
from faultline.errors import suggestion
from faultline.stages.mechanisms.config import ErrorRates, Operation
from faultline.stages.shift.config import Shift
from studies.casebook.cases import CASES

Strength = Literal["weak", "moderate", "strong"]
DomainName = Literal["digits", "clothes", "xrays", "sentences", "speech"]
PeerRow = Literal[
    "composition",
    "region_scoring",
    "extraction",
    "energy",
    "local_energy",
    "persistence",
    "permutation",
    "fixed_batch",
]
ScaleWorkload = Literal["embeddings", "images", "classes", "triplets"]
StageWorkload = Literal["causes", "shortcuts", "new_data", "repair", "monitor"]
RecordedDomain = Literal["xrays", "photos", "sentences"]
PeerTool = Literal["datalab", "deepchecks", "evidently"]
Wait = Literal[
    "first_findings", "second_run", "growth", "new_window", "census", "scoreboard", "xrays"
]
Fraction = Annotated[float, Field(gt=0, le=1)]

FIXED_WORKERS = 5  # the answers to each item in the mechanisms study's baseline
# The folders under `data` that each domain reads.
DOMAIN_SETS = {
    "digits": ["mnist"],
    "clothes": ["fashion_mnist"],
    "xrays": ["cxr_nih", "cxr_hannover"],
    "sentences": ["sentences"],
    "speech": ["spoken_digits"],
    # The rest have no download.
    "photos": ["photos"],
    "scenes": ["mnist", "fashion_mnist", "photos"],
    "label_errors": ["label_errors"],
    "census": ["census_employment"],
    "event": ["census_employment"],
    "mammography": ["mammography"],
}


# Papers


class MechanismsExperiment(Section):
    seeds: int = Field(default=5, ge=1, le=1000)
    """Models of each kind. Their seeds count up from the config's `seed`."""
    fallible: ErrorRates = ErrorRates()
    """The fallible workers. The perfect ones are as many, with rates of 0."""
    orders: dict[Name, Distinct[Operation]] = {
        "expect_first": ["expect", "relate", "verify", "judge", "annotate"]
    }
    """The orders of operations to compare, by name."""
    starts: Distinct[Annotated[int, Field(ge=1, le=4)]] = [1]
    """The starting numbers of workers to compare with a fixed five."""


class ShiftExperiment(Section):
    path_keys = ("folder",)

    options: Shift = Shift(distances=["energy", "local_energy", "persistence"])
    """As an audit's `shift`, for every audit. Each runs with both calibrations."""
    folder: str | None = None
    """Adds audits for each pickle of the authors' form in this folder."""
    trials: int = Field(default=25, ge=1, le=10_000)
    """Draws for each pair of datasets, behind its rate of false alarms or its power."""
    points: int = Field(default=300, ge=20, le=4000)
    """The most points a side in such a draw."""
    ablation: Text | None = None
    """The audit whose first candidate has its classes reweighted by Dirichlet draws."""
    concentrations: int = Field(default=100, ge=2, le=10_000)
    """Dirichlet draws in the ablation."""


class RegionsExperiment(Section):
    xray_seeds: int = Field(default=5, ge=0, le=100)
    """X-ray models for each of sex, view and age group, each on its own split of the patients."""
    xray_size: int = Field(default=128, ge=32, le=224)
    """The side of their input, in pixels."""
    xray_triplets: int = Field(default=40, ge=3, le=10_000)
    """Their triplets for each class."""
    digit_models: int = Field(default=40, ge=0, le=1000)
    """Digit models, each on its own choice of digits."""
    digit_triplets: int = Field(default=200, ge=3, le=10_000)
    """Their triplets for each class."""


class FaultsExperiment(Section):
    seeds: int = Field(default=4, ge=1, le=1000)
    """Rounds of all faults. Seeds count up from `seed`: even ones use digits, odd ones clothes."""
    strengths: Distinct[Strength] = Field(default=["weak", "moderate", "strong"], min_length=1)
    """The strengths at which each fault is planted."""
    controls: int = Field(default=6, ge=1, le=1000)
    """Sound audits in each round."""


# Trials


class Trials(Section):
    # Each part is a module of the study's folder, and runs on these domains.
    domains_by_part: ClassVar[dict[str, tuple[str, ...]]]

    seeds: int = Field(default=3, ge=1, le=1000)
    """Rounds of all cases. Seeds count up from `seed`."""
    domains: Distinct[DomainName] = Field(default=list(get_args(DomainName)), min_length=1)
    """The kinds of data to run on."""
    parts: Distinct[Text] = []
    """The parts of the study to run, by the names of their tables. Inferred: all."""


class Causes(Trials):
    domains_by_part = {
        "slices": get_args(DomainName),
        "shortcuts": get_args(DomainName),
        "wrong_labels": get_args(DomainName),
        "label_errors": ("label_errors",),
        "sound_slices": get_args(DomainName),
        "sources": ("xrays", "sentences", "speech"),
        "columns": ("census",),
        "backgrounds": ("scenes",),
        "copies": ("digits", "clothes", "xrays"),
        "training_mix": ("digits", "clothes", "sentences", "speech"),
        "probes": ("sentences", "xrays"),
    }


_SHIFTED_DOMAINS = ("xrays", "speech", "sentences", "digits", "clothes", "census")


class NewData(Trials):
    domains_by_part = {
        "estimate": _SHIFTED_DOMAINS,
        "labelling": _SHIFTED_DOMAINS,
        "monitor": ("digits", "speech", "census"),
        "census_event": ("event",),
        "screening": ("mammography",),
        "repair": _SHIFTED_DOMAINS,
    }


# Benchmarks


class Benchmark(Section):
    """A study that has the machine to itself, and is measured anew on every run."""

    module: ClassVar[str]  # which has its function `measure`

    def data_sets(self) -> list[str]:
        """The folders under `data` that it reads."""
        return []


class Scoreboard(Benchmark):
    module = "studies.scoreboard.comparison"

    seeds: int = Field(default=4, ge=1, le=1000)
    """Rounds of all faults."""
    pythons: dict[PeerTool, str] = {}
    """For each tool to compare with, the Python of an environment that has it."""

    def data_sets(self) -> list[str]:
        return ["mnist", "fashion_mnist"]


class Casebook(Benchmark):
    module = "studies.casebook.runs"

    cases: Distinct[Text] = []
    """The names of configs in config/casebook/. Inferred: all."""
    pythons: dict[PeerTool, str] = {}
    """For each tool to compare with, the Python of an environment that has it."""

    @field_validator("cases")
    @classmethod
    def _check_cases(cls, names: list[str]) -> list[str]:
        for name in names:
            if name not in CASES:
                raise ValueError(
                    f"{name!r} is no case. {suggestion(name, CASES)}".removesuffix(".")
                )
        return names

    def data_sets(self) -> list[str]:
        """Each case checks for its own. This one says where they all lie."""
        return ["fish"]


class Peers(Benchmark):
    module = "studies.peers.comparison"

    rows: Distinct[PeerRow] = Field(default=list(get_args(PeerRow)), min_length=1)
    """The pieces of work to time."""
    threads: int = Field(default=1, ge=1)
    """The threads of BLAS and faiss. A job has 1."""

    def data_sets(self) -> list[str]:
        names = ["mnist", "models"] if "fixed_batch" in self.rows else []
        if {"composition", "region_scoring", "extraction"} & set(self.rows):
            names.append("cxr_nih")
        return names


class Scale(Benchmark):
    module = "studies.scale"

    workloads: Distinct[ScaleWorkload] = Field(default=list(get_args(ScaleWorkload)), min_length=1)
    """The audits to run."""
    sizes: Distinct[Fraction] = Field(default=[0.1, 1], min_length=1)
    """The shares of its full size to run each at."""


class StageCosts(Benchmark):
    module = "studies.stage_costs"

    workloads: Distinct[StageWorkload] = Field(default=list(get_args(StageWorkload)), min_length=1)
    """The stages to run."""
    sizes: Distinct[Fraction] = Field(default=[0.1, 1], min_length=1)
    """The shares of its full size to run each at."""


class CensusCost(Benchmark):
    module = "studies.census_cost"

    def data_sets(self) -> list[str]:
        return DOMAIN_SETS["census"]


class LogCheck(Benchmark):
    module = "studies.log_check"

    rows: int = Field(default=1_000_000, ge=100)


class Waiting(Benchmark):
    module = "studies.waiting.comparison"

    work: Distinct[Wait] = Field(default=list(get_args(Wait)), min_length=1)
    """The pieces of work to time."""
    rounds: int = Field(default=5, ge=1, le=100)
    """Turns of each side in the short ones, and cases of the scoreboard."""
    log_rows: int = Field(default=1_000_000, ge=10_000, multiple_of=100)
    """Of the monitored log. The largest audited one has half as many."""
    pixels: int = Field(default=224, ge=32, le=1024)
    """The side of the X-ray model's input."""
    pythons: dict[PeerTool | Literal["nannyml"], str] = {}
    """For each tool to compare with, the Python of an environment that has it."""

    @model_validator(mode="after")
    def _has_peers(self) -> Self:
        if "census" in self.work and "nannyml" not in self.pythons:
            raise ValueError("`census` needs `pythons.nannyml`")
        if "scoreboard" in self.work and not self.pythons.keys() & get_args(PeerTool):
            raise ValueError("`scoreboard` needs one of its tools under `pythons`")
        return self

    def data_sets(self) -> list[str]:
        needs = DOMAIN_SETS | {"scoreboard": Scoreboard().data_sets()}
        return [name for work in self.work for name in needs.get(work, [])]


class CoverageCost(Benchmark):
    module = "studies.coverage_cost"


class ReportSpeed(Benchmark):
    module = "studies.report_speed"


class Sampling(Benchmark):
    module = "studies.sampling.comparison"

    audits: int = Field(default=14, ge=1, le=1000)
    """Audits in each domain."""
    domains: Distinct[RecordedDomain] = Field(default=list(get_args(RecordedDomain)), min_length=1)
    """The kinds of data to run on."""

    def data_sets(self) -> list[str]:
        return [name for domain in self.domains for name in DOMAIN_SETS[domain]]


class FalseAlarms(Benchmark):
    module = "studies.false_alarms"

    audits: int = Field(default=200, ge=1, le=100_000)
    """Simulated audits of each kind. Five times as many intervals are drawn."""


class RiskModels(Benchmark):
    module = "studies.risk_models"

    audits: int = Field(default=105, ge=1, le=10_000)
    """Simulated audits, which take turns among the kinds of model."""
    seed: int = Field(default=0, ge=0)
    """Of all their draws."""


class ForeignSamples(Benchmark):
    module = "studies.foreign_samples"

    audits: int = Field(default=15, ge=1, le=10_000)
    """Models for each kind of data."""
    seed: int = Field(default=0, ge=0)
    """The first model's."""

    def data_sets(self) -> list[str]:
        domains = ("digits", "clothes", "xrays", "sentences", "photos")
        return [name for domain in domains for name in DOMAIN_SETS[domain]]


class HubModels(Benchmark):
    module = "studies.hub_models"

    def data_sets(self) -> list[str]:
        return ["photos", "sentences"]


class LibraryPixels(Benchmark):
    module = "studies.library_pixels"


class OwnCode(Benchmark):
    module = "studies.own_code.comparison"


class Experiments(Section):
    """Each study writes to `<results>/<its key>/`."""

    mechanisms: Annotated[MechanismsExperiment | None, DefaultsIfBare] = None
    """Runs the mechanisms stage on digit models with planted biases, with simulated workers."""
    shift: Annotated[ShiftExperiment | None, DefaultsIfBare] = None
    """Makes the shift paper's tables from the config's audits, in place of their reports."""
    regions: Annotated[RegionsExperiment | None, DefaultsIfBare] = None
    """Tests the decision-region paper's claim on X-ray and digit models, and the config's
    audits."""
    faults: Annotated[FaultsExperiment | None, DefaultsIfBare] = None
    """Scores the findings of audits with one planted fault each, and of sound ones."""
    causes: Annotated[Causes | None, DefaultsIfBare] = None
    """Scores the stages that name causes, on planted faults and on sound controls."""
    new_data: Annotated[NewData | None, DefaultsIfBare] = None
    """Scores the estimate, labelling, the monitor and repairs, on shifts of real data."""
    scoreboard: Annotated[Scoreboard | None, DefaultsIfBare] = None
    """Gives Faultline, Datalab, deepchecks and Evidently the same planted faults."""
    casebook: Annotated[Casebook | None, DefaultsIfBare] = None
    """Gives the same tools twelve real models with published faults."""
    peers: Annotated[Peers | None, DefaultsIfBare] = None
    """Times distances and passes over a model, beside other libraries."""
    scale: Annotated[Scale | None, DefaultsIfBare] = None
    """Measures the time and memory of whole audits of up to a million samples."""
    stage_costs: Annotated[StageCosts | None, DefaultsIfBare] = None
    """Measures the time and memory of the stages on causes, new data and repair."""
    census_cost: Annotated[CensusCost | None, DefaultsIfBare] = None
    """Measures an audit of the census, beside pandas and scikit-learn."""
    log_check: Annotated[LogCheck | None, DefaultsIfBare] = None
    """Times `faultline check` on a large log, beside pandas."""
    waiting: Annotated[Waiting | None, DefaultsIfBare] = None
    """Times whole commands from a cold start, each beside a peer."""
    coverage_cost: Annotated[CoverageCost | None, DefaultsIfBare] = None
    """Measures what the coverage calculators add to ResNet-18's time and memory."""
    report_speed: Annotated[ReportSpeed | None, DefaultsIfBare] = None
    """Times a report of 50,000 samples in Chromium."""
    sampling: Annotated[Sampling | None, DefaultsIfBare] = None
    """Compares the findings and model calls of adaptive runs with those of full ones."""
    false_alarms: Annotated[FalseAlarms | None, DefaultsIfBare] = None
    """Simulates how often sound models get a finding, and how often intervals hold."""
    risk_models: Annotated[RiskModels | None, DefaultsIfBare] = None
    """Counts the false findings of whole audits, on simulated risk models."""
    foreign_samples: Annotated[ForeignSamples | None, DefaultsIfBare] = None
    """Scores the search for outliers, on real data with samples of another kind among it."""
    hub_models: Annotated[HubModels | None, DefaultsIfBare] = None
    """Compares the scores of exported Hugging Face models with their own pipelines'."""
    library_pixels: Annotated[LibraryPixels | None, DefaultsIfBare] = None
    """Compares Faultline's preprocessing with that of transformers, timm and Ultralytics."""
    own_code: Annotated[OwnCode | None, DefaultsIfBare] = None
    """Compares pieces of Faultline's own code with the libraries that could replace them."""

    def chosen(self) -> list[str]:
        return [name for name, settings in self if settings]

    def trials(self) -> dict[str, Trials]:
        return {name: settings for name, settings in self if isinstance(settings, Trials)}

    def benchmarks(self) -> dict[str, Benchmark]:
        return {name: settings for name, settings in self if isinstance(settings, Benchmark)}
