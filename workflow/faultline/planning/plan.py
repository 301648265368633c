"""What the rules ask of a config: which files a job reads, and the settings that it depends on."""

from functools import cached_property
from pathlib import Path
from typing import Any

from faultline.config.datasets import Dataset
from faultline.config.models import Wiring
from faultline.config.schema import Config
from faultline.data.datasets import read_samples
from faultline.data.labels import read_classes
from faultline.data.samples import Samples
from faultline.errors import FaultlineError
from faultline.models.decision import Decision
from faultline.models.hub import hub_name
from faultline.models.pretrained import WEIGHTS, is_resnet, with_resnet_defaults
from faultline.planning.file_digests import FileDigests, text_digest
from faultline.planning.layout import Layout

_RECORDED = ("version", "results", "data", "seed", "experiments")


class Plan:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.layout = Layout(config.results)
        # The user's own audits. Those that experiments add get a report only on request.
        self.reported = [] if config.experiments.shift else list(config.audits)
        self._samples: dict[str, Samples] = {}
        self._content: dict[str, list[str]] = {}
        self._onnx_files: dict[str, list[Path]] = {}

    @cached_property
    def digests(self) -> FileDigests:
        return FileDigests(Path(self.layout.cache) / "digests.json")

    # Datasets

    def used(self, audits: list[str]) -> tuple[list[str], list[str]]:
        """The models and the datasets that these audits need."""
        chosen = [self.config.audits[name] for name in audits]
        models = list(
            dict.fromkeys(filter(None, (m for a in chosen for m in (a.model, a.report.compare))))
        )
        recipes = filter(None, (self.config.models[name].train for name in models))
        datasets = [name for audit in chosen for name in audit.datasets]
        datasets += [a.robustness.bounds for a in chosen if a.robustness and a.robustness.bounds]
        return models, list(dict.fromkeys([*datasets, *(recipe.dataset for recipe in recipes)]))

    def is_generated(self, dataset: str) -> bool:
        return bool(self.generated_files(dataset))

    def generated_files(self, dataset: str) -> list[str]:
        """A user's own files are watched through digests, not as inputs."""
        table = self.config.datasets[dataset].table or ""
        if table == self.layout.demo_table:
            return [table, f"{self.layout.demo}/images"]
        folder = table.rpartition("/")[0]
        return [folder] if self.is_written(folder) else []

    def is_written(self, folder: str) -> bool:
        """Whether a rule writes this folder of data."""
        download = self.config.download
        parents = [self.layout.cases, *([f"{download}/_public"] if download else [])]
        return folder.rpartition("/")[0] in parents

    def samples(self, dataset: str) -> Samples:
        if dataset not in self._samples:
            self._samples[dataset] = read_samples(self.config.datasets[dataset])
        return self._samples[dataset]

    def table_digest(self, dataset: str, *, attributes: bool) -> str | None:
        """Of the samples' content, or else of what the table says about them.

        Snakemake knows when a rule has written a table, so that needs no digest here.
        """
        if self.is_generated(dataset):
            return None
        try:
            samples = self.samples(dataset)
        except FaultlineError:
            return "unread"  # the job will say what is wrong
        if attributes:
            return text_digest(
                [samples.labels, samples.ids, samples.subgroups, samples.masks, samples.boxes]
            )
        return text_digest([samples.rows, samples.sources, self.content(dataset)])

    def content(self, dataset: str) -> list[str]:
        """The digest of each of its files."""
        if dataset not in self._content:
            samples = self.samples(dataset)
            self._content[dataset] = [] if samples.text else self.digests.of(samples.sources)
        return self._content[dataset]

    def stored_digest(self, dataset: str) -> list[str]:
        settings = self.config.datasets[dataset]
        return self.digests.of(filter(None, [settings.embeddings, settings.table]))

    def scored(self, datasets: list[str]) -> list[str]:
        """Those that the model runs on."""
        return [name for name in datasets if not self.config.datasets[name].embeddings]

    def samples_file(self, dataset: str) -> str:
        kind = "stored" if self.config.datasets[dataset].embeddings else "datasets"
        return f"{self.layout.cache}/{kind}/{dataset}/samples.json"

    def sources_file(self, dataset: str) -> str:
        return f"{self.layout.cache}/datasets/{dataset}/sources.json"

    def extracted(self, audit: str, dataset: str, what: str) -> str:
        """The file of a dataset's `scores` or `embeddings`."""
        if self.config.datasets[dataset].embeddings:
            return f"{self.layout.cache}/stored/{dataset}/{what}.npy"
        return (
            f"{self.layout.cache}/extracted/{self.config.audits[audit].model}/{dataset}/{what}.npy"
        )

    # Models

    def local(self, address: str) -> str:
        """Where a file lies, or will once it is downloaded."""
        name = hub_name(address)
        return f"{self.layout.downloads}/{name}" if name else address

    def downloads(self, model: str) -> list[str]:
        settings = self.config.models[model]
        recipe, text = settings.train, settings.text
        named = [settings.path, recipe and recipe.backbone, text and text.tokenizer]
        return [self.local(a) for a in named if isinstance(a, str) and hub_name(a)]

    def resnet_source(self, model: str) -> str | None:
        settings = self.config.models[model]
        source = settings.train.backbone if settings.train else None
        return settings.pretrained or (source if source and is_resnet(source) else None)

    def weights_digest(self, model: str) -> list[str]:
        return self.digests.of([Path(str(self.resnet_source(model))) / WEIGHTS])

    def resnet_file(self, model: str) -> str:
        return f"{self.layout.results}/_models/resnet18/{model}.onnx"

    def model_file(self, model: str) -> str:
        settings = self.config.models[model]
        built = self.layout.built_model(model) if settings.train else self.resnet_file(model)
        return self.local(settings.path or built)

    def backbone_files(self, model: str) -> list[str]:
        recipe = self.config.models[model].train
        if recipe and self.resnet_source(model):
            return [self.resnet_file(model)]
        return [self.local(recipe.backbone)] if recipe and recipe.backbone else []

    def is_built(self, path: str) -> bool:
        """Whether the file is that of a model which the config fits."""
        settings = self.config.models.get(name := Path(path).stem)
        return bool(settings and settings.train and path == self.layout.built_model(name))

    def own_files(self, model: str) -> list[Path]:
        """The ONNX file that the user brought, as a model or a backbone, and its weights."""
        settings = self.config.models[model]
        path = settings.train.backbone if settings.train else settings.path
        if not path or hub_name(path) or self.resnet_source(model) or self.is_built(path):
            return []
        if path not in self._onnx_files:
            from faultline.models.graph import Graph  # onnx is slow to import

            self._onnx_files[path] = Graph(Path(path)).files()
        return self._onnx_files[path]

    def own_digest(self, model: str) -> list[str]:
        text = self.config.models[model].text
        tokenizer = [text.tokenizer] if text and not hub_name(text.tokenizer) else []
        return self.digests.of([*self.own_files(model), *tokenizer])

    def wiring(self, model: str) -> Wiring:
        """Without the embedding, which only extraction depends on."""
        wiring = self.config.models[model].wiring()
        wiring.embedding = None
        if wiring.text:
            wiring.text = wiring.text.model_copy(
                update={"tokenizer": self.local(wiring.text.tokenizer)}
            )
        if self.resnet_source(model):
            wiring.preprocess = with_resnet_defaults(wiring.preprocess)
        return wiring

    def classes(self, model: str) -> list[str]:
        given = self.config.models[model].classes
        return given if isinstance(given, list) else read_classes(Path(given.file), given.column)

    def spec_file(self, audit: str) -> str:
        return f"{self.layout.cache}/models/{self.config.audits[audit].model}/spec.json"

    # Audits

    def decision(self, audit: str, name: str | None = None) -> Decision:
        """Of the audit's model, or of the one named."""
        settings = self.config.audits[audit]
        model = self.config.models[name := str(name or settings.model)]
        classes = self.classes(name)
        return Decision(classes, model.threshold, model.multi_label, settings.target)

    def training(self, audit: str) -> list[str]:
        """The dataset that the audit's model is fitted on, if the workflow fits it."""
        settings = self.config.audits[audit]
        model = (
            self.config.models.get(str(settings.model)) if self.scored(settings.datasets) else None
        )
        return [model.train.dataset] if model and model.train else []

    def naming(self, audit: str) -> Decision:
        """The part of the decision that labels depend on."""
        decision = self.decision(audit)
        return Decision(decision.outputs, target=decision.target)

    def provenance(self, audit: str) -> dict[str, Any]:
        """The part of the config that the audit uses, and the hashes of its files."""
        models, datasets = self.used([audit])
        parts = {"audits": {audit}, "models": set(models), "datasets": set(datasets)}
        kept: dict[str, Any] = dict.fromkeys(_RECORDED, True) | parts
        hashes = {name: self._dataset_hashes(name, self.config.datasets[name]) for name in datasets}
        return {"config": self.config.model_dump(mode="json", include=kept), "hashes": hashes}

    def _dataset_hashes(self, name: str, dataset: Dataset) -> dict[str, str | None]:
        if self.is_generated(name):
            return {}  # the job takes them, once the files are there
        files = {key: path for key in ("table", "embeddings") if (path := getattr(dataset, key))}
        files = {key: path for key, path in files.items() if not Path(path).is_dir()}
        hashes: dict[str, str | None] = {}
        hashes.update(zip(files, self.digests.of(files.values()), strict=True))
        if not dataset.embeddings:
            hashes["samples"] = self.table_digest(name, attributes=False)
        return hashes
