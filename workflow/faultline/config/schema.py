"""The keys that belong to no stage: each one's type, default and meaning."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from faultline.config.datasets import Dataset
from faultline.config.models import Model
from faultline.config.report import Report
from faultline.config.section import Distinct, Name, Section, Text
from faultline.config.verdicts import Compare, Requirement
from faultline.errors import listing
from faultline.limits import SHARD_BLOCK

_YES = ("1", "on", "t", "true", "y", "yes")  # as pydantic reads a boolean


def overlaid(base: Any, over: Any) -> Any:
    if not isinstance(over, dict):
        return over
    base = base if isinstance(base, dict) else {}
    merged = base | {key: overlaid(base.get(key), value) for key, value in over.items()}
    return {key: value for key, value in merged.items() if over.get(key, key) is not None}


class Audit(Section):
    dataset_keys = ("training",)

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
    compare: Compare | None = None
    """Tests whether the model is better or worse than another, on the same samples."""
    report: Report = Report()
    """What report.html holds."""

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, raw: object) -> object:
        """Stored configs may name the model to compare with as `report.compare`."""
        if not (isinstance(raw, dict) and isinstance(raw.get("report"), dict)):
            return raw
        report = dict(raw["report"])
        old = report.pop("compare", None)
        compare = raw.get("compare") or old
        if old and old != (compare.get("model") if isinstance(compare, dict) else compare):
            raise ValueError("`report.compare` names another model than `compare`. Remove it")
        return raw | {"report": report, "compare": compare}

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.reference, *self.candidates])))

    @property
    def compared_model(self) -> str | None:
        return self.compare.model if self.compare else None

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.model, self.compared_model])))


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
    def _quickened(cls, raw: Any) -> Any:
        if isinstance(raw, dict) and str(raw.get("quick")).lower() in _YES:
            if not raw.get("if_quick"):
                raise ValueError("`quick` is set, but this config has no `if_quick`. Remove it")
            return overlaid(raw, raw["if_quick"]) if isinstance(raw["if_quick"], dict) else raw
        return raw

    def public(self, name: str) -> str:
        """The folder of a public set: the user's own copy, or else where it is downloaded to."""
        own = f"{self.data}/{name}"
        return (
            f"{self.download}/_public/{name}" if self.download and not Path(own).is_dir() else own
        )

    @model_validator(mode="after")
    def _fill_paths(self) -> Self:
        for key in ("results", "download"):
            if re.search("[{}]", getattr(self, key) or ""):
                raise ValueError(f"`{key}` cannot hold braces, which Snakemake reads as wildcards")
        self.download = self.download and (self.download.rstrip("/") or "/")
        self.results = self.results.rstrip("/") or "/"
        for _, section in self.sections():
            for key in section.path_keys:
                path = getattr(section, key)
                if isinstance(path, list):
                    setattr(section, key, list(map(self._filled, path)))
                elif path:
                    setattr(section, key, self._filled(path))
        for name, own in self.datasets.items():
            if given := own.corrections:
                given.dataset = given.dataset or [name]
                results = Path(self.results).resolve()
                if any(Path(file).resolve().is_relative_to(results) for file in given.file):
                    raise ValueError(
                        f"datasets.{name}.corrections lies inside `results`, where a run would "
                        "overwrite it. Move the file"
                    )
        return self

    def _filled(self, path: str) -> str:
        for name in self.public_sets:
            path = path.replace(f"{{data}}/{name}/", f"{self.public(name)}/")
        return (
            path.replace("{data}", self.data).replace("{results}", self.results).replace("\\", "/")
        )

    def prediction_columns(self) -> list[str]:
        """Those that hold any model's logged predictions."""
        logged = [model.predictions for model in self.models.values() if model.predictions]
        return sorted({name for one in logged for name in (*one.scores, one.label) if name})

    def is_bare(self, dataset: str) -> bool:
        """Whether only logged predictions use its table, so that it needs no files."""
        called = {name: model for name, model in self.models.items() if not model.predictions}
        if len(called) == len(self.models) or self.datasets[dataset].embeddings:
            return False
        audits = [audit for audit in self.audits.values() if called.keys() & audit.models]
        named = (
            one for own in (*audits, *called.values()) for one in own.named_datasets().values()
        )
        return dataset not in {*named, *(name for audit in audits for name in audit.datasets)}

    def mismatch(self, model: str, dataset: str) -> str:
        """A message, if the model cannot read this dataset's kind of sample."""
        reads_text, own = self.models[model].kind == "text", self.datasets[dataset]
        if self.models[model].predictions:
            return (
                ""
                if own.table
                else f"the predictions must stand in a table. Set datasets.{dataset}.table."
            )
        if not own.embeddings and (features := self.models[model].features):
            fits = own.columns.tabular and set(features) <= set(own.columns.features)
            remedy = (
                f"List them in datasets.{dataset}.columns.features, and set its `path` to null."
            )
            return "" if fits else f"the model reads the columns {listing(features)}. {remedy}"
        if own.columns.tabular and not own.embeddings:
            return f"{dataset!r} holds a tabular model's rows. Give this model its own dataset."
        if own.embeddings or reads_text == bool(own.columns.text):
            return ""
        if reads_text:
            return f"the model reads text. Set datasets.{dataset}.columns.text."
        return f"{dataset!r} holds text. Set models.{model}.text.tokenizer."
