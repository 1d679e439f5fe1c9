"""The baseline's gradient under SciPy's L-BFGS, and prediction in the same manner."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

import baseline
from protocol import STEEPNESS, Array, Contender, Predict, Problem
from timing import shortest

BLOCKS = (256, 2048, 1 << 30)
Gradient = Callable[[Array, Array], tuple[Any, ...]]


def weigh_by_sigmoid(plus: Array, minus: Array, count: int) -> float:
    """In place of the baseline's identity, which does not reach the accuracies asked for."""
    d_plus, d_minus = np.einsum("ij,ij->i", plus, plus), np.einsum("ij,ij->i", minus, minus)
    inverse = 1 / (d_plus + d_minus)
    value = 1 / (1 + np.exp(STEEPNESS * (d_minus - d_plus) * inverse))
    share = inverse * inverse * value * (1 - value) * (4 * STEEPNESS / count)
    plus *= (d_minus * share)[:, None]
    minus *= (-d_plus * share)[:, None]
    return float(value.sum()) / count


def gradient(problem: Problem, block: int, w: Array, omega: Array) -> tuple[Any, ...]:
    of_rows: Any = baseline.local_metrics if problem.kind == "lgmlvq" else baseline.shared_metric
    metric = {"glvq": None, "lgmlvq": omega}.get(problem.kind, omega[0] if len(omega) else None)
    return tuple(of_rows(problem.x, problem.y, w, metric, problem.per_class, block))


def predictor(classes: Array, w: Array, omega: Array, block: int = 2048) -> Predict:
    if len(omega) > 1:
        stacked, offsets = omega.reshape(-1, w.shape[1]).T.copy(), np.einsum("prd,pd->pr", omega, w)

        def scores(rows: Array) -> Any:
            h = (rows @ stacked).reshape(-1, *offsets.shape)
            h -= offsets
            return np.einsum("npr,npr->np", h, h)
    else:
        v = w @ omega[0].T if len(omega) else w
        half_norms = 0.5 * (v * v).sum(1)
        # Where it is less work, Ω and the prototypes become one matrix.
        factors = [omega[0].T, v.T] if len(omega) else [v.T]
        factors = [factors[0] @ v.T] if len(omega) and w.size <= omega.size + v.size else factors

        def scores(rows: Array) -> Any:
            for factor in factors:
                rows = rows @ factor
            return np.subtract(half_norms, rows, out=rows)

    def predict(x: Array) -> Array:
        parts = [scores(x[start : start + block]).argmin(1) for start in range(0, len(x), block)]
        found: Array = classes[parts[0] if len(parts) == 1 else np.concatenate(parts)]
        return found

    return predict


def descend(problem: Problem, cost_and_slopes: Gradient, epochs: int) -> tuple[Array, Array]:
    """The prototypes and matrices after this many steps of L-BFGS."""
    w, omega = problem.kmeans(), problem.omega
    omega = np.stack([problem.principal_axes()] * len(omega)) if len(omega) else omega

    def parts(flat: Array) -> tuple[Array, Array]:
        flat = flat.astype(w.dtype)
        return flat[: w.size].reshape(w.shape), flat[w.size :].reshape(omega.shape)

    def objective(flat: Array) -> tuple[float, Array]:
        cost, *slopes = cost_and_slopes(*parts(flat))
        return float(cost), np.concatenate([np.ravel(slope) for slope in slopes if slope is not None], dtype=float)

    start = np.concatenate([w.ravel(), omega.ravel()])
    return parts(minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": epochs}).x)


@contextmanager
def quiet_scipy() -> Iterator[None]:
    """SciPy has a BLAS of its own, whose idle threads would spin on the cores that NumPy's need."""
    from threadpoolctl import ThreadpoolController

    controller = ThreadpoolController()
    scipys = [library["filepath"] for library in controller.info() if "scipy.libs" in library["filepath"]]
    with controller.select(filepath=scipys).limit(limits=1):
        yield


class Entry(Contender):
    def epoch(self, problem: Problem) -> float:
        times = []
        for threads in (1, 2):
            with threadpool_limits(threads):
                times += [shortest(partial(gradient, problem, size, problem.w, problem.omega), 0.15) for size in BLOCKS]
        return min(times)

    def predictor(self, problem: Problem) -> Predict:
        def seconds(choice: tuple[int, Predict]) -> float:
            with threadpool_limits(choice[0]):
                return shortest(partial(choice[1], problem.x), 0.1)

        blocked = [predictor(problem.classes, problem.w, problem.omega, block) for block in BLOCKS]
        threads, predict = min(((threads, predict) for threads in (1, 2) for predict in blocked), key=seconds)
        threadpool_limits(threads)
        return predict

    def fitter(self, problem: Problem, recipe: str, epochs: int) -> Callable[[], Predict]:
        def fit() -> Predict:
            with patch("baseline.weigh", weigh_by_sigmoid), quiet_scipy():
                return predictor(problem.classes, *descend(problem, partial(gradient, problem, 2048), epochs))

        return fit
