"""What the rules ask of a config: which files a job reads, and the settings that it depends on."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

from faultline.auditing.acceptance import Entry, read_accepted
from faultline.config.models import Wiring
from faultline.config.schema import Config
from faultline.data.cell_cache import CellCache
from faultline.data.corrections import follow_renamed_datasets
from faultline.data.datasets import read_dataset_table, read_samples
from faultline.data.joins import TableReader
from faultline.data.label_formats import read_classes
from faultline.data.samples import Samples
from faultline.data.stored_embeddings import read_stored
from faultline.digests import Memo, Snapshot, check_stamps, text_digest
from faultline.errors import FaultlineError
from faultline.layout import Layout
from faultline.models.decision import Decision
from faultline.models.hub import WEIGHTS_FILE, hub_name, is_resnet, with_resnet_defaults
from faultline.models.predictions import PredictionFiles

Value = TypeVar("Value")
_RECORDED_KEYS = ("version", "results", "data", "seed")


class Plan:
    """A config, resolved to files and settings. Its methods take the config's names.

    It reads each input once, so that all jobs of a run see the same state of it.
    """

    def __init__(self, config: Config, *, inspecting: bool = False) -> None:
        self.config = config
        self.inspecting = inspecting  # `faultline check` may take longer than a run's start
        self.layout = Layout(config.results)
        self.reported = list(config.audits)  # an including workflow may want fewer reports
        self.memos: list[Memo] = []
        self._results: dict[Hashable, object] = {}
        follow_renamed_datasets(config)

    def once(self, key: Hashable, work: Callable[[], Value]) -> Value:
        """Call `work` once per key. Later calls return its result, or raise its error again."""
        if key not in self._results:
            try:
                self._results[key] = work()
            except FaultlineError as error:
                self._results[key] = error
        result = self._results[key]
        if isinstance(result, FaultlineError):
            raise result
        return cast(Value, result)

    def memo(self, name: str, folder: Path | None = None) -> Memo:
        """Open a cache that lasts between runs, and add it to `memos` to be saved."""
        self.memos.append(Memo(Path(folder or self.layout.cache, f"{name}.json")))
        return self.memos[-1]

    @cached_property
    def snapshot(self) -> Snapshot:
        """The digests of the user's files, as they were when the run was planned."""
        return Snapshot(self.memo("digests"))

    # Datasets

    def used_names(self, audits: list[str]) -> tuple[list[str], list[str]]:
        """The names of the models, and of the datasets, that these audits need."""
        sections = [self.config.audits[name] for name in audits]
        models = list(dict.fromkeys(name for audit in sections for name in audit.models))
        datasets = [name for audit in sections for name in audit.datasets]
        for audit in sections:
            datasets += audit.named_datasets().values()
        for model in models:
            datasets += self.config.models[model].named_datasets().values()
        return models, list(dict.fromkeys(datasets))

    def is_generated(self, dataset: str) -> bool:
        """Whether a rule writes the dataset, as for the demo and for public sets."""
        return bool(self.generated_files(dataset))

    def is_pending(self, dataset: str) -> bool:
        """Whether its samples cannot be looked at yet, because the run may write them anew."""
        files = self.generated_files(dataset)
        return not all(self.inspecting and Path(file).exists() for file in files)

    def generated_files(self, dataset: str) -> list[str]:
        """What a rule writes of the dataset. A user's files are watched through digests instead."""
        table = self.config.datasets[dataset].table or ""
        if table == self.layout.demo_table:
            return [table, f"{self.layout.demo}/images"]
        folder = table.rpartition("/")[0]
        return [folder] if self.is_generated_folder(folder) else []

    def is_generated_folder(self, folder: str) -> bool:
        """Whether a rule writes this folder of data."""
        parent = folder.rpartition("/")[0]
        if self.config.download and parent == f"{self.config.download}/_public":
            return True
        return parent == self.layout.cases

    def reader(self, dataset: str) -> TableReader:
        """It is kept, so that a table is parsed once for all its checks and datasets."""
        reader = TableReader(self.config.datasets[dataset], self.cell_cache(dataset))
        if self._reads_features_once(dataset):  # their cells would fill the memory for nothing
            return reader
        return self.once(("reader", reader.source), lambda: reader)

    def _reads_features_once(self, dataset: str) -> bool:
        """A log's checks read its features again, and so does another dataset of the table."""
        settings = self.config.datasets[dataset]
        if not settings.columns.features or self.config.is_bare(dataset):
            return False
        tables = [Path(each.table) for each in self.config.datasets.values() if each.table]
        return tables.count(Path(str(settings.table))) < 2

    def cell_cache(self, dataset: str) -> CellCache:
        """Only a log's job saves one."""
        return CellCache(Path(self.layout.cache, "tables", dataset, "cells.npz"))

    def samples(self, dataset: str) -> Samples:
        """The dataset's rows, read from its table. No sample's file is opened."""

        def read() -> Samples:
            stamps = self.snapshot.stamps(self.table_files(dataset))
            settings = self.config.datasets[dataset]
            files = not self.config.is_bare(dataset)
            try:
                table = read_dataset_table(settings, self.reader(dataset), files=files)
                return read_samples(settings, table, files=files)
            finally:
                check_stamps(stamps)

        return self.once(("samples", dataset), read)

    def samples_with_digests(self, dataset: str) -> Samples | None:
        """The samples with each file's digest. None for generated data, which the jobs read."""
        if self.is_generated(dataset):
            return None

        def with_digests() -> Samples:
            samples = self.samples(dataset)
            digests = [] if samples.text else self.snapshot.digests(samples.sources)
            return samples.with_contents(digests)

        return self.once(("planned", dataset), with_digests)

    def samples_with_identities(self, dataset: str) -> Samples:
        """The samples, with all that the jobs will recognise each one by."""
        settings = self.config.datasets[dataset]

        def read() -> Samples:
            if settings.embeddings:
                return read_stored(settings)[2]
            if not self.config.is_bare(dataset):
                return self.samples_with_digests(dataset) or self.samples(dataset)
            table = read_dataset_table(settings, self.reader(dataset), files=False)
            samples = read_samples(settings, table, files=False, identify=True)
            return samples.with_predictions_in(self.config.prediction_columns())

        return self.once(("identified", dataset), read)

    def mask_files(self, dataset: str) -> list[str]:
        samples = self.samples_with_digests(dataset)
        return [path for path in samples.masks or [] if path] if samples else []

    def correction_files(self, dataset: str) -> list[str]:
        """The sheets that correct the dataset's labels."""
        corrections = self.config.datasets[dataset].corrections
        return corrections.file if corrections else []

    def table_files(self, dataset: str) -> list[str]:
        """The files that describe the samples: its tables, stored embeddings and corrections."""
        settings = self.config.datasets[dataset]
        joined = settings.join.table if settings.join else None
        paths = [settings.table, joined, settings.embeddings, *self.correction_files(dataset)]
        return [path for path in paths if isinstance(path, str) and not Path(path).is_dir()]

    def samples_file(self, dataset: str) -> str:
        """The cached `Samples` that jobs read."""
        if self.config.is_bare(dataset):
            folder = "tables"
        elif self.config.datasets[dataset].embeddings:
            folder = "stored"
        else:
            folder = "datasets"
        return f"{self.layout.cache}/{folder}/{dataset}/samples.json"

    def sources_file(self, dataset: str) -> str:
        """The cached list of the dataset's files or texts."""
        return f"{self.layout.cache}/datasets/{dataset}/sources.json"

    def features_file(self, dataset: str) -> str:
        """The cached features of a table of logged predictions."""
        return f"{self.layout.cache}/tables/{dataset}/features.json"

    def scores_file(self, model: str, dataset: str) -> str:
        """The model's raw scores on the dataset, computed or logged."""
        folder = "logged" if self.config.models[model].predictions else "extracted"
        return f"{self.layout.cache}/{folder}/{model}/{dataset}/scores.npy"

    def extracted_file(self, audit: str, dataset: str, what: str) -> str:
        """The file of a dataset's "scores" or "embeddings".

        With logged predictions, the features stand in for embeddings, or else the scores do.
        """
        settings = self.config.datasets[dataset]
        model = str(self.config.audits[audit].model)
        if what == "embeddings":
            if settings.embeddings:
                return f"{self.layout.cache}/stored/{dataset}/embeddings.npy"
            if not self.config.models[model].predictions:
                return f"{self.layout.cache}/extracted/{model}/{dataset}/embeddings.npy"
            if settings.columns.features:
                return f"{self.layout.work(audit)}/features/{dataset}.npy"
        return self.scores_file(model, dataset)

    # Models

    def local_path(self, address: str) -> str:
        """Where a file lies, or will once it is downloaded."""
        name = hub_name(address)
        return f"{self.layout.downloads}/{name}" if name else address

    def downloads(self, model: str) -> list[str]:
        """The local paths of those of the model's files that come from the Hugging Face Hub."""
        settings = self.config.models[model]
        backbone = settings.train.backbone if settings.train else None
        tokenizer = settings.text.tokenizer if settings.text else None
        addresses = filter(None, [settings.path, backbone, tokenizer])
        return [self.local_path(address) for address in addresses if hub_name(address)]

    def resnet_source(self, model: str) -> str | None:
        """The repository or folder of the ResNet-18 that the model is or builds on, if any."""
        settings = self.config.models[model]
        source = settings.train.backbone if settings.train else None
        return settings.pretrained or (source if source and is_resnet(source) else None)

    def weights_file(self, model: str) -> Path:
        """The ResNet-18's weights, where `resnet_source` is a folder."""
        return Path(str(self.resnet_source(model)), WEIGHTS_FILE)

    def resnet_file(self, model: str) -> str:
        """The ONNX file that the run builds from the ResNet-18's weights."""
        return f"{self.layout.results}/_models/resnet18/{model}.onnx"

    def model_file(self, model: str) -> str:
        """The model's ONNX file, whether it is the user's, downloaded, or built by the run."""
        settings = self.config.models[model]
        built = self.layout.built_model(model) if settings.train else self.resnet_file(model)
        return self.local_path(settings.path or built)

    def backbone_files(self, model: str) -> list[str]:
        """The ONNX backbone of a model that the run fits, as a list of one file or none."""
        recipe = self.config.models[model].train
        if recipe and self.resnet_source(model):
            return [self.resnet_file(model)]
        return [self.local_path(recipe.backbone)] if recipe and recipe.backbone else []

    def is_built(self, path: str) -> bool:
        """Whether the file is that of a model which the config fits, or which a study writes."""
        if path.startswith(f"{self.layout.case_models}/"):
            return True
        name = Path(path).stem
        settings = self.config.models.get(name)
        return bool(settings and settings.train and path == self.layout.built_model(name))

    def user_model_files(self, model: str) -> list[Path]:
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
        """How to feed and read the model. It omits the embedding, which only extraction needs."""
        wiring = self.config.models[model].wiring()
        wiring.embedding = None
        for dataset in self.trial_datasets(model):
            wiring.categories = self.config.datasets[dataset].columns.categories
        if wiring.text:
            wiring.text = wiring.text.model_copy(
                update={"tokenizer": self.local_path(wiring.text.tokenizer)}
            )
        if self.resnet_source(model):
            wiring.preprocess = with_resnet_defaults(wiring.preprocess)
        return wiring

    def trial_datasets(self, model: str) -> list[str]:
        """The dataset that gives a tabular model's trial values: its first reference, or none."""
        if not self.config.models[model].features:
            return []
        audits = self.config.audits.values()
        references = [audit.reference for audit in audits if model in audit.models]
        return references[:1]

    def classes(self, model: str) -> list[str]:
        """The class names in output order, from the config or from the file that it names."""
        source = self.config.models[model].classes
        if isinstance(source, list):
            return source
        return self.once(("classes", model), lambda: read_classes(Path(source.file), source.column))

    def spec_file(self, audit: str) -> str:
        """The cached `ModelSpec` of the audit's model."""
        return f"{self.layout.cache}/models/{self.config.audits[audit].model}/spec.json"

    def threshold_file(self, model: str) -> str:
        """Where the run stores the threshold that it chooses for the model."""
        return f"{self.layout.cache}/models/{model}/threshold.json"

    def decision_without_threshold(self, model: str) -> Decision:
        """The model's decision rule over all its classes, without its configured threshold."""
        return Decision.of(self.config.models[model], self.classes(model))

    def saved_predictions(self, model: str, dataset: str) -> list[str]:
        """The file of a live model's predictions, as a list of one or none."""
        logged = self.config.models[model].predictions
        return [f"{logged.folder}/{dataset}.csv"] if logged and logged.folder else []

    def threshold_dataset(self, model: str) -> str | None:
        """Where its threshold is chosen, or else where it is read off the logged decisions."""
        if choice := self.config.models[model].choice:
            return choice.dataset
        decision = self.decision_without_threshold(model)
        if decision.has_logged_labels and (decision.multi_label or len(decision.outputs) == 2):
            audits = self.config.audits.values()
            return next((audit.reference for audit in audits if model in audit.models), None)
        return None

    def _prediction_files_of(
        self, model: str, datasets: list[str], decision: Decision
    ) -> PredictionFiles:
        """The files from which a job loads the model's predictions on these datasets."""
        files = {}
        for name in datasets:
            scores = Path(self.scores_file(model, name))
            if decision.stores_logits:
                scores = scores.with_name("logits.npy")
            files[name] = Path(self.samples_file(name)), scores
        spec = None if decision.logged else Path(f"{self.layout.cache}/models/{model}/spec.json")
        return PredictionFiles(decision, spec, files)

    def tuning_predictions(self, model: str) -> PredictionFiles:
        """The files of the model's predictions on the dataset that its threshold is chosen on."""
        dataset = self.threshold_dataset(model)
        decision = self.decision_without_threshold(model)
        return self._prediction_files_of(model, [dataset] if dataset else [], decision)

    # Audits

    def decision(self, audit: str, name: str | None = None) -> Decision:
        """How scores become predictions in this audit, for its model or for the model `name`."""
        settings = self.config.audits[audit]
        model = str(name or settings.model)
        decision = replace(self.decision_without_threshold(model), target=settings.target)
        threshold = self.config.models[model].threshold
        if isinstance(threshold, float) and not self.threshold_dataset(model):
            return replace(decision, threshold=threshold)
        return replace(decision, chosen=Path(self.threshold_file(model)))

    def prediction_files(
        self, audit: str, datasets: list[str], model: str | None = None
    ) -> PredictionFiles:
        """The files of the predictions of the audit's model, or of `model`, on these datasets."""
        if not datasets:
            return PredictionFiles(None, None, {})
        model = str(model or self.config.audits[audit].model)
        return self._prediction_files_of(model, datasets, self.decision(audit, model))

    def label_decision(self, audit: str) -> Decision:
        """The decision with only its classes and target, which is all that labels depend on."""
        decision = self.decision(audit)
        return Decision(decision.outputs, target=decision.target)

    def accepted(self, audit: str) -> list[Entry]:
        """The audit's entries in its file of accepted findings."""
        path = Path(self.config.audits[audit].accepted)
        entries = self.once(("accepted", path), lambda: read_accepted(path))
        return [entry for entry in entries if entry.audit == audit]

    def recorded_config(self, audit: str) -> dict[str, object]:
        """The part of the config that the audit uses."""
        models, datasets = self.used_names([audit])
        kept: dict[str, Any] = dict.fromkeys(_RECORDED_KEYS, True)
        kept |= {"audits": {audit}, "models": set(models), "datasets": set(datasets)}
        return self.config.model_dump(mode="json", include=kept)

    def model_remarks(self, audit: str) -> dict[str, list[str]]:
        """What was read from the files beside each of the audit's models."""
        return {name: self.config.models[name].remarks for name in self.config.audits[audit].models}

    def dataset_hashes(self, audit: str) -> dict[str, dict[str, str]]:
        """For the provenance: the digests of each dataset's table, corrections and samples."""
        _, datasets = self.used_names([audit])
        return {name: self._dataset_hashes(name) for name in datasets}

    def _dataset_hashes(self, name: str) -> dict[str, str]:
        is_bare = self.config.is_bare(name)
        if self.is_generated(name) and not is_bare:
            return {}  # the job takes them, once the files are there
        dataset = self.config.datasets[name]
        files = self.table_files(name)
        keys = [key for key in ("table", "embeddings") if getattr(dataset, key) in files]
        digests = self.snapshot.digests(getattr(dataset, key) for key in keys)
        hashes = dict(zip(keys, digests, strict=True))
        if dataset.join:
            (hashes["join"],) = self.snapshot.digests([dataset.join.table])
        if sheets := self.snapshot.digests(self.correction_files(name)):
            hashes["corrections"] = sheets[0] if len(sheets) == 1 else text_digest(sheets)
        samples = None if dataset.embeddings or is_bare else self.samples_with_digests(name)
        if samples:
            hashes["samples"] = samples.digest
        return hashes
