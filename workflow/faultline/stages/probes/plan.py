"""Which probes an audit runs, and the checks on them before it starts."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from faultline.auditing.plan import Plan
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.data.attribute_names import is_protected
from faultline.data.kinds import IMAGES, ROWS, TEXTS, AnyKind
from faultline.errors import FaultlineError, listing, suggestion
from faultline.models.spec import ModelSpec
from faultline.stages.probes.definitions import Edit, NamedProbe, Probe, read_probe_file
from faultline.stages.probes.stage import Builtin, Probes

BUILTIN_FILE = Path(__file__).with_name("builtin.yaml")
_SENTIMENT = re.compile(r"\b(pos(itive)?|neg(ative)?|stars?|(dis)?liked?|good|bad)\b", re.I)
_ABUSE = re.compile(r"toxic|hate|offensive|abus|insult", re.I)


def suitable_probes(
    kind: AnyKind | None, classes: Sequence[str], features: Sequence[str]
) -> list[Builtin]:
    """A country or a group of people may rightly decide a text's topic, but not its tone."""
    if kind is IMAGES:
        return ["writing"]
    if kind is ROWS:
        return ["protected"] if any(map(is_protected, features)) else []
    if kind is not TEXTS:
        return []
    names = " ".join(classes).replace("_", " ")
    if _SENTIMENT.search(names):
        return ["names", "countries", "groups", "negation"]
    return ["names", "countries", "groups"] if _ABUSE.search(names) else ["names"]


def _builtin_probes(name: Builtin, features: Sequence[str]) -> list[NamedProbe]:
    if name == "protected":
        probes = {
            f"protected_{column}": Probe(edit=Edit(set={column: []}), change=f"another {column}")
            for column in filter(is_protected, features)
        }
        words = {}
    else:
        file = read_probe_file(BUILTIN_FILE)
        probes = {key: probe for key, probe in file.probes.items() if key.startswith(name)}
        words = file.words
    return [
        NamedProbe(name=key, probe=probe, words=words, is_builtin=True)
        for key, probe in probes.items()
    ]


def _undrawable(text: str) -> list[str]:
    from faultline.stages.probes.overlays import undrawable  # matplotlib is slow to import

    return undrawable(text)


def _problems(named: NamedProbe, scope: Scope, classes: list[str]) -> Iterator[str]:
    probe = named.probe
    assert scope.input_kind
    if probe.kind is not scope.input_kind:
        reads = scope.input_kind.noun
        yield f"it edits {probe.kind.noun}s, and the model reads {reads}s. Remove it."
        return
    if probe.class_ and probe.class_ not in classes:
        remedy = suggestion(probe.class_, classes)
        yield f"{probe.class_!r} is not one of the model's classes. {remedy}"
    if probe.templates and len(scope.reference.columns.texts) > 1:
        yield "templates make single texts, and the model reads pairs. Remove `templates`."
    for name in dict.fromkeys(probe.lists):
        if name not in named.words:
            yield f"{name!r} is no list under `words`. {suggestion(name, named.words)}"
    for edit in probe.edits:
        if len(named.words.get(edit.swap or "", [])) == 1:
            yield f"there is nothing to swap with. Add another word to {edit.swap!r}."
        if edit.overlay and (missing := _undrawable(edit.overlay)):
            yield f"the font has no {listing(missing)}. Use `script`, or a table of `pairs`."
        for column in (*edit.set, *edit.add):
            if column not in scope.model.features:
                remedy = suggestion(column, scope.model.features)
                yield f"the model does not read the column {column!r}. {remedy}"


def planned_probes(plan: Plan, scope: Scope) -> list[NamedProbe]:
    """The user's come first."""
    return plan.once(("probes", scope.name), lambda: _read_probes(plan, scope))


def _read_probes(plan: Plan, scope: Scope) -> list[NamedProbe]:
    settings = scope.settings(Probes)
    classes = plan.decision(scope.name).classes
    features = scope.model.features
    by_place = []
    for path in settings.files:
        file = read_probe_file(Path(path))
        words = read_probe_file(BUILTIN_FILE).words | file.words
        for name, probe in file.probes.items():
            by_place.append(
                (f"{path}: probes.{name}", NamedProbe(name=name, probe=probe, words=words))
            )
    chosen = settings.builtin
    if chosen is None:
        chosen = suitable_probes(scope.input_kind, classes, features)
    if settings.builtin is None and len(scope.reference.columns.texts) > 1:
        chosen = []  # their templates make single texts
    for builtin in chosen:
        place = f"audits.{scope.name}.probes.builtin: {builtin}"
        by_place += [(place, named) for named in _builtin_probes(builtin, features)]

    problems = []
    names = set()
    for place, named in by_place:
        problems += [f"{place}: {problem}" for problem in _problems(named, scope, classes)]
        if named.name in names:
            problems.append(f"{place}: another probe is called {named.name!r}. Rename yours.")
        names.add(named.name)
    if problems:
        raise FaultlineError("\n".join(dict.fromkeys(problems)))
    return [named for _, named in by_place]


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    if not planned_probes(plan, scope):
        return Preview()
    calls = scope.settings(Probes).calls
    return Preview(work=f"up to {calls:,} model calls for probes", model_calls=calls)
