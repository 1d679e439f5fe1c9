"""One of the engine's graphs, evaluated with PyTorch's operations.

Every value has four axes: the row, the prototype or other item of a table, and the rows and columns of a matrix.
A vector is one column. An axis along which a value does not differ has the length 1, so that values simply broadcast.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ._functions import FUNCTIONS, Constants, numbers

Inputs = Callable[[str, int], Tensor]
"""From the name of an input and its slot to its value."""


def _extent(node: dict[str, Any]) -> list[int]:
    return [*node["shape"], 1, 1][:2]


def _total(value: Tensor) -> Tensor:
    return value.sum((2, 3), keepdim=True)


def _apply(matrix: Tensor, vector: Tensor) -> Tensor:
    """`matmul` would copy the matrices for every row, and so those that all rows share take one large product."""
    if len(matrix) > 1:
        return matrix @ vector
    return torch.einsum("kij,nkj->nki", matrix[0], vector[..., 0])[..., None]


def _squared_distances(a: Tensor, b: Tensor) -> Tensor:
    """From each row's vector to each item's, by one product and without a vector for each pair.

    ‖a‖² − 2 a·b + ‖b‖² cancels, so it is computed in double precision, and about a point among the items.
    """
    if a.shape[1] > 1 or len(b) > 1 or a.shape[2:] != b.shape[2:] or a.device.type == "mps":
        return _total((a - b).square())
    rows, items = a[:, 0].flatten(1).double(), b[0].flatten(1).double()
    centre = items.median(0).values
    rows, items = rows - centre, items - centre
    squares = torch.addmm(items.square().sum(1), rows, items.T, alpha=-2).add_(rows.square().sum(1, keepdim=True))
    return squares.clamp_(min=0).to(a.dtype)[:, :, None, None]


def for_search(nodes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The same graph with quicker squared distances, which have digits enough to find the nearest prototypes."""
    nodes, uses = list(nodes), Counter(operand for node in nodes for operand in node["operands"])
    for at, node in enumerate(nodes):
        if node["op"] == "dot" and len(set(node["operands"])) == 1:
            difference = nodes[place := node["operands"][0]]
            if difference["detail"] == "Sub" and difference["is_indexed"] and uses[place] == 2:
                nodes[place] = difference | {"op": "squared_distances", "shape": []}
                nodes[at] = node | {"op": "same", "operands": [place]}
    return nodes


class Graph:
    def __init__(self, nodes: list[dict[str, Any]]) -> None:
        self.nodes = nodes
        # A search picks all the prototypes for all the rows, and so gathers no copy for each row.
        is_search = any(node["op"] == "squared_distances" for node in nodes)
        constants = {at: numbers(node["detail"]) for at, node in enumerate(nodes) if node["op"] == "constant"}
        picks = {at: torch.tensor(node["detail"]) for at, node in enumerate(nodes) if node["op"] == "regroup"}
        self._constants = Constants(constants | picks)
        self._last_use = {operand: at for at, node in enumerate(nodes) for operand in node["operands"]}
        self.picks_matrices = any(
            (node["op"] == "apply" and node["detail"] is not None) or (node["is_indexed"] and len(node["shape"]) > 1)
            for node in nodes
        )
        """Whether a row that picks a prototype thereby gets a copy of a whole matrix."""
        of_pairs = (node for node in nodes if node["is_indexed"] and not (is_search and node["op"] == "gather"))
        self.widest = max((math.prod(node["shape"][-1:]) for node in of_pairs), default=1)
        """About how many numbers its largest value has for one pair of a row and a prototype."""

    def __call__(
        self, parameters: Tensor, inputs: Inputs, picks: Sequence[Tensor] = (), known: dict[int, Tensor] | None = None
    ) -> Tensor:
        """`picks` has, for each of the graph's slots, the items that each row takes from a table.

        Whatever does not depend on the picks is kept in `known`, for another call on the same rows.
        """
        values = dict(known or {})
        for at, node in enumerate(self.nodes):
            if at not in values:
                values[at] = self._value(
                    at, [values[operand] for operand in node["operands"]], parameters, inputs, picks
                )
                if known is not None and not node["is_indexed"]:
                    known[at] = values[at]
            for operand in {operand for operand in node["operands"] if self._last_use[operand] == at}:
                del values[operand]
        return values[len(self.nodes) - 1]

    def _value(
        self, at: int, operands: list[Tensor], parameters: Tensor, inputs: Inputs, picks: Sequence[Tensor]
    ) -> Tensor:
        node = self.nodes[at]
        extent, detail = _extent(node), node["detail"]
        match node["op"], operands:
            case "parameter", []:
                size = node["items"] * math.prod(extent)
                return parameters[detail : detail + size].view(1, node["items"], *extent)
            case "input", []:
                return inputs(*detail)
            case "constant", []:
                return self._constants.get(at, parameters).view(1, 1, *extent)
            case "function", _:
                return FUNCTIONS[detail](*operands)
            case "sum", [x]:
                return _total(x)
            case "dot", [a, b]:
                return _total(a * b)
            case "squared_distances", [a, b]:
                return _squared_distances(a, b)
            case "same", [x]:
                return x
            case "mark", [x]:
                entries = x.detach().flatten(2)
                place = entries.argmax(2, keepdim=True) if detail else entries.argmin(2, keepdim=True)
                return torch.zeros_like(entries).scatter(2, place, 1.0).view_as(x)
            case "peak", [x, *weights]:
                counted = torch.where(weights[0] == 0, -torch.inf, x) if weights else x
                return counted.detach().amax((2, 3), keepdim=True)
            case "stack", _:
                return torch.cat(torch.broadcast_tensors(*operands), 2)
            case "regroup", [table]:
                return table[:, self._constants.get(at, parameters)]
            case "transpose", [matrix]:
                return matrix.transpose(2, 3)
            case "apply", [matrix, vector]:
                return _apply(matrix if detail is None else matrix[0][picks[detail]], vector)
            case "product", [a, b]:
                rows, depth, columns = detail
                product = a.reshape(*a.shape[:2], rows, depth) @ b.reshape(*b.shape[:2], depth, columns)
                return product.reshape(*product.shape[:2], *extent)
            case "gather", [table]:
                return table[0][picks[detail]]
        raise NotImplementedError(f"the engine's operation {node['op']!r} has no counterpart in lvqkit.torch")
