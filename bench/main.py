"""Runs the benchmarks that are named, or all of them. Start it with bench/run."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import accuracy
import defaults
import large
import publications
import ratios
import reading
import scale
import speed
import study
import tenfold
import trust
import variants

BENCHMARKS = {
    "peers": speed.peers,
    "fit": speed.whole_fit,
    "growth": speed.growth,
    "memory": scale.memory,
    "dask": scale.cluster,
    "device": scale.device,
    "tenfold": tenfold.tenfold,
    "small": speed.small,
    "gradients": ratios.gradients,
    "variants": variants.variants,
    "ensemble": ratios.stability,
    "reading": reading.reading,
    "suite": accuracy.accuracy,
    "large": large.large,
    "defaults": defaults.defaults,
    "trust": trust.trust,
    "study": study.study,
    "publications": publications.publications,
}
GROUPS = {
    "speed": [
        "peers",
        "fit",
        "growth",
        "memory",
        "dask",
        "device",
        "tenfold",
        "small",
        "gradients",
        "variants",
        "ensemble",
        "reading",
    ],
    "accuracy": ["suite", "large"],
}

if __name__ == "__main__":
    names = [name for word in sys.argv[1:] or BENCHMARKS for name in GROUPS.get(word, [word])]
    if not set(names) <= set(BENCHMARKS):
        raise SystemExit(f"usage: bench/run [{'|'.join([*GROUPS, *BENCHMARKS])}]...")
    for name in names:
        with TemporaryDirectory() as folder:
            BENCHMARKS[name](Path(folder))
