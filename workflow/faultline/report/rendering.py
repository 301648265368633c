"""The page as one HTML file, with its figures, data and script inside."""

import base64
import hashlib
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from faultline import stages
from faultline.auditing.blocks import percent
from faultline.auditing.results import Results
from faultline.data.samples import Samples
from faultline.errors import counted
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
    "explorer/cards.js",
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
    "explorer/listed.js",
    "explorer/compare.js",
    "explorer/notes.js",
)
_IMPORT = re.compile(r"^import [^;]*;\n", re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:const|class|function|async function) (\w+))", re.MULTILINE)


@dataclass(frozen=True)
class _DatasetSummary:
    """A row of the validation summary. None stands for a number that is not known."""

    name: str
    role: str
    n_samples: int
    n_labelled: int
    n_corrected: int
    n_ids: int | None
    digest: str


def render(
    page: Page, results: Results, datasets: Mapping[str, Samples], data: dict[str, object]
) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "image_attributes": _image_attributes,
        "counted": counted,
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
        "datasets": _summarise_datasets(results, datasets),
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


def _summarise_datasets(results: Results, datasets: Mapping[str, Samples]) -> list[_DatasetSummary]:
    """The training data stands after the reference, so that no cap on the rows leaves it out."""
    roles = dict.fromkeys(filter(None, [results.reference]), "reference")
    roles |= {name: "training" for name in results.scope.training if name not in roles}
    roles |= {name: "candidate" for name in results.n_samples if name not in roles}
    corrected = (
        results.table("flow").set_index("dataset")["corrected"] if results.has("flow") else {}
    )
    summaries = []
    for name, role in roles.items():
        samples = datasets[name]
        summary = _DatasetSummary(
            name=name,
            role=role,
            n_samples=len(samples),
            n_labelled=sum(map(bool, samples.labels or [])),
            n_corrected=int(corrected.get(name, 0)),
            n_ids=samples.count_ids() if samples.ids else None,
            digest=next(iter(results.provenance.hashes.datasets[name].values()), ""),
        )
        summaries.append(summary)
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
