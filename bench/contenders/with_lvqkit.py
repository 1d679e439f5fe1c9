"""Our own Python package. Its epoch and its predictions are timed in Rust."""

from collections.abc import Callable
from typing import Any

import lvqkit
from protocol import Contender, Predict, Problem


class Entry(Contender):
    recipes = ("lbfgs", "adam")

    def fitter(self, problem: Problem, recipe: str, epochs: int) -> Callable[[], Predict]:
        shape: dict[str, Any] = {} if problem.kind == "glvq" else {"rank": problem.rank}
        model = getattr(lvqkit, problem.kind.upper())(
            prototypes_per_class=problem.per_class,
            optimizer=recipe,
            max_iter=epochs,
            precision=f"f{8 * problem.x.itemsize}",
            n_jobs=2,
            # No peer checks its probabilities on unseen rows, which takes further fits.
            temperature_from="training",
            **shape,
        )
        return lambda: model.fit(problem.x, problem.y).predict
