"""Each sample keeps the key that its labels and draws are stored under.

The store has a roster of every candidate: what its samples looked like, and their keys. A run
finds those samples again, whatever has become of the table, and writes a new roster.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from faultline.arrays import Array
from faultline.data.identity import (
    Fingerprints,
    fingerprint_samples,
    indistinguishable_groups,
    key_remedy,
    match_samples,
    sample_keys,
)
from faultline.data.samples import Samples
from faultline.errors import FaultlineError, listing
from faultline.stages.labelling.store import LabelStore, Roster, open_store
from faultline.stats.sampling import derive_seed

_SAME_DATA = 0.9  # the share of a roster that a table in another place must hold to be its own
_MAX_GUESSED_FEATURES = 40


def refuse_indistinguishable(samples: Samples, dataset: str, unlabelled: Array) -> None:
    for group in indistinguishable_groups(fingerprint_samples(samples)):
        if unlabelled[group].any():
            rows = listing((samples.rows[index] for index in group), 3)
            raise FaultlineError(
                f"{samples.table}: nothing but their order tells rows {rows} apart, so sorting it "
                f"would move the labels. {key_remedy(dataset)}"
            )


def find_keys(path: Path, samples: Samples, dataset: str) -> list[int]:
    """Stores nothing."""
    if not path.is_file():
        return sample_keys(samples, dataset).tolist()
    with open_store(path) as store:
        return _build_roster(store, samples, dataset).keys


def register_keys(path: Path, samples: Samples, dataset: str) -> Array:
    """The samples' keys, which the store then remembers."""
    with open_store(path) as store:
        roster = _build_roster(store, samples, dataset)
        earlier = {
            number: stored
            for number, stored in store.rosters().items()
            if stored.dataset == dataset
        }
        latest = next(reversed(earlier.values()), None)
        if roster != latest:
            absent = store.used_keys() - set(roster.keys)
            for number, stored in earlier.items():  # samples that have left may come back
                store.shrink_roster(number, stored.only(absent))
            store.add_roster(roster)
    return np.array(roster.keys, "<i8")


def _build_roster(store: LabelStore, samples: Samples, dataset: str) -> Roster:
    fingerprints = fingerprint_samples(samples)
    origin = f"{Path(samples.table).as_posix()}#{samples.identifiers.part}"
    rosters = list(store.rosters().values())[::-1]  # the latest first
    same_name = [roster for roster in rosters if roster.dataset == dataset]
    if same_name and same_name[0].samples == fingerprints:
        return replace(same_name[0], origin=origin)

    renamed = [
        roster for roster in rosters if roster.origin == origin and roster.dataset != dataset
    ]
    related = same_name + renamed
    keys: dict[int, int] = {}  # by position
    for roster in related or rosters:
        # A key names a row within its own dataset. Two sites in one table may both count from 1.
        compared = fingerprints if roster.dataset == dataset else replace(fingerprints, key="")
        matches = match_samples(roster.samples, compared)
        if related or _is_same_data(roster.samples, len(matches)):
            _adopt(keys, {now: roster.keys[before] for before, now in matches.items()})
    claimed = {key for roster in rosters for key in roster.keys}
    if not same_name and (unclaimed := store.used_keys() - claimed):
        _adopt(keys, _first_format_keys(samples, dataset, unclaimed))

    # A file or a text is the same sample in any dataset. An id or a row of features need not be.
    reserved = set() if fingerprints.contents else claimed
    return Roster(dataset, origin, _fill_keys(samples, dataset, keys, reserved), fingerprints)


def _fill_keys(
    samples: Samples, dataset: str, kept: dict[int, int], reserved: set[int]
) -> list[int]:
    """Each sample's key: the one that it has kept, or else a new one that nothing else has."""
    taken = set(kept.values()) | reserved
    keys = []
    for index, key in enumerate(sample_keys(samples, dataset).tolist()):
        if index in kept:
            key = kept[index]
        else:
            while key in taken:
                key = derive_seed(0, dataset, str(key))
            taken.add(key)
        keys.append(key)
    return keys


def _adopt(keys: dict[int, int], offered: dict[int, int]) -> None:
    """Both are by position. No sample gets a second key, nor a key a second sample."""
    taken = set(keys.values())
    for index, key in offered.items():
        if index not in keys and key not in taken:
            keys[index] = key


def _is_same_data(stored: Fingerprints, n_matched: int) -> bool:
    """Two sites may both count their cases or files from 1, so it takes two columns that each
    tell many rows apart, or one that does and others that do so together."""
    if n_matched < _SAME_DATA * stored.count or not stored.cells or stored.paths or stored.key:
        return False
    most_varied = max(stored.cells, key=lambda name: len(set(stored.cells[name])))
    others = stored.rows([name for name in stored.cells if name != most_varied])
    return len(set(others)) > max(stored.count / 4, 10)


def _first_format_keys(samples: Samples, dataset: str, stored: set[int]) -> dict[int, int]:
    """A store of format 1 has no rosters, so its keys are worked out again."""
    for earlier in _earlier_readings(samples):
        keys = sample_keys(earlier, dataset).tolist()
        recognised = {index: key for index, key in enumerate(keys) if key in stored}
        if recognised:
            return recognised
    return {}


def _earlier_readings(samples: Samples) -> Iterator[Samples]:
    """As they are, and as they were before `columns.id` or a feature was added to the config, or
    when the key's column was the id."""
    earlier_ids: list[list[str] | None] = [samples.ids, None] if samples.ids else [None]
    if samples.identifiers.key:
        earlier_ids.append(list(map(samples.identifiers.key_of, range(len(samples)))))
    features = samples.features or samples.identifiers.features
    choices = [features]
    if len(features) <= _MAX_GUESSED_FEATURES:
        choices += [[name for name in features if name != added] for added in features]
        choices += [features[:count] for count in range(len(features) - 2, 0, -1)]
    for names, ids in product(choices, earlier_ids):
        if not samples.features:
            identifiers = replace(samples.identifiers, features=names)
            yield replace(samples, ids=ids, identifiers=identifiers)
        elif names:
            all_cells = map(samples.cells, range(len(samples)))
            rows = ([cells[name] for name in names] for cells in all_cells)
            sources = [json.dumps(row, ensure_ascii=False, separators=(",", ":")) for row in rows]
            yield replace(samples, ids=ids, features=names, sources=sources)
