"""Results that are more than an array."""

import html
import json
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _core


@dataclass(frozen=True, kw_only=True)
class Report:
    """One page that works offline, and shows inline in a notebook."""

    html: str = field(repr=False)
    figures: dict[str, str] = field(repr=False)
    """Each figure as SVG, by name."""
    numbers: dict[str, list[list[str]]] = field(repr=False)
    """The numbers of each figure, under a row of headers."""

    @classmethod
    def _of(cls, page: tuple[str, list[tuple[str, str, list[list[str]]]]]) -> Self:
        text, figures = page
        return cls(
            html=text,
            figures={name: svg for name, svg, _ in figures},
            numbers={name: rows for name, _, rows in figures},
        )

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook.
        style = "width:100%;height:800px;border:0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def checked_trace(text: str) -> dict[str, Any]:
    traced: dict[str, Any] = json.loads(text)
    parts = [traced["value"], *traced["gradient"].values()]
    if any(np.isnan(np.array(part, float)).any() for part in parts):
        raise ValueError("the formula or its derivative is not finite at this point")
    return traced


def trace(formula: str, /, **at: ArrayLike) -> dict[str, Any]:
    """Every step of a formula with its derivatives, as from `lvq grad trace`, and its graph as `svg` and `dot`.

    The tangents are derivatives in the first value that is given.
    """
    return checked_trace(_core.trace(formula, [(name, np.asarray(value, float)) for name, value in at.items()]))
