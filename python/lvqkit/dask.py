"""Training and prediction on Dask arrays and frames. The partitions stay on the workers of the caller's client."""

import copy
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from sklearn.utils.multiclass import check_classification_targets

try:
    import distributed
    from dask.delayed import delayed
except ImportError as error:
    raise ImportError("lvqkit.dask needs Dask: pip install 'lvqkit[dask]'") from error

from . import _core
from ._base import Estimator
from ._frames import column_names
from ._inputs import Array
from ._partitions import Naming, Partition, answer_in_place, partition

__all__ = ["fit", "predict"]
E = TypeVar("E", bound=Estimator)


def _is_frame(collection: Any) -> bool:
    if not hasattr(collection, "to_delayed"):
        raise TypeError(f"X must be a Dask array or frame, not {type(collection).__name__}; use the estimator itself")
    return not hasattr(collection, "chunks")


def _is_numeric(dtype: Any) -> bool:
    """A column of objects may hold numbers, which only its cells can show."""
    return bool(dtype.kind in "iufb" or dtype == np.dtype(object))


def _blocks(collection: Any) -> Array:
    # Dask would optimise X and y each on its own. Each would then get its own shuffle, in which the order of the
    # rows is left to chance, and its own way of joining small Parquet parts.
    return np.ravel(np.array(collection.to_delayed(optimize_graph=False), object))


def _disk_shuffles(blocks: Array) -> set[str]:
    keys = dict(blocks[0].__dask_graph__())
    return {key[0] for key in keys if isinstance(key, tuple) and key[0].startswith("diskshuffle")}


def _alongside(X: Any, rows: Array, column: Any, name: str) -> Array:
    """The blocks of a column that has one value for each row of X."""
    if not hasattr(column, "to_delayed"):
        raise ValueError(f"{name} must be a Dask array or series, partitioned as X is")
    if not (_is_frame(X) or _is_frame(column) or np.isnan(X.shape[0] + column.shape[0])):
        column = column.rechunk({0: X.chunks[0]})
    blocks = _blocks(column)
    way_out = f"take X and {name} as columns of one frame, and neither persist them nor make arrays of them apart"
    if len(rows) != len(blocks):
        counts = f"X has {len(rows)} partitions and {name} has {len(blocks)}"
        raise ValueError(f"{counts}, but they must be partitioned alike; {way_out}")
    if _disk_shuffles(rows) != _disk_shuffles(blocks):
        raise ValueError(f"X and {name} are shuffled apart, so rows would get the wrong labels; {way_out}")
    return blocks


