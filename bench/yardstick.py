"""Five-fold scores of lvq and of its rivals on a folder of tables, or on one table.

    python bench/yardstick.py FOLDER logistic svm forest boosting ebm "lvq" "lvq --tune"

It prints a line of tab-separated `Score` fields for each table and contender. `LVQ` names the command.
The label is the column `class`, and the i-th row of a class is in fold i mod 5.
Only `boosting` needs the package lightgbm, and only `ebm` needs interpret-core.
"""

import csv
import io
import json
import os
import resource
import shlex
import subprocess
import sys
import time
import warnings
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

FOLDS = 5
RIVALS = ["logistic", "svm", "forest", "boosting", "ebm"]
# A forest gives probabilities of exactly 0, and without a floor one such row would decide a table's log loss.
LEAST_PROBABILITY = 1e-6
LVQ = os.environ.get("LVQ", str(Path(__file__).resolve().parents[1] / "target" / "release" / "lvq"))


class Score(NamedTuple):
    """The accuracies are in per cent. What a contender does not give is NaN."""

    table: str
    contender: str
    accuracy: float
    balanced: float
    log_loss: float
    #: The numbers that a model stores, as the median over the folds.
    numbers: float
    #: The processor time of a fit with its tuning, as the mean over the folds.
    cpu_seconds: float


class Fitted(NamedTuple):
    predictions: Any
    #: A data frame with a column for each class, or None.
    probabilities: Any
    numbers: float
    seconds: float


def ebm(train: pd.DataFrame) -> Any:
    """It has two bags in place of fourteen, and a larger step, so that the suite takes minutes."""
    return import_module("interpret.glassbox").ExplainableBoostingClassifier(
        outer_bags=2,
        interactions=10 if train["class"].nunique() == 2 and train.shape[1] <= 65 else 0,
        learning_rate=0.04,
        smoothing_rounds=20,
        max_bins=128,
        early_stopping_rounds=20,
        max_rounds=1000,
        n_jobs=1,
        random_state=0,
    )


def boosting(width: int) -> Any:
    return import_module("lightgbm").LGBMClassifier(
        n_estimators=200,
        learning_rate=0.05,
        num_leaves=15,
        min_child_samples=10,
        max_bin=63,
        colsample_bytree=min(0.5, 4 / width**0.5),
        reg_lambda=1,
        n_jobs=1,
        verbose=-1,
    )


def rival(name: str, train: pd.DataFrame) -> Any:
    if name == "ebm":
        return ebm(train)
    encode = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), make_column_selector(dtype_exclude="number")),
    )
    width = encode.fit_transform(train.drop(columns="class")).shape[1]
    if name == "logistic":
        strengths = {"C": [0.01, 0.1, 1, 10, 100]}
        model = GridSearchCV(LogisticRegression(max_iter=300), strengths, cv=3, scoring="neg_log_loss")
    elif name == "svm":
        model = GridSearchCV(SVC(), {"C": [1, 10, 100, 1000], "gamma": np.array([0.03, 0.3, 2]) / width}, cv=3)
    elif name == "forest":
        model = RandomForestClassifier(200, random_state=0)
    elif name == "boosting":
        model = boosting(width)
    else:
        raise SystemExit(f"{name!r} is neither lvq nor one of {', '.join(RIVALS)}")
    return make_pipeline(encode, model)


def numbers_of_rival(name: str, model: Any) -> int:
    """A tree counts two numbers for each split and one for each leaf. The scaling of the features is not counted."""
    if name == "ebm":
        return sum(scores.size for scores in model.term_scores_)
    fitted = getattr(model[-1], "best_estimator_", model[-1])
    if name == "logistic":
        return int(fitted.coef_.size + fitted.intercept_.size)
    if name == "svm":
        return int(fitted.support_vectors_.size + fitted.dual_coef_.size)
    if name == "forest":
        leaves = [tree.get_n_leaves() for tree in fitted.estimators_]
    else:
        leaves = [tree["num_leaves"] for tree in fitted.booster_.dump_model()["tree_info"]]
    return sum(2 * (count - 1) + count for count in leaves)


