"""What the benchmarks share: the workloads as files, and the two programs that they time."""

import gzip
import json
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import baseline
from timing import seconds_of

RELEASE = Path(__file__).resolve().parents[1] / "target" / "release"
PRECISIONS: dict[str, Any] = {"f32": np.float32, "f64": np.float64}
Array = NDArray[Any]
Rows = Iterator[list[object]]
FASHION = Path("/usr/share/datasets/fashion-mnist")
WORKLOADS = baseline.WORKLOADS | {"fashion": baseline.Workload(None, "gmlvq", 10, 32)}
# The accuracy that a fit must reach: somewhat below what these models can do, so that the peers have a chance.
TARGETS = {"small": 0.973, "medium": 0.90, "wide": 0.80, "local": 0.89, "fashion": 0.85}
# With this a timed fit is one fit, without those of the inner folds that check its probabilities.
ONE_FIT = ["--temperature-from", "training"]
# A child inherits its parent's peak memory until it starts, so a small go-between measures it.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


class Timer(Protocol):
    def __call__(self, task: str, precision: str, threads: int = 2) -> float: ...


def fashion(part: str) -> tuple[Array, Array]:
    def read(kind: str, header: int) -> Array:
        return np.frombuffer(
            gzip.decompress((FASHION / f"{part}-{kind}-ubyte.gz").read_bytes()), np.uint8, offset=header
        )

    return read("images-idx3", 16).reshape(-1, 784).astype(np.float32), read("labels-idx1", 8).astype(int)


def tables(name: str) -> tuple[Array, Array, Array, Array]:
    """The training rows with their classes, and the same for the rows to score on."""
    workload = WORKLOADS[name]
    if name == "fashion":
        (x, y), (x_test, y_test) = fashion("train"), fashion("t10k")
        return (x - x.mean(0)) / x.std(), y, (x_test - x.mean(0)) / x.std(), y_test
    x, y = baseline.table(workload)
    if workload.file is None:
        means, noise = np.random.default_rng(0).standard_normal((10, 784)) * 3 / 28, np.random.default_rng(2)
        return x, y, means[y[:2000]] + noise.standard_normal((2000, 784)), y[:2000]
    train, test = (pd.read_csv(baseline.DATA / workload.file.replace("train", part)) for part in ("train", "test"))
    features = train.iloc[:, :-1]
    x_test = ((test.iloc[:, :-1] - features.mean()) / features.std(ddof=0)).to_numpy()
    return x, y, x_test, np.unique(test["class"].to_numpy(str), return_inverse=True)[1]


class Case:
    """A workload with the baseline's own parameters, saved in a folder."""

    def __init__(self, name: str, folder: Path) -> None:
        self.workload = workload = WORKLOADS[name]
        self.x, self.y, x_test, y_test = tables(name)
        rng, n = np.random.default_rng(1), self.x.shape[1]
        self.w = np.repeat([self.x[self.y == c].mean(0) for c in np.unique(self.y)], workload.per_class, 0)
        self.w += 0.1 * rng.standard_normal(self.w.shape)
        metrics = {"glvq": 0, "gmlvq": 1, "lgmlvq": len(self.w)}[workload.model]
        self.omega = rng.standard_normal((metrics, workload.rank or 0, n))
        self.folder, self.name = folder, name
        self.data, self.problem = self.save_rows(1), folder / f"{name}-problem.npz"
        self.model = self.save_model(workload.model, **({"omega": self.omega.tolist()} if metrics else {}))
        shape: dict[str, Any] = {"kind": workload.model, "per_class": workload.per_class, "target": TARGETS[name]}
        np.savez(self.problem, x=self.x, y=self.y, x_test=x_test, y_test=y_test, w=self.w, omega=self.omega, **shape)

    def operations(self) -> int:
        """The floating-point operations of an epoch that is written as matrix products."""
        (rows, n), prototypes, rank = self.x.shape, len(self.w), self.workload.rank or self.x.shape[1]
        if len(self.omega) > 1:
            return int(2 * rows * ((prototypes + 2) * rank * n + prototypes * rank))
        return int(2 * rows * (prototypes + 4) * rank + len(self.omega) * (4 * rows + 6 * prototypes) * rank * n)

    def save_rows(self, copies: int) -> Path:
        path = self.folder / f"{self.name}-{copies}.npz"
        np.savez(path, X=np.tile(self.x, (copies, 1)), label=np.tile(self.y, copies))
        return path

    def save_model(self, kind: str, **keys: object) -> Path:
        classes = [str(c) for c in np.unique(self.y)]
        contents = {
            "format": "lvqkit",
            "version": 1,
            "model": kind,
            "features": [f"x{j + 1}" for j in range(self.x.shape[1])],
            "classes": classes,
            "prototype_classes": np.repeat(classes, self.workload.per_class).tolist(),
            "prototypes": self.w.tolist(),
            "activation": "identity",
            "steepness": 1,
        }
        path = self.folder / f"{self.name}-{kind}.json"
        path.write_text(json.dumps(contents | keys))
        return path


def is_there(path: Path = baseline.DATA) -> bool:
    if not path.exists():
        print(f"skipped: {path} is absent", file=sys.stderr)
    return path.exists()


def cases(folder: Path, names: Iterable[str] = baseline.WORKLOADS) -> Iterator[Case]:
    for name in names:
        if is_there(
            FASHION if name == "fashion" else baseline.DATA / file if (file := WORKLOADS[name].file) else folder
        ):
            yield Case(name, folder)


@contextmanager
def timer(model: Path, data: Path) -> Iterator[Timer]:
    pipe = subprocess.PIPE
    with subprocess.Popen([RELEASE / "examples" / "timer", model, data], stdin=pipe, stdout=pipe, text=True) as process:

        def seconds(task: str, precision: str, threads: int = 2) -> float:
            assert process.stdin and process.stdout
            print(task, precision, threads, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield seconds


def lvq(*arguments: object) -> Any:
    command = [str(part) for part in (RELEASE / "lvq", *arguments, "--json")]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def _measured(*arguments: object) -> tuple[str, float]:
    """What a whole command has printed, and its peak memory in MB."""
    command = [sys.executable, "-S", "-c", MEASURE, *map(str, (RELEASE / "lvq", *arguments))]
    printed, _, peak = subprocess.check_output(command, text=True).rstrip().rpartition("\n")
    return printed, int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6


def peak_megabytes(*arguments: object) -> float:
    return _measured(*arguments)[1]


def lvq_with_peak(*arguments: object) -> tuple[Any, float, float]:
    """The result of a whole command, its seconds and its peak memory in MB."""
    found: list[tuple[str, float]] = []
    seconds = seconds_of(lambda: found.append(_measured(*arguments, "--json")))
    return json.loads(found[0][0]), seconds, found[0][1]


def shown(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return f"{cell:,.0f}" if abs(cell) >= 999.5 else np.format_float_positional(float(f"{cell:.3g}"), trim="-")


def print_table(title: str, heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, each row as soon as it is measured."""
    print(f"\n{title}\n\n| {' | '.join(heading)} |\n|{'---|' * len(heading)}")
    for row in rows:
        print(f"| {' | '.join(map(shown, row))} |", flush=True)
