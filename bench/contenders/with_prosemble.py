"""prosemble, which computes in f32."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from prosemble import models
from prosemble.core.activations import sigmoid_beta

from protocol import Array, Predict, Problem, say
from timing import seconds_of, shortest
from with_jax import Compiling

BATCH = 256
# It holds rows × prototypes × features, so larger tables go in batches.
MOST_DIFFERENCES = 100_000_000


def is_large(problem: Problem) -> bool:
    return len(problem.x) * problem.w.size > MOST_DIFFERENCES


def build(problem: Problem, epochs: int, in_batches: bool, **settings: Any) -> Any:
    settings |= {} if problem.kind == "glvq" else {"latent_dim": problem.rank}
    batch = min(BATCH, len(problem.x)) if in_batches or is_large(problem) else None
    # A fit of one epoch fails.
    epochs = max(epochs, 2)
    kind = getattr(models, problem.kind.upper())
    return kind(n_prototypes_per_class=problem.per_class, max_iter=epochs, epsilon=0, batch_size=batch, **settings)


class Entry(Compiling):
    recipes = ("batches", "full")

    def epoch(self, problem: Problem) -> float:
        """The difference between two lengths of a fit, each without its compiling. Of batches, five stand for all."""
        rows = 5 * BATCH if is_large(problem) else len(problem.x)

        def seconds(epochs: int) -> float:
            model = build(problem, epochs, False)
            times: list[float] = []
            while len(times) < 2 or (len(times) < 4 and sum(times) < 3):
                before = self.compiling
                times.append(
                    seconds_of(lambda: model.fit(problem.x[:rows], problem.y[:rows])) - (self.compiling - before)
                )
                say()
            return min(times)

        more = int(np.clip(2e7 / (len(problem.x) * problem.w.size) * 5, 2, 5000))
        return (seconds(2 + more) - seconds(2)) / more * len(problem.x) / rows

    def variant_epoch(self, problem: Problem, name: str) -> float:
        """Its own loss, compiled with its gradient. That leaves out the optimizer's step, as our own time does."""
        model = models.SNG(transfer_fn=sigmoid_beta) if name == "neural-gas" else models.CELVQ()
        model.n_classes_ = int(problem.y.max() + 1)
        step = jax.jit(jax.value_and_grad(model._compute_loss))
        given = jax.device_put(({"prototypes": problem.w, "gamma": 2.5}, problem.x, problem.y, problem.classes))
        jax.block_until_ready(step(*given))
        return shortest(lambda: jax.block_until_ready(step(*given)))

    def predictor(self, problem: Problem) -> Predict:
        model = build(problem, 1, False).fit(*problem.few_rows())
        step = MOST_DIFFERENCES // 10 // problem.w.size

        def predict(x: Array) -> Array:
            return np.concatenate([model.predict(x[start : start + step]) for start in range(0, len(x), step)])

        shortest(lambda: predict(problem.x[:1]), 0)
        return predict

    def fitter(self, problem: Problem, recipe: str, epochs: int) -> Callable[[], Predict]:
        rate = 0.003 if problem.x.shape[1] > 100 else 0.01 if recipe == "batches" else 0.03
        model = build(problem, epochs, recipe == "batches", transfer_fn=sigmoid_beta, lr=rate)
        return lambda: model.fit(problem.x, problem.y, problem.kmeans(), problem.classes).predict
