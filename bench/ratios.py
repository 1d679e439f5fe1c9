"""Speed of reverse mode, a formula and the ensemble, each beside its rival."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from harness import PRECISIONS, Array, Case, Rows, cases, lvq, print_table, timer
from timing import seconds_of


def best_of_turns(*contenders: Callable[[], float]) -> list[float]:
    """Taking turns lets a busy moment of the machine fall on all alike."""
    return [min(times) for times in zip(*([call() for call in contenders] for _ in range(5)), strict=True)]


def rested(call: Callable[[], float]) -> float:
    """BLAS threads spin for a while after a product, and would take a core from whoever comes next."""
    time.sleep(0.2)
    return call()


def gradients(folder: Path) -> None:
    def ratios() -> Rows:
        for case in cases(folder):
            with timer(case.model, case.data) as seconds:
                times = [best_of_turns(*(partial(seconds, m, p) for m in ("manual", "reverse"))) for p in PRECISIONS]
            compare = partial(lvq, "grad", "compare", "--methods", "reverse", "--threads", 1, case.model)
            reports = [compare(data)["methods"]["reverse"] for data in (case.data, case.save_rows(10))]
            yield [case.name, *(b / a for a, b in times), *(report["peak_bytes"] / 1e6 for report in reports)]

    def formula() -> Rows:
        for case in cases(folder, ["medium"]):
            n = case.x.shape[1]
            diagonal = case.save_model("grlvq", relevances=[[1 / n] * n])
            written = case.save_model("glvq", distance="sum(a^2 * abs(x - w))", params={"a": [1] * n})
            with timer(diagonal, case.data) as built_in, timer(written, case.data) as by_formula:
                for precision in PRECISIONS:
                    a, b = best_of_turns(
                        partial(built_in, "manual", precision), partial(by_formula, "reverse", precision)
                    )
                    yield [precision, 1e3 * a, 1e3 * b, b / a]

    heading = ["workload", "time over manual, f32", "f64", "memory, MB", "at ten times the rows"]
    print_table("Reverse mode", heading, ratios())
    print_table("sum(a^2 * abs(x - w)) on medium", ["precision", "grlvq, ms", "formula, ms", "ratio"], formula())


def numpy_predict(x: Array, w: Array, omega: Array) -> Array:
    v = w @ omega.T
    scores = (x @ omega.T) @ v.T
    winners: Array = np.subtract(0.5 * (v * v).sum(1), scores, out=scores).argmin(1)
    return winners


def numpy_ensemble(case: Case, precision: str, p: float) -> float:
    """1,000 predictions with masked matrices, without the counting of votes."""
    x, w, omega = (values.astype(PRECISIONS[precision]) for values in (case.x, case.w, case.omega[0]))
    rng = np.random.default_rng(0)

    def predict_all() -> None:
        for _ in range(1000):
            numpy_predict(x, w, omega * (rng.random(omega.shape, np.float32) >= p))

    with threadpool_limits(2):
        return seconds_of(predict_all)


def stability(folder: Path) -> None:
    def rows() -> Rows:
        for case in cases(folder, ["wide"]):
            with timer(case.model, case.data) as seconds:
                for precision in PRECISIONS:
                    for p in (0.01, 0.5):
                        numpy = numpy_ensemble(case, precision, p)
                        ours = rested(partial(seconds, f"stability:{p}", precision))
                        yield [precision, p, numpy, ours, numpy / ours]

    print_table("1,000 DropConnect draws on wide", ["precision", "p", "NumPy, s", "lvqkit, s", "times faster"], rows())
