"""How the time and the memory of rmlvq grow with ten times the rows, or ten times the columns."""

from pathlib import Path

import numpy as np

from harness import Rows, lvq, peak_megabytes, print_table

SHAPES = [(200, 500), (2_000, 50), (10_000, 20)]


def measure(path: Path, rows: int, columns: int) -> tuple[float, float, str]:
    """Three classes of two Gaussian clusters each, which are as far apart at every size."""
    rng = np.random.default_rng(0)
    clusters = np.arange(rows) % 6
    centres = 2 / np.sqrt(columns) * rng.standard_normal((6, columns))
    np.savez(path, X=centres[clusters] + rng.standard_normal((rows, columns)), label=clusters % 3)
    command = ["train", path, "--model", "rmlvq", "--threads", 1]
    fits = [lvq(*command) for _ in range(3)]
    return min(fit["seconds"] for fit in fits), peak_megabytes(*command), fits[0]["tuned"]["preset"]


def rows(path: Path) -> Rows:
    for count, width in SHAPES:
        seconds, megabytes, preset = measure(path, count, width)
        yield [f"{count:,} × {width:,}", preset, seconds, megabytes, "", ""]
        for name, shape in (("rows", (10 * count, width)), ("columns", (count, 10 * width))):
            longer, larger, preset = measure(path, *shape)
            yield [f"ten times the {name}", preset, longer, larger, longer / seconds, larger / megabytes]


def tenfold(folder: Path) -> None:
    heading = ["table", "chose", "fit, s", "peak, MB", "times the time", "times the memory"]
    print_table("rmlvq with its choice of a preset, on one thread", heading, rows(folder / "rows.npz"))
