"""The default steepness and penalty of gmlvq beside fixed ones, by cross-validation. No test file is read."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import lvqkit
from baseline import DATA
from harness import Array, Rows, is_there, print_table
from tables import folds, read

SETTINGS: dict[str, dict[str, Any]] = {
    "default": {},
    **{f"b = {b}, a = 0.05": {"steepness": b, "penalty": 0.05} for b in (4, 10, 25)},
}
MLBENCH = Path("/usr/lib/R/site-library/mlbench/data")
UNSEEN = {"Glass": "Type", "Ionosphere": "Class", "PimaIndiansDiabetes": "diabetes", "Sonar": "Class"} | {
    "Vehicle": "Class",
    "HouseVotes84": "Class",
}
Table = tuple[str, Array, Array, Array | None]


def development_tables() -> Iterator[Table]:
    """Some of those on which the rule was chosen."""
    for name in ("iris", "wine", "wdbc", "digits", "penguins", "breast_cancer_original", "tecator"):
        yield name, *read(name)
    yield "segmentation", *read("segmentation_train")
    for name in ("satellite", "pendigits", "letter"):
        x, y, _ = read(f"{name}_train")
        for count in (400, 4000):
            rows = np.random.default_rng(0).permutation(len(y))[:count]
            yield f"{name}, {count} rows", x[rows], y[rows], None


def unseen_tables() -> Iterator[Table]:
    """Debian's r-cran-mlbench has them. They had no say in the rule."""
    import rdata

    for name, label in UNSEEN.items():
        frame = rdata.read_rda(MLBENCH / f"{name}.rda", default_encoding="utf-8")[name].rename(columns=str)
        y = frame.pop(label).to_numpy(str)
        yield name, pd.get_dummies(frame).to_numpy(float), y, None


def rows(tables: Iterator[Table]) -> Rows:
    scores = []
    for name, x, y, groups in tables:
        splits = [split for seed in range(1, 2 if len(y) > 1000 else 7) for split in folds(y, groups, 5, seed)]
        models = [lvqkit.GMLVQ(**settings) for settings in SETTINGS.values()]
        scores.append([100 * np.mean([m.fit(x[a], y[a]).score(x[b], y[b]) for a, b in splits]) for m in models])
        yield [name, *(f"{score:.1f}" for score in scores[-1])]
    yield ["**mean**", *(f"**{score:.2f}**" for score in np.mean(scores, 0))]


def defaults(_: Path) -> None:
    warnings.simplefilter("ignore")
    if is_there(DATA):
        print_table("Tables that shaped the defaults", ["table", *SETTINGS], rows(development_tables()))
    if is_there(MLBENCH):
        print_table("Tables that did not", ["table", *SETTINGS], rows(unseen_tables()))
