"""lvqkit beside its peers and the processor: the epoch, a whole fit, prediction and memory."""

import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from baseline import DATA
from harness import (
    ONE_FIT,
    PRECISIONS,
    WORKLOADS,
    Case,
    Rows,
    cases,
    is_there,
    lvq,
    peak_megabytes,
    print_table,
    shown,
    timer,
)
from timing import seconds_of, shortest
from workers import work

CAP = 10.0
CAP_OF_OTHER_METHODS = 30.0
ROUNDS = 2
NAMES = {"numpy": "tuned NumPy", "jax": "tuned JAX", "sklearn_lvq": "sklearn-lvq"}
PUBLISHED = {"prosemble": "f32", "sklvq": "f64", "sklearn_lvq": "f64"}
PEERS = [(name, precision) for name in ("numpy", "jax") for precision in PRECISIONS] + list(PUBLISHED.items())
OURS = [("lvqkit", precision) for precision in PRECISIONS]
OTHER_METHODS = {"lightgbm": "LightGBM", "logistic": "logistic regression", "svm": "SVM with an RBF kernel"}
Results = dict[tuple[str, str], dict[str, Any]]


def peak(precision: str, threads: int) -> float:
    """Operations in a second, of BLAS on two square matrices."""
    a = np.ones((1536, 1536), PRECISIONS[precision])
    with threadpool_limits(threads):
        return float(2 * len(a) ** 3 / shortest(lambda: a @ a, 0.5))


class Race:
    """All contenders on one workload. Each gets as many turns, so a busy moment of the machine falls on all alike."""

    def __init__(self, case: Case) -> None:
        self.name, self.operations = case.name, case.operations()
        self.epoch: Results = {entry: {} for entry in OURS + PEERS}
        self.predict: Results = {entry: {} for entry in OURS + PEERS}
        self.peaks: dict[tuple[str, int], float] = {}
        with timer(case.model, case.data) as seconds:
            for _ in range(ROUNDS):
                for entry in PEERS:
                    for task, results in (("epoch", self.epoch), ("predict", self.predict)):
                        if "capped" not in results[entry]:
                            keep_best(results[entry], work(entry[0], task, entry[1], case.problem, cap=CAP))
                for entry in OURS:
                    ask = partial(seconds, precision=entry[1])
                    keep_best(self.epoch[entry], {"seconds": ask("manual"), "alone": ask("manual", threads=1)})
                    keep_best(self.predict[entry], {"seconds": ask("predict"), "row": ask("row")})
                for key in ((precision, threads) for precision in PRECISIONS for threads in (1, 2)):
                    self.peaks[key] = max(self.peaks.get(key, 0), peak(*key))
                time.sleep(0.2)

    def lead(self, results: Results, precision: str, names: Iterable[str]) -> object:
        """How many times faster we are than the fastest of these in this precision."""
        times = [results[name, precision].get("seconds") for name in names if (name, precision) in results]
        ours = results["lvqkit", precision]["seconds"]
        return min(filter(None, times)) / ours if any(times) else f"over {shown(CAP / ours)}"


def keep_best(best: dict[str, Any], found: dict[str, Any]) -> None:
    best |= {
        key: min(value, best.get(key, value)) if isinstance(value, float) else value for key, value in found.items()
    }


def fit_once(case: Case, name: str, precision: str, *recipe_and_epochs: object) -> dict[str, Any]:
    cap = CAP_OF_OTHER_METHODS if name in OTHER_METHODS else CAP
    return work(name, "fit", precision, case.problem, *recipe_and_epochs, cap=cap)


def quickest_fit(case: Case, name: str, precision: str) -> dict[str, Any]:
    fits = [fit_once(case, name, precision)]
    fits += [fit_once(case, name, precision, recipe) for recipe in fits[0]["recipes"][1:]]
    return min(fits, key=lambda fit: fit["seconds"] if "megabytes" in fit else 1e9 - fit.get("best", 0))


def cell(result: dict[str, Any], key: str, unit: float) -> object:
    if "best" in result and "megabytes" not in result:
        return f"{result.get('capped', 'never')} ({100 * result['best']:.1f} %)"
    if key not in result or (key == "seconds" and "capped" in result):
        return result.get("capped", "")
    return float(result[key] * unit)


def print_results(
    title: str, columns: dict[str, Results], key: str, unit: float, entries: Iterable[tuple[str, str]]
) -> None:
    def row(name: str, precision: str) -> list[object]:
        shown_name = OTHER_METHODS.get(name) or f"{NAMES.get(name, name)}, {precision}"
        return [shown_name, *(cell(results[name, precision], key, unit) for results in columns.values())]

    print_table(title, ["", *columns], (row(*entry) for entry in entries))


