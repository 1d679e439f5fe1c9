"""lvq beside five rivals on the suite's tables, by the folds and rivals of yardstick.py.

bench/run suite                        measures, and keeps the lines in target/accuracy.tsv
python bench/accuracy.py LINES.tsv...  prints the tables of such lines, and measures nothing
"""

import multiprocessing
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import pandas as pd

import yardstick
from baseline import DATA
from harness import RELEASE, Rows, is_there, print_table
from yardstick import RIVALS, Score

SUITE = DATA.parent / "suite" / "tables"
LINES = RELEASE.parent / "accuracy.tsv"
OURS = ["lvq", "lvq --model rmlvq", "lvq --tune"]
# Only this benchmark needs them, so they are not among the development requirements.
PACKAGES = ["lightgbm", "interpret-core"]
PROCESSES = 2
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
# A difference up to this is a tie.
TIES = {"accuracy": 0.5, "log_loss": 0.01}


def measure(tables: list[Path], contenders: list[str]) -> Iterator[Score]:
    # The largest tables go first, so that no process is left alone with one at the end.
    tables = sorted(tables, key=lambda path: -path.stat().st_size)
    tasks = [(path, contender) for path in tables for contender in contenders]
    # BLAS reads its limit when it is loaded, so the processes must start afresh and not as forks.
    with (
        mock.patch.dict(os.environ, ONE_THREAD),
        ProcessPoolExecutor(PROCESSES, multiprocessing.get_context("spawn")) as pool,
    ):
        yield from filter(None, pool.map(yardstick.score, *zip(*tasks, strict=True)))


def title(contender: str) -> str:
    return contender if contender in RIVALS else f"`{contender.replace('lvq', 'lvq train', 1)}`"


def cell(value: float, form: str) -> str:
    return "" if pd.isna(value) else format(value, form)


def summary(scores: pd.DataFrame, contenders: list[str]) -> Rows:
    for contender in contenders:
        own = scores[scores.contender == contender]
        yield [
            title(contender),
            len(own),
            cell(own.accuracy.mean(), ".1f"),
            cell(own.balanced.mean(), ".1f"),
            cell(own.log_loss.mean(), ".3f"),
            cell(own.numbers.median(), ",.0f"),
            cell(own.cpu_seconds.sum(), ",.1f"),
        ]


def record(leads: pd.Series, tie: float) -> str:
    """Wins, ties and losses on the tables for which both sides have the score."""
    # Rounding keeps a lead of exactly the margin a tie.
    leads = leads.dropna().round(6)
    return f"{sum(leads > tie)} / {sum(leads.abs() <= tie)} / {sum(leads < -tie)}" if len(leads) else ""


def print_tables(paths: list[Path]) -> None:
    """Of several lines for one table and contender, the last counts."""
    scores = pd.concat(pd.read_csv(path, sep="\t", names=Score._fields) for path in paths)
    scores = scores.drop_duplicates(["table", "contender"], keep="last")
    found = set(scores.contender)
    ours = sorted(name for name in found if name.split()[0] == "lvq")
    rivals = [name for name in RIVALS if name in found]
    everyone = ours + rivals

    heading = ["contender", "tables", "accuracy", "balanced accuracy", "log loss", "numbers", "processor, s"]
    what = "Mean scores, the median of the numbers stored, and the time of one fit of every table"
    print_table(what, heading, summary(scores, everyone))
    for key, words, sign, form in [
        ("accuracy", "accuracy, in per cent", 1, ".1f"),
        ("log_loss", "log loss", -1, ".3f"),
    ]:
        wide = scores.pivot(index="table", columns="contender", values=key)[everyone].dropna(axis=1, how="all")
        theirs = [name for name in rivals if name in wide]
        records = (
            [title(name), *(record(sign * (wide[name] - wide[rival]), TIES[key]) for rival in theirs)] for name in ours
        )
        what = f"Wins / ties / losses by {words}; a difference of up to {TIES[key]} is a tie"
        print_table(what, ["contender", *theirs], records)
        rows = ([table, *(cell(value, form) for value in row)] for table, row in wide.iterrows())
        print_table(f"Each table's {words}", ["table", *map(title, wide.columns)], rows)


def accuracy(_: Path) -> None:
    if not is_there(SUITE):
        return
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--disable-pip-version-check", *PACKAGES], check=True)
    with LINES.open("w", encoding="utf-8") as lines:
        for score in measure(yardstick.tables_in(SUITE), OURS + RIVALS):
            print(*score, sep="\t", file=lines, flush=True)
    print_tables([LINES])


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    print_tables([Path(name) for name in sys.argv[1:]])
