"""One partition on a worker. It hands the engine its rows, and the engine computes every reply."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas

from . import _core
from ._inputs import Array, aligned, plain, spelled


@dataclass(frozen=True)
class Naming:
    """The features and classes of the whole table. A partition may write a label in its own way, as 1.0 for 1."""

    features: list[str]
    classes: list[Any]
    centres: Array | None


@dataclass
class Partition:
    x: Array
    labels: Array
    """The distinct labels."""
    codes: Array
    """Each row's position among them."""
    centres: Array | None
    engine: _core.Worker | None = field(default=None, init=False)
    """It keeps the prepared rows. A partition that Dask has moved, spilled or made again has none yet."""

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"engine": None}

    def __sizeof__(self) -> int:
        """Dask plans its memory by this, so it counts the prepared copy of the rows that a fit adds."""
        return int(self.x.nbytes + 8 * self.x.size + 4 * self.codes.nbytes)

    def size(self) -> int:
        return len(self.x)

    def distinct_labels(self) -> Array:
        return self.labels

    def distinct_centres(self) -> Array:
        return np.unique([] if self.centres is None else self.centres)

    def answer(self, naming: Naming, message: bytes) -> bytes:
        if self.engine is None:
            labels = spelled(self.labels, naming.classes)
            centres = None if naming.centres is None else np.searchsorted(naming.centres, np.asarray(self.centres))
            self.engine = _core.Worker(_core.Data(self.codes, labels, naming.features, None, None, "{}", centres))
        return self.engine.answer(message, self.x)


async def answer_in_place(keys: list[Any], message: bytes, dask_worker: Any) -> dict[Any, bytes]:
    """The replies of those of the partitions that lie on this worker, and have their engines."""
    # A partition that is spilled to disk has lost its engine, so reading it here would only fill the memory.
    in_memory = getattr(dask_worker.data, "fast", dask_worker.data)
    held = {key: in_memory[key] for key in keys if key in in_memory}
    run = asyncio.get_running_loop().run_in_executor
    replies = {
        key: run(dask_worker.executor, part.engine.answer, message, part.x) for key, part in held.items() if part.engine
    }
    return dict(zip(replies, await asyncio.gather(*replies.values()), strict=True))


def in_order_of(x: Any, y: Any) -> Any:
    """The labels in the order of the rows. They can differ if each was shuffled and then kept on its own."""
    if not (hasattr(x, "iloc") and hasattr(y, "iloc")) or x.index.equals(y.index):
        return y
    if not x.index.sort_values().equals(y.index.sort_values()):
        return y
    if not x.index.is_unique:
        raise ValueError("the rows and labels of a partition are in different orders; take X and y from one frame")
    return y.loc[x.index]


def _column(x: Any, values: Any, what: str, name: str) -> Array:
    if len(x) != len(values):
        counts = f"a partition has {len(x)} rows but {len(values)} {what}"
        raise ValueError(f"{counts}; X and {name} must be partitioned alike")
    return np.asarray(plain(in_order_of(x, values))).ravel()


def partition(x: Any, y: Any, adjust: Any = None) -> Partition:
    labels = _column(x, y, "labels", "y")
    centres = None if adjust is None else _column(x, adjust, "centres", "adjust")
    if centres is not None and pandas.isna(centres).any():
        raise ValueError("`adjust` has a missing value; give every row its centre")
    # A frame with a nullable column gives objects, among which pandas' NA is no float.
    is_nullable = hasattr(x, "iloc") and not all(isinstance(dtype, np.dtype) for dtype in x.dtypes)
    rows = x.to_numpy(np.float64, na_value=np.nan) if is_nullable else np.asarray(x)
    rows = np.ascontiguousarray(rows, np.float32 if rows.dtype == np.float32 else np.float64)
    return Partition(aligned(rows), *np.unique(labels, return_inverse=True), centres)
