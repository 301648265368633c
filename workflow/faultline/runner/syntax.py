"""A module's source as its top-level definitions, each with a digest and the names that it uses."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from faultline.digests import text_digest

_IMPORTERS = ("import_extra", "import_module")  # functions that take a module's name
_MAY_RAISE = re.compile(rb"raise|FaultlineError")
_FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Definition:
    digest: str  # of its syntax tree
    uses: frozenset[str]  # dotted names, each from its top-level package


@dataclass(frozen=True)
class Module:
    file: Path
    definitions: dict[str, Definition]
    setup: Definition | None  # the statements that define nothing, and run on import
    imports: dict[str, str]  # each imported name, and the dotted name that it stands for
    eager_imports: list[str]  # those that are not only for type checkers


def _bindings(node: ast.AST) -> dict[str, str]:
    """The names that a statement imports, if it is an absolute import."""
    if isinstance(node, ast.ImportFrom) and node.level == 0:
        return {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
    bindings = {}
    for alias in node.names if isinstance(node, ast.Import) else ():
        package = alias.name.partition(".")[0]
        bindings[alias.asname or package] = alias.name if alias.asname else package
    return bindings


def _called_name(call: ast.Call) -> str:
    return getattr(call.func, "id", None) or getattr(call.func, "attr", "")


def dotted_imports(tree: ast.AST) -> set[str]:
    """All that is imported anywhere in the tree."""
    names: set[str] = set()
    for node in ast.walk(tree):
        names.update(_bindings(node).values())
        match node:
            case ast.Call(args=[ast.Constant(value=str(module)), *_]):
                if _called_name(node) in _IMPORTERS:
                    names.add(module)
    return names


def _is_text(node: ast.AST | None) -> bool:
    """Whether an expression only puts words together."""
    match node:
        case ast.JoinedStr() | ast.Constant(value=str()):
            return True
        case ast.BinOp(left=left, right=right) | ast.IfExp(body=left, orelse=right):
            return _is_text(left) or _is_text(right)
    return False


def _assigned_name(statement: ast.AST) -> str | None:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AugAssign(target=ast.Name(id=name)):
            return name
    return None


def _remove_docstrings(body: list[ast.stmt]) -> list[ast.stmt]:
    for statement in body:
        if isinstance(statement, ast.ClassDef | _FUNCTIONS):
            statement.body = _remove_docstrings(statement.body)
    return [each for each in body if not (isinstance(each, ast.Expr) and _is_text(each.value))]


def _remove_messages(tree: ast.AST) -> None:
    """Blanks the words given to an error, and those of variables that served only for them."""
    for node in ast.walk(tree):
        error = node.exc if isinstance(node, ast.Raise) else node
        if isinstance(error, ast.Call):
            if _called_name(error) == "FaultlineError":
                error.args = []
            elif isinstance(node, ast.Raise):
                error.args = [argument for argument in error.args if not _is_text(argument)]
    for function in ast.walk(tree):
        if isinstance(function, _FUNCTIONS):
            _blank_unread_texts(function)


def _blank_unread_texts(function: ast.AST) -> None:
    nodes = list(ast.walk(function))
    if any(isinstance(node, ast.Global | ast.Nonlocal) for node in nodes):
        return
    names = [node for node in nodes if isinstance(node, ast.Name)]
    read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AugAssign) and _is_text(node.value):
            name = _assigned_name(node)
            if name and name not in read:
                node.value = ast.Constant("")


def _chain(node: ast.AST) -> str | None:
    """`a.b.c`, if the expression is no more than that."""
    if isinstance(node, ast.Attribute):
        start = _chain(node.value)
        return start and f"{start}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def _chains(tree: ast.AST) -> Iterator[str]:
    """Every dotted name in the tree, also within an annotation that is written as a string."""
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if chain := _chain(node):
            yield chain
            continue
        waiting += ast.iter_child_nodes(node)
        annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
        for part in ast.walk(annotation) if annotation else ():
            if isinstance(part, ast.Constant) and isinstance(part.value, str):
                yield from _chains_in_text(part.value)


def _chains_in_text(text: str) -> Iterator[str]:
    try:
        yield from _chains(ast.parse(text, mode="eval"))
    except SyntaxError:
        return  # the value of a Literal


def _defined_names(statement: ast.stmt) -> list[str]:
    """Empty unless it does nothing but bind names."""
    if isinstance(statement, ast.ClassDef | _FUNCTIONS):
        return [statement.name]
    if isinstance(statement, ast.Assign):
        targets = statement.targets
    elif isinstance(statement, ast.AnnAssign | ast.AugAssign):
        targets = [statement.target]
    else:
        return []
    parts = [part for target in targets for part in getattr(target, "elts", [target])]
    names = [part.id for part in parts if isinstance(part, ast.Name)]
    return names if len(names) == len(parts) else []


def _is_guarded_by(statement: ast.stmt, guard: str) -> bool:
    if isinstance(statement, ast.With):
        return ast.unparse(statement.items[0]) == guard
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == guard


def _definition(statements: list[ast.stmt], scope: dict[str, str]) -> Definition:
    """`scope` has the dotted name of each name at the module's top level."""
    tree = ast.Module(statements, [])
    dump = ast.dump(tree, annotate_fields=False)
    uses = dotted_imports(tree) if "import" in dump.lower() else set()
    for chain in _chains(tree):
        name, dot, rest = chain.partition(".")
        if name in scope:
            uses.add(f"{scope[name]}{dot}{rest}")
    return Definition(text_digest([dump, sorted(uses)]), frozenset(uses))


@cache
def parse_module(file: Path, name: str, keeps_messages: bool) -> Module:
    source = file.read_bytes()
    statements = _remove_docstrings(ast.parse(source).body)
    lines = source.splitlines()
    for statement in [] if keeps_messages else statements:
        # Walking a tree is slow, and most have no error in them.
        if _MAY_RAISE.search(b"".join(lines[statement.lineno - 1 : statement.end_lineno])):
            _remove_messages(statement)

    imports: dict[str, str] = {}
    eager_imports: list[str] = []
    defining: dict[str, list[ast.stmt]] = defaultdict(list)
    setup: list[ast.stmt] = []
    for statement in statements:
        if bindings := _bindings(statement):
            imports |= bindings
            eager_imports += bindings.values()
        elif _is_guarded_by(statement, "deferred_imports()"):
            continue
        elif _is_guarded_by(statement, "TYPE_CHECKING") and not getattr(statement, "orelse", []):
            for node in ast.walk(statement):
                imports |= _bindings(node)
        elif names := _defined_names(statement):
            for defined in names:
                defining[defined].append(statement)
        else:
            setup.append(statement)

    scope = imports | {defined: f"{name}.{defined}" for defined in (*defining, "__file__")}
    definitions = {defined: _definition(parts, scope) for defined, parts in defining.items()}
    setup_definition = _definition(setup, scope) if setup else None
    return Module(file, definitions, setup_definition, imports, eager_imports)
