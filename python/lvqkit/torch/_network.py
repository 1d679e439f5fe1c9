"""The competition of the prototypes. It picks the winners, and leaves distances and costs to the engine's graphs."""

from functools import cache
from typing import Any

import torch
from torch import Tensor

from ._functions import Constants
from ._graph import Graph, for_search


def _as_value(entries: Tensor) -> Tensor:
    """A number or a vector for each row, with the four axes of a graph's values."""
    return entries.reshape(len(entries), 1, entries.shape[1] if entries.ndim > 1 else 1, 1)


def _nearest(distances: Tensor, is_wanted: Tensor) -> Tensor:
    return distances.masked_fill(~is_wanted, torch.inf).argmin(-1)


class Network:
    """Its methods take the flat vector of parameters, and rows in the model's units with NaN for a gap."""

    def __init__(self, description: dict[str, Any]) -> None:
        self.classes: int = description["classes"]
        self.prototypes = len(description["picks"][0])
        self._slots, self._sums_scores = description["slots"], description["sums_scores"]
        self._tables = Constants(dict(enumerate(map(torch.tensor, description["picks"]))))
        names = ("distance", "distance_with_gaps", "responses", "scores", "loss", "penalty")
        self._graphs = {name: Graph(description[name]) for name in names if description[name]}
        self._graphs["search"] = Graph(for_search(description["distance"]))

    def _searches_winners(self, has_gaps: bool) -> bool:
        """Whether a cost finds each row's winners first, and differentiates only the distances to those."""
        return not (self._slots["all"] or self._graphs["distance_with_gaps" if has_gaps else "distance"].picks_matrices)

    def row_size(self, width: int, has_gaps: bool, *, for_cost: bool = False) -> int:
        """About how many numbers the largest value has for one row."""
        if has_gaps:
            return width + self.prototypes * width
        graph = self._graphs["distance"]
        if not (for_cost and self._searches_winners(has_gaps)):
            return width + self.prototypes * graph.widest
        winners = 2 + self.classes * self._slots["each_class"]
        return width + max(self.prototypes * self._graphs["search"].widest, winners * graph.widest)

    def _prototype_classes(self, like: Tensor) -> Tensor:
        return self._tables.get(0, like)

    def _of_each_class(self, like: Tensor) -> Tensor:
        """For each class, which prototypes are its own."""
        return torch.arange(self.classes, device=like.device)[:, None] == self._prototype_classes(like)

    def distances(
        self,
        parameters: Tensor,
        x: Tensor,
        has_gaps: bool,
        picks: Tensor | None = None,
        known: Any = None,
        graph_name: str = "distance",
    ) -> Tensor:
        """From each row to the prototypes that it picks, or to all of them."""
        picks = torch.arange(self.prototypes, device=x.device)[None] if picks is None else picks

        def inputs(name: str, _: int) -> Tensor:
            rows = _as_value(x)
            if name == "filled":
                prototypes = parameters.detach()[: self.prototypes * x.shape[1]].view(-1, x.shape[1], 1)
                return torch.where(rows.isnan(), prototypes[picks], rows)
            return rows.isnan().to(x.dtype) if name == "gaps" else rows

        graph = self._graphs["distance_with_gaps" if has_gaps else graph_name]
        found = graph(parameters, inputs, [picks, self._tables.get(1, x)[picks]], known)
        return found[:, :, 0, 0].expand(len(x), picks.shape[1])

    def _of_distances(self, name: str, parameters: Tensor, distances: Tensor) -> Tensor:
        return self._graphs[name](parameters, lambda *_: _as_value(distances))[:, 0, :, 0]

    def class_scores(self, parameters: Tensor, distances: Tensor) -> Tensor:
        """The logarithm of each class's score."""
        scores, classes = self._of_distances("scores", parameters, distances), self._prototype_classes(distances)
        lowest = scores.new_full((len(scores), self.classes), -torch.inf)
        highest = lowest.scatter_reduce(1, classes.expand_as(scores), scores, "amax")
        if not self._sums_scores:
            return highest
        shift = highest.detach()
        return shift + torch.zeros_like(shift).index_add(1, classes, (scores - shift[:, classes]).exp()).log()

    def predicted(self, parameters: Tensor, distances: Tensor) -> Tensor:
        if self._sums_scores:
            return self.class_scores(parameters, distances).argmax(1)
        return self._prototype_classes(distances)[distances.argmin(1)]

    def _contenders(self, distances: Tensor, is_own: Tensor) -> Tensor:
        """The prototype in each of the cost's slots."""
        slots = []
        if self._slots["pair"]:
            slots += [torch.stack([_nearest(distances, is_own), _nearest(distances, ~is_own)], 1)]
        if self._slots["each_class"]:
            slots += [torch.stack([_nearest(distances, own) for own in self._of_each_class(distances)], 1)]
        if self._slots["all"]:
            slots += [torch.arange(self.prototypes, device=distances.device).expand_as(distances)]
        return torch.cat(slots, 1)

    def _mark(self, name: str, parameters: Tensor, distances: Tensor, y: Tensor) -> Tensor:
        """What a cost may know of each row besides its distances. None of it has a gradient."""
        classes, one_hot = self._prototype_classes(distances), torch.nn.functional.one_hot
        match name:
            case "own":
                return classes == y[:, None]
            case "win":
                return one_hot(distances.argmin(1), self.prototypes)
            case "y":
                return one_hot(y, self.classes)
            case "pred":
                return one_hot(classes[distances.argmin(1)], self.classes)
            case "s":
                return torch.where(classes[distances.argmin(1)] == y, 1, -1)
            case "rank":
                ranks = torch.zeros_like(distances, dtype=torch.long)
                for own in self._of_each_class(distances):
                    ranks[:, own] = distances[:, own].argsort(dim=1, stable=True).argsort(1)
                return ranks
            case "nearest" | "nearest_right":
                responses = self._of_distances("responses", parameters.detach(), distances)
                is_wanted = (classes == y[:, None]) | (name == "nearest")
                return responses.gather(1, _nearest(distances, is_wanted)[:, None])
        raise NotImplementedError(f"the engine's input {name!r} has no counterpart in lvqkit.torch")

    def costs(
        self, parameters: Tensor, x: Tensor, has_gaps: bool, y: Tensor, stretches: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Each row's cost, and its distance to every prototype without a gradient. `stretches` are factors on those."""
        is_own = self._mark("own", x, x, y)
        if not self._searches_winners(has_gaps):
            with_slopes = self.distances(parameters, x, has_gaps)
            with_slopes = with_slopes if stretches is None else with_slopes * stretches
            distances = with_slopes.detach()
            of_slots = with_slopes.gather(1, self._contenders(distances, is_own))
        else:
            # As in the engine, only the distances to the winners are differentiated.
            # The first call projects the rows, with their gradient, and the other two reuse that.
            known: dict[int, Tensor] = {}
            self.distances(parameters, x, has_gaps, y.new_zeros((1, 1)), known)
            with torch.no_grad():
                distances = self.distances(parameters, x, has_gaps, None, known, "search")
            of_slots = self.distances(parameters, x, has_gaps, self._contenders(distances, is_own), known)
        columns = of_slots.unbind(1)

        @cache
        def inputs(name: str, slot: int) -> Tensor:
            if name == "weights":
                return x.new_ones((1, 1, 1, 1))
            if name in ("distance", "is_right"):
                return _as_value(columns[slot] if name == "distance" else is_own[:, slot].to(x.dtype))
            return _as_value(self._mark(name, parameters, distances, y).to(x.dtype))

        return self._graphs["loss"](parameters, inputs).flatten(), distances

    def penalty(self, parameters: Tensor) -> Tensor:
        graph = self._graphs.get("penalty")
        return graph(parameters, lambda *_: parameters).mean() if graph else parameters.new_zeros(())
