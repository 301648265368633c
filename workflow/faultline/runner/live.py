"""A model that lives in the caller's Python: its predictions are made here, and audited as a log.

They are made anew on every call, and the workflow goes by their content. So no result outlives
the model that it came from.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from faultline.config.datasets import Dataset
from faultline.data.datasets import read_samples
from faultline.data.features import read_numeric_feature
from faultline.data.joins import TableReader
from faultline.data.numbers import currencies
from faultline.data.samples import Samples
from faultline.errors import FaultlineError, listing
from faultline.parallel import batches

Keys = dict[str, Any]  # a section of the config, as in its YAML
Batch: TypeAlias = pd.DataFrame | list[Any]

_ROWS_PER_BATCH = 4096
_SAMPLES_PER_BATCH = 32
_OUTPUT = "output"  # the column that holds what a callable returned for a sample


def is_live(model: object) -> bool:
    return callable(model) or hasattr(model, "predict")


@dataclass(frozen=True)
class LiveModel:
    name: str
    model: Any  # a fitted scikit-learn estimator, or a function from a batch to its scores
    keys: Keys  # the others of its section in the config

    @staticmethod
    def of(name: str, section: object) -> "LiveModel | None":
        """From a model's section, which is the model itself or has it under `predict`."""
        if not isinstance(section, Mapping):
            return LiveModel(name, section, {}) if is_live(section) else None
        if "predict" not in section:
            return None
        keys = dict(section)
        model = keys.pop("predict")
        if not is_live(model):
            raise FaultlineError(
                f"models.{name}.predict is a {type(model).__name__}. Give a fitted estimator or a "
                "function, in a call of `faultline.audit`."
            )
        return LiveModel(name, model, keys)

    @property
    def is_estimator(self) -> bool:
        """A transformers pipeline has `predict` too, but cannot be fitted."""
        return hasattr(self.model, "predict") and (
            hasattr(self.model, "get_params") or not callable(self.model)
        )

    @property
    def features(self) -> list[str]:
        """The columns that it reads, in its own order, if that is known."""
        fitted_on = getattr(self.model, "feature_names_in_", []) if self.is_estimator else []
        return list(map(str, fitted_on)) or list(self.keys.get("features", []))

    def section(self) -> Keys:
        """Its section of the config, as that of a log. `predict` completes `predictions`."""
        keys = {key: value for key, value in self.keys.items() if key not in ("features", "batch")}
        folder = f"{{results}}/_predictions/{self.name}"
        predictions = {"scores": [_OUTPUT], **keys.get("predictions", {}), "folder": folder}
        return keys | {"classes": self._classes(), "predictions": predictions}

    def _classes(self) -> object:
        given = self.keys.get("classes")
        if not self.is_estimator:
            return given or []
        if not hasattr(self.model, "classes_"):
            raise FaultlineError(f"models.{self.name} has no `classes_`. Fit the classifier first.")
        if not given:
            return list(map(str, self.model.classes_))
        if len(given) != len(self.model.classes_):
            raise FaultlineError(
                f"models.{self.name}.classes has {len(given)} names, and the estimator has "
                f"{len(self.model.classes_)} classes. Remove the key, or name them all."
            )
        return given

    def predict(self, samples: Batch, classes: list[str]) -> tuple[pd.DataFrame, Keys]:
        """A row for each sample, and the keys of `predictions` that describe those columns."""
        is_table = isinstance(samples, pd.DataFrame)
        size = self.keys.get("batch") or (_ROWS_PER_BATCH if is_table else _SAMPLES_PER_BATCH)
        call = self._call_estimator if self.is_estimator else self._call_function
        frames = []
        for part in batches(len(samples), int(size)):
            batch = samples[part]
            frame = call(batch, classes)
            if len(frame) != len(batch):
                raise FaultlineError(
                    f"models.{self.name} gave {len(frame)} result(s) for {len(batch)} samples. "
                    "Return a row of scores for each."
                )
            frames.append(frame)
        table = pd.concat(frames, ignore_index=True)
        return table, self._describe_columns(list(table.columns))

    def _describe_columns(self, columns: list[str]) -> Keys:
        keys: Keys = {"scores": [name for name in columns if name not in ("label", "confidence")]}
        keys |= {name: name for name in ("label", "confidence") if name in columns}
        if "margin" in columns:
            keys["positive_from"] = 0
        return keys

    def _call_estimator(self, batch: Batch, classes: list[str]) -> pd.DataFrame:
        """Its own `predict` is the decision, as a tuned threshold needs."""
        if isinstance(batch, pd.DataFrame) and not hasattr(self.model, "feature_names_in_"):
            batch = batch.to_numpy()
        fitted = list(map(str, self.model.classes_))
        # Given in another order, they are still the estimator's. Otherwise they rename its classes.
        names = fitted if sorted(fitted) == sorted(classes) else classes
        columns = {}
        if hasattr(self.model, "predict_proba"):
            y_proba = np.asarray(self.model.predict_proba(batch), float)
            columns = {
                f"score {i}": y_proba[:, names.index(name)] for i, name in enumerate(classes)
            }
        elif hasattr(self.model, "decision_function") and len(classes) == 2:
            sign = 1 if names == classes else -1
            columns = {"margin": sign * np.asarray(self.model.decision_function(batch), float)}
        if "threshold" not in self.keys or not columns:
            name_of = dict(zip(fitted, names, strict=True))
            y_pred = np.asarray(self.model.predict(batch)).ravel()
            columns["label"] = np.array([name_of[str(label)] for label in y_pred])
        return pd.DataFrame(columns)

    def _call_function(self, batch: Batch, classes: list[str]) -> pd.DataFrame:
        output = self.model(batch)
        output = getattr(output, "logits", output)  # as a transformers model returns them
        if hasattr(output, "detach"):  # a torch tensor
            output = output.detach().cpu().double().numpy()
        first = output[0] if isinstance(output, list) and output else None
        if isinstance(first[0] if isinstance(first, list) and first else first, dict):
            return self._from_named_scores(output, len(classes))
        values = np.asarray(output)
        is_class = values.ndim == 1 and values.dtype.kind in "OUSiub"
        if is_class:
            return pd.DataFrame({"label": self._name_classes(values, classes)})
        if values.ndim not in (1, 2) or values.dtype.kind not in "fiub":
            raise FaultlineError(
                f"models.{self.name} gave {values.dtype} of shape {values.shape}. Return scores of "
                "shape (n_samples, n_classes), or one number a sample for two classes."
            )
        scores = values.reshape(len(values), -1).astype(float)
        return pd.DataFrame(scores).add_prefix("score ")

    def _name_classes(self, y_pred: np.ndarray, classes: list[str]) -> list[str]:
        """Whole numbers are positions, unless they are the classes' names."""
        names = [str(label) for label in y_pred.tolist()]
        if y_pred.dtype.kind not in "iub" or set(names) <= set(classes):
            return names
        by_position = dict(enumerate(classes))
        return [by_position.get(int(label), str(label)) for label in y_pred]

    def _from_named_scores(self, output: list[Any], n_classes: int) -> pd.DataFrame:
        """As a transformers pipeline gives them: the likeliest class, or a list of classes."""
        entries = [entry if isinstance(entry, list) else [entry] for entry in output]
        if "score" not in entries[0][0] or len(entries[0]) == n_classes:
            return pd.DataFrame({_OUTPUT: [json.dumps(each, default=float) for each in entries]})
        top = [max(each, key=lambda entry: entry["score"]) for each in entries]
        return pd.DataFrame(top)[["label", "score"]].rename(columns={"score": "confidence"})

    def inputs(self, dataset: Dataset, samples: Samples, frame: pd.DataFrame | None) -> Batch:
        """What it is called with: texts, paths of files, or else a table of features.

        `frame` is the DataFrame that the dataset's table was saved from, if it was.
        """
        columns = dataset.columns
        if not self.features and any(samples.sources) and not columns.tabular:
            if len(columns.texts) < 2:
                return samples.sources
            table = TableReader(dataset).read(columns.texts).with_rows(samples.rows)
            return list(zip(*table.columns.values(), strict=True))

        names = self.features or columns.features
        if not names:
            raise FaultlineError(
                f"{samples.table} has nothing to call models.{self.name} with. Set the dataset's "
                "`columns.features`, `columns.text` or `columns.path`."
            )
        if self.is_estimator and not self.features and len(names) > 1:
            raise FaultlineError(
                f"models.{self.name} was fitted without column names, and in another order its "
                f"predictions would be wrong. List {listing(names)} as its key `features`, in the "
                "order that it was fitted on."
            )
        return _feature_table(dataset, names, samples, frame)


