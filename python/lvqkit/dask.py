"""Training and prediction on Dask arrays and frames. The partitions stay on the workers of the caller's client."""

import json
import warnings
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from sklearn.utils.multiclass import check_classification_targets

try:
    import distributed
    from dask.delayed import delayed
except ImportError as error:
    raise ImportError("lvqkit.dask needs Dask: pip install 'lvqkit[dask]'") from error

from . import _core, _partitions
from ._base import Estimator
from ._inputs import Array, labelled

__all__ = ["fit", "predict"]
E = TypeVar("E", bound=Estimator)


def _is_frame(collection: Any) -> bool:
    return not hasattr(collection, "chunks")


class _Cluster:
    """The partitions as futures. They keep their recipes, so a lost worker's are made again."""

    def __init__(self, X: Any, y: Any, client: Any) -> None:
        self.client = client or distributed.get_client()
        if not _is_frame(X):
            X = X.rechunk({1: -1})
            y = y if _is_frame(y) or np.isnan(X.shape[0] + y.shape[0]) else y.rechunk({0: X.chunks[0]})
        rows, labels = (np.ravel(np.array(part.to_delayed(), object)) for part in (X, y))
        if len(rows) != len(labels):
            raise ValueError(f"X has {len(rows)} partitions and y has {len(labels)}; they must be partitioned alike")
        self.parts = self.client.compute(
            [delayed(_partitions.prepare)(*pair) for pair in zip(rows, labels, strict=True)]
        )

    def submit(self, work: Callable[..., Any], *arguments: Any) -> list[Any]:
        return [self.client.submit(work, part, *arguments, pure=False) for part in self.parts]

    def gather(self, work: Callable[..., Any], *arguments: Any) -> list[Any]:
        """In the order of the partitions, so that no sum depends on which worker was first."""
        return list(self.client.gather(self.submit(work, *arguments)))

    def evaluator(self, model: _core.Model, features: list[str]) -> Callable[[Array], tuple[float, float, Array]]:
        shape = self.client.submit(_core.Model, model.to_json(), 1, pure=False)
        names: Any = self.client.submit(list, features, pure=False)

        def evaluate(parameters: Array) -> tuple[float, float, Array]:
            sums = np.sum(self.gather(_partitions.Partition.share, shape, names, parameters), 0)
            return sums[1] / sums[0], sums[2] / sums[0], sums[3:] / sums[0]

        return evaluate


def _preprocessor(features: list[str], keys: Mapping[str, Any]) -> _core.Model:
    """A model that does nothing but the engine's own transform and scaling."""
    blank = {"format": "lvqkit", "version": 1, "model": "lvq1", "features": features, "classes": ["a", "b"]}
    return _core.Model(
        json.dumps({**blank, "prototype_classes": ["a", "b"], "prototypes": [[0] * len(features)] * 2, **keys}), 1
    )


def _class_weights(given: Any, classes: Array, counts: Array) -> Array:
    if isinstance(given, Mapping):
        if unknown := sorted(set(given) - set(map(str, classes))):
            message = f"`class_weight` names {unknown}, but the classes are {classes.tolist()}"
            if len(unknown) == len(given):
                raise ValueError(message)
            warnings.warn(message, stacklevel=3)
        return np.array([given.get(str(label), 1.0) for label in classes], float)
    return np.asarray(counts.sum() / counts / len(counts) if given == "balanced" else np.ones(len(classes)))


def _scaling(cluster: _Cluster, unscaled: _core.Model, scale: str) -> tuple[dict[str, Any], Array, tuple[float, float]]:
    """The model file's scaling, and the mean of the scaled rows with their typical spread and greatest length."""
    weights, means, squares, lows, highs = np.stack(cluster.gather(_partitions.moments, unscaled), 1)
    total, low, high = np.maximum(weights.sum(0), np.finfo(float).tiny), lows.min(0), highs.max(0)
    varies, low = low < high, np.where(np.isfinite(low), low, 0)
    mean = np.where(varies, (weights * means).sum(0) / total, low)
    deviation = np.sqrt((squares + weights * (means - mean) ** 2).sum(0) / total)
    offset, spread = {"minmax": (low, high - low), "none": (0 * mean, 1 + 0 * mean)}.get(scale, (mean, deviation))
    spread = np.where(varies, spread, 1)
    keys = {} if scale == "none" else {"scaling": {"offset": offset.tolist(), "scale": spread.tolist()}}
    typical = float(np.sqrt(np.mean((deviation / spread)[varies] ** 2)) if varies.any() else 1)
    farthest = np.where(varies, np.maximum(abs(low - offset), abs(high - offset)), 0) / spread
    return keys, (mean - offset) / spread, (typical, float(np.linalg.norm(farthest)))


