"""The explorer's script, from its modules."""

import re
from pathlib import Path

# Each may use only those before it while it loads.
_MODULES = (
    "explorer/dom.js", "explorer/data.js", "explorer/state.js", "explorer/gallery.js",
    "explorer/scores.js", "explorer/notebook.js", "explorer/overview.js", "explorer/matrix.js",
    "explorer/cell.js", "explorer/sample.js", "explorer/concepts.js", "explorer/query.js",
    "explorer/regions.js", "explorer/shift.js", "explorer/leakage.js", "explorer/compare.js",
    "explorer/knowledge.js", "explorer/notes.js", "explorer/main.js",
)  # fmt: skip


def script() -> str:
    """Modules in a file from disk cannot import each other, so they are joined into one."""
    text = "\n".join((Path(__file__).parent / name).read_text("utf-8") for name in _MODULES)
    return re.sub(r"^(import .*;\n|export )", "", text, flags=re.MULTILINE)
