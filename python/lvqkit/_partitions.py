"""One partition on a worker. It hands the engine its rows, and the engine computes every reply."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core
from ._inputs import Array, aligned, spelled


@dataclass(frozen=True)
class Naming:
    """The features and classes of the whole table. A partition may write a label in its own way, as 1.0 for 1."""

    features: list[str]
    classes: list[Any]


@dataclass(frozen=True)
class Partition:
    x: Array
    labels: Array
    """The distinct labels."""
    codes: Array
    """Each row's position among them."""

    def distinct_labels(self) -> Array:
        return self.labels

    def answer(self, naming: Naming, message: bytes) -> bytes:
        data = _core.Data(self.codes, spelled(self.labels, naming.classes), naming.features, None, None)
        return _core.answer(message, self.x, data)


def partition(x: Any, y: Any) -> Partition:
    rows, labels = np.asarray(x), np.asarray(y).ravel()
    if len(rows) != len(labels):
        raise ValueError(
            f"a partition has {len(rows)} rows but {len(labels)} labels; X and y must be partitioned alike"
        )
    rows = np.ascontiguousarray(rows, np.float32 if rows.dtype == np.float32 else np.float64)
    return Partition(aligned(rows), *np.unique(labels, return_inverse=True))