class _Cluster:
    """The partitions as futures. Dask keeps how each was made, and makes those of a lost worker again."""

    def __init__(self, X: Any, y: Any, client: Any, adjust: Any = None) -> None:
        self.client, self.has_centres = client or distributed.get_client(), adjust is not None
        X = X if _is_frame(X) else X.rechunk({1: -1})
        rows = _blocks(X)
        columns = [_alongside(X, rows, *named) for named in [(y, "y"), (adjust, "adjust")][: 1 + self.has_centres]]
        self.parts = self.client.compute([delayed(partition)(*blocks) for blocks in zip(rows, *columns, strict=True)])

    def balance(self) -> None:
        """Moves partitions from the busiest worker to the idlest, since every step waits for the slowest."""
        sizes, threads, holders = self.gather(Partition.size), self.client.nthreads(), self.client.who_has(self.parts)
        own: dict[str, list[int]] = {worker: [] for worker in threads}
        for at, part in enumerate(self.parts):
            own.get(next(iter(holders.get(part.key, ())), ""), []).append(at)

        def load(worker: str, more: int = 0) -> float:
            return float((sum(sizes[at] for at in own[worker]) + more) / threads[worker])

        moves = {}
        while own:
            busiest, idlest = max(own, key=load), min(own, key=load)
            smallest = min((at for at in own[busiest] if sizes[at]), key=sizes.__getitem__, default=None)
            if smallest is None or load(idlest, sizes[smallest]) >= load(busiest):
                break
            own[busiest].remove(smallest)
            own[idlest].append(smallest)
            moves[smallest] = idlest
        for at, worker in moves.items():
            self.parts[at] = self.client.submit(copy.copy, self.parts[at], workers=[worker], allow_other_workers=True)

    def submit(self, work: Callable[..., Any], *arguments: Any, parts: list[Any] | None = None) -> list[Any]:
        return [self.client.submit(work, part, *arguments, pure=False) for part in parts or self.parts]

    def gather(self, work: Callable[..., Any], *arguments: Any) -> list[Any]:
        """The results come in the order of the partitions, so that no sum depends on which worker was first."""
        return list(self.client.gather(self.submit(work, *arguments)))

    def classes(self) -> Array:
        found = self.gather(Partition.distinct_labels)
        classes: Array = np.unique(np.concatenate([labels for labels in found if len(labels)] or found))
        check_classification_targets(classes)
        return classes

    def asker(self, features: list[str], classes: Iterable[Any]) -> Callable[[bytes], list[bytes]]:
        """A function that carries one of the engine's messages to every partition, and returns their replies."""
        found = [part for part in self.gather(Partition.distinct_centres) if len(part)] if self.has_centres else []
        centres = np.unique(np.concatenate(found)) if found else None
        # As a future, the names travel to each worker once and not with every message.
        return partial(self.ask, self.client.submit(Naming, features, list(classes), centres, pure=False))

    def ask(self, naming: Any, message: bytes) -> list[bytes]:
        """Each worker gets one message for all its partitions, which is several times quicker than a task for each.

        A partition that is not reached so gets a task after all. Dask runs that once it has made the partition again.
        """
        keys = [part.key for part in self.parts]
        replies: dict[Any, bytes] = {}
        for of_worker in self.client.run(answer_in_place, keys, message, on_error="ignore").values():
            replies |= of_worker
        if missed := [part for part in self.parts if part.key not in replies]:
            late = self.client.gather(self.submit(Partition.answer, naming, message, parts=missed))
            replies |= zip((part.key for part in missed), late, strict=True)
        return [replies[key] for key in keys]

    def evaluator(self, model: _core.Model, features: list[str]) -> Callable[[Array], tuple[float, float, Array]]:
        """A function from the model's parameters to the cost, the accuracy and the gradient over all partitions."""
        return partial(_core.evaluate_on_cluster, model, self.asker(features, self.classes()))


def fit(estimator: E, X: Any, y: Any, *, client: Any = None, adjust: Any = None) -> E:
    """Fits the estimator in place, on all rows at each step, and returns it. `adjust` has each row's centre."""
    if _is_frame(X) and (others := [name for name, dtype in X.dtypes.items() if not _is_numeric(dtype)]):
        raise ValueError(f"the columns {others} hold no numbers; drop them, or encode them, as with get_dummies")
    if _is_frame(X) and getattr(adjust, "name", None) in list(X.columns):
        raise ValueError(f"`adjust` is the column {adjust.name!r}, which is also a feature; drop it from X")
    cluster = _Cluster(X, y, client, adjust)
    cluster.balance()
    earlier = estimator._model if estimator.warm_start and hasattr(estimator, "_model") else None
    estimator._forget()
    estimator._has_typed_columns, estimator._numbered_names = False, column_names(X._meta)
    estimator.n_features_in_ = X.shape[1]
    if hasattr(estimator, "feature_names_in_"):
        del estimator.feature_names_in_
    if _is_frame(X) and all(isinstance(name, str) for name in X.columns):
        estimator.feature_names_in_ = np.array(X.columns, object)
    features, classes = estimator._names(), cluster.classes()
    ask = cluster.asker(features, classes)
    model = _core.fit_on_cluster(estimator._settings(classes), features, cluster.has_centres, ask, earlier)
    return estimator._adopt(model, classes)


def _predict_block(block: Any, estimator: Estimator, block_id: tuple[int, ...] = (0,)) -> Array:
    try:
        return estimator.predict(block) if len(block) else estimator.classes_[:0]
    except ValueError as error:
        raise ValueError(f"in partition {block_id[0]}, whose rows are counted from 0: {error}") from None


def _predict_frame(frame: Any, estimator: Estimator, partition_info: dict[str, Any] | None = None) -> Any:
    import pandas

    classes = _predict_block(frame, estimator, (partition_info["number"] if partition_info else 0,))
    return pandas.Series(classes, frame.index, name="prediction")


def predict(estimator: Estimator, X: Any) -> Any:
    """Each row's class, lazily: a Dask array for an array, and a series for a frame."""
    if _is_frame(X):
        return X.map_partitions(_predict_frame, estimator, meta=_predict_frame(X._meta, estimator))
    return X.rechunk({1: -1}).map_blocks(_predict_block, estimator, drop_axis=1, meta=estimator.classes_[:0])
