"""A whole repeated cross-validation beside one fit of sklvq, which needs an environment of its own."""

import subprocess
import sys
import time
from pathlib import Path

from harness import lvq, print_table

ENVIRONMENT = Path(__file__).parent / ".envs" / "sklvq"
REQUIREMENTS = ["numpy==1.23.5", "scipy==1.10.1", "scikit-learn==1.5.2", "sklvq==0.1.2"]
ONE_FIT = """import time
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale
from sklvq import GMLVQ
x, y = load_breast_cancer(return_X_y=True)
x, start = scale(x), time.perf_counter()
GMLVQ(random_state=0).fit(x, y)
print(time.perf_counter() - start)"""


def our_seconds() -> float:
    start = time.perf_counter()
    lvq("validate", "builtin:wdbc", "--folds", 5, "--repeats", 10)
    return time.perf_counter() - start


def validation(_: Path) -> None:
    python = ENVIRONMENT / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
    subprocess.run(
        [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *REQUIREMENTS], check=True
    )
    theirs = min(float(subprocess.check_output([python, "-c", ONE_FIT])) for _ in range(3))
    ours = min(our_seconds() for _ in range(3))
    heading = ["one fit of sklvq's GMLVQ, s", "lvq validate, 10 × 5 folds, s", "times faster"]
    print_table("On wdbc, with each one's defaults", heading, [[theirs, ours, theirs / ours]])
