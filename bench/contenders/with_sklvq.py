"""sklvq, which computes in f64."""

from collections.abc import Callable
from typing import Any

import numpy as np
import sklvq

from protocol import STEEPNESS, Array, Contender, Predict, Problem
from timing import shortest

BATCHES = {"batch_size": 32, "step_size": 0.01}


def build(problem: Problem, w: Array, epochs: int, recipe: str = "lbfgs") -> Any:
    shape: dict[str, Any] = {} if problem.kind == "glvq" else {"relevance_n_components": problem.rank}

    class Started(getattr(sklvq, problem.kind.upper())):  # type: ignore[misc]
        """Its `prototype_init` takes no array."""

        def _init_model_params(self, *rows: Array) -> None:
            super()._init_model_params(*rows)
            self.set_prototypes(w)
            if problem.kind == "gmlvq":
                self.set_omega(problem.principal_axes())

    return Started(
        activation_type="sigmoid",
        activation_params={"beta": STEEPNESS},
        solver_type=recipe,
        solver_params={"options": {"maxiter": epochs}} if recipe == "lbfgs" else {"max_runs": epochs, **BATCHES},
        prototype_n_per_class=problem.per_class,
        random_state=0,
        **shape,
    )


def set_up(problem: Problem) -> Any:
    model = build(problem, problem.w, 1)
    model.random_state_ = np.random.RandomState(0)
    model._before_fit(*model._check_data_and_labels(*problem.few_rows()))
    return model


class Entry(Contender):
    recipes = ("lbfgs", "sgd")

    def epoch(self, problem: Problem) -> float:
        model = set_up(problem)
        rows = (model, problem.x, problem.y)
        return shortest(lambda: (model._objective(*rows), model._objective.gradient(*rows)))

    def predictor(self, problem: Problem) -> Predict:
        predict: Predict = set_up(problem).predict
        return predict

    def fitter(self, problem: Problem, recipe: str, epochs: int) -> Callable[[], Predict]:
        return lambda: build(problem, problem.kmeans(), epochs, recipe).fit(problem.x, problem.y).predict

    def with_defaults(self, x: Array, y: Array) -> Predict:
        predict: Predict = sklvq.GMLVQ(random_state=0).fit(x, y).predict
        return predict