def peers(folder: Path) -> None:
    races = [Race(case) for case in cases(folder, WORKLOADS)]

    def table(title: str, part: str, key: str, unit: float) -> None:
        print_results(title, {race.name: getattr(race, part) for race in races}, key, unit, OURS + PEERS)

    def leads() -> Rows:
        for race in races:
            for precision in PRECISIONS:
                ours, peaks = race.epoch["lvqkit", precision], [race.peaks[precision, threads] for threads in (1, 2)]
                yield [
                    f"{race.name}, {precision}",
                    *(race.lead(race.epoch, precision, names) for names in (["numpy"], ["jax"], PUBLISHED)),
                    race.lead(race.predict, precision, ["numpy"]),
                    f"{100 * race.operations / ours['seconds'] / peaks[1]:.0f} % of {peaks[1] / 1e9:.0f}",
                    f"{ours['alone'] / ours['seconds']:.2f} ({peaks[1] / peaks[0]:.2f})",
                ]

    heading = ["", "epoch: NumPy", "JAX", "fastest toolkit", "prediction: NumPy", "peak, GFLOP/s", "two threads (BLAS)"]
    print_table("Times faster", heading, leads())
    table("Epoch, ms", "epoch", "seconds", 1e3)
    table("Prediction of all training rows, ms", "predict", "seconds", 1e3)
    table("Prediction of one row, µs", "predict", "row", 1e6)


def whole_fit(folder: Path) -> None:
    """The time to the workload's accuracy, beside the peers and what a user would pick in place of LVQ."""
    entries = [*OURS, *PEERS, *((name, "f64") for name in OTHER_METHODS)]
    columns: dict[str, Results] = {}
    for case in cases(folder, WORKLOADS):
        columns[case.name] = fits = {entry: quickest_fit(case, *entry) for entry in entries}
        # A second turn goes to all who have reached the accuracy, and starts at the effort that it took.
        for entry, first in fits.items():
            if "megabytes" in first:
                again = fit_once(case, *entry, first["recipe"], first["epochs"])
                first["seconds"] = min(first["seconds"], again["seconds"] if "megabytes" in again else first["seconds"])

    def leads(precision: str) -> list[object]:
        times = ([fits[name, precision]["seconds"] for name in ("numpy", "lvqkit")] for fits in columns.values())
        return [precision, *(theirs / ours for theirs, ours in times)]

    print_table("Times faster than tuned NumPy", ["", *columns], map(leads, PRECISIONS))
    print_results("A fit to the same accuracy, s", columns, "seconds", 1, entries)
    print_results(
        "Compiling, beside that, s", columns, "compiling", 1, [e for e in PEERS if e[0] in ("jax", "prosemble")]
    )
    print_results("Peak memory of the fit beyond the table, MB", columns, "megabytes", 1, entries)


def growth(folder: Path) -> None:
    def fit(name: str, path: Path, cells: int, *given: object) -> list[Any]:
        flags = [*given, *ONE_FIT]
        start, whole = (
            min(lvq("train", path, *flags, "--epochs", epochs)["seconds"] for _ in range(2)) for epochs in (0, 150)
        )
        memory = peak_megabytes("train", path, *flags, "--epochs", 12)
        return [name, start, whole, 8e-6 * cells, memory, 1.3 * 8e-6 * cells + 50]

    def rows() -> Rows:
        for case in cases(folder, ["medium", "local", "wide", "fashion"]):
            kind, per_class, rank = case.workload[1:]
            flags = ["--model", kind, "--prototypes", per_class, "--rank", rank]
            yield fit(case.name, case.data, case.x.size, *flags)
            if case.name in ("medium", "local"):
                yield fit(f"{case.name} × 10", case.save_rows(10), 10 * case.x.size, *flags)
        rng, path = np.random.default_rng(0), folder / "long.csv"
        y = rng.integers(3, size=1_000_000)
        x = rng.standard_normal((len(y), 20)) + 0.5 * rng.standard_normal((3, 20))[y]
        for count in (100_000, 1_000_000):
            pd.DataFrame(x[:count].round(4)).add_prefix("f").assign(label=y[:count]).to_csv(path, index=False)
            yield fit(f"{count:,} × 20", path, 20 * count)

    heading = ["table", "set-up, s", "whole fit, s", "table, MB", "peak, MB", "1.3 times the table + 50"]
    print_table("lvq train in f64", heading, rows())


def small(folder: Path) -> None:
    def our_validation() -> float:
        return seconds_of(lambda: lvq("validate", "builtin:wdbc", "--folds", 5, "--repeats", 10))

    def rows() -> Rows:
        from sklearn.datasets import load_breast_cancer
        from sklearn.preprocessing import scale

        x, y = load_breast_cancer(return_X_y=True)
        np.savez(folder / "wdbc.npz", x=scale(x), y=y)
        for name in ("sklvq", "sklearn_lvq"):
            seconds = min(work(name, "defaults", "f64", folder / "wdbc.npz", cap=300)["seconds"] for _ in range(2))
            yield [f"{NAMES.get(name, name)}, one fit of wdbc", seconds]
        yield ["`lvq train`, wdbc", min(lvq("train", "builtin:wdbc")["seconds"] for _ in range(3))]
        yield ["`lvq validate`, 10 × 5 folds of wdbc, the whole command", min(our_validation() for _ in range(3))]
        if is_there():
            yield [
                "`lvq train`, golub (38 × 3,051)",
                min(lvq("train", DATA / "golub.csv")["seconds"] for _ in range(3)),
            ]

    print_table("GMLVQ with each one's defaults", ["", "s"], rows())
