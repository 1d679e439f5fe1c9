"""Time and memory of reading a large table as CSV, NumPy and Parquet, beside pandas."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd

from harness import ONE_FIT, RELEASE, lvq, peak_megabytes, print_table, timer
from timing import seconds_of

TURNS = 3
# The rows, the features, and the decimals that the numbers have. With None, they have all 17 digits.
TABLES = [(100_000, 20, 6), (1_000_000, 20, 6), (300_000, 20, None), (5_000, 1_000, 6)]


def seconds_of_command(*arguments: object) -> float:
    command = [str(part) for part in (RELEASE / "lvq", *arguments)]
    return seconds_of(lambda: subprocess.run(command, check=True, capture_output=True))


def pandas_seconds(path: Path) -> float:
    return seconds_of(lambda: pd.read_csv(path))


def write(folder: Path, rows: int, features: int, decimals: int | None) -> list[Path]:
    """One table in the three formats, each as its library writes it by default."""
    rng = np.random.default_rng(0)
    values = rng.standard_normal((rows, features))
    frame = pd.DataFrame(values if decimals is None else values.round(decimals)).add_prefix("f")
    frame["class"] = rng.integers(3, size=rows)
    paths = [folder / f"large.{ending}" for ending in ("csv", "npy", "parquet")]
    frame.to_csv(paths[0], index=False)
    np.save(paths[1], np.ascontiguousarray(frame))
    # An .npy file can only hold the labels as numbers, but a Parquet file mostly has them as text.
    frame.astype({"class": str}).to_parquet(paths[2])
    return paths


def reading(folder: Path) -> None:
    commands: list[list[object]] = []

    def rows() -> Iterator[list[object]]:
        for count, features, decimals in TABLES:
            paths, model = write(folder, count, features, decimals), folder / "model.json"
            lvq("train", paths[0], "--model", "glvq", "--epochs", 0, *ONE_FIT, "-o", model)
            with ExitStack() as stack:
                timers = [stack.enter_context(timer(model, path)) for path in paths]
                # Each timer loads its table when it starts, which must not slow another's turn.
                for ask in timers:
                    ask("row", "f64")
                turns = [
                    [min(pandas_seconds(paths[0]) for _ in range(3)), *(ask("read", "f64") for ask in timers)]
                    for _ in range(TURNS)
                ]
            pandas, csv, npy, parquet = np.min(turns, axis=0)
            name = f"{count:,} × {features:,}, {f'{decimals} decimals' if decimals else 'all digits'}"
            yield [name, pandas, csv, npy, parquet, pandas / csv, csv / npy, csv / parquet]
            seconds = [min(seconds_of_command("data", path) for _ in range(TURNS)) for path in paths]
            streaming = peak_megabytes("predict", model, paths[0], "-o", os.devnull)
            commands.append([name, *seconds, *(peak_megabytes("data", path) for path in paths), streaming])

    times = ["pandas, s", "CSV, s", ".npy, s", "Parquet, s"]
    print_table("Reading in the process", ["table", *times, "pandas / CSV", "CSV / .npy", "CSV / Parquet"], rows())
    sizes = ["CSV, MB", ".npy, MB", "Parquet, MB", "lvq predict on CSV, MB"]
    print_table("The whole command lvq data", ["table", *times[1:], *sizes], iter(commands))
