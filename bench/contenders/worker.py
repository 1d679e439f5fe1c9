"""One measurement of one contender: worker.py CONTENDER TASK PRECISION FILE [RECIPE or VARIANT] [FIRST EPOCHS].

Each line of output is JSON. The last has the result, and the others show that the worker is alive.
"""

import importlib
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from protocol import Array, Contender, Problem, say
from timing import seconds_of, shortest


def megabytes(key: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith(key))


def fit_to(
    target: float, contender: Contender, problem: Problem, recipe: str, epochs: int, test: tuple[Array, Array]
) -> None:
    """Fits with ever more epochs, until one fit reaches the accuracy."""
    import sklearn.cluster  # noqa: F401  Loading it is no part of a fit.

    loaded, best = megabytes("VmRSS"), 0.0
    Path("/proc/self/clear_refs").write_text("5")
    while epochs <= contender.most_epochs:
        fit, fitted, before = contender.fitter(problem, recipe, epochs), [], contender.compiling
        first = seconds_of(lambda: fitted.append(fit()))  # noqa: B023
        compiling, memory = contender.compiling - before, megabytes("VmHWM") - loaded
        say(epochs=epochs, seconds=first - compiling)
        rows = np.array_split(test[0], -(-len(test[0]) // 200))
        best = max(best, float(np.mean(np.concatenate([fitted[0](part) for part in rows]) == test[1])))
        if best >= target:
            times = [first - compiling]
            while len(times) < 3 and (sum(times) < 3 or (contender.compiles and len(times) < 2)):
                say(reached=True)
                before = contender.compiling
                times.append(seconds_of(fit) - (contender.compiling - before))
            return say(
                done=True, seconds=min(times), compiling=compiling, megabytes=memory, epochs=epochs, recipe=recipe
            )
        say(best=best)
        epochs *= 2
    say(done=True, best=best)


def main(name: str, task: str, precision: str, path: str, recipe: str = "", epochs: str = "1") -> None:
    warnings.simplefilter("ignore")
    contender: Contender = importlib.import_module(f"with_{name}").Entry()
    file: Any = np.load(path)
    dtype = np.float32 if precision == "f32" else np.float64
    x, y = file["x"].astype(dtype, copy=False), file["y"]
    if task == "defaults":
        return say(done=True, seconds=seconds_of(lambda: contender.with_defaults(x, y)))
    w, omega = file["w"].astype(dtype), file["omega"].astype(dtype)
    problem = Problem(x, y, str(file["kind"]), int(file["per_class"]), w, omega)
    say(recipes=contender.recipes)
    if task == "epoch":
        say(done=True, seconds=contender.epoch(problem), compiling=contender.compiling)
    elif task == "variant":
        say(done=True, seconds=contender.variant_epoch(problem, recipe))
    elif task == "predict":
        predict = contender.predictor(problem)
        say(row=shortest(lambda: predict(x[:1])))
        say(done=True, seconds=shortest(lambda: predict(x)))
    else:
        test = file["x_test"].astype(dtype), file["y_test"]
        fit_to(float(file["target"]), contender, problem, recipe or contender.recipes[0], int(epochs), test)


if __name__ == "__main__":
    main(*sys.argv[1:])