def _feature_table(
    dataset: Dataset, names: list[str], samples: Samples, frame: pd.DataFrame | None
) -> pd.DataFrame:
    """A DataFrame keeps its own types. From a file, numbers are numbers and the rest is text."""
    table = TableReader(dataset).read(names)
    if frame is not None and len(frame) == len(table.rows):
        by_name = {str(name): name for name in frame.columns}
        if by_name.keys() >= set(names):
            positions = np.searchsorted(table.rows, samples.rows)
            return frame[[by_name[name] for name in names]].iloc[positions].reset_index(drop=True)

    table = table.with_rows(samples.rows)
    as_amounts = dataset.model_copy(deep=True)
    as_amounts.columns.categories = []  # the model was fitted on the codes as numbers
    features = {}
    for name in names:
        # pandas reads "$5" as text, so the model was most likely fitted on that.
        is_text = bool(currencies(set(table.columns[name])))
        numbers = None if is_text else read_numeric_feature(table, as_amounts, name)
        cells = pd.Series(table.columns[name]).replace("", np.nan)
        if numbers is not None:
            is_whole = all(cell.lstrip("-").isdecimal() for cell in set(table.columns[name]))
            cells = pd.Series(numbers.astype(int) if is_whole else numbers)
        elif set(cells) <= {"True", "False"}:
            cells = cells == "True"
        features[name] = cells
    return pd.DataFrame(features)


def predict_dataset(
    model: LiveModel, classes: list[str], dataset: Dataset, frame: pd.DataFrame | None
) -> tuple[pd.DataFrame, Keys]:
    """The file of predictions for one dataset, and the keys that describe it."""
    samples = read_samples(dataset, files=False)
    table, keys = model.predict(model.inputs(dataset, samples, frame), classes)
    table.insert(0, "row", samples.rows)
    return table, keys
