"""A user's first session with the installed wheel. `scripts/test-wheel` runs it in a folder that holds wdbc.csv."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np

import lvqkit


def lvq(*arguments):
    return json.loads(subprocess.run(["lvq", *arguments, "--json"], stdout=subprocess.PIPE, check=True).stdout)


package = Path(lvqkit.__file__).parent
assert package.is_relative_to(sys.prefix), f"{package} is not the installed package"
assert all((package / name).exists() for name in ("py.typed", "_core.pyi", "torch/_head.py"))

# The command validates, reports, trains and predicts. Linear classifiers reach about 97 % on this table.
assert lvq("validate", "wdbc.csv", "--report", "report.html")["accuracy"]["mean"] > 0.95
assert "<svg" in Path("report.html").read_text(encoding="utf-8")
lvq("train", "wdbc.csv", "-o", "model.json")
by_command = [row["prediction"] for row in lvq("predict", "model.json", "wdbc.csv")["predictions"]]

# The package fits the same model, and opens what the command and pickle have saved.
cells = np.loadtxt("wdbc.csv", str, delimiter=",", skiprows=1)
x, y = cells[:, :-1].astype(float), cells[:, -1]
model = lvqkit.GMLVQ().fit(x, y)
assert list(model.predict(x)) == by_command
assert list(pickle.loads(pickle.dumps(model)).predict(x)) == by_command
np.testing.assert_allclose(lvqkit.load("model.json").relevances_, model.relevances_, atol=1e-9)
print(f"lvqkit {lvqkit.__version__} works from its wheel")
