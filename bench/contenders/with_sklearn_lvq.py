"""sklearn-lvq, which computes in f64."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn_lvq import GlvqModel, GmlvqModel, LgmlvqModel

from protocol import STEEPNESS, Array, Contender, Predict, Problem
from timing import shortest


def build(problem: Problem, w: Array, epochs: int) -> Any:
    start = np.column_stack([w, problem.classes])
    settings = {"prototypes_per_class": problem.per_class, "initial_prototypes": start, "max_iter": epochs}
    settings |= {"beta": int(STEEPNESS), "random_state": 0}
    if problem.kind == "glvq":
        return GlvqModel(**settings)
    if problem.kind == "gmlvq":
        return GmlvqModel(initial_matrix=problem.principal_axes(), initialdim=problem.rank, **settings)
    return LgmlvqModel(initial_matrices=[problem.principal_axes() for _ in w], **settings)


class Entry(Contender):
    def epoch(self, problem: Problem) -> float:
        model = build(problem, problem.w, 1).fit(*problem.few_rows())
        flat = np.concatenate([problem.w.ravel(), problem.omega.ravel()])
        rates = {} if problem.kind == "glvq" else {"lr_relevances": 1, "lr_prototypes": 1}
        cost, gradient = (model._f, model._g) if problem.kind == "lgmlvq" else (model._optfun, model._optgrad)
        at, random = (flat, problem.x, problem.y[:, None] == model.c_w_), np.random.RandomState(0)
        return shortest(lambda: (cost(*at), gradient(*at, random, **rates)))

    def predictor(self, problem: Problem) -> Predict:
        predict: Predict = build(problem, problem.w, 1).fit(*problem.few_rows()).predict
        return predict

    def fitter(self, problem: Problem, recipe: str, epochs: int) -> Callable[[], Predict]:
        return lambda: build(problem, problem.kmeans(), epochs).fit(problem.x, problem.y).predict

    def with_defaults(self, x: Array, y: Array) -> Predict:
        predict: Predict = GmlvqModel(random_state=0).fit(x, y).predict
        return predict