def by_rival(name: str, train: pd.DataFrame, test: pd.DataFrame) -> Fitted:
    with warnings.catch_warnings(action="ignore"):
        started = time.process_time()
        model = rival(name, train).fit(train.drop(columns="class"), train["class"])
        seconds, rows = time.process_time() - started, test.drop(columns="class")
        probabilities = None if name == "svm" else pd.DataFrame(model.predict_proba(rows), columns=model.classes_)
        return Fitted(model.predict(rows), probabilities, numbers_of_rival(name, model), seconds)


def count_numbers(value: object) -> int:
    if isinstance(value, dict | list):
        return sum(map(count_numbers, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float)


def by_lvq(flags: list[str], train: pd.DataFrame, test: pd.DataFrame) -> Fitted:
    def lvq(*arguments: str | Path) -> str:
        return subprocess.run([LVQ, *arguments, "--threads", "1"], check=True, capture_output=True, text=True).stdout

    def seconds_of_children() -> float:
        return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))

    with TemporaryDirectory() as folder:
        known, new, model = (Path(folder, name) for name in ("train.csv", "test.csv", "m.json"))
        train.to_csv(known, index=False)
        test.drop(columns="class").to_csv(new, index=False)
        before = seconds_of_children()
        lvq("train", known, "--label", "class", "-o", model, *flags)
        seconds = seconds_of_children() - before
        found = list(csv.DictReader(io.StringIO(lvq("predict", model, new, "--proba"))))
        saved = json.loads(model.read_text(encoding="utf-8"))
    probabilities = pd.DataFrame([{name: float(row[f"p_{name}"] or 0) for name in saved["classes"]} for row in found])
    numbers = count_numbers({key: value for key, value in saved.items() if key != "training"})
    return Fitted(np.array([row["prediction"] for row in found]), probabilities, numbers, seconds)


def score(path: Path, contender: str) -> Score | None:
    """If lvq refuses the table, its message goes to standard error and there is no score."""
    table = pd.read_csv(path, dtype={"class": str}, keep_default_na=False, na_values=[""])
    folds = table.groupby("class").cumcount().to_numpy() % FOLDS
    name, *flags = shlex.split(contender)
    right, losses, fits = np.zeros(len(table)), np.full(len(table), np.nan), []
    for held in (folds == fold for fold in range(FOLDS)):
        train, test = table[~held], table[held]
        try:
            fit = by_lvq(flags, train, test) if name == "lvq" else by_rival(name, train, test)
        except subprocess.CalledProcessError as failure:
            print(f"{path.stem}: {contender}: {failure.stderr.strip()[-300:]}", file=sys.stderr)
            return None
        right[held] = fit.predictions == test["class"].to_numpy()
        if fit.probabilities is not None:
            places = fit.probabilities.columns.get_indexer(test["class"])
            own = np.where(places >= 0, fit.probabilities.to_numpy()[np.arange(len(test)), places], 0)
            losses[held] = -np.log(np.maximum(own, LEAST_PROBABILITY))
        fits.append(fit)
    return Score(
        path.stem,
        contender,
        accuracy=round(100 * right.mean(), 2),
        balanced=round(100 * pd.Series(right).groupby(table["class"]).mean().mean(), 2),
        log_loss=round(losses.mean(), 4),
        numbers=float(np.median([fit.numbers for fit in fits])),
        cpu_seconds=round(float(np.mean([fit.seconds for fit in fits])), 3),
    )


def tables_in(place: Path) -> list[Path]:
    return sorted(place.glob("*.csv")) if place.is_dir() else [place]


if __name__ == "__main__":
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    for path in tables_in(Path(sys.argv[1])):
        for contender in sys.argv[2:]:
            if found := score(path, contender):
                print(*found, sep="\t", flush=True)
