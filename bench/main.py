"""Runs the benchmarks that are named, or all of them. Start it with bench/run."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import quality
import reading
import speed
import validation

BENCHMARKS = {
    "epoch": speed.epoch,
    "gradients": speed.gradients,
    "ensemble": speed.stability,
    "reading": reading.reading,
    "validation": validation.validation,
    "accuracy": quality.accuracy,
    "trust": quality.trust,
}

if __name__ == "__main__":
    names = sys.argv[1:] or list(BENCHMARKS)
    if not set(names) <= set(BENCHMARKS):
        raise SystemExit(f"usage: bench/run [{'|'.join(BENCHMARKS)}]...")
    for name in names:
        with TemporaryDirectory() as folder:
            BENCHMARKS[name](Path(folder))
