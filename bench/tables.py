"""The clean tables as numbers, each with its splits."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold

from baseline import DATA
from harness import Array

TABLES = ["iris", "wine", "wdbc", "digits", "segmentation", "satellite", "pendigits", "letter"]
TABLES += ["breast_cancer_original", "golub", "penguins", "shuttle", "tecator", "vowel"]
REPEATS_ROWS = {"breast_cancer_original", "tecator"}


@dataclass
class Split:
    x: Array
    y: Array
    groups: Array | None
    x_test: Array
    y_test: Array

    def standardised(self) -> tuple[Array, Array]:
        """For the rivals: z-scores from the training rows, and their mean in a gap."""
        mean, deviation = np.nanmean(self.x, 0), np.nanstd(self.x, 0)
        deviation[deviation == 0] = 1
        return np.nan_to_num((self.x - mean) / deviation), np.nan_to_num((self.x_test - mean) / deviation)


def read(name: str) -> tuple[Array, Array, Array | None]:
    """The rows, their labels, and the groups that no split may part."""
    frame = pd.read_csv(DATA / f"{name}.csv", keep_default_na=False, na_values=["NA"])
    y = frame.pop("class").to_numpy(str)
    groups = frame.pop("speaker").to_numpy() if name == "vowel" else None
    x = pd.get_dummies(frame.drop(columns="year", errors="ignore")).to_numpy(float)
    if name in REPEATS_ROWS:
        groups = np.unique(np.nan_to_num(x, nan=-1), axis=0, return_inverse=True)[1]
    return np.ascontiguousarray(x), y, groups


def folds(y: Array, groups: Array | None, count: int, seed: int = 0) -> list[tuple[Array, Array]]:
    if groups is None:
        return list(StratifiedKFold(count, shuffle=True, random_state=seed).split(y, y))
    has_one_class_each = len(set(zip(groups, y, strict=True))) == len(set(groups))
    scheme = StratifiedGroupKFold if has_one_class_each else GroupKFold
    return list(scheme(count, shuffle=True, random_state=seed).split(y, y, groups))


def splits(name: str) -> Iterator[Split]:
    """The given test file, or five folds."""
    if (DATA / f"{name}_test.csv").exists():
        (x, y, _), (x_test, y_test, _) = read(f"{name}_train"), read(f"{name}_test")
        yield Split(x, np.unique(y, return_inverse=True)[1], None, x_test, np.searchsorted(np.unique(y), y_test))
        return
    x, labels, groups = read(name)
    y = np.unique(labels, return_inverse=True)[1]
    for train, test in folds(y, groups, 5):
        yield Split(x[train], y[train], None if groups is None else groups[train], x[test], y[test])
