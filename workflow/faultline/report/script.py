"""The explorer's script, from its modules and those of every stage."""

import re
from pathlib import Path

from faultline import stages

# Each may use only those before it while it loads.
_SHELL = (
    "explorer/dom.js", "explorer/data.js", "explorer/state.js", "explorer/tables.js",
    "explorer/gallery.js", "explorer/filters.js", "explorer/terms.js", "explorer/keys.js",
    "explorer/findings.js", "explorer/notebook.js", "explorer/exchange.js", "explorer/overview.js",
    "explorer/matrix.js", "explorer/cell.js", "explorer/sample.js", "explorer/compare.js",
    "explorer/notes.js",
)  # fmt: skip


def script() -> str:
    """Modules in a file from disk cannot import each other, so they are joined into one."""
    here, folder = Path(__file__).parent, Path(stages.__file__).parent
    own = [folder / stage.name / name for stage in stages.all_stages() for name in stage.scripts]
    files = [*(here / name for name in _SHELL), *own, here / "explorer/main.js"]
    text = "\n".join(file.read_text("utf-8") for file in files)
    return re.sub(r"^(import .*;\n|export )", "", text, flags=re.MULTILINE)
