"""A digest of the code that a job runs, since Snakemake does not watch imported modules."""

import ast
import hashlib
import sys
from functools import cache
from pathlib import Path

from faultline.core.plan import Plan
from faultline.core.snapshot import Memo

PACKAGE = Path(__file__).parents[1]
_TEMPLATES = (".html", ".css", ".js")


def _file(module: str) -> Path | None:
    base = PACKAGE.joinpath(*module.split(".")[1:])
    return next((f for f in (base / "__init__.py", base.with_suffix(".py")) if f.is_file()), None)


@cache
def _read(file: Path) -> tuple[bytes, frozenset[Path]]:
    """A hash of the syntax tree, in which comments and docstrings cost nothing, and the files
    that it imports or names as a template."""
    if file.suffix != ".py":
        return hashlib.sha256(file.read_bytes()).digest(), frozenset()
    tree = ast.parse(file.read_bytes())
    used: set[Path | None] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [line for line in node.body if not _is_docstring(line)]
        elif isinstance(node, ast.ImportFrom) and str(node.module).split(".")[0] == "faultline":
            used |= {
                _file(f"{node.module}.{a.name}") or _file(str(node.module)) for a in node.names
            }
        elif isinstance(node, ast.Import):
            used |= {_file(a.name) for a in node.names if a.name.split(".")[0] == "faultline"}
        elif isinstance(node, ast.Constant) and str(node.value).endswith(_TEMPLATES):
            used |= {f for f in [file.parent / str(node.value).lstrip("/")] if f.is_file()}
    return hashlib.sha256(ast.dump(tree).encode()).digest(), frozenset(filter(None, used))


def _is_docstring(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


def imported_files(module: str) -> list[Path]:
    """A module of this package and all that it imports from the package."""
    start = _file(module)
    if start is None:
        raise ModuleNotFoundError(module)
    found, waiting = {start}, [start]
    while waiting:
        new = _read(waiting.pop())[1] - found
        found |= new
        waiting += new
    return sorted(found)


def code_digest(module: str, plan: Plan) -> str:
    """Parsing would take much of an idle run, so digests are kept until the package changes."""

    def recall() -> Memo:
        package, memo = hashlib.sha256(sys.version.encode()), plan.memo("code")
        for file in sorted(f for f in PACKAGE.rglob("*") if f.suffix in (".py", *_TEMPLATES)):
            package.update(file.name.encode() + file.read_bytes())
        if memo.get("") != package.hexdigest():
            memo.clear()
            memo[""] = package.hexdigest()
        return memo

    if module not in (known := plan.once("code", recall)):
        parts = (_read(file)[0] for file in imported_files(module))
        known[module] = hashlib.sha256(b"".join(parts)).hexdigest()[:16]
    return known[module]
