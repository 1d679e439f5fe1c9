"""What every estimator shares: scikit-learn's contract on top of the engine."""

import json
import numbers
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted, column_or_1d

from . import _core
from ._columns import ColumnReader
from ._formulas import DECLARING, NamedArray, declarations
from ._frames import as_names
from ._inputs import Array, as_classes, plain, row_weights, spelled, typed
from ._learned import LEARNED, read_only, refuse_change
from ._stream import SMALLEST_FIRST_BATCH, FirstRows

TINY = float(np.finfo(float).tiny)
OUR_NAMES = {"prototypes": "prototypes_per_class", "transform": "preprocess"}


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(ClassifierMixin, TransformerMixin, ColumnReader):  # type: ignore[misc]
    """A setting that is None has the command's default. `docs/python.md` lists them all."""

    _kind: ClassVar[str]
    _takes_batches: ClassVar[bool] = True
    _first_rows = None  # type: FirstRows | None
    _awaits_rows = False
    """Whether a stream has declared its classes, but may have had no row with a weight yet."""

    prototypes_per_class: int | Mapping[Any, int] | None = None
    init: "str | os.PathLike[str] | None" = None
    scale: str | None = None
    preprocess: str | Sequence[str] | None = None
    preprocess_columns: str | Sequence[str | float] | None = None
    impute: str | None = None
    class_weight: str | Mapping[Any, float] | None = None
    max_iter: int | None = None
    learning_rate: float | None = None
    validation: float | None = None
    patience: int | None = None
    tune: bool = False
    temperature_from: str | None = None
    precision: str | None = None
    random_state: int | np.random.RandomState | None = 0
    n_jobs: int | None = None
    warm_start: bool = False

    def __setattr__(self, name: str, value: Any) -> None:
        if name in LEARNED:
            refuse_change(name)
        super().__setattr__(name, value)
        if name == "n_jobs" and hasattr(self, "_model") and isinstance(value, numbers.Integral | None):
            self._model = self._model.with_threads(self._threads())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {name: read_only(state[name]) for name in LEARNED if name in state})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _forget(self) -> None:
        """So that a fit that fails leaves no old model behind the new columns."""
        self.__dict__.pop("_model", None)
        self._passes, self._is_loaded, self._first_rows = 0, False, None

    def _threads(self) -> int:
        """0 stands for all cores."""
        jobs = self.n_jobs or 0
        return jobs if jobs >= 0 else max((os.cpu_count() or 1) + 1 + jobs, 1)

    def _seed(self) -> int:
        if isinstance(self.random_state, numbers.Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _settings(self, classes: Iterable[Any] = ()) -> dict[str, Any]:
        given = {name: value for name, value in self.get_params(deep=False).items() if value is not None}
        given.pop("warm_start", None)
        arrays: list[NamedArray] = []
        for name, value in given.items():
            if name in DECLARING:
                given[name], more = declarations(value, classes)
                arrays += more
            elif name in ("constraints", "variant"):
                given[name] = [value] if isinstance(value, str) else value
            elif name == "preprocess" and isinstance(value, list | tuple):
                given[name] = ",".join(map(str, value)) or "none"
            elif name == "preprocess_columns":
                given[name] = [value] if isinstance(value, str) else as_names(value)
            elif name == "device":
                # PyTorch is optional, and slow to import.
                from .torch._device import Rows, usable

                given[name] = partial(Rows, usable(value))
            elif isinstance(value, Mapping):
                given[name] = dict(zip(spelled(value, classes), value.values(), strict=True))
        if (
            self.init is not None
            and os.path.isfile(self.init)
            and self.init not in ("kmeans", "mean", "sample", "random", "relational")
        ):
            with open(self.init, encoding="utf-8") as file:
                given["init"] = _core.Model(file.read(), 1)
        return given | {"model": self._kind, "arrays": arrays, "random_state": self._seed(), "n_jobs": self._threads()}

    def _adopt(self, model: _core.Model, classes: Array) -> Self:
        """Takes a model. A starting model may have brought more classes than these."""
        learned = model.learned()
        if more := sorted(set(learned["classes"]) - set(map(str, classes))):
            classes = np.unique([*classes, *(more if isinstance(classes[0], str) else typed(more))])
        places = {str(label): at for at, label in enumerate(classes)}
        columns = {name: j for j, name in enumerate(self._names())}
        self._model, self._places = model, np.array([places[name] for name in learned["classes"]])
        self._features = learned["features"]
        sources = self._features if self._is_loaded else model.sources()
        self._kept = [columns[name] for name in sources]
        per_metric = slice(None) if learned["is_local"] else 0
        attributes = {
            "classes_": classes,
            "prototypes_": learned["prototypes"],
            "prototype_classes_": classes[self._places[learned["prototype_classes"]]],
            "relevances_": learned["relevances"][per_metric] if len(learned["relevances"]) else None,
            "omega_": np.array(learned["omega"])[per_metric] if learned["omega"] else None,
            "params_": dict(learned["params"]),
            "warps_": json.loads(learned["warps"]),
            "temperature_": learned["temperature"],
            "support_": np.isin(np.arange(self.n_features_in_), self._kept),
        }
        self.__dict__.update({name: read_only(value) for name, value in attributes.items()})
        training = json.loads(learned["training"]) or {}
        self.history_ = {name: np.array(values) for name, values in training.get("history", {}).items()}
        self.n_iter_, tuned = training.get("epochs", 0), json.loads(learned["tuned"])
        self.tuned_ = tuned and {
            OUR_NAMES.get(name, name): value for name, value in tuned.items() if name != "model" and value is not None
        }
        return self

    @property
    def features_(self) -> Array:
        """The names of the model's features, in the order of the columns of `prototypes_`."""
        check_is_fitted(self)
        return np.array(self._features, object)

    @property
    def feature_importances_(self) -> Array:
        """The relevance of each column of X: 0 if it is no feature, and for a category the sum over its values."""
        check_is_fitted(self)
        if self.relevances_ is None:
            raise AttributeError(f"{type(self).__name__} learns no relevances, and so has no feature_importances_")
        return np.bincount(self._kept, np.atleast_2d(self.relevances_).mean(axis=0), self.n_features_in_)

    def _rows(self, X: Any) -> Array:
        """The rows to be scored, with a warning for whatever makes their results less sure."""
        x = self._own_features(X)
        for notice in self._model.notices(x):
            warnings.warn(notice, UserWarning, stacklevel=3)
        return x

    def _classed(self, codes: Array) -> Array:
        if (codes < 0).any():
            fault = "has every feature missing, or is blank or flat under `preprocess`"
            raise ValueError(f"the row at index {np.argmax(codes < 0)} {fault}, so it gets no class")
        places: Array = self._places[codes]
        return places

    def _by_class(self, values: Array) -> Array:
        """Columns in the model's order, as columns in that of `classes_`."""
        ordered = np.zeros((len(values), len(self.classes_)))
        ordered[:, self._places] = values
        return ordered

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        adjust: ArrayLike | None = None,
    ) -> Self:
        """NaN marks a missing cell. No inner split of the rows parts one of the `groups`.

        `adjust` has each row's centre or batch, whose effect is kept out of the metric. New rows need none.
        """
        if self.warm_start and hasattr(self, "_model"):
            rows = self._further_rows(X, y)
            data, self._first_rows = rows.data(sample_weight, groups, self.classes_, adjust), None
            tuned, model = self.tuned_, _core.fit(self._settings(self.classes_), rows.x, data, self._model)
            self._adopt(model, self.classes_).tuned_ = tuned
            return self
        self._forget()
        rows = self._training_rows(X, y)
        classes, data = np.unique(rows.labels), rows.data(sample_weight, groups, centres=adjust)
        return self._adopt(_core.fit(self._settings(classes), rows.x, data, None), classes)

    @available_if(lambda self: self._takes_batches)  # type: ignore[untyped-decorator]  # scikit-learn has no types.
    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """One pass of a mini-batch optimizer, `sgd` by default, with the scaling of the first rows."""
        is_first = not hasattr(self, "_model")
        labels = self._batch_labels(y, classes, is_first)
        weights, trained = self._batch_weights(labels, sample_weight)
        if not weights.any():
            return self
        first_rows = self._first_rows if not is_first else None
        if first_rows or (is_first and len(labels) < SMALLEST_FIRST_BATCH):
            first_rows = FirstRows(X, labels, weights).after(first_rows)
            X, labels, weights, is_first = first_rows.X, first_rows.labels, first_rows.weights, True
        is_provisional = first_rows is not None and not first_rows.are_enough(len(trained))
        if is_first:
            self._forget()
        rows = self._training_rows(X, labels, warns=not is_provisional) if is_first else self._further_rows(X, labels)
        stream = {
            "classes": [str(label) for label in trained],
            "model": None if is_first else self._model,
            "batches": self._passes,
            "is_provisional": is_provisional,
        }
        data = rows.data(None if (weights == 1).all() else weights, None, self.classes_)
        self._adopt(_core.fit_batch(self._settings(self.classes_), rows.x, data, stream), self.classes_)
        self._passes, self._first_rows = (0, first_rows) if is_provisional else (self._passes + 1, None)
        return self

    def _batch_labels(self, y: ArrayLike, classes: ArrayLike | None, is_first: bool) -> Array:
        """The labels as the stream's classes, which its first call declares."""
        labels = column_or_1d(plain(y), warn=True)
        if is_first and (classes is not None or not self._awaits_rows):
            self.__dict__["classes_"] = np.unique(labels) if classes is None else unique_labels(classes)
        self._awaits_rows = is_first and classes is not None
        if (as_declared := as_classes(labels, self.classes_)) is None:
            unknown = sorted(set(spelled(set(labels), self.classes_)) - set(map(str, self.classes_)))
            raise ValueError(f"the labels {unknown} are not among the `classes` of the first call")
        return as_declared

    def _batch_weights(self, labels: Array, sample_weight: ArrayLike | None) -> tuple[Array, Array]:
        """Each row's weight, which is 0 if its class weighs nothing, and the other classes."""
        by_class = self.class_weight if isinstance(self.class_weight, Mapping) else {}
        weightless = spelled([label for label, weight in by_class.items() if weight == 0], self.classes_)
        trained = self.classes_[[str(label) not in weightless for label in self.classes_]]
        weights = row_weights(1 if sample_weight is None else sample_weight, len(labels))
        weights = np.where(np.isin(labels, trained), weights, 0)
        is_weighted = self.class_weight == "balanced" or set(by_class.values()) - {0, 1} or set(weights[:1]) - {0, 1}
        if len(labels) == 1 and is_weighted:
            warnings.warn(
                "weights count only against the other rows of a batch, and it has none", UserWarning, stacklevel=3
            )
        return weights, trained

    def predict(self, X: ArrayLike) -> Array:
        x = self._rows(X)
        labels: Array = self.classes_[self._classed(self._model.classify(x))]
        return labels

    def predict_proba(self, X: ArrayLike) -> Array:
        x = self._rows(X)
        codes, probabilities = self._model.assess(x)
        self._classed(codes)
        return self._by_class(probabilities)

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """A probability too small for a float gives about −708, and not −inf."""
        logarithms: Array = np.log(np.maximum(self.predict_proba(X), TINY))
        return logarithms

    def decision_function(self, X: ArrayLike) -> Array:
        """The logarithm of each probability; for two classes, the log-odds of the second.

        If a specificity was calibrated, the odds are measured from its threshold, so that their sign is the prediction.
        """
        x = self._rows(X)
        codes, probabilities = self._model.assess(x)
        predicted, scores = self._classed(codes), np.log(np.maximum(self._by_class(probabilities), TINY))
        if border := self._model.border():
            positive, threshold = border
            scores[:, self._places[positive]] -= np.log(max(threshold, TINY)) - np.log(max(1 - threshold, TINY))
        if len(self.classes_) > 2:
            return np.asarray(scores)
        # On the border itself, rounding must not give the other sign.
        odds = scores[:, 1] - scores[:, 0]
        return np.asarray(np.where(predicted == 1, np.maximum(odds, TINY), np.minimum(odds, 0)))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy. A label counts as its class in any spelling, such as True for "TRUE"."""
        check_is_fitted(self)
        labels = as_classes(np.asarray(plain(y)), self.classes_)
        return float(super().score(X, plain(y) if labels is None else labels, sample_weight))

    def transform(self, X: ArrayLike) -> Array:
        """The rows where the metric is Euclidean, leading axis first. Models without one Ω give the distances."""
        x = self._rows(X)
        return self._model.embed(x)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        check_is_fitted(self)
        if input_features is not None and np.size(input_features) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to number of features ({self.n_features_in_})")
        if (
            input_features is not None
            and hasattr(self, "feature_names_in_")
            and not np.array_equal(input_features, self.feature_names_in_)
        ):
            raise ValueError("input_features is not equal to feature_names_in_")
        width = self._model.embed(np.empty((0, len(self._kept)))).shape[1]
        return np.array([f"{type(self).__name__.lower()}{axis}" for axis in range(width)], object)

    def distances(self, X: ArrayLike) -> Array:
        """From each row to each prototype."""
        x = self._rows(X)
        return self._model.distances(x)

    def save(self, path: "str | os.PathLike[str]") -> None:
        """Writes the command's model file."""
        check_is_fitted(self)
        self._model.save(path)

    def export(
        self, path: "str | os.PathLike[str]", *, precision: str = "f64", without_abstention: bool = False
    ) -> None:
        """Writes what the ending says: `.onnx` for a graph, `.c` for a C99 file, or `.html` for a calculator page."""
        check_is_fitted(self)
        Path(path).write_bytes(self._model.export(path, precision, without_abstention))

    def to_onnx(
        self, path: "str | os.PathLike[str] | None" = None, *, precision: str = "f64", without_abstention: bool = False
    ) -> bytes:
        """The graph of `lvq export`, also written to `path` if one is given. Its labels are text."""
        check_is_fitted(self)
        graph = self._model.export("model.onnx", precision, without_abstention)
        if path is not None:
            with open(path, "wb") as file:
                file.write(graph)
        return graph
