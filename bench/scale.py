"""Tables past one machine's memory, and past one process."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import lvqkit
from harness import Array, Rows, lvq_with_peak, print_table
from timing import seconds_of

TURNS = 2


def clusters(rows: int, features: int) -> tuple[Array, Array]:
    """Three classes of two overlapping Gaussian clusters each."""
    rng = np.random.default_rng(0)
    centres, own = 0.35 * rng.standard_normal((6, features), np.float32), rng.integers(6, size=rows)
    return centres[own] + rng.standard_normal((rows, features), np.float32), own % 3


def memory(folder: Path) -> None:
    x, y = clusters(5_000_000, 40)
    path, megabytes = folder / "long.csv", 8e-6 * x.size
    pl.DataFrame(x).with_columns(label=np.array(["low", "mid", "high"])[y]).write_csv(path, float_precision=4)
    del x

    def rows() -> Rows:
        for command in ("train", "train --model glvq", "validate --model glvq"):
            for flags in ("", " --memory 200M"):
                found, seconds, peak = lvq_with_peak(*(command + flags).split(), path)
                accuracy = found["accuracy"]["mean"] if "validate" in command else found["accuracy"]
                yield [f"`{command}{flags}`", f"{100 * accuracy:.2f}", seconds, peak, peak / megabytes]

    print_table("5,000,000 × 40 as CSV", ["", "accuracy, %", "s", "peak, MB", "times the table"], rows())


def cluster(folder: Path) -> None:
    import dask.array
    import distributed

    import lvqkit.dask

    # The rows start in this process, which Dask advises against.
    warnings.filterwarnings("ignore", "Sending large graph")

    def row(features: int, partitions: int, kind: Any, **settings: Any) -> list[object]:
        x, y = clusters(1_000_000, features)
        x, start = x.astype(float), folder / "start.json"
        kind(max_iter=0, **settings).fit(x[::50], y[::50]).save(start)
        parts = client.persist(
            [dask.array.from_array(part, (len(y) // partitions, -1)[: part.ndim]) for part in (x, y)]
        )
        distributed.wait(parts)
        alone, spread = (kind(init=start, max_iter=30, n_jobs=2, temperature_from="training") for _ in range(2))
        fits = [partial(alone.fit, x, y), partial(lvqkit.dask.fit, spread, *parts)]
        local, remote = np.min([[seconds_of(fit) for fit in fits] for _ in range(TURNS)], 0).tolist()
        gap = abs(alone.history_["cost"][-1] - spread.history_["cost"][-1])
        return [f"`{kind._kind}`, 1,000,000 × {features}", partitions, local, remote, remote / local, f"{gap:.0e}"]

    workers = distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with workers, distributed.Client(workers) as client:
        runs = [(40, 2, lvqkit.GMLVQ), (40, 16, lvqkit.GMLVQ), (20, 8, lvqkit.GMLVQ), (20, 8, lvqkit.GLVQ)]
        heading = ["fit", "partitions", "two threads, s", "two workers, s", "ratio", "difference of the costs"]
        rows = (row(*run) for run in runs)
        print_table("30 epochs from one start", heading, rows)


def device(_: Path) -> None:
    """An epoch is the difference of two fits of full batches, so that moving the rows does not count."""
    import torch

    name, count = ("cuda", 1_000_000) if torch.cuda.is_available() else ("cpu", 50_000)
    x, y = clusters(count, 784)
    y = np.arange(count) % 10
    settings: dict[str, Any] = {"rank": 32, "prototypes_per_class": 10, "optimizer": "adam", "batch_size": "all"}
    settings |= {"precision": "f32", "temperature_from": "training"}

    def epoch(device: str | None) -> float:
        fits = (partial(lvqkit.GMLVQ(max_iter=epochs, device=device, **settings).fit, x, y) for epochs in (1, 11))
        short, long = (min(seconds_of(fit) for _ in range(TURNS)) for fit in fits)
        return (long - short) / 10

    ours, theirs = epoch(None), epoch(name)
    heading = ["rows", "device", "our engine, ms", "on the device, ms", "times faster"]
    print_table(
        "An epoch at rank 32 on 784 features", heading, [[count, name, 1e3 * ours, 1e3 * theirs, ours / theirs]]
    )
