"""Time and memory of reading a large CSV, beside pandas."""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from harness import ONE_FIT, RELEASE, lvq, peak_megabytes, print_table, timer


def seconds_and_megabytes(*arguments: object) -> tuple[float, float]:
    """Of the whole command, at its best of three."""
    command, times = [str(part) for part in (RELEASE / "lvq", *arguments)], []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times), peak_megabytes(*arguments)


def pandas_seconds(path: Path) -> float:
    start = time.perf_counter()
    pd.read_csv(path)
    return time.perf_counter() - start


def reading(folder: Path) -> None:
    def rows() -> Iterator[list[object]]:
        rng, path, model = np.random.default_rng(0), folder / "large.csv", folder / "model.json"
        for count in (100_000, 300_000, 1_000_000):
            frame = pd.DataFrame(rng.standard_normal((count, 20)).round(6)).add_prefix("f")
            frame["class"] = rng.choice(["a", "b", "c"], count)
            frame.to_csv(path, index=False)
            if not model.exists():
                lvq("train", path, "--epochs", 0, *ONE_FIT, "-o", model)
            pandas = min(pandas_seconds(path) for _ in range(3))
            with timer(model, path) as ask:
                library = ask("read", "f64")
            seconds, megabytes = seconds_and_megabytes("data", path)
            streaming = seconds_and_megabytes("predict", model, path, "-o", os.devnull)[1]
            yield [f"{count:,}", pandas, library, pandas / library, seconds, megabytes, streaming]

    heading = ["rows", "pandas, s", "lvqkit, s", "times faster", "lvq data, s", "lvq data, MB", "lvq predict, MB"]
    print_table("A CSV of 20 features and a label", heading, rows())
