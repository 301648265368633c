"""The samples that the last run asked people to label, and where their labels go."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from faultline.auditing.plan import Plan
from faultline.config.scope import Scope
from faultline.data.cells import fold
from faultline.data.features import FEATURES_JSON, Feature
from faultline.data.labels import LabelMatcher
from faultline.data.samples import Samples, load_samples
from faultline.errors import FaultlineError, suggestion
from faultline.stages.labelling.config import Labelling
from faultline.stages.labelling.keys import find_keys
from faultline.stages.labelling.request import FILE, Request, Wanted, load_request
from faultline.stages.labelling.store import CANNOT_TELL

UNSURE = "I cannot tell"
_UNSURE = {fold(UNSURE), "cannot tell", "can't tell", "can\u2019t tell", "unknown", "unsure", "?"}


@dataclass(frozen=True)
class Batch:
    store: Path
    request: Request
    samples: Mapping[str, Samples]  # by candidate
    # The cells of rows whose predictions are logged, by candidate and column.
    features: Mapping[str, Mapping[str, Feature]] = field(default_factory=dict)

    @cached_property
    def keys(self) -> dict[str, list[int]]:
        return {name: find_keys(self.store, own, name) for name, own in self.samples.items()}

    @cached_property
    def places(self) -> dict[str, dict[int, int]]:
        """Each key's position in its candidate."""
        return {name: {key: i for i, key in enumerate(own)} for name, own in self.keys.items()}

    @cached_property
    def wanted(self) -> dict[int, Wanted]:
        """Found again by key, since a run that stopped early may have listed the samples anew."""
        return {
            one.key: replace(one, index=self.places[one.dataset][one.key])
            for one in self.request.wanted
            if one.key in self.places.get(one.dataset, ())
        }

    @cached_property
    def _matchers(self) -> dict[str, LabelMatcher]:
        return {
            name: LabelMatcher(
                replace(own, labels=None, label_is_index=False), self.request.classes
            )
            for name, own in self.samples.items()
        }

    def label(self, dataset: str, typed: str) -> str:
        """The class that a person means. A class may itself be called `unknown`."""
        classes = self.request.classes
        if (index := self._matchers[dataset].index(typed)) is not None:
            return classes[index]
        if fold(typed) in _UNSURE:
            return CANNOT_TELL
        raise FaultlineError(
            f"the label {typed!r:.80} is not a class. {suggestion(typed, classes)} Where nobody "
            "can tell, write `cannot tell`"
        )


def load_batch(plan: Plan, scope: Scope) -> Batch | None:
    """None before the first run."""
    request = Path(plan.layout.work(scope.name), FILE)
    files = {name: Path(plan.samples_file(name)) for name in scope.scored_candidates}
    if not all(file.is_file() for file in (request, *files.values())):
        return None
    features = {}
    if logged := scope.model.predictions:
        hidden = {*logged.scores, logged.label}
        for name in files:
            file = Path(plan.features_file(name))
            if scope.features and file.is_file():
                own = FEATURES_JSON.validate_json(file.read_bytes())
                features[name] = {column: own[column] for column in own if column not in hidden}
    samples = {name: load_samples(file) for name, file in files.items()}
    return Batch(scope.settings(Labelling).store, load_request(request), samples, features)
