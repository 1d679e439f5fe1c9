"""What the benchmarks share: the workloads as files, and the two programs that they time."""

import json
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

import baseline

RELEASE = Path(__file__).resolve().parents[1] / "target" / "release"
PRECISIONS: dict[str, Any] = {"f32": np.float32, "f64": np.float64}
Array = NDArray[Any]


class Timer(Protocol):
    def __call__(self, task: str, precision: str, threads: int = 2) -> float: ...


class Case:
    """A workload of the baseline with the baseline's own parameters, saved in a folder."""

    def __init__(self, name: str, folder: Path) -> None:
        self.workload = workload = baseline.WORKLOADS[name]
        self.x, self.y = baseline.table(workload)
        rng, n = np.random.default_rng(1), self.x.shape[1]
        self.w = np.repeat([self.x[self.y == c].mean(0) for c in np.unique(self.y)], workload.per_class, 0)
        self.w += 0.1 * rng.standard_normal(self.w.shape)
        metrics = {"glvq": 0, "gmlvq": 1, "lgmlvq": len(self.w)}[workload.model]
        self.omega = rng.standard_normal((metrics, workload.rank or 0, n))
        self.folder, self.name = folder, name
        self.data = self.save_rows(1)
        self.model = self.save_model(workload.model, **({"omega": self.omega.tolist()} if metrics else {}))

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


def cases(folder: Path, names: Iterable[str] = baseline.WORKLOADS) -> Iterator[Case]:
    for name in names:
        file = baseline.WORKLOADS[name].file
        if file is None or (baseline.DATA / file).exists():
            yield Case(name, folder)
        else:
            print(f"skipped {name}: {baseline.DATA / file} is absent")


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


def print_table(title: str, heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, each row as soon as it is measured."""
    print(f"\n{title}\n\n| {' | '.join(heading)} |\n|{'---|' * len(heading)}")
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
