"""scikit-learn's logistic regression. An epoch is one step of its L-BFGS."""

from collections.abc import Callable

from sklearn.linear_model import LogisticRegression

from protocol import Contender, Predict, Problem
from with_numpy import quiet_scipy


class Entry(Contender):
    def fitter(self, problem: Problem, recipe: str, epochs: int) -> Callable[[], Predict]:
        def fit() -> Predict:
            with quiet_scipy():
                predict: Predict = LogisticRegression(max_iter=epochs).fit(problem.x, problem.y).predict
                return predict

        return fit
