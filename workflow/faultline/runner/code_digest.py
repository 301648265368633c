"""A digest of all that a job runs, since Snakemake watches none of it: its modules, the templates
and data files that they read, and the versions of Python and of their libraries."""

import ast
import hashlib
import platform
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from faultline.auditing.plan import Plan
from faultline.digests import text_digest
from faultline.runner.libraries import installation_stamps, library_versions, recorded_versions
from faultline.snapshot import Memo

PACKAGE = Path(__file__).parents[1]
_IMPORTERS = ("import_extra", "import_module")  # functions that take a module's name


@dataclass(frozen=True)
class _Source:
    digest: str
    files: frozenset[Path] = frozenset()  # those of this package that it imports or reads
    packages: frozenset[str] = frozenset()  # the others that it imports


def _module_file(module: str) -> Path | None:
    """None for a name that is no module of this package."""
    package, *inner = module.split(".")
    base = PACKAGE.joinpath(*inner)
    files = (base / "__init__.py", base.with_suffix(".py")) if package == "faultline" else ()
    return next((file for file in files if file.is_file()), None)


@cache
def _files_under(folder: Path) -> list[Path]:
    """Without what Python and editors leave there."""
    files = (file for file in folder.rglob("[!.]*") if file.parent.name != "__pycache__")
    return sorted(file for file in files if file.is_file())


def _imported_names(tree: ast.AST) -> set[str]:
    """Dotted names. One may end in a function's or class's name."""
    names = set()
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=aliases):
                names |= {alias.name for alias in aliases}
            case ast.ImportFrom(module=str(module), names=aliases, level=0):
                names |= {f"{module}.{alias.name}" for alias in aliases}
            case ast.Call(
                func=ast.Name(id=function) | ast.Attribute(attr=function),
                args=[ast.Constant(value=str(module)), *_],
            ) if function in _IMPORTERS:
                names.add(module)
    return names


def _other_packages(names: set[str]) -> frozenset[str]:
    packages = {name.partition(".")[0] for name in names}
    return frozenset(packages - {"faultline", *sys.stdlib_module_names})


def _data_files(tree: ast.AST, file: Path, imported: set[Path]) -> set[Path]:
    """Code finds a file of the package by way of some module's `__file__`, and is then taken to
    read all the data files under that module's folder. So none needs to be listed anywhere."""
    folders = set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(id="__file__"):
                folders.add(file.parent)
            case ast.Attribute(attr="__file__"):
                folders |= {module.parent for module in imported if module.name == "__init__.py"}
    return {data for folder in folders for data in _files_under(folder) if data.suffix != ".py"}


def _is_docstring(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


@cache
def _read(file: Path) -> _Source:
    """A module's digest is of its syntax tree, in which comments and docstrings cost nothing."""
    if file.suffix != ".py":
        return _Source(hashlib.sha256(file.read_bytes()).hexdigest())
    tree = ast.parse(file.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [line for line in node.body if not _is_docstring(line)]
    names = _imported_names(tree)
    modules = (_module_file(name) or _module_file(name.rpartition(".")[0]) for name in names)
    imported = set(filter(None, modules))
    text = ast.dump(tree)
    data = _data_files(tree, file, imported) if "__file__" in text else set()
    return _Source(text_digest([text]), frozenset(imported | data), _other_packages(names))


def imported_files(module: str) -> list[Path]:
    """A module of this package, and all that it imports or reads from the package."""
    start = _module_file(module)
    if start is None:
        raise ModuleNotFoundError(module)
    found, waiting = {start}, [start]
    while waiting:
        new = _read(waiting.pop()).files - found
        found |= new
        waiting += new
    return sorted(found)


def _known_digests(plan: Plan) -> Memo:
    """Parsing would take much of an idle run, so digests are kept until the package or an
    installed library changes."""
    state = hashlib.sha256(text_digest([sys.version, installation_stamps()]).encode())
    for file in _files_under(PACKAGE):
        state.update(file.name.encode() + file.read_bytes())
    memo = plan.memo("code")
    if memo.get("") != state.hexdigest():
        memo.clear()
        memo[""] = state.hexdigest()
    return memo


def code_digest(module: str, plan: Plan) -> str:
    known = plan.once("code", lambda: _known_digests(plan))
    if module not in known:
        sources = [_read(file) for file in imported_files(module)]
        versions = library_versions({package for source in sources for package in source.packages})
        digests = [source.digest for source in sources]
        known[module] = text_digest([digests, platform.python_version(), versions])[:16]
    return known[module]


def package_versions(plan: Plan) -> dict[str, str]:
    """Those that the provenance records."""
    known = plan.once("code", lambda: _known_digests(plan))
    if "versions" not in known:
        known["versions"] = recorded_versions()
    return known["versions"]


@cache
def script_libraries(script: Path) -> dict[str, str]:
    """The versions of the libraries that a user's own Python file imports."""
    with suppress(OSError, SyntaxError, ValueError):  # the job that loads it says what is wrong
        return library_versions(_other_packages(_imported_names(ast.parse(script.read_bytes()))))
    return {}
