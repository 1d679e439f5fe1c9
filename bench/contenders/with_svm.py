"""scikit-learn's SVM with an RBF kernel. It has no epochs, so its effort is the share of the rows that it gets."""

from collections.abc import Callable

import numpy as np
from sklearn.svm import SVC

from protocol import Contender, Predict, Problem


class Entry(Contender):
    # The values of C.
    recipes = ("1", "10")
    most_epochs = 16

    def fitter(self, problem: Problem, recipe: str, epochs: int) -> Callable[[], Predict]:
        rows = np.random.default_rng(0).permutation(len(problem.y))[: len(problem.y) * epochs // self.most_epochs]
        x, y = problem.x[rows], problem.y[rows]
        return lambda: SVC(C=float(recipe), cache_size=1000).fit(x, y).predict
