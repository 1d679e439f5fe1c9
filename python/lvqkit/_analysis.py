"""What the command can do beyond predicting. Dictionaries have the keys of its JSON."""

import json
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._inputs import Array, labelled, plain, spelled
from ._results import Report, checked_trace
from ._validation import Validating

Keys = dict[str, Any]
# Ctrl-C is heard between parts of this many rows.
ROWS_AT_ONCE = 4096


def as_keys(text: str) -> Keys:
    keys: Keys = json.loads(text)
    return keys


class Analysable(Validating):
    def _labelled(self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> tuple[Array, _core.Data]:
        return self._rows(X), labelled(np.atleast_1d(plain(y)), self._features, weights, known=self.classes_)

    def _label(self, name: str) -> Any:
        return next(label for label in self.classes_ if str(label) == name)

    def _ensemble(self, disturb: str, p: float, draws: int, noise: float) -> Keys:
        return {"disturb": disturb, "p": p, "draws": draws, "noise": noise, "seed": self._seed()}

    def stability(
        self, X: ArrayLike, *, p: float = 0.1, disturb: str = "dropconnect", draws: int = 1000, noise: float = 0.01
    ) -> dict[str, Array]:
        """Each row's `stability`, `agreement` and `votes` in an ensemble of disturbed models."""
        x, ensemble = self._rows(X), self._ensemble(disturb, p, draws, noise)
        self._classed(self._model.classify(x))
        if (device := getattr(self, "device", None)) is not None:
            from .torch import _device

            parts = [self._model.stability_of_votes(x, _device.votes(self._model, _device.usable(device), x, ensemble))]
        else:
            starts = range(0, len(x), ROWS_AT_ONCE)
            parts = [self._model.stability(x[start : start + ROWS_AT_ONCE], ensemble) for start in starts]
        stability, agreement, votes = (np.concatenate(part) for part in zip(*parts, strict=True))
        return {"stability": stability, "agreement": agreement, "votes": self._by_class(votes)}

    def calibrate(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        max_error: float | None = None,
        score: str | None = None,
        coverage: float | None = None,
        per_class: bool = False,
        specificity: float | None = None,
        positive: object = None,
        outliers: float | None = None,
        p: float = 0.1,
        disturb: str = "dropconnect",
        draws: int = 1000,
        out_of_fold: bool = False,
        groups: ArrayLike | None = None,
        adjust: ArrayLike | None = None,
    ) -> Self:
        """Learns from held-out rows when to abstain, or with `out_of_fold` from the training rows, approximately."""
        x, data = self._labelled(X, y)
        wanted: Keys = {
            "max_error": max_error,
            "score": score,
            "coverage": coverage,
            "per_class": per_class,
            "outliers": outliers,
        }
        if specificity is not None:
            wanted["specificity"] = (
                specificity,
                *spelled([self.classes_[-1] if positive is None else positive], self.classes_),
            )
        if score in ("stability", "agreement"):
            wanted["disturb"] = self._ensemble(disturb, p, draws, 0.01)
        wanted = {name: value for name, value in wanted.items() if value is not None}
        if (groups is not None or adjust is not None) and not out_of_fold:
            raise ValueError(f"`{'adjust' if groups is None else 'groups'}` has no effect without `out_of_fold`")
        if out_of_fold and self._model.is_adjusted() != (adjust is not None):
            raise ValueError("`out_of_fold` fits again, so it needs `adjust` if and only if the fit had it")
        if out_of_fold and self._is_loaded:
            raise ValueError("`out_of_fold` needs the fit's settings, which a loaded model lacks; use held-out rows")
        if not out_of_fold:
            return self._adopt(self._model.calibrate(x, data, wanted), self.classes_)
        rows = self._training_rows(X, y, reset=False)
        data = rows.data(None, groups, self.classes_, adjust)
        calibrated = self._model.calibrate_out_of_fold(rows.x, data, wanted, self._settings(self.classes_))
        return self._adopt(calibrated, self.classes_)

    def judge(self, X: ArrayLike) -> Keys:
        """The `prediction` with what was calibrated: `rejected`, `outlier`, and `set`, a mask over `classes_`."""
        verdicts: Keys = {"prediction": self.predict(X)}
        rejected, sets, outliers = self._model.abstentions(self._rows(X))
        if sets is not None:
            verdicts["set"] = self._by_class(np.array([np.isin(range(len(self._places)), row) for row in sets])) > 0
        flags = {"rejected": rejected, "outlier": outliers}
        return verdicts | {name: np.array(values) for name, values in flags.items() if values is not None}

    def explain(self, X: ArrayLike, row: int = 0) -> Keys:
        """Why the row at this index got its class, with its certified radius and a counterfactual."""
        values = self._rows(X)[row].tolist()
        keys = as_keys(self._model.explain(values))
        for part in filter(None, [keys["winner"], keys["rival"], keys["counterfactual"]]):
            part["class"] = self._label(part["class"])
        for part in (keys["winner"], keys["rival"]):
            part["prototype"] -= 1
        return keys | {"prediction": self._label(keys["prediction"])}

    def cost_gradient(
        self, X: ArrayLike, y: ArrayLike, *, method: str | None = None, sample_weight: ArrayLike | None = None
    ) -> Keys:
        """The `cost`, and the `gradient` in the numbers as the model file stores them."""
        rows = self._labelled(X, y, sample_weight)
        return as_keys(self._model.gradient(*rows, method))

    def compare_gradients(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        methods: Sequence[str] = (),
        precision: str = "f64",
        sweep: bool = False,
        train: Keys | None = None,
    ) -> Keys:
        """Each method's error, time and memory. `train`, such as {"max_iter": 20}, also trains on with each."""
        rows = self._labelled(X, y)
        wanted = {"methods": list(methods), "precision": precision, "sweep": sweep, "train": train}
        return as_keys(self._model.compare(*rows, wanted))

    def trace(self, X: ArrayLike, y: ArrayLike, row: int = 0) -> Keys:
        """Every step of the cost of the row at this index, as from `lvqkit.trace`."""
        x = self._rows(X)[[row]]
        return checked_trace(
            self._model.trace(x, labelled(np.asarray(plain(y))[[row]], self._features, known=self.classes_))
        )

    def report(
        self, X: ArrayLike, y: ArrayLike, *, positive: object = None, specificity: float | None = None
    ) -> Report:
        """A page about this model on these rows. For the training rows, `validate` makes one that does not flatter."""
        rows, named = self._labelled(X, y), None if positive is None else spelled([positive], self.classes_)[0]
        return Report._of(self._model.report(*rows, self._seed(), named, specificity))
