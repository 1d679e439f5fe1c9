"""The caller's rows and labels, as the engine takes them. The engine knows a label by its text."""

import numbers
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array

from . import _core

Array = NDArray[Any]


def aligned(values: ArrayLike) -> Array:
    """A field of a record array can lie between the addresses that its numbers need."""
    return np.require(values, requirements="A")


def refuse_text(frame: Any) -> None:
    if hasattr(frame, "select_dtypes"):
        cells = frame.select_dtypes(exclude=["number", "bool"])
        if text := [name for name in cells if any(isinstance(cell, str) for cell in cells[name])]:
            raise ValueError(f"the columns {text} hold text; drop them, or encode them, as with pandas.get_dummies")


def spelled(labels: Iterable[Any], classes: Iterable[Any]) -> list[str]:
    """Each label as the class that it equals is written, so that 1.0 is the class 1."""
    known = {label: label for label in classes}
    return [str(known.get(label, label)) for label in labels]


def typed(names: list[str]) -> list[Any]:
    """Labels as integers, floats or booleans, if all of them are written exactly as Python would."""
    readers: list[Any] = [int, float, {"True": True, "False": False}.__getitem__]
    for read in readers:
        try:
            if all(str(read(name)) == name for name in names):
                return [read(name) for name in names]
        except (ValueError, KeyError):
            continue
    return names


def labelled(
    y: Array,
    features: list[str],
    weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    known: Iterable[Any] = (),
) -> _core.Data:
    classes, codes = np.unique(y, return_inverse=True)
    if weights is not None:
        weights = np.full(len(y), weights, float) if isinstance(weights, numbers.Real) else weights
        weights = check_array(weights, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
        if np.shape(weights) != y.shape:
            raise ValueError(f"sample_weight has shape {np.shape(weights)}, but there are {len(y)} rows")
    return _core.Data(
        codes,
        spelled(classes, known),
        features,
        None if weights is None else aligned(weights),
        None if groups is None else np.unique(groups, return_inverse=True)[1],
    )


def with_indicators(frame: Any, categories: Mapping[str, list[str]]) -> Any:
    """Adds the features `column=value` that the command made of text columns."""
    for column, values in categories.items():
        cells = frame[column]
        # pandas reads 1 as 1.0 once its column has a gap.
        is_numeric = cells.dtype.kind in "iuf"
        matches = [cells == number_or_nan(value) if is_numeric else cells.astype(str) == value for value in values]
        hits = np.column_stack([match.fillna(False).to_numpy(bool) for match in matches])
        if len(unseen := cells[~hits.any(1) & cells.notna()].unique()):
            warnings.warn(
                f"training never saw {list(unseen[:5])} in {column!r}, so they count as missing", stacklevel=4
            )
        features = np.where(hits.any(1, keepdims=True), hits, np.nan)
        frame = frame.assign(**{f"{column}={value}": features[:, at] for at, value in enumerate(values)})
    return frame


def number_or_nan(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
