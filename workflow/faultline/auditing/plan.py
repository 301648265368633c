"""What the rules ask of a config: which files a job reads, and the settings that it depends on."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from faultline.config.models import Wiring
from faultline.config.schema import Config
from faultline.data.corrections import follow_renamed_datasets
from faultline.data.datasets import read_samples
from faultline.data.label_formats import read_classes
from faultline.data.samples import Samples
from faultline.data.stored_embeddings import read_stored
from faultline.digests import Memo, Snapshot, check_stamps, text_digest
from faultline.errors import FaultlineError
from faultline.layout import Layout
from faultline.models.decision import Decision
from faultline.models.hub import RESNET_WEIGHTS, hub_name, is_resnet, with_resnet_defaults
from faultline.models.predictions import PredictionFiles

Value = TypeVar("Value")
_RECORDED = ("version", "results", "data", "seed")


class Plan:
    """Reads each input once, so that all jobs of a run see the same state of it."""

    def __init__(self, config: Config, *, inspecting: bool = False) -> None:
        self.config = config
        self.inspecting = inspecting  # `faultline check` may take longer than a run's start
        self.layout = Layout(config.results)
        self.reported = list(config.audits)  # an including workflow may want fewer reports
        self.memos: list[Memo] = []
        self._known: dict[Hashable, Any] = {}
        follow_renamed_datasets(config)

    def once(self, key: Hashable, work: Callable[[], Value]) -> Value:
        """Its first result, or its first error again."""
        if key not in self._known:
            try:
                self._known[key] = work()
            except FaultlineError as error:
                self._known[key] = error
        if isinstance(self._known[key], FaultlineError):
            raise self._known[key]
        return self._known[key]

    def memo(self, name: str) -> Memo:
        self.memos.append(Memo(Path(self.layout.cache, f"{name}.json")))
        return self.memos[-1]

    @cached_property
    def snapshot(self) -> Snapshot:
        return Snapshot(self.memo("digests"))

    # Datasets

    def used(self, audits: list[str]) -> tuple[list[str], list[str]]:
        """The models and the datasets that these audits need."""
        chosen = [self.config.audits[name] for name in audits]
        models = list(dict.fromkeys(name for audit in chosen for name in audit.models))
        datasets = [name for audit in chosen for name in audit.datasets]
        for section in (*chosen, *(self.config.models[name] for name in models)):
            datasets += section.named_datasets().values()
        return models, list(dict.fromkeys(datasets))

    def is_generated(self, dataset: str) -> bool:
        return bool(self.generated_files(dataset))

    def is_pending(self, dataset: str) -> bool:
        """Whether its samples cannot be looked at yet, because the run may write them anew."""
        files = self.generated_files(dataset)
        return not all(self.inspecting and Path(file).exists() for file in files)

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
        def read() -> Samples:
            stamps = self.snapshot.stamps(self.tables(dataset))
            try:
                return read_samples(
                    self.config.datasets[dataset], files=not self.config.is_bare(dataset)
                )
            finally:
                check_stamps(stamps)

        return self.once(("samples", dataset), read)

    def planned(self, dataset: str) -> Samples | None:
        """With the digest of each file. Data that a rule writes is read by the jobs instead."""

        def hashed() -> Samples:
            found = self.samples(dataset)
            return found.with_contents([] if found.text else self.snapshot.digests(found.sources))

        return None if self.is_generated(dataset) else self.once(("planned", dataset), hashed)

    def identified(self, dataset: str) -> Samples:
        """With all that the jobs will have to recognise its samples by."""
        settings = self.config.datasets[dataset]

        def read() -> Samples:
            if settings.embeddings:
                return read_stored(settings)[2]
            if not self.config.is_bare(dataset):
                return self.planned(dataset) or self.samples(dataset)
            samples = read_samples(settings, files=False, identify=True)
            return samples.with_predictions_in(self.config.prediction_columns())

        return self.once(("identified", dataset), read)

    def correction_files(self, dataset: str) -> list[str]:
        given = self.config.datasets[dataset].corrections
        return given.file if given else []

    def tables(self, dataset: str) -> list[str]:
        """The files that describe its samples."""
        own = self.config.datasets[dataset]
        named = own.table, own.embeddings, *self.correction_files(dataset)
        return [path for path in named if isinstance(path, str) and not Path(path).is_dir()]

    def samples_file(self, dataset: str) -> str:
        kind = "stored" if self.config.datasets[dataset].embeddings else "datasets"
        kind = "tables" if self.config.is_bare(dataset) else kind
        return f"{self.layout.cache}/{kind}/{dataset}/samples.json"

    def sources_file(self, dataset: str) -> str:
        return f"{self.layout.cache}/datasets/{dataset}/sources.json"

    def features_file(self, dataset: str) -> str:
        return f"{self.layout.cache}/tables/{dataset}/features.json"

    def scores_file(self, model: str, dataset: str) -> str:
        kind = "logged" if self.config.models[model].predictions else "extracted"
        return f"{self.layout.cache}/{kind}/{model}/{dataset}/scores.npy"

    def extracted(self, audit: str, dataset: str, what: str) -> str:
        """The file of a dataset's `scores` or `embeddings`."""
        own, model = self.config.datasets[dataset], str(self.config.audits[audit].model)
        if own.embeddings and what == "embeddings":
            return f"{self.layout.cache}/stored/{dataset}/{what}.npy"
        if what == "embeddings" and not self.config.models[model].predictions:
            return f"{self.layout.cache}/extracted/{model}/{dataset}/{what}.npy"
        if what == "embeddings" and own.columns.features:
            return f"{self.layout.work(audit)}/features/{dataset}.npy"
        return self.scores_file(model, dataset)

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

    def weights_file(self, model: str) -> Path:
        return Path(str(self.resnet_source(model)), RESNET_WEIGHTS)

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
        """What the user brought: the ONNX model or backbone, its weights, and its tokenizer."""
        settings = self.config.models[model]
        path = settings.train.backbone if settings.train else settings.path
        text = settings.text
        tokenizer = [Path(text.tokenizer)] if text and not hub_name(text.tokenizer) else []
        if not path or hub_name(path) or self.resnet_source(model) or self.is_built(path):
            return tokenizer
        from faultline.models.graph import Graph  # onnx is slow to import

        return self.once(("onnx", path), lambda: Graph(Path(path)).files()) + tokenizer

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

    def typical_rows(self, model: str) -> list[str]:
        """The dataset that a tabular model's trial values come from: its first reference."""
        own = (one.reference for one in self.config.audits.values() if model in one.models)
        return list(own)[:1] if self.config.models[model].features else []

    def classes(self, model: str) -> list[str]:
        given = self.config.models[model].classes
        if isinstance(given, list):
            return given
        return self.once(("classes", model), lambda: read_classes(Path(given.file), given.column))

    def spec_file(self, audit: str) -> str:
        return f"{self.layout.cache}/models/{self.config.audits[audit].model}/spec.json"

    def threshold_file(self, model: str) -> str:
        return f"{self.layout.cache}/models/{model}/threshold.json"

    def unthresholded(self, model: str) -> Decision:
        """Of all the model's classes, before any threshold."""
        own = self.config.models[model]
        return Decision(
            self.classes(model), multi_label=own.multi_label, logged=bool(own.predictions)
        )

    def scored_by(self, model: str, datasets: list[str], decision: Decision) -> PredictionFiles:
        files = {
            name: (Path(self.samples_file(name)), Path(self.scores_file(model, name)))
            for name in datasets
        }
        spec = None if decision.logged else Path(f"{self.layout.cache}/models/{model}/spec.json")
        return PredictionFiles(decision, spec, files)

    def tuning(self, model: str) -> PredictionFiles:
        """Its predictions on the dataset that its threshold is chosen on."""
        choice = self.config.models[model].choice
        return self.scored_by(model, [choice.dataset] if choice else [], self.unthresholded(model))

    # Audits

    def decision(self, audit: str, name: str | None = None) -> Decision:
        """Of the audit's model, or of the one named."""
        settings = self.config.audits[audit]
        threshold = self.config.models[name := str(name or settings.model)].threshold
        decision = replace(self.unthresholded(name), target=settings.target)
        if isinstance(threshold, float):
            return replace(decision, threshold=threshold)
        return replace(decision, chosen=Path(self.threshold_file(name)))

    def evaluated(
        self, audit: str, datasets: list[str], model: str | None = None
    ) -> PredictionFiles:
        """The predictions of the audit's model, or of the one named."""
        if not datasets:
            return PredictionFiles(None, None, {})
        model = str(model or self.config.audits[audit].model)
        return self.scored_by(model, datasets, self.decision(audit, model))

    def naming(self, audit: str) -> Decision:
        """The part of the decision that labels depend on."""
        decision = self.decision(audit)
        return Decision(decision.outputs, target=decision.target)

    def recorded_config(self, audit: str) -> dict[str, object]:
        """The part of the config that the audit uses."""
        models, datasets = self.used([audit])
        kept: dict[str, Any] = dict.fromkeys(_RECORDED, True)
        kept |= {"audits": {audit}, "models": set(models), "datasets": set(datasets)}
        return self.config.model_dump(mode="json", include=kept)

    def model_remarks(self, audit: str) -> dict[str, list[str]]:
        """What was read from the files beside each of the audit's models."""
        return {name: self.config.models[name].remarks for name in self.config.audits[audit].models}

    def dataset_hashes(self, audit: str) -> dict[str, dict[str, str]]:
        _, datasets = self.used([audit])
        return {name: self._dataset_hashes(name) for name in datasets}

    def _dataset_hashes(self, name: str) -> dict[str, str]:
        if self.is_generated(name) and not self.config.is_bare(name):
            return {}  # the job takes them, once the files are there
        own, files = self.config.datasets[name], self.tables(name)
        keys = [key for key in ("table", "embeddings") if getattr(own, key) in files]
        digests = self.snapshot.digests(getattr(own, key) for key in keys)
        hashes = dict(zip(keys, digests, strict=True))
        if sheets := self.snapshot.digests(self.correction_files(name)):
            hashes["corrections"] = sheets[0] if len(sheets) == 1 else text_digest(sheets)
        planned = None if own.embeddings or self.config.is_bare(name) else self.planned(name)
        return hashes | ({"samples": planned.digest} if planned else {})
