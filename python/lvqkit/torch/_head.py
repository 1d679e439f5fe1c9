"""A fitted model as a module."""

import copy
import json
import math
import warnings
from typing import Any, Self

import numpy as np
import torch
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from .. import _core, _frames
from .._analysis import Analysable
from .._inputs import Array, labelled
from ._network import Network
from ._preparation import Preparation


def _as_array(values: Any) -> Any:
    if not isinstance(values, Tensor):
        return values
    return (values.detach().cpu().double() if values.is_floating_point() else values.cpu()).numpy()


def _outline(model: _core.Model) -> dict[str, Any]:
    """What two heads must have in common for one to take the other's numbers."""
    file, blocks = json.loads(model.to_json()), json.loads(model.description())["network"]["blocks"]
    shapes = {block["name"]: block["shape"] for block in blocks}
    return {key: file[key] for key in ("model", "features", "classes")} | {"parameters": shapes}


class Head(nn.Module):
    """The last layer of a network: prototypes and a metric, which start as those of a fitted estimator.

    Its parameters have the names and the numbers of the model file, in `float64` until it is converted.
    """

    def __init__(self, estimator: Analysable) -> None:
        super().__init__()
        if not isinstance(estimator, Analysable):
            raise TypeError(f"a Head takes a fitted estimator of lvqkit, such as GMLVQ().fit(X, y), not {estimator!r}")
        check_is_fitted(estimator)
        self._estimator, model = copy.copy(estimator), estimator._model
        self._names: list[str] = []
        blocks = self._read_model()
        for block in blocks:
            name = block["name"]
            # A formula's parameter may be named as something that every module has, such as `type`.
            while hasattr(self, name):
                name += "_"
            values = model.parameters()[block["start"] :][: math.prod(block["shape"])]
            self.register_parameter(name, nn.Parameter(torch.tensor(values).view(block["shape"]), block["is_learned"]))
            self._names.append(name)

    def _read_model(self) -> list[dict[str, Any]]:
        """Takes from the estimator's model all that training leaves as it is. It returns the blocks of parameters."""
        description = json.loads(self._estimator._model.description())
        self._network, self._prepare = Network(description["network"]), Preparation(description["preparation"])
        blocks: list[dict[str, Any]] = description["network"]["blocks"]
        self._softening, self._has_limits = description["softening"], not all(block["is_free"] for block in blocks)
        return blocks

    def get_extra_state(self) -> Tensor:
        """A checkpoint has the model's file, since the parameters mean nothing without its scaling.

        It is a tensor of bytes, since many tools expect a `state_dict` to hold nothing but tensors.
        """
        return torch.frombuffer(bytearray(self._estimator._model.to_json(), "utf-8"), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        estimator = copy.copy(self._estimator)
        model = _core.Model(state.cpu().to(torch.uint8).numpy().tobytes().decode(), estimator._threads())
        saved, own = _outline(model), _outline(estimator._model)
        for key in own:
            if saved[key] != own[key]:
                fault = f"the checkpoint's head has the {key} {saved[key]}, but this one has {own[key]}"
                raise ValueError(f"{fault}; build it from an estimator like the first")
        self._estimator = estimator._adopt(model, estimator.classes_)
        self._read_model()

    def __getstate__(self) -> dict[str, Any]:
        """The graphs are made anew from the model, so that a pickle does not depend on their form."""
        return {name: value for name, value in self.__dict__.items() if name not in ("_network", "_prepare")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        self._read_model()

    @classmethod
    def from_estimator(cls, estimator: Analysable) -> Self:
        """The estimator is left as it is. One that is fitted with `max_iter=0` gives an untrained head."""
        return cls(estimator)

    @property
    def classes(self) -> Array:
        """The label of each of the output's columns."""
        labels: Array = self._estimator.classes_
        return labels

    def extra_repr(self) -> str:
        sizes = f"{len(self._estimator._features)} features, {self._network.prototypes} prototypes"
        return f"{type(self._estimator).__name__}, {sizes}, {len(self.classes)} classes"

    def _blocks(self) -> list[Tensor]:
        return [getattr(self, name) for name in self._names]

    def _flat(self) -> Tensor:
        """An optimizer knows nothing of constraints, so they are restored here, after its step and before their use."""
        blocks = self._blocks()
        if self._has_limits:
            before = _as_array(torch.cat([block.flatten() for block in blocks]))
            admitted, rounding = self._estimator._model.admitted(before), 16 * torch.finfo(blocks[0].dtype).eps
            if (
                not np.allclose(admitted, before, rtol=rounding, atol=rounding)
                or (np.sign(admitted) != np.sign(before)).any()
            ):
                for block, values in zip(
                    blocks, torch.tensor(admitted).split([b.numel() for b in blocks]), strict=True
                ):
                    block.data.copy_(values.view_as(block))
        return torch.cat([block.flatten() for block in blocks])

    def _own_columns(self, shape: tuple[int, ...]) -> list[int] | slice:
        """Where the model's features are in rows of this shape, which may have unused columns too."""
        estimator, width = self._estimator, len(self._estimator._features)
        if len(shape) == 2 and shape[1] == estimator.n_features_in_ != width and len({*estimator._kept}) == width:
            return estimator._kept
        if len(shape) != 2 or shape[1] != width:
            raise ValueError(f"the head takes rows of {width} features, but x has the shape {tuple(shape)}")
        return slice(None)

    def _rows(self, x: Tensor, like: Tensor) -> tuple[Tensor, bool]:
        """The rows in the model's units, and whether any has a gap."""
        if not isinstance(x, Tensor):
            raise TypeError(f"the head takes a tensor, not {type(x).__name__}; convert it with torch.as_tensor")
        x = x[:, self._own_columns(x.shape)]
        prepared, is_usable = self._prepare(x.to(like.dtype))
        if not is_usable.all():
            fault = "has an infinite cell, has every feature missing, or cannot go through `preprocess`"
            raise ValueError(f"the row at index {int((~is_usable).nonzero()[0])} {fault}")
        return prepared, bool(prepared.isnan().any())

    def _model_classes(self, y: Any, x: Tensor) -> Tensor:
        """The model keeps its classes in an order of its own."""
        if len(x) == 0:
            raise ValueError("x has no rows")
        way = f"it takes each class's position in `classes`, {self.classes.tolist()}"
        if not isinstance(y, Tensor) and np.asarray(y).dtype.kind not in "iufb":
            raise ValueError(f"y holds no numbers, but {way}")
        indices = (y if isinstance(y, Tensor) else torch.tensor(np.array(y))).to(x.device)
        if indices.is_floating_point() or indices.shape != x.shape[:1]:
            raise ValueError(
                f"y must be one class index for each row, but it has {tuple(indices.shape)} of {indices.dtype}"
            )
        is_class = indices.long()[:, None] == torch.as_tensor(self._estimator._places, device=x.device)
        if not is_class.any(1).all():
            wrong = int(indices[~is_class.any(1)][0])
            raise ValueError(f"y has {wrong}, but {way}")
        return is_class.long().argmax(1)

    def distances(self, x: Tensor) -> Tensor:
        """From each row to each prototype."""
        parameters = self._flat()
        return self._network.distances(parameters, *self._rows(x, parameters))

    def forward(self, x: Tensor) -> Tensor:
        """The logarithm of each class's probability."""
        parameters = self._flat()
        distances = self._network.distances(parameters, *self._rows(x, parameters))
        scores = (self._network.class_scores(parameters, distances) / self._softening).log_softmax(1)
        # A class that had no weight in the fit has no prototype.
        of_all: Tensor = scores.new_full((len(x), len(self.classes)), math.log(torch.finfo(scores.dtype).tiny))
        of_all[:, torch.as_tensor(self._estimator._places, device=x.device)] = scores
        return of_all

    def loss(self, x: Tensor, y: Tensor, *, sample_weight: Tensor | None = None) -> Tensor:
        """The mean of the model's own cost, for the class indices y. It has no penalty."""
        parameters = self._flat()
        costs, _ = self._network.costs(parameters, *self._rows(x, parameters), self._model_classes(y, x))
        if sample_weight is None:
            return costs.mean()
        weights = torch.as_tensor(sample_weight).to(costs)
        if weights.shape != costs.shape or not ((weights >= 0).all() and 0 < weights.sum() < math.inf):
            raise ValueError("`sample_weight` takes one finite weight for each row, none below 0 and some above")
        return (weights * costs).sum() / weights.sum()

    def penalty(self) -> Tensor:
        """The value of the estimator's `penalty` if that is a formula, and otherwise 0."""
        return self._network.penalty(self._flat())

    def to_estimator(self, x: Any = None, y: Any = None) -> Analysable:
        """An estimator with the head's present numbers.

        Training leaves the temperature behind. With rows and their class indices, best unseen ones, it is fitted anew.
        """
        if (x is None) != (y is None):
            raise ValueError("give both x and y, or neither")
        start = self._estimator
        estimator, parameters = copy.copy(start), _as_array(self._flat())
        # Rounding to the head's precision is no training.
        is_unchanged = np.array_equal(
            parameters, _as_array(torch.tensor(start._model.parameters()).to(self._blocks()[0].dtype))
        )
        if not is_unchanged:
            estimator._adopt(start._model.retrained(parameters), start.classes_)
        if x is not None:
            rows = start._own_features(x) if _frames.is_frame(x) else np.array(_as_array(x), float)
            rows = np.ascontiguousarray(rows[:, self._own_columns(rows.shape)], float)
            labels = self.classes[start._places[self._model_classes(y, torch.empty(len(rows))).numpy()]]
            data = labelled(labels, start._features, known=self.classes, columns=start._model.columns())
            estimator._adopt(estimator._model.with_temperature_from(rows, data), start.classes_)
        elif not is_unchanged:
            message = "the probabilities keep the temperature from before the training; to_estimator(x, y) fits it anew"
            warnings.warn(message, UserWarning, stacklevel=2)
        return estimator
