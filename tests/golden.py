"""Makes the golden cases: `python tests/golden.py`.

A case is a folder with a model, a few rows, and the cost and gradient that they must give. The cost is written
out here from its definition, in 80-digit arithmetic, and the gradient is its central differences. Nothing of
lvqkit is used, and formulas are read by Python's own parser, so that a fault of ours cannot be in both.

To add a case, add it to `new_cases`. A folder's model and rows are written once and then stay as they are.
"""

import csv
import json
from pathlib import Path
from typing import Any

import mpmath
import numpy as np

FOLDER = Path(__file__).parent / "data" / "golden"
mpmath.mp.dps = 80
# The differences are then wrong by about 1e-50, both from the length of the step and from rounding.
STEP = mpmath.mpf(10) ** -27
LEARNED = [
    "prototypes",
    "relevances",
    "diagonals",
    "omega",
    "warp_slopes",
    "bias",
    "biases",
    "sharpness",
    "temperature",
]
Model = dict[str, Any]


def orthonormal_columns(matrix: Any) -> Any:
    columns: list[Any] = []
    for column in matrix.T:
        rest = column - sum(unit * unit.dot(column) for unit in columns)
        columns.append(rest / mpmath.sqrt(rest.dot(rest)))
    return np.array(columns).T


ELEMENTWISE = {
    **{name: getattr(mpmath, name) for name in ("sqrt", "exp", "log", "sin", "cos", "tanh", "sigmoid")},
    "abs": abs,
    "identity": lambda z: z,
    "relu": lambda z: max(z, 0),
    "softplus": lambda z: mpmath.log(1 + mpmath.exp(z)),
    "swish": lambda z: z * mpmath.sigmoid(z),
}
FUNCTIONS = {name: np.frompyfunc(function, 1, 1) for name, function in ELEMENTWISE.items()} | {
    "sum": np.sum,
    "mean": lambda v: np.sum(v) / np.size(v),
    "dot": np.dot,
    "norm": lambda v: mpmath.sqrt(np.sum(v * v)),
    "min": lambda *given: np.min(*given) if len(given) == 1 else np.minimum(*given),
    "max": lambda *given: np.max(*given) if len(given) == 1 else np.maximum(*given),
    "transpose": np.transpose,
    "orth": orthonormal_columns,
}
ACTIVATIONS = {"identity": "mu", "sigmoid": "sigmoid(b * mu)", "swish": "mu * sigmoid(b * mu)"}
ACTIVATIONS["softplus"] = "softplus(b * mu) / b"
DISTANCES = {
    "squared-euclidean": "sum((x - w)^2)",
    "euclidean": "norm(x - w)",
    "manhattan": "sum(abs(x - w))",
    "cosine": "1 - dot(x, w) / (norm(x) * norm(w))",
    "mahalanobis": "sum((whitening @ (x - w))^2)",
    "kernel": "2 - 2 * exp(-sum((x - w)^2) / (2 * sigma^2))",
}


def exact(numbers: Any) -> Any:
    """The same doubles, as an array of wide numbers."""
    return np.array(np.frompyfunc(mpmath.mpf, 1, 1)(np.array(numbers, float)), object)


def evaluate(formula: str, **names: Any) -> Any:
    return eval(formula.replace("^", "**"), {"__builtins__": {}}, FUNCTIONS | names)


def warped(model: Model, values: Any) -> Any:
    """Each value's distance from the first knot, where every stretch between two knots counts by its slope."""
    if "warp_knots" not in model:
        return values
    knots, slopes = exact(model["warp_knots"]), model["warp_slopes"]
    inner = (slopes[at] * np.clip(values, knots[at - 1], knots[at]) for at in range(1, len(knots)))
    return slopes[0] * np.minimum(values, knots[0]) + sum(inner) + slopes[-1] * np.maximum(values, knots[-1])


