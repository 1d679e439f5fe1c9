"""The element-wise functions of the engine's graphs, with the engine's own slopes at kinks and edges."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor


def numbers(bits: list[int]) -> Tensor:
    """The engine sends constants as their bits, since JSON has no infinity."""
    return torch.from_numpy(np.array(bits, np.uint64).view(np.float64))


def _except_where(is_edge: Tensor, value: float | Tensor, function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """The function must not even see an edge. Its slope there may be infinite, and that times 0 is NaN."""
    return torch.where(is_edge, value, function(torch.where(is_edge, 0.5, x)))


def _acos(x: Tensor) -> Tensor:
    is_end = (x.abs() >= 1) & (x.abs() < 1 + 64 * torch.finfo(x.dtype).eps)
    return _except_where(is_end, x.detach().sign().acos(), torch.acos, x)


def _power(a: Tensor, b: Tensor, *, below_zero: float) -> Tensor:
    """At a base of 0, the slope is 1 for an exponent of 1, and otherwise 0."""
    at_zero = torch.where(b == 1, a, torch.where(b < 0, below_zero, (b == 0).to(a.dtype)))
    return _except_where((a == 0) & ~b.isnan(), at_zero, lambda base: base**b, a)


def _xlogy(a: Tensor, b: Tensor) -> Tensor:
    return a * torch.where((a == 0) & (b <= 0), 1.0, b).log()


FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "Neg": torch.neg,
    "Square": torch.square,
    "Abs": torch.abs,
    "Sqrt": lambda x: _except_where(x == 0, 0.0, torch.sqrt, x),
    "Exp": torch.exp,
    "Log": torch.log,
    "LogOrZero": lambda x: _except_where(x == 0, 0.0, torch.log, x),
    "Sin": torch.sin,
    "Cos": torch.cos,
    "Acos": _acos,
    "Tanh": torch.tanh,
    "Sigmoid": torch.sigmoid,
    "Softplus": lambda x: torch.logaddexp(x, torch.zeros_like(x)),
    "Relu": torch.relu,
    "Sign": torch.sign,
    "Step": lambda x: (x > 0).to(x.dtype),
    "Add": torch.add,
    "Sub": torch.sub,
    "Mul": torch.mul,
    "Div": torch.div,
    "DivOrZero": lambda a, b: _except_where(b == 0, 0.0, lambda divisor: a / divisor, b),
    "Pow": lambda a, b: _power(a, b, below_zero=torch.inf),
    "PowOrZero": lambda a, b: _power(a, b, below_zero=0.0),
    # On a tie the first operand gets the whole slope, where PyTorch's own functions would halve it.
    "Min": lambda a, b: torch.where((b < a) | b.isnan(), b, a),
    "Max": lambda a, b: torch.where((b > a) | b.isnan(), b, a),
    "Xlogy": _xlogy,
}


class Constants:
    """Tensors by number, each of which is moved to a device and a precision only once."""

    def __init__(self, tensors: dict[int, Tensor]) -> None:
        self._tensors = tensors
        self._placed: dict[tuple[int, torch.device, torch.dtype], Tensor] = {}

    def get(self, number: int, like: Tensor) -> Tensor:
        key, tensor = (number, like.device, like.dtype), self._tensors[number]
        if key not in self._placed:
            # A tensor that was first made for an inference could not serve a later training.
            with torch.inference_mode(False):
                self._placed[key] = tensor.to(like.device, like.dtype if tensor.is_floating_point() else None)
        return self._placed[key]
