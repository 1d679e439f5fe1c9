"""What `device` does: the rows of a fit or an ensemble lie on one of PyTorch's devices, and are measured there."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _core
from .._inputs import Array
from ._network import Network
from ._preparation import Preparation

# The rows are taken in blocks whose largest value has about this many numbers. A processor wants those in its cache.
BLOCK_NUMBERS = {"cpu": 1 << 22}
BLOCK_NUMBERS_ELSEWHERE = 1 << 26


def usable(name: Any) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (AssertionError, RuntimeError, TypeError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(
            f"`device` {name!r} cannot be used: {cause}\n  help: leave it out, to use the processor"
        ) from None
    return device


def _block_rows(network: Network, x: Tensor, has_gaps: bool, *, for_cost: bool = False) -> int:
    numbers = BLOCK_NUMBERS.get(x.device.type, BLOCK_NUMBERS_ELSEWHERE)
    return max(numbers // network.row_size(x.shape[1], has_gaps, for_cost=for_cost), 1)


@lru_cache(maxsize=4)
def _network(description: str) -> Network:
    return Network(json.loads(description))


class Rows:
    """The prepared rows of one fit. The engine makes this, appends the rows, and then asks for costs."""

    def __init__(
        self, device: torch.device, width: int, labels: Array, weights: Array, homes: Array, stretches: Array
    ) -> None:
        self._device, self._width, self._appended, self._has_gaps = device, width, 0, False
        self._y, self._homes = (torch.tensor(codes.astype(np.int64), device=device) for codes in (labels, homes))
        self._weights, self._stretches = torch.tensor(weights), torch.tensor(stretches)

    def append(self, cells: Array) -> None:
        rows = torch.from_numpy(cells).view(-1, self._width)
        if self._appended == 0:
            self._x = rows.new_empty((len(self._y), self._width), device=self._device)
            self._weights, self._stretches = self._weights.to(self._x), self._stretches.to(self._x)
        self._x[self._appended : self._appended + len(rows)] = rows
        self._appended += len(rows)
        self._has_gaps |= bool(rows.isnan().any())

    def evaluate(
        self, description: str, values: Array, chosen: Array | None, wants_gradient: bool
    ) -> tuple[float, float, Array]:
        """The sums of the weighted costs and hits, and the gradient of the first."""
        network, parameters = _network(description), torch.tensor(values).to(self._x).requires_grad_(wants_gradient)
        size, sums = _block_rows(network, self._x, self._has_gaps, for_cost=True), []
        blocks: Any = (
            [slice(start, start + size) for start in range(0, len(self._x), size)]
            if chosen is None
            else torch.tensor(chosen.astype(np.int64), device=self._device).split(size)
        )
        for block in blocks:
            x, y, weights, stretches = self._x[block], self._y[block], self._weights[block], None
            if len(self._homes):
                stretches = x.new_ones((len(x), network.prototypes))
                stretches.scatter_(1, self._homes[block, None], self._stretches[block, None])
            costs, distances = network.costs(parameters, x, self._has_gaps, y, stretches)
            # A distance that is no number must show, even if its prototype has not won.
            cost = weights @ costs + (0 * distances).sum()
            if wants_gradient:
                cost.backward()
            hits = weights @ (network.predicted(parameters.detach(), distances) == y).to(x.dtype)
            sums.append(torch.stack([cost.detach(), hits]))
        total_cost, total_hits = torch.stack(sums).cpu().double().sum(0).tolist()
        return (
            total_cost,
            total_hits,
            np.empty(0) if parameters.grad is None else parameters.grad.cpu().double().numpy(),
        )


@torch.no_grad()
def votes(model: _core.Model, device: torch.device, rows: Array, ensemble: Mapping[str, Any]) -> Array:
    """Each row's share of the votes for each of the model's classes. The engine makes the draws."""
    model.draw(ensemble, 0)
    description = json.loads(model.description())
    network, prepare = Network(description["network"]), Preparation(description["preparation"])
    # Apple's GPUs have no double precision.
    dtype = torch.float32 if device.type == "mps" else torch.float64
    parts = np.array_split(rows, -(-rows.size // BLOCK_NUMBERS_ELSEWHERE))
    x = torch.cat([prepare(torch.tensor(part, dtype=dtype, device=device))[0] for part in parts])
    counts, has_own_gaps = x.new_zeros((len(x), network.classes)), bool(x.isnan().any())
    for number in range(ensemble["draws"]):
        values, factors = model.draw(ensemble, number)
        parameters, has_gaps = torch.tensor(values).to(x), has_own_gaps or bool(np.isnan(factors).any())
        size, disturbance = _block_rows(network, x, has_gaps), torch.tensor(factors).to(x)
        for block, of_block in zip(x.split(size), counts.split(size), strict=True):
            distances = network.distances(parameters, block * disturbance if len(factors) else block, has_gaps)
            classes = network.predicted(parameters, distances)
            if description["border"]:
                positive, threshold = description["border"]
                probabilities = (network.class_scores(parameters, distances) / description["softening"]).softmax(1)
                classes = torch.where(probabilities[:, positive] > threshold, positive, 1 - positive)
            of_block += torch.nn.functional.one_hot(classes, network.classes)
    shares: Array = counts.cpu().double().numpy() / ensemble["draws"]
    return shares
