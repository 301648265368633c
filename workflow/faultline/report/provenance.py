"""The job that records what an audit was made from."""

import json
from dataclasses import dataclass
from pathlib import Path

from pydantic_core import to_jsonable_python

from faultline.auditing.results import Hashes, ModelRecord, Provenance, Remarks
from faultline.auditing.tables import TableFile
from faultline.data.samples import Samples, load_samples
from faultline.digests import file_digest
from faultline.libraries import recorded_versions
from faultline.models.decision import Decision, reading_remarks
from faultline.models.spec import ModelSpec, load_spec


@dataclass(frozen=True)
class SkippedSample:
    dataset: str
    row: int
    source: str
    reason: str


def record_provenance(
    config: dict[str, object],
    model_name: str | None,
    embedding: str | None,
    hashes: dict[str, dict[str, str]],
    model_remarks: dict[str, list[str]],
    decision: Decision | None,
    datasets: list[str],
    packages: dict[str, str],
    in_conda: bool,
    spec: list[Path],
    samples: list[Path],
    generated: list[Path],
    provenance: Path,
    skipped: TableFile,
) -> None:
    """`embedding` is the model's key in the config, and `spec` is empty if no model is called."""
    if in_conda:  # the jobs have other libraries than the run was planned with
        packages = packages | recorded_versions()
    samples_by_dataset = dict(zip(datasets, map(load_samples, samples), strict=True))
    model_spec = load_spec(spec[0]) if spec else None
    if model_spec and model_name:
        model_remarks[model_name] += model_spec.remarks
    dataset_remarks = {
        name: dataset.remarks + reading_remarks(dataset, decision, model_spec)
        for name, dataset in samples_by_dataset.items()
    }
    record = Provenance(
        config=config,
        model=_describe_model(model_spec, embedding) if model_spec else None,
        samples={name: len(dataset) for name, dataset in samples_by_dataset.items()},
        hashes=Hashes(
            model=model_spec.digest if model_spec else None,
            datasets=hashes | _hash_generated(hashes, generated),
        ),
        packages=packages,
        remarks=Remarks(models=model_remarks, datasets=dataset_remarks),
    )
    text = json.dumps(record.model_dump(), indent=1, ensure_ascii=False)
    provenance.write_text(text + "\n", "utf-8")
    skipped.write(_skipped_samples(samples_by_dataset))


def _describe_model(spec: ModelSpec, configured_embedding: str | None) -> ModelRecord:
    fields = to_jsonable_python(spec)
    del fields["digest"], fields["remarks"]  # they have their own places in the record
    fields["input"] = spec.input_summary()
    fields["embedding"] = configured_embedding or spec.embedding
    return ModelRecord.model_validate(fields)


def _hash_generated(
    hashes: dict[str, dict[str, str]], generated: list[Path]
) -> dict[str, dict[str, str]]:
    """The hashes of the datasets whose files were not yet there when the run was planned."""
    names = [name for name, digests in hashes.items() if not digests]
    return {
        name: {"table": file_digest(samples.table), "samples": samples.digest}
        for name, samples in zip(names, map(load_samples, generated), strict=True)
    }


def _skipped_samples(datasets: dict[str, Samples]) -> list[SkippedSample]:
    return [
        SkippedSample(name, row, source, reason)
        for name, samples in datasets.items()
        for row, source, reason in samples.skipped
    ]