def _start(
    cluster: _Cluster, settings: dict[str, Any], features: list[str], keys: dict[str, Any], mean: Array
) -> _core.Model:
    """The engine's own start, on the partitions' weighted centres. Nearly weightless rows give it their span."""
    counts = settings.get("prototypes_per_class", 1)
    most = max(counts.values()) if isinstance(counts, Mapping) else counts
    centres = 4 * most if most > 1 else 1
    sketches = cluster.gather(
        _partitions.sketch, _preprocessor(features, keys), mean, centres, settings["random_state"]
    )
    span = mean + np.linalg.qr(np.concatenate([rows for _, rows in sketches]), mode="r")
    x, y, weights = (np.concatenate([getattr(part, name) for part, _ in sketches]) for name in ("x", "y", "weights"))
    data = labelled(
        np.concatenate([y, y[:1].repeat(len(span))]),
        features,
        np.r_[weights, np.full(len(span), 1e-7 * weights.sum() / len(span))],
    )
    plain = {
        name: value
        for name, value in settings.items()
        if name not in ("preprocess", "class_weight", "validation", "patience", "select", "tune")
    }
    with warnings.catch_warnings():
        # These would be about the centres, not about the user's rows.
        warnings.simplefilter("ignore")
        start = _core.fit(plain | {"scale": "none", "max_iter": 0}, np.concatenate([x, span]), data)
    return _core.Model(json.dumps(json.loads(start.to_json()) | keys), 1)


def fit(estimator: E, X: Any, y: Any, *, client: Any = None) -> E:
    """Fits the estimator in place, on all rows at each step, and returns it."""
    settings, cluster = estimator._settings(), _Cluster(X, y, client)
    if settings.get("preprocess") == "asinh":
        raise ValueError("training on partitions takes no `preprocess` asinh, which needs quartiles; transform X first")
    if settings.get("distance") in ("mahalanobis", "kernel") or isinstance(settings.get("init"), _core.Model):
        raise ValueError(
            "training on partitions takes no `init` file, and no `distance` that is estimated from the rows"
        )
    estimator._forget()
    estimator.n_features_in_ = X.shape[1]
    if hasattr(estimator, "feature_names_in_"):
        del estimator.feature_names_in_
    if _is_frame(X) and all(isinstance(name, str) for name in X.columns):
        estimator.feature_names_in_ = np.array(X.columns, object)
    features = estimator._names()

    labels, numbers, smallest = zip(*cluster.gather(_partitions.census), strict=True)
    classes, places = np.unique(np.concatenate(labels), return_inverse=True)
    check_classification_targets(classes)
    counts = np.bincount(places, np.concatenate(numbers))
    settings |= {name: value for name, value in estimator._settings(classes).items() if isinstance(value, Mapping)}
    weights = _class_weights(settings.get("class_weight"), classes, counts)
    cluster.parts = [
        part
        for part, found in zip(cluster.submit(_partitions.weigh, classes, weights), labels, strict=True)
        if len(found)
    ]

    keys: dict[str, Any] = {"transform": settings["preprocess"]} if "preprocess" in settings else {}
    if keys.get("transform") == "log":
        keys["log_floor"] = np.nan_to_num(np.min(smallest, 0) / 2, posinf=1).tolist()
    scaling, mean, extent = _scaling(cluster, _preprocessor(features, keys), settings.get("scale", "zscore"))
    distinct = len(np.unique(np.concatenate(cluster.gather(_partitions.some_hashes))))
    start = _start(cluster, settings | {"stands_for": distinct}, features, keys | scaling, mean)
    trained = _core.fit_remote(settings, start, extent, cluster.evaluator(start, features))

    file, sizes = json.loads(trained.to_json()), dict(zip(map(str, classes), counts, strict=True))
    records = cluster.gather(_partitions.Partition.record, trained, features, [sizes[name] for name in file["classes"]])
    file["temperature"] = np.exp(sum(logarithm for _, logarithm in records) / (weights @ counts))
    file["training"] |= {"rows": int(counts.sum()), "wins": np.sum([wins for wins, _ in records], 0).tolist()}
    return estimator._adopt(_core.Model(json.dumps(file), estimator._threads()), classes)


def _predict_block(block: Any, estimator: Estimator) -> Array:
    return estimator.predict(block) if len(block) else estimator.classes_[:0]


def _predict_frame(frame: Any, estimator: Estimator) -> Any:
    import pandas

    return pandas.Series(_predict_block(frame, estimator), frame.index, name="prediction")


def predict(estimator: Estimator, X: Any) -> Any:
    """Each row's class, lazily: a Dask array for an array, and a series for a frame."""
    if _is_frame(X):
        return X.map_partitions(_predict_frame, estimator, meta=_predict_frame(X._meta, estimator))
    return X.rechunk({1: -1}).map_blocks(_predict_block, estimator, drop_axis=1, meta=estimator.classes_[:0])
