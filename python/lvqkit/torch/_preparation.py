"""The way from the table's units to the model's, as the engine's program of it says."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ._functions import FUNCTIONS, Constants, numbers


def _guarded(value: Tensor) -> Tensor:
    """The program computes both sides of a choice. The side that is not taken may be NaN, and so may its gradient."""
    if not value.requires_grad:
        return value
    guard = value.view_as(value)
    guard.register_hook(lambda slope: slope if slope is None else slope.masked_fill(slope.isnan(), 0))
    return guard


class Preparation:
    """Each value has one row for each of the table's rows, or a single one if it is a constant."""

    def __init__(self, program: dict[str, Any]) -> None:
        self._steps, self._outputs = program["steps"], [program["prepared"], program["is_usable"]]
        makers: dict[str, Callable[[Any], Tensor]] = {"constant": numbers, "pick": torch.tensor}
        steps = enumerate(self._steps)
        self._constants = Constants(
            {at: makers[step["op"]](step["detail"]) for at, step in steps if step["op"] in makers}
        )
        self._last_use = {operand: at for at, step in enumerate(self._steps) for operand in step["operands"]}

    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The prepared rows, and whether the model can classify each."""
        values: dict[int, Tensor] = {}
        for at, step in enumerate(self._steps):
            values[at] = self._value(at, [values[operand] for operand in step["operands"]], x)
            for operand in {*step["operands"]} - {*self._outputs}:
                if self._last_use[operand] == at:
                    del values[operand]
        prepared, is_usable = (values[at] for at in self._outputs)
        return prepared, is_usable[:, 0] > 0

    def _value(self, at: int, operands: list[Tensor], x: Tensor) -> Tensor:
        detail = self._steps[at]["detail"]
        match self._steps[at]["op"], operands:
            case "input", []:
                return x
            case "constant", []:
                return self._constants.get(at, x)[None]
            case "function", _:
                return FUNCTIONS[detail](*map(_guarded, operands))
            case "if_above", [a, b, above, otherwise]:
                return torch.where(a > b, above, otherwise)
            case "sum", [value]:
                return value.sum(1, keepdim=True)
            case "largest", [value]:
                return _guarded(value).amax(1, keepdim=True)
            case "sorted", [value]:
                return value.sort(1).values
            case "pick", [value]:
                return value[:, self._constants.get(at, x)]
            case "join", _:
                return torch.cat(operands, 1)
            case "product", [a, b]:
                rows, depth, columns = detail
                left, right = _guarded(a).view(-1, rows, depth), _guarded(b).view(-1, depth, columns)
                return torch.einsum("nij,njk->nik", left, right).flatten(1)
        raise NotImplementedError(
            f"the engine's operation {self._steps[at]['op']!r} has no counterpart in lvqkit.torch"
        )
