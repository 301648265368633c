"""A digest of all that a job runs, since Snakemake watches none of it.

It covers the definitions that the job's function can reach, the templates and data files that
these read, and the versions of Python and of their libraries. Comments, docstrings and the words
of error messages change no result, so they are left out.
"""

import ast
import hashlib
import importlib.util
import os
import platform
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from faultline.auditing.plan import Plan
from faultline.deferred import Function
from faultline.digests import Memo, text_digest
from faultline.libraries import installation_stamps, library_versions, recorded_versions
from faultline.runner.syntax import Module, dotted_imports, parse_module

_PRODUCT = "faultline"


@cache
def location_of(package: str) -> Path:
    """The folder of a top-level package, or the file of a top-level module."""
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(package)
    origin = Path(spec.origin)
    return origin.parent if spec.submodule_search_locations else origin


@cache
def _module_file(module: str) -> Path | None:
    package, *inner = module.split(".")
    base = location_of(package).joinpath(*inner)
    candidates = (base / "__init__.py", base.with_suffix(".py"))
    return next(filter(Path.is_file, candidates), None)


@cache
def _files_under(folder: Path) -> list[Path]:
    """Without what Python and editors leave there."""
    if folder.is_file():
        return [folder]
    paths = [path for path in folder.rglob("[!.]*") if path.parent.name != "__pycache__"]
    return sorted(filter(Path.is_file, paths))


def _split(dotted: str) -> tuple[str, str | None]:
    """The longest start of a dotted name that is a module, and the name that follows it."""
    module, *rest = dotted.split(".")
    while rest and _module_file(f"{module}.{rest[0]}"):
        module = f"{module}.{rest.pop(0)}"
    return module, rest[0] if rest else None


@dataclass
class ReachedCode:
    """What some functions can reach within the `followed` packages."""

    followed: set[str]
    keeps_messages: bool = False
    digests: dict[str, str] = field(default_factory=dict)  # by each definition's dotted name
    files: set[Path] = field(default_factory=set)  # of those definitions, and their data files
    libraries: set[str] = field(default_factory=set)  # the other packages that they use
    _seen: set[str] = field(default_factory=set)
    _imported: set[str] = field(default_factory=set)

    def add(self, dotted: str) -> None:
        waiting = [dotted]
        while waiting:
            name = waiting.pop()
            if name not in self._seen:
                self._seen.add(name)
                waiting.extend(self._visit(name))

    def _parsed(self, module: str) -> Module:
        file = _module_file(module)
        if file is None:
            raise ModuleNotFoundError(module)
        return parse_module(file, module, self.keeps_messages)

    def _visit(self, dotted: str) -> Iterator[str]:
        """Records what a dotted name stands for, and yields the names which that uses."""
        package = dotted.partition(".")[0]
        if package not in self.followed:
            if package not in sys.stdlib_module_names:
                self.libraries.add(package)
            return
        module_name, name = _split(dotted)
        module = self._parsed(module_name)
        yield from self._import(module_name)
        if name == "__file__":
            self._add_data_files(module.file.parent)
            return
        if name in module.imports:
            yield module.imports[name] + dotted.removeprefix(f"{module_name}.{name}")
        if name in module.definitions:
            self.digests[f"{module_name}.{name}"] = module.definitions[name].digest
            self.files.add(module.file)
            yield from module.definitions[name].uses
        elif name not in module.imports:  # the module as a whole
            yield from (f"{module_name}.{other}" for other in module.definitions)

    def _import(self, module_name: str) -> Iterator[str]:
        """Importing a module runs its loose statements, and those of all that it imports."""
        if module_name in self._imported:
            return
        self._imported.add(module_name)
        module = self._parsed(module_name)
        if module.setup:
            self.digests[module_name] = module.setup.digest
            yield from module.setup.uses
        parent = module_name.rpartition(".")[0]
        for dotted in (parent, *module.eager_imports):
            if dotted.partition(".")[0] in self.followed:
                yield from self._import(_split(dotted)[0])

    def _add_data_files(self, folder: Path) -> None:
        """Code that uses a module's `__file__` is taken to read every data file under its folder,
        so none needs to be listed anywhere."""
        for file in _files_under(folder):
            if file.suffix != ".py":
                self.files.add(file)
                name = file.relative_to(folder.parent).as_posix()
                self.digests[name] = hashlib.sha256(file.read_bytes()).hexdigest()


def reached_code(function: Function, *, keeps_messages: bool = False) -> ReachedCode:
    """Within Faultline, and within the function's own package if that is another."""
    code = ReachedCode({_PRODUCT, function.module.partition(".")[0]}, keeps_messages)
    code.add(f"{function.module}.{function.name}")
    return code


def _user_cache() -> Path | None:
    """None where it cannot be written, as on some clusters."""
    folder = user_cache_path(_PRODUCT)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None


def _memo_of(package: str, plan: Plan) -> Memo:
    """Parsing takes seconds, so digests are kept in the user's cache, for all of their projects.
    Each state of the code and of the installed libraries has a file of its own."""

    def load() -> Memo:
        state = hashlib.sha256(text_digest([sys.version, installation_stamps()]).encode())
        for name in sorted({_PRODUCT, package}):
            root = location_of(name)
            for file in _files_under(root):
                state.update(bytes(file.relative_to(root.parent)) + file.read_bytes())
        name = f"code-{package}-{state.hexdigest()[:24]}"
        return plan.memo(name, _user_cache())

    return plan.once(("code", package), load)


def code_digest(function: Function, plan: Plan, *, keeps_messages: bool = False) -> str:
    memo = _memo_of(function.module.partition(".")[0], plan)
    key = f"{function.module}.{function.name} {keeps_messages}"
    if key not in memo:
        code = reached_code(function, keeps_messages=keeps_messages)
        versions = [platform.python_version(), library_versions(code.libraries)]
        memo[key] = text_digest([sorted(code.digests.items()), versions])[:16]
    return memo[key]


def package_versions(plan: Plan) -> dict[str, str]:
    """Those that the provenance records."""
    memo = _memo_of(_PRODUCT, plan)
    if "versions" not in memo:
        memo["versions"] = recorded_versions()
    return memo["versions"]


def _third_party(dotted_names: Iterable[str]) -> set[str]:
    packages = {name.partition(".")[0] for name in dotted_names}
    return packages - {_PRODUCT, *sys.stdlib_module_names}


@cache
def script_libraries(script: Path) -> dict[str, str]:
    """The versions of the libraries that a user's own Python file imports."""
    try:
        tree = ast.parse(script.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return {}  # the job that loads it says what is wrong
    return library_versions(_third_party(dotted_imports(tree)))
