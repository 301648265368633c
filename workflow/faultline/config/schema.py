"""The keys that belong to no stage: each one's type, default and meaning."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from faultline.config.datasets import Dataset
from faultline.config.models import Model
from faultline.config.section import Distinct, Name, Section, Text
from faultline.config.verdicts import Compare, Requirement, Runs
from faultline.errors import listing
from faultline.limits import SHARD_BLOCK

_TRUE_SPELLINGS = ("1", "on", "t", "true", "y", "yes")  # as pydantic reads a boolean


def overlaid(base: Any, over: Any) -> Any:
    """Merge nested dicts. The values of `over` win, and a None among them removes its key."""
    if not isinstance(over, dict):
        return over
    merged = dict(base) if isinstance(base, dict) else {}
    for key, value in over.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = overlaid(merged.get(key), value)
    return merged


class Report(Section):
    images: int = Field(default=1000, ge=0, le=2000)
    """The most samples whose content the explorer holds. Its counts always cover all."""
    anonymous: bool = False
    """Write no report with samples: report.html is then the same as report-anonymous.html."""


class Audit(Section):
    dataset_keys = ("training",)
    path_keys = ("accepted", "test_sets")

    model: Text | None = None
    """The model under audit. Shift tests on stored embeddings need none."""
    target: Text | None = None
    """The one class of a multi-label model that this audit is about. Without it, all are audited,
    but `regions`, `robustness` and `mechanisms` cannot run."""
    reference: Text = ""
    """The dataset that stands for the development data. Only `mechanisms` on imported annotations
    needs none."""
    candidates: Distinct[Text] = []
    """The datasets to compare with it. They need no labels."""
    training: Text | None = None
    """The dataset that the model was fitted on, to check for leakage. Inferred from `train`."""
    require: list[Requirement] = []
    """A list of your own requirements. Each is met, unmet or undecided."""
    test_sets: Distinct[str] = []
    """Folders that `faultline testset` wrote from earlier findings. Each is a requirement that the
    model must get their samples right."""
    accepted: str = Field(default="accepted.yaml", min_length=1)
    """The file of findings that pass the gate, which `faultline accept` writes."""
    compare: Compare | None = None
    """Tests whether the model is better or worse than another, on the same samples."""
    runs: Runs | None = None
    """Other seeds or folds of the model, to measure how much its results vary."""
    per_id: Literal["max", "mean"] | None = None
    """For two classes: also makes one decision for each id, from its highest or its mean score. An
    id is positive if any of its rows is. Requirements and thresholds then count ids."""
    prevalence: float | None = Field(default=None, gt=0, lt=1)
    """For two classes: the share of positives where the model will be used. Predictive values and
    net benefit are given for it. With `per_id`, it is a share of the ids."""
    report: Report = Report()
    """What report.html holds."""

    @model_validator(mode="before")
    @classmethod
    def _move_report_compare(cls, raw: object) -> object:
        """Stored configs may name the model to compare with as `report.compare`."""
        if not (isinstance(raw, dict) and isinstance(raw.get("report"), dict)):
            return raw
        report = dict(raw["report"])
        old = report.pop("compare", None)
        compare = raw.get("compare") or old
        compared_model = compare.get("model") if isinstance(compare, dict) else compare
        if old and old != compared_model:
            raise ValueError("`report.compare` names another model than `compare`. Remove it")
        return raw | {"report": report, "compare": compare}

    @property
    def datasets(self) -> list[str]:
        """The reference and the candidates."""
        return list(dict.fromkeys(filter(None, [self.reference, *self.candidates])))

    @property
    def compared_model(self) -> str | None:
        return self.compare.model if self.compare else None

    @property
    def models(self) -> list[str]:
        """The model under audit, any that it is compared with, and its other runs."""
        runs = self.runs.models if self.runs else []
        return list(dict.fromkeys(filter(None, [self.model, self.compared_model, *runs])))


class Config(Section):
    public_sets: ClassVar[tuple[str, ...]] = ()  # the folders under `data` that can be downloaded

    version: Annotated[Literal["1"], BeforeValidator(str)] = "1"
    """The version of the config's format."""
    results: str = Field(default="results", min_length=1)
    """The folder to write to. `{results}` in a path stands for it."""
    data: str = "data"
    """A folder that `{data}` stands for in paths."""
    download: str | None = Field(default=None, min_length=1)
    """A public set that `data` lacks is downloaded into `_public/` in this folder."""
    mirror: str | None = Field(default=None, pattern="^https?://")
    """Downloads come from `<mirror>/<host>/<path>` in place of `https://<host>/<path>`."""
    seed: int = Field(default=0, ge=0)
    """The seed of every random draw."""
    shard_size: int = Field(default=16384, ge=SHARD_BLOCK, multiple_of=SHARD_BLOCK)
    """Rows that one job embeds: a multiple of 1024. A job perturbs a quarter as many, and takes
    1/64 as many triplets or saliency maps. It changes no result."""
    models: dict[Name, Model] = {}
    """The models, by name."""
    datasets: dict[Name, Dataset] = {}
    """The datasets, by name."""
    audits: dict[Name, Audit] = {}  # the runner gives them each stage's key
    quick: bool = False
    """Whether `if_quick` applies."""
    if_quick: dict[str, Any] = {}
    """Keys laid over this config's for a quick trial. One with no value is removed."""

    @model_validator(mode="before")
    @classmethod
    def _apply_if_quick(cls, raw: object) -> object:
        if isinstance(raw, dict) and str(raw.get("quick")).lower() in _TRUE_SPELLINGS:
            if not raw.get("if_quick"):
                raise ValueError("`quick` is set, but this config has no `if_quick`. Remove it")
            return overlaid(raw, raw["if_quick"]) if isinstance(raw["if_quick"], dict) else raw
        return raw

    def public(self, name: str) -> str:
        """The folder of a public set: the user's own copy, or else where it is downloaded to."""
        users_copy = f"{self.data}/{name}"
        if self.download and not Path(users_copy).is_dir():
            return f"{self.download}/_public/{name}"
        return users_copy

    @model_validator(mode="after")
    def _fill_paths(self) -> Self:
        for key in ("results", "download"):
            if re.search("[{}]", getattr(self, key) or ""):
                raise ValueError(f"`{key}` cannot hold braces, which Snakemake reads as wildcards")
        if self.download:
            self.download = self.download.rstrip("/") or "/"
        self.results = self.results.rstrip("/") or "/"
        for _, section in self.sections():
            for key in section.path_keys:
                path = getattr(section, key)
                if isinstance(path, list):
                    setattr(section, key, list(map(self._fill_path, path)))
                elif path:
                    setattr(section, key, self._fill_path(path))
        self._complete_corrections()
        return self

    def is_in_results(self, path: str | Path) -> bool:
        """Such a file may be overwritten or cleaned up, so nothing of lasting value goes there."""
        return Path(path).resolve().is_relative_to(Path(self.results).resolve())

    def _complete_corrections(self) -> None:
        for name, dataset in self.datasets.items():
            corrections = dataset.corrections
            if not corrections:
                continue
            corrections.dataset = corrections.dataset or [name]
            if any(map(self.is_in_results, corrections.file)):
                raise ValueError(
                    f"datasets.{name}.corrections lies inside `results`, where a run would "
                    "overwrite it. Move the file"
                )

    def _fill_path(self, path: str) -> str:
        for name in self.public_sets:
            path = path.replace(f"{{data}}/{name}/", f"{self.public(name)}/")
        path = path.replace("{data}", self.data).replace("{results}", self.results)
        return path.replace("\\", "/")

    def prediction_columns(self) -> list[str]:
        """The columns that hold any model's logged predictions."""
        logged = [model.predictions for model in self.models.values() if model.predictions]
        return sorted({name for log in logged if not log.folder for name in log.columns})

    def is_bare(self, dataset: str) -> bool:
        """Whether only logged predictions use the dataset's table, so that it needs no files."""
        called = {name: model for name, model in self.models.items() if not model.predictions}
        if len(called) == len(self.models) or self.datasets[dataset].embeddings:
            return False
        audits = [audit for audit in self.audits.values() if called.keys() & audit.models]
        if any(dataset in audit.datasets for audit in audits):
            return False
        sections = [*audits, *called.values()]
        return not any(dataset in section.named_datasets().values() for section in sections)

    def mismatch(self, model: str, dataset: str) -> str:
        """Why the model cannot read this dataset's kind of sample, or "" if it can."""
        model_settings = self.models[model]
        dataset_settings = self.datasets[dataset]
        if model_settings.predictions:
            if dataset_settings.table:
                return ""
            return f"the predictions must stand in a table. Set datasets.{dataset}.table."
        if dataset_settings.embeddings:
            return ""
        columns = dataset_settings.columns
        if features := model_settings.features:
            if columns.tabular and set(features) <= set(columns.features):
                return ""
            return (
                f"the model reads the columns {listing(features)}. "
                f"List them in datasets.{dataset}.columns.features, and set its `path` to null."
            )
        if columns.tabular:
            return f"{dataset!r} holds a tabular model's rows. Give this model its own dataset."
        reads_text = model_settings.kind == "text"
        if reads_text and not columns.text:
            return f"the model reads text. Set datasets.{dataset}.columns.text."
        if columns.text and not reads_text:
            return f"{dataset!r} holds text. Set models.{model}.text.tokenizer."
        return ""
