"""Which trials each benchmark runs. The rules read this, so it imports none of them."""

from collections.abc import Iterator
from pathlib import Path

from faultline.config.schema import Config
from faultline.errors import FaultlineError, suggestion
from studies.config import Trials

PUBLIC_SETS = {
    "digits": ["mnist"],
    "clothes": ["fashion_mnist"],
    "xrays": ["cxr_nih", "cxr_hannover"],
    "sentences": ["sentences"],
    "speech": ["spoken_digits"],
}
# These have no download, so their trials run only where `data` holds them.
OWN_SETS = {
    "label_errors": "label_errors",
    "census": "census_employment",
    "event": "census_employment",
}
_SHIFTED = ["xrays", "speech", "sentences", "digits", "clothes", "census"]
# Each part is a module here with `trials`, `summary` and `verdicts`, and runs on these domains.
PARTS: dict[str, dict[str, list[str]]] = {
    "causes": {
        "slices": list(PUBLIC_SETS),
        "shortcuts": list(PUBLIC_SETS),
        "wrong_labels": list(PUBLIC_SETS),
        "label_errors": ["label_errors"],
    },
    "new_data": {
        "estimate": _SHIFTED,
        "labelling": _SHIFTED,
        "monitor": ["digits", "speech", "census"],
        "census_event": ["event"],
        "repair": _SHIFTED,
    },
}


def folders_of(config: Config, domain: str) -> dict[str, str]:
    return {
        name: config.public(name) if domain in PUBLIC_SETS else f"{config.data}/{name}"
        for name in PUBLIC_SETS.get(domain) or [OWN_SETS[domain]]
    }


def runs_of(config: Config, benchmark: str, given: Trials) -> Iterator[tuple[str, str]]:
    """Each part, with each of its domains."""
    for part in given.parts or PARTS[benchmark]:
        if part not in PARTS[benchmark]:
            remedy = suggestion(part, PARTS[benchmark])
            raise FaultlineError(f"experiments.{benchmark}.parts: {part!r} is unknown. {remedy}")
        for domain in PARTS[benchmark][part]:
            if domain in given.domains or (
                domain in OWN_SETS and Path(config.data, OWN_SETS[domain]).is_dir()
            ):
                yield part, domain