def distance(model: Model, x: Any, k: int) -> Any:
    """From the row to prototype k."""
    w = model["prototypes"][k]
    if model["model"] == "rmlvq":
        difference = warped(model, x) - warped(model, w)
        return np.sum((model["diagonals"][k] * difference) ** 2) + np.sum((model["omega"][0] @ difference) ** 2)

    def metric(key: str) -> Any:
        metrics = model[key]
        return metrics[model["prototype_metrics"][k] if "prototype_metrics" in model else k % len(metrics)]

    if "relevances" in model:
        return np.sum(metric("relevances") * (x - w) ** 2)
    if model["model"] == "mln":
        x = FUNCTIONS[model.get("projection_activation", "identity")](metric("omega") @ x + model["bias"])
    elif "omega" in model:
        return np.sum((metric("omega") @ (x - w)) ** 2)
    local = model.get("local_params", [])
    params = {name: value[k] if name in local else value[()] for name, value in model["params"].items()}
    formula = model.get("distance", "squared-euclidean")
    value = evaluate(DISTANCES.get(formula, formula), x=x, w=w, n=len(w), **params)
    return ELEMENTWISE[model.get("response_activation", "identity")](value)


def row_cost(model: Model, x: Any, label: str) -> Any:
    distances = np.array([distance(model, x, k) for k in range(len(model["prototypes"]))])
    is_own = np.array(model["prototype_classes"]) == label
    if model.get("cost") == "student":
        tail, sharpness = mpmath.mpf(model["tail"]), model["sharpness"][()]
        shares = FUNCTIONS["exp"](model["biases"]) * (1 + distances / tail) ** (-sharpness * (tail + 1))
        return -mpmath.log(shares[is_own].sum() / shares.sum())
    if model.get("cost") == "likelihood":
        shares = FUNCTIONS["exp"](-distances / model["temperature"][()])
        return -mpmath.log(shares[is_own].sum() / shares.sum())
    own, other = distances[is_own].min(), distances[~is_own].min()
    params = {name: value[()] for name, value in model["params"].items()}
    formula = ACTIVATIONS.get(model["activation"], model["activation"])
    return evaluate(formula, mu=(own - other) / (own + other), b=mpmath.mpf(model["steepness"]), **params)


def expected(folder: Path) -> dict[str, Any]:
    """The mean cost of the folder's model on its rows, and the derivative in each number that is learned."""
    model = json.loads((folder / "model.json").read_text())
    with open(folder / "data.csv", newline="") as file:
        rows = [(exact(row[:-1]), row[-1]) for row in list(csv.reader(file))[1:]]
    learned = [key for key in LEARNED if key in model]
    model |= {key: exact(model[key]) for key in learned}
    model["params"] = {name: exact(value) for name, value in model.get("params", {}).items()}

    def cost() -> Any:
        return sum(row_cost(model, x, label) for x, label in rows) / len(rows)

    def derivatives(values: Any) -> Any:
        slopes = np.zeros(values.shape)
        for at in np.ndindex(values.shape):
            middle, sides = values[at], []
            for step in (STEP, -STEP):
                values[at] = middle + step
                sides.append(cost())
            values[at], slopes[at] = middle, (sides[0] - sides[1]) / (2 * STEP)
        return slopes.tolist()

    gradient = {key: derivatives(model[key]) for key in learned}
    # What a named distance stores was estimated from the rows, and is not learned.
    if model["params"] and model.get("distance") not in DISTANCES:
        gradient["params"] = {name: derivatives(values) for name, values in model["params"].items()}
    return {"cost": float(cost()), "gradient": gradient}


