import json
from pathlib import Path

from faultline.findings.finding import FORMAT, Finding, Results, worst_first
from faultline.findings.gaps import weak_subgroups
from faultline.findings.leakage import leaks
from faultline.findings.shifts import preferred_class, shifts
from faultline.findings.unchecked import unchecked
from faultline.findings.weaknesses import fragility, preprocessing, shortcuts, stray_saliency


def collect_findings(
    audit: str, provenance: Path, warning: list[Path], findings: Path, left_out: Path
) -> None:
    """The tables are read from beside the provenance. `left_out` gets what was not checked."""
    record = json.loads(provenance.read_bytes())
    settings = record["config"]["audits"][audit]
    stages = {name for name in ("regions", "shift", "robustness", "mechanisms") if settings[name]}
    results = Results(
        provenance.parent,
        settings["reference"],
        frozenset(stages | ({"model"} if record["model"] else set())),
    )
    warnings = list(filter(None, (json.loads(path.read_text()) for path in warning)))
    found: list[Finding] = [
        *preprocessing(results, warnings),
        *shifts(results),
        *preferred_class(results),
    ]
    if results.reference:
        recipe = record["config"]["models"].get(settings["model"], {}).get("train")
        found += [
            *weak_subgroups(results),
            *leaks(results, record["samples"], recipe and recipe["dataset"]),
        ]
    if "robustness" in stages:
        found += fragility(results)
    if "mechanisms" in stages:
        found += [*shortcuts(results), *(stray_saliency(results) if record["model"] else ())]
    findings.write_bytes(FORMAT.dump_json(worst_first(found), indent=1) + b"\n")
    left_out.write_text(json.dumps(list(unchecked(results, record, settings, warnings))))
