"""A tuned JAX version: the winners are found by matrix products, and only their two distances are differentiated."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from protocol import STEEPNESS, Contender, Predict, Problem, say
from timing import shortest
from with_numpy import descend, quiet_scipy


class Compiling(Contender):
    compiles = True

    def __init__(self) -> None:
        def count(event: str, seconds: float, **_: object) -> None:
            if event.endswith(("to_mlir_module_duration", "backend_compile_duration")):
                self.compiling += seconds
                # Compiling does not count against the cap.
                say()

        jax.monitoring.register_event_duration_secs_listener(count)


def project(w: Any, omega: Any, x: Any) -> tuple[Any, Any]:
    return (x @ omega[0].T, w @ omega[0].T) if len(omega) else (x, w)


def scores(w: Any, omega: Any, x: Any) -> Any:
    """They rise with the distances, and for local matrices they are the distances."""
    if len(omega) > 1:
        deltas = (x @ omega.reshape(-1, x.shape[1]).T).reshape(len(x), len(w), -1) - jnp.einsum("prd,pd->pr", omega, w)
        return (deltas * deltas).sum(2)
    h, v = project(w, omega, x)
    return 0.5 * (v * v).sum(1) - h @ v.T


def cost(w: Any, omega: Any, x: Any, is_own: Any, steepness: float | None) -> Any:
    found = scores(w, omega, x)
    sides = [jnp.where(mask, found, jnp.inf) for mask in (is_own, ~is_own)]
    if len(omega) > 1:
        plus, minus = (side.min(1) for side in sides)
    else:
        h, v = project(w, omega, x)
        plus, minus = (((h - v[side.argmin(1)]) ** 2).sum(1) for side in sides)
    mu = (plus - minus) / (plus + minus)
    return (jax.nn.sigmoid(steepness * mu) if steepness else mu).mean()


cost_and_slopes = jax.jit(jax.value_and_grad(cost, (0, 1)), static_argnums=4)
classify = jax.jit(lambda classes, w, omega, x: classes[scores(w, omega, x).argmin(1)])


def gradient_of(problem: Problem, steepness: float | None) -> Callable[[Any, Any], tuple[Any, ...]]:
    jax.config.update("jax_enable_x64", problem.x.itemsize == 8)
    x, is_own = jnp.asarray(problem.x), jnp.asarray(problem.y[:, None] == problem.classes)

    def gradient(w: Any, omega: Any) -> tuple[Any, ...]:
        value, slopes = jax.block_until_ready(cost_and_slopes(w, omega, x, is_own, steepness))
        return value, *slopes

    return gradient


def predictor(*model: Any) -> Predict:
    on_device = [jnp.asarray(part) for part in model]
    return lambda x: np.asarray(classify(*on_device, x))


class Entry(Compiling):
    def epoch(self, problem: Problem) -> float:
        gradient = gradient_of(problem, None)
        call = partial(gradient, jnp.asarray(problem.w), jnp.asarray(problem.omega))
        call()
        return shortest(call)

    def predictor(self, problem: Problem) -> Predict:
        jax.config.update("jax_enable_x64", problem.x.itemsize == 8)
        return predictor(problem.classes, problem.w, problem.omega)

    def fitter(self, problem: Problem, recipe: str, epochs: int) -> Callable[[], Predict]:
        jax.clear_caches()

        def fit() -> Predict:
            with quiet_scipy():
                return predictor(problem.classes, *descend(problem, gradient_of(problem, STEEPNESS), epochs))

        return fit
