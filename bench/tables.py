"""The clean tables as numbers, and their folds."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold

from baseline import DATA
from harness import Array

REPEATS_ROWS = {"breast_cancer_original", "tecator"}


def read(name: str) -> tuple[Array, Array, Array | None]:
    """The rows, their labels, and the groups that no split may part."""
    frame = pd.read_csv(DATA / f"{name}.csv", keep_default_na=False, na_values=["NA"])
    y = frame.pop("class").to_numpy(str)
    groups = None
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
