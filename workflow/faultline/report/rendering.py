"""The page as one HTML file, with its figures, data and script inside."""

import base64
import hashlib
import io
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from faultline import stages
from faultline.auditing.blocks import percent
from faultline.auditing.population import Population
from faultline.auditing.results import Results
from faultline.layout import ANONYMOUS_REPORT
from faultline.report.page import Page

_FIGURE_SCALE = 0.8
# While it loads, each module may use only those before it. The stages' follow, and then main.js.
_EXPLORER_MODULES = (
    "explorer/dom.js",
    "explorer/data.js",
    "explorer/state.js",
    "explorer/tables.js",
    "explorer/gallery.js",
    "explorer/filters.js",
    "explorer/terms.js",
    "explorer/keys.js",
    "explorer/findings.js",
    "explorer/notebook.js",
    "explorer/exchange.js",
    "explorer/overview.js",
    "explorer/matrix.js",
    "explorer/cell.js",
    "explorer/sample.js",
    "explorer/compare.js",
    "explorer/notes.js",
)
_IMPORT = re.compile(r"^import [^;]*;\n", re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:const|class|function|async function) (\w+))", re.MULTILINE)


@dataclass(frozen=True)
class _DatasetSummary:
    """A row of the validation summary. None stands for a number that is not known."""

    name: str
    n_samples: int
    n_labelled: int | None
    n_ids: int | None
    digest: str


def render(page: Page, results: Results, population: Population, data: dict[str, object]) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "image_attributes": _image_attributes,
        "percent": percent,
        "thousands": _thousands,
    }
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    # Imported macros see only globals.
    templates.globals |= {
        "page": page,
        "name": results.name,
        "audit": results.scope.audit,
        "seed": results.scope.config.seed,
        "provenance": results.provenance,
        "datasets": _summarise_datasets(results, population),
        "is_anonymous": results.is_anonymous,
        "anonymous_report": ANONYMOUS_REPORT,
    }
    script = _explorer_script()
    script_digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    template = templates.get_template("page.html")
    return template.render(data=data, script=script, script_digest=script_digest)


def _thousands(count: int | None) -> str:
    return "–" if count is None else f"{count:,}"


@cache  # both reports show most figures
def _image_attributes(path: Path) -> dict[str, str | int]:
    """Lossless WebP takes half the room of PNG. The size keeps the page still while it loads."""
    webp = io.BytesIO()
    with Image.open(path) as image:
        image.convert("RGB").save(webp, "WEBP", lossless=True, method=1, quality=20)
        return {
            "src": f"data:image/webp;base64,{base64.b64encode(webp.getvalue()).decode()}",
            "width": round(image.width * _FIGURE_SCALE),
            "height": round(image.height * _FIGURE_SCALE),
        }


def _summarise_datasets(results: Results, population: Population) -> list[_DatasetSummary]:
    summaries = []
    for name, n_samples in results.n_samples.items():
        samples = population.datasets.get(name)
        n_labelled = sum(map(bool, samples.labels or [])) if samples else None
        n_ids = int(samples.id_codes().max()) + 1 if samples and samples.ids else None
        first_digest = next(iter(results.provenance.hashes.datasets[name].values()), "")
        summaries.append(_DatasetSummary(name, n_samples, n_labelled, n_ids, first_digest))
    return summaries


def _explorer_script() -> str:
    """Modules in a file from disk cannot import each other, so they are joined into one."""
    report_folder = Path(__file__).parent
    stages_folder = Path(stages.__file__).parent
    files = [report_folder / name for name in _EXPLORER_MODULES]
    for stage in stages.all_stages():
        files += [stages_folder / stage.name / name for name in stage.scripts]
    files.append(report_folder / "explorer/main.js")
    return "\n".join(_inline_module(file.read_text("utf-8")) for file in files)


def _inline_module(source: str) -> str:
    """Give a module a scope of its own. The names that it exports are shared by all modules."""
    exports = ", ".join(name for _, name in _EXPORT.findall(source))
    body = _EXPORT.sub(r"\1", _IMPORT.sub("", source))
    return f"const {{ {exports} }} = (() => {{\n{body}\nreturn {{ {exports} }};\n}})();"
