"""What each contender offers to the worker. These files run in the contenders' own environments."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Predict = Callable[[Array], Array]
STEEPNESS = 10.0


@dataclass
class Problem:
    """Standardised rows in the precision asked for, and the model's shape with numbers to time it at."""

    x: Array
    y: Array
    kind: str
    per_class: int
    w: Array
    omega: Array

    @property
    def rank(self) -> int:
        return int(self.omega.shape[1])

    @property
    def classes(self) -> Array:
        return np.arange(len(self.w)) // self.per_class

    def kmeans(self) -> Array:
        """The start that every peer gets, since it is better than their own."""
        from sklearn.cluster import KMeans

        means = KMeans(self.per_class, n_init=1, max_iter=12, random_state=0)
        of_classes = (self.x[self.y == c][: 256 * self.per_class] for c in range(self.y.max() + 1))
        return np.concatenate([means.fit(rows).cluster_centers_ for rows in of_classes])

    def principal_axes(self) -> Array:
        """One Ω of unit norm."""
        n = self.x.shape[1]
        axes = np.eye(n) if self.rank == n else np.linalg.eigh(np.cov(self.x[:5000].T))[1][:, ::-1].T[: self.rank]
        return np.array(axes / np.sqrt(self.rank), self.x.dtype)

    def few_rows(self) -> tuple[Array, Array]:
        rows = np.concatenate([np.flatnonzero(self.y == c)[: self.per_class + 1] for c in range(self.y.max() + 1)])
        return self.x[rows], self.y[rows]


class Contender:
    #: The ways to train that are tried; the quickest counts.
    recipes: tuple[str, ...] = ("lbfgs",)
    #: The effort is doubled up to this, until a fit reaches the accuracy.
    most_epochs = 1024
    #: Seconds spent compiling so far.
    compiling = 0.0
    #: Whether a first fit of each length compiles, so that it is timed on a second.
    compiles = False

    def epoch(self, problem: Problem) -> float:
        """Seconds for the cost and the gradient of all rows."""
        raise NotImplementedError

    def variant_epoch(self, problem: Problem, name: str) -> float:
        """The same for a variant of the catalogue."""
        raise NotImplementedError

    def predictor(self, problem: Problem) -> Predict:
        raise NotImplementedError

    def fitter(self, problem: Problem, recipe: str, epochs: int) -> Callable[[], Predict]:
        raise NotImplementedError

    def with_defaults(self, x: Array, y: Array) -> Predict:
        """Its GMLVQ, as it comes."""
        raise NotImplementedError


def say(**keys: object) -> None:
    print(json.dumps(keys), flush=True)