def new_cases() -> dict[str, Model]:
    """The keys of each case's model. A tuple stands for random numbers of that shape, and there are five features."""
    likelihood = {"cost": "likelihood", "temperature": 2.7}
    margin = {"model": "glvq", "activation": "sigmoid", "steepness": 2}
    layer = {"model": "mln", "prototypes": (5, 3), "omega": (1, 3, 5), "bias": (3,), "projection_activation": "tanh"}
    tangent = "sum((x - w - orth(B) @ (transpose(orth(B)) @ (x - w)))^2)"
    every_function = "max(abs(x - w)) + log(2 + sin(q) * cos(dot(x, w) / n)) + mean(relu(x - w) + min(x, w)^2)"
    regularised = {"version": 2, "model": "rmlvq", "cost": "student", "tail": 2.5, "biases": (5,), "sharpness": 1.3}
    regularised |= {"diagonals": (5, 5), "omega": (1, 2, 5), "fill": (5,)}
    # The last feature has one knot twice, and so an empty segment.
    knots = [[-0.8, -0.5, -1.1, -0.2, 0.1], [0.1, 0.0, -0.3, 0.4, 0.1], [0.7, 0.9, 0.2, 1.0, 0.6]]
    slopes = [[0.5 + (3 * segment + 2 * j) % 7 / 5 for j in range(5)] for segment in range(4)]
    return {
        "rmlvq": regularised,
        "rmlvq-warped": regularised | {"warp_knots": knots, "warp_slopes": slopes},
        "likelihood-glvq": likelihood | {"model": "glvq"},
        "likelihood-grlvq": likelihood | {"model": "grlvq", "relevances": [[0.1, 0.3, 0.05, 0.4, 0.15]]},
        "likelihood-gmlvq": likelihood | {"model": "gmlvq", "omega": (1, 2, 5)},
        "likelihood-lgmlvq": likelihood | {"model": "lgmlvq", "omega": (3, 2, 5), "prototype_metrics": [0, 0, 1, 2, 2]},
        "likelihood-mln": likelihood | layer | {"response_activation": "swish"},
        "likelihood-formula": likelihood
        | {"model": "glvq", "distance": "sum(a^2 * abs(x - w))", "params": {"a": (5,)}},
        "formula-power": margin | {"distance": "sum(abs(x - w)^(1 + sigmoid(q)))", "params": {"q": 0.4}},
        "formula-matrix": margin | {"distance": "sum((P @ (x - w))^2)", "params": {"P": (2, 5)}},
        "formula-tangent": margin | {"distance": tangent, "params": {"B": (5, 5, 2)}, "local_params": ["B"]},
        "formula-functions": margin | {"distance": every_function, "params": {"q": 0.7}},
        "formula-activation": margin
        | {"model": "gmlvq", "omega": (1, 2, 5), "activation": "tanh(b * mu + c^2)", "params": {"c": 0.6}},
        "formula-layer": margin | layer | {"distance": "sqrt(sum(exp(a) * (x - w)^2))", "params": {"a": (3,)}},
        **{name: margin | {"distance": name} for name in ("euclidean", "manhattan", "cosine")},
        "mahalanobis": margin | {"distance": "mahalanobis", "params": {"whitening": (5, 5)}},
        "kernel": margin | {"distance": "kernel", "params": {"sigma": 1.8}},
    }


def write_inputs(folder: Path, keys: Model) -> None:
    random = np.random.default_rng(list(folder.name.encode()))

    def filled(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: filled(item) for key, item in value.items()}
        return random.uniform(-1.5, 1.5, value).round(4).tolist() if isinstance(value, tuple) else value

    features = [f"x{j}" for j in range(1, 6)]
    model = {"format": "lvqkit", "version": 1, "model": keys["model"], "features": features, "classes": list("abc")}
    model |= {"prototype_classes": list("aabcc"), "prototypes": (5, 5)} | keys
    rows = [[*features, "class"], *([*row, "abc"[at % 3]] for at, row in enumerate(filled((12, 5))))]
    folder.mkdir()
    (folder / "model.json").write_text(json.dumps(filled(model)) + "\n")
    (folder / "data.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))


def main() -> None:
    for name, keys in new_cases().items():
        if not (FOLDER / name).exists():
            write_inputs(FOLDER / name, keys)
    for folder in FOLDER.iterdir():
        if not (folder / "expected.json").exists():
            (folder / "expected.json").write_text(json.dumps(expected(folder)) + "\n")


if __name__ == "__main__":
    main()
