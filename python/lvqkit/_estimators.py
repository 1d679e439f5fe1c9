"""The members of the family. Each has exactly the settings that have an effect on it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core
from ._analysis import Analysable
from ._formulas import Declarations, takes_square_table
from ._inputs import typed


@dataclass(kw_only=True, eq=False, repr=False)
class _ByGradient(Analysable):
    cost: str | None = None
    activation: str | None = None
    steepness: float | None = None
    penalty: float | str | None = None
    params: Declarations = None
    local_params: Declarations = None
    class_params: Declarations = None
    constants: Declarations = None
    constraints: str | Sequence[str] | None = None
    variant: str | Sequence[str] | None = None
    gradient: str | None = None
    optimizer: str | None = None
    batch_size: int | str | None = None
    schedule: str | None = None
    momentum: float | None = None
    dropconnect: float | None = None
    dropout: float | None = None
    select: int | None = None
    device: str | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = takes_square_table(self.variant, self.constants)
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class GLVQ(_ByGradient):
    """Generalized LVQ: the squared Euclidean distance, a named `distance`, or a formula in x and w."""

    _kind = "glvq"
    distance: str | None = None


class GRLVQ(_ByGradient):
    """Generalized relevance LVQ: one learned weight for each feature."""

    _kind = "grlvq"


@dataclass(kw_only=True, eq=False, repr=False)
class LGRLVQ(_ByGradient):
    """Local relevance LVQ: feature weights for each prototype or class."""

    _kind = "lgrlvq"
    metric_per: str | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class _WithMatrix(_ByGradient):
    rank: int | None = None
    distance: str | None = None


class GMLVQ(_WithMatrix):
    """Generalized matrix LVQ: d = ‖Ω (x − w)‖², with Ω learned, or a `distance` that reads `Omega`."""

    _kind = "gmlvq"


@dataclass(kw_only=True, eq=False, repr=False)
class LGMLVQ(_WithMatrix):
    """Local matrix LVQ: an Ω for each prototype or class."""

    _kind = "lgmlvq"
    metric_per: str | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class RMLVQ(Analysable):
    """Regularised matrix LVQ: prototypes near the means of clusters, and a metric that priors hold back.

    It chooses its `preset` and its temperature by cross-validation inside the training rows.
    """

    _kind = "rmlvq"
    _takes_batches = False
    preset: str | None = None
    rank: int | None = None
    select: int | None = None
    gradient: str | None = None
    device: str | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class LVQMLN(_ByGradient):
    """LVQ as a multilayer network: a perceptron layer, with the prototypes behind it."""

    _kind = "mln"
    rank: int | None = None
    projection_activation: str | None = None
    response_activation: str | None = None
    distance: str | None = None


class OLVQ1(Analysable):
    """Kohonen's LVQ1 with a rate for each prototype that tunes itself."""

    _kind = "olvq1"


@dataclass(kw_only=True, eq=False, repr=False)
class _Scheduled(Analysable):
    schedule: str | None = None


class LVQ1(_Scheduled):
    """Kohonen's first rule: the winner is attracted or repelled."""

    _kind = "lvq1"


@dataclass(kw_only=True, eq=False, repr=False)
class LVQ21(_Scheduled):
    """Kohonen's LVQ2.1: moves the two nearest prototypes when a row lies near their border."""

    _kind = "lvq2.1"
    window: float | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class LVQ3(_Scheduled):
    """Kohonen's LVQ3: as LVQ2.1, and attracts both if both are right."""

    _kind = "lvq3"
    window: float | None = None
    epsilon: float | None = None


def load(path: str | os.PathLike[str]) -> Analysable:
    """Opens a model file of the command or of `save`. Its settings are the defaults.

    The file holds labels as text. If all are written as Python writes integers, floats or booleans, they become those.
    """
    try:
        with open(path, encoding="utf-8") as file:
            model = _core.Model(file.read(), 0)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None
    keys = model.learned()
    kinds: list[type[Analysable]] = [GLVQ, GRLVQ, LGRLVQ, GMLVQ, LGMLVQ, RMLVQ, LVQMLN, LVQ1, OLVQ1, LVQ21, LVQ3]
    estimator = next(kind for kind in kinds if kind._kind == keys["kind"])()
    estimator.n_features_in_, estimator._passes, estimator._is_loaded = len(keys["features"]), 0, True
    if keys["features"] != estimator._names():
        estimator.feature_names_in_ = np.array(keys["features"], object)
    return estimator._adopt(model, np.unique(typed(keys["classes"])))
