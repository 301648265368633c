"""The page as one HTML file."""

import base64
import hashlib
import io
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from faultline.auditing.blocks import percent
from faultline.auditing.population import Population
from faultline.auditing.results import Results
from faultline.layout import ANONYMOUS_REPORT
from faultline.report.page import Page
from faultline.report.script import script


@cache  # both reports show most figures
def _embedded(path: Path) -> dict[str, Any]:
    """Lossless WebP takes half the room of PNG. The size keeps the page still while it loads."""
    with Image.open(path) as image:
        image.convert("RGB").save(file := io.BytesIO(), "WEBP", lossless=True, method=1, quality=20)
        source = f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"
        return {
            "src": source,
            "width": round(image.width * 0.8),
            "height": round(image.height * 0.8),
        }


def _datasets(results: Results, population: Population) -> list[dict[str, Any]]:
    found = []
    for name, size in results.record["samples"].items():
        data, hashes = population.datasets.get(name), results.record["hashes"]["datasets"][name]
        labelled = data and sum(map(bool, data.labels or []))
        ids = int(data.id_codes().max()) + 1 if data and data.ids else None
        found.append(
            {
                "name": name,
                "size": size,
                "labelled": labelled,
                "ids": ids,
                "hash": next(iter(hashes.values()), ""),
            }
        )
    return found


def render(page: Page, results: Results, population: Population, data: dict[str, Any]) -> str:
    loader = FileSystemLoader(Path(__file__).parent / "templates")
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters |= {
        "embedded": _embedded,
        "percent": percent,
        "thousands": lambda n: "–" if n is None else f"{n:,}",
    }
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    code = script()
    about = {
        "name": results.name,
        "audit": results.audit,
        "record": results.record,
        "model": results.model,
        "anonymous_report": ANONYMOUS_REPORT,
    }
    templates.globals |= about | {"page": page, "datasets": _datasets(results, population)}
    digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    return templates.get_template("page.html").render(data=data, script=code, digest=digest)
