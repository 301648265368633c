"""The job that records what an audit was made from."""

import json
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from faultline.auditing.tables import TableFile
from faultline.data.samples import load_samples
from faultline.digests import file_digest
from faultline.libraries import recorded_versions
from faultline.models.decision import Decision, reading_remarks
from faultline.models.spec import load_spec

FORMAT_VERSION = 1


def record_provenance(
    config: dict[str, Any],
    hashes: dict[str, Any],
    shipped: dict[str, list[str]],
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
    if in_conda:  # the jobs have other libraries than the run was planned with
        packages = packages | recorded_versions()
    described = dict(zip(datasets, map(load_samples, samples), strict=True))
    waiting = [own for own in hashes.values() if not own]
    for own, data in zip(waiting, map(load_samples, generated), strict=True):
        own.update(table=file_digest(data.table), samples=data.digest)
    record: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "config": config,
        "model": None,
        "samples": {name: len(data) for name, data in described.items()},
        "hashes": {"model": None, "datasets": hashes},
        "packages": packages,
    }
    (audit,) = config["audits"].values()
    own_spec = load_spec(spec[0]) if spec else None
    if own_spec:
        model = config["models"][audit["model"]]
        inferred = to_jsonable_python(own_spec) | {"input": own_spec.input_summary()}
        shipped[audit["model"]] += inferred.pop("remarks")
        record["hashes"]["model"] = inferred.pop("digest")
        record["model"] = inferred | {"embedding": model["embedding"] or inferred["embedding"]}
    record["remarks"] = {
        "models": shipped,
        "datasets": {
            name: data.remarks + reading_remarks(data, decision, own_spec)
            for name, data in described.items()
        },
    }
    provenance.write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", "utf-8")
    skipped.write((name, *row) for name, data in described.items() for row in data.skipped)
