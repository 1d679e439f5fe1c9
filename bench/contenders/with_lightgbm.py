"""Gradient-boosted trees. An epoch is one round of boosting."""

from collections.abc import Callable

from lightgbm import LGBMClassifier

from protocol import Contender, Predict, Problem


class Entry(Contender):
    # The default rate, and one that needs fewer rounds.
    recipes = ("0.1", "0.3")

    def fitter(self, problem: Problem, recipe: str, epochs: int) -> Callable[[], Predict]:
        model = LGBMClassifier(n_estimators=epochs, learning_rate=float(recipe), n_jobs=2, verbose=-1)
        return lambda: model.fit(problem.x, problem.y).predict  # type: ignore[return-value]
