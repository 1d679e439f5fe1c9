"""The fastest NumPy formulation of one full-batch cost and gradient that we know: the baseline to beat.

usage: baseline.py [WORKLOAD...]    prints milliseconds per epoch (needs numpy, scipy, threadpoolctl)
Unset OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE first, or BLAS may not use the widest vectors.
"""

import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_matrix
from threadpoolctl import threadpool_limits

from timing import shortest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


class Workload(NamedTuple):
    file: str | None
    model: str
    per_class: int
    rank: int | None


WORKLOADS = {
    "small": Workload("iris.csv", "glvq", 3, None),
    "medium": Workload("letter_train.csv", "gmlvq", 5, 16),
    "wide": Workload(None, "gmlvq", 10, 32),
    "local": Workload("satellite_train.csv", "lgmlvq", 3, 36),
}


def table(workload):
    """Standardised rows and class indices; the wide table is 10,000 x 784 in 10 Gaussian classes."""
    if workload.file is None:
        rng, y = np.random.default_rng(0), np.arange(10_000) % 10
        return rng.standard_normal((10, 784))[y] * 3 / 28 + rng.standard_normal((len(y), 784)), y
    cells = np.loadtxt(DATA / workload.file, dtype=str, delimiter=",", skiprows=1)
    x = cells[:, :-1].astype(float)
    return (x - x.mean(0)) / x.std(0), np.unique(cells[:, -1], return_inverse=True)[1]


def winners(scores, y, per_class):
    rows, by_class = np.arange(len(y)), scores.reshape(len(y), -1, per_class)
    correct = y * per_class + by_class[rows, y].argmin(1)
    by_class[rows, y] = np.inf
    return correct, scores.argmin(1)


def weigh(plus, minus, count):
    """Scale both differences in place by their share of the gradient, and return the cost."""
    d_plus, d_minus = np.einsum("ij,ij->i", plus, plus), np.einsum("ij,ij->i", minus, minus)
    inverse = 1 / (d_plus + d_minus)
    share = inverse * inverse * (4 / count)
    plus *= (d_minus * share)[:, None]
    minus *= (-d_plus * share)[:, None]
    return float((d_plus - d_minus) @ inverse) / count


def sum_by(index, values, size):
    if size <= 16:
        return np.eye(size, dtype=values.dtype).take(index, 0).T @ values
    return (
        csc_matrix((np.ones(len(index), values.dtype), index, np.arange(len(index) + 1)), (size, len(index))) @ values
    )


def shared_metric(x, y, w, omega, per_class, block):
    v = w if omega is None else w @ omega.T
    half_norms, cost, slope_v, slope_omega = 0.5 * (v * v).sum(1), 0.0, np.zeros_like(v), 0
    for start in range(0, len(x), block):
        rows = x[start : start + block]
        h = rows if omega is None else rows @ omega.T
        scores = h @ v.T
        correct, rival = winners(np.subtract(half_norms, scores, out=scores), y[start : start + block], per_class)
        plus, minus = h - v.take(correct, 0), h - v.take(rival, 0)
        cost += weigh(plus, minus, len(x))
        slope_v -= sum_by(correct, plus, len(w)) + sum_by(rival, minus, len(w))
        if omega is not None:
            plus += minus
            slope_omega = slope_omega + plus.T @ rows
    return (cost, slope_v, None) if omega is None else (cost, slope_v @ omega, slope_omega + slope_v.T @ w)


def local_metrics(x, y, w, omega, per_class, block):
    count, (size, rank, _) = len(x), omega.shape
    offsets, stacked = np.einsum("prd,pd->pr", omega, w), omega.reshape(size * rank, -1)
    deltas, owners = np.empty((2, count, rank), x.dtype), np.empty((2, count), np.intp)
    for start in range(0, count, block):
        part = slice(start, start + block)
        h = (x[part] @ stacked.T).reshape(-1, size, rank)
        h -= offsets
        owners[:, part] = winners(np.einsum("npr,npr->np", h, h), y[part], per_class)
        deltas[:, part] = h[np.arange(len(h)), owners[:, part]]
    cost = weigh(deltas[0], deltas[1], count)
    deltas, slope_w, slope_omega = deltas.reshape(-1, rank), np.empty_like(w), np.empty_like(omega)
    for k in range(size):
        won = np.flatnonzero(owners.ravel() == k)
        pulls = deltas.take(won, 0)
        total = np.ones(len(won), x.dtype) @ pulls
        slope_w[k], slope_omega[k] = -total @ omega[k], pulls.T @ x.take(won % count, 0) - np.outer(total, w[k])
    return cost, slope_w, slope_omega


def seconds_per_epoch(workload, dtype):
    """The best time over thread counts and block sizes."""
    x, y = table(workload)
    rng, n = np.random.default_rng(1), x.shape[1]
    w = np.repeat([x[y == c].mean(0) for c in np.unique(y)], workload.per_class, 0)
    w += 0.1 * rng.standard_normal(w.shape)
    shape = {"glvq": None, "gmlvq": (workload.rank, n), "lgmlvq": (len(w), workload.rank, n)}[workload.model]
    omega = None if shape is None else rng.standard_normal(shape).astype(dtype)
    epoch = local_metrics if workload.model == "lgmlvq" else shared_metric
    epoch = partial(epoch, x.astype(dtype), y, w.astype(dtype), omega, workload.per_class)
    times = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            times += [shortest(partial(epoch, block)) for block in (256, 2048, len(x))]
    return min(times)


if __name__ == "__main__":
    for name in sys.argv[1:] or WORKLOADS:
        f32, f64 = (1e3 * seconds_per_epoch(WORKLOADS[name], dtype) for dtype in (np.float32, np.float64))
        print(f"{name:8} f32 {f32:.3f} ms   f64 {f64:.3f} ms")
