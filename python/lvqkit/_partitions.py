"""What a worker does with one partition. Only sums, centres, hashes and gradients leave it."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from . import _core
from ._inputs import Array, labelled


@dataclass(frozen=True)
class Partition:
    x: Array
    y: Array
    weights: Array

    def share(self, model: _core.Model, features: list[str], parameters: Array) -> Array:
        """The weight, and the weighted sums of the cost, the accuracy and the gradient."""
        cost, accuracy, gradient = model.share(parameters, self.x, labelled(self.y, features, self.weights))
        sums: Array = self.weights.sum() * np.concatenate([[1, cost, accuracy], gradient])
        return sums

    def record(self, model: _core.Model, features: list[str], class_sizes: list[float]) -> tuple[Array, float]:
        """The rows that each prototype wins, and the weighted logarithm of this partition's τ."""
        distances = model.distances(self.x)
        temperature = model.temperature_on(self.x, labelled(self.y, features, self.weights), class_sizes)
        return np.bincount(distances.argmin(1), minlength=distances.shape[1]), self.weights.sum() * np.log(temperature)


def prepare(x: Any, y: Any) -> Partition:
    rows, labels = np.asarray(x), np.asarray(y).ravel()
    rows = rows if rows.dtype == np.float32 else rows.astype(float, copy=False)
    if len(rows) != len(labels):
        raise ValueError(
            f"a partition has {len(rows)} rows but {len(labels)} labels; X and y must be partitioned alike"
        )
    has_values = ~np.isnan(rows).all(1)
    return Partition(rows[has_values], labels[has_values], np.ones(has_values.sum()))


def census(part: Partition) -> tuple[Array, Array, Array]:
    """The classes, their counts, and each feature's smallest positive value."""
    classes, counts = np.unique(part.y, return_counts=True)
    return classes, counts, np.where(part.x > 0, part.x, np.inf).min(0, initial=np.inf)


def some_hashes(part: Partition) -> Array:
    """Of the first rows. The default steepness follows the number of distinct rows, but only up to some thousands."""
    return np.unique(np.array([zlib.crc32(row.tobytes()) for row in part.x[:20_000]], np.uint32))


def weigh(part: Partition, classes: Array, weights: Array) -> Partition:
    return Partition(part.x, part.y, weights[np.searchsorted(classes, part.y)])


def moments(part: Partition, unscaled: _core.Model) -> Array:
    """For each transformed feature: its cells' weight, mean, sum of squares about it, and range."""
    x = transformed(part, unscaled)
    weights = part.weights[:, None] * ~np.isnan(x)
    mean = np.nansum(weights * x, 0) / np.maximum(weights.sum(0), np.finfo(float).tiny)
    ends = np.fmin.reduce(x, 0, initial=np.inf), np.fmax.reduce(x, 0, initial=-np.inf)
    return np.array([weights.sum(0), mean, np.nansum(weights * (x - mean) ** 2, 0), *ends])


def transformed(part: Partition, preprocessor: _core.Model) -> Array:
    return np.where(np.isnan(part.x), np.nan, preprocessor.embed(part.x))


def sketch(part: Partition, preprocessor: _core.Model, mean: Array, centres: int, seed: int) -> tuple[Partition, Array]:
    """Weighted centres of each class, and rows that span what the partition's rows span about the mean."""
    x, rng = transformed(part, preprocessor), np.random.default_rng(seed)
    x = np.where(np.isnan(x), mean, x)
    found = []
    for label in np.unique(part.y):
        rows, weight = x[part.y == label], part.weights[part.y == label].sum()
        distinct = np.unique(rng.permutation(rows)[: 256 * centres], axis=0)
        if centres == 1 or len(distinct) == 1:
            found.append((rows.mean(0), label, weight))
        else:
            means = KMeans(min(centres, len(distinct)), n_init=1, max_iter=12, random_state=seed % 2**32).fit(distinct)
            shares = np.bincount(means.predict(rows), minlength=means.n_clusters) / len(rows)
            found += [
                (centre, label, weight * share) for centre, share in zip(means.cluster_centers_, shares, strict=True)
            ]
    return Partition(*map(np.array, zip(*found, strict=True))), np.linalg.qr(x - mean, mode="r") / np.sqrt(len(x))
