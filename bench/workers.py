"""Runs a contender's worker in its own environment, under a cap on time and on memory."""

import json
import os
import select
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ENVIRONMENTS = {
    "jax": ["prosemble==2.4.0", "jax==0.10.2", "optax==0.2.9", "chex", "scikit-learn", "threadpoolctl"],
    # These two run on no current NumPy or scikit-learn.
    "classic": ["numpy==1.23.5", "scipy==1.10.1", "scikit-learn==1.5.2", "sklvq==0.1.2", "sklearn-lvq==1.1.1"],
}
HOMES = {"jax": "jax", "prosemble": "jax", "sklvq": "classic", "sklearn_lvq": "classic"}
MOST_GIBIBYTES = 8


@cache
def interpreter(environment: str | None) -> Path:
    if environment is None:
        return Path(sys.executable)
    python = HERE / ".envs" / environment / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    install = [str(python), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*install, *ENVIRONMENTS[environment]], check=True)
    return python


def resident_bytes(process: int) -> int:
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def work(contender: str, *arguments: object, cap: float) -> dict[str, Any]:
    """All that the worker said. "capped" says why it was ended, if one of its steps went past a cap."""
    command = [interpreter(HOMES.get(contender)), HERE / "contenders" / "worker.py", contender, *arguments]
    paths = os.pathsep.join([str(HERE), os.environ.get("PYTHONPATH", "")])
    said: dict[str, Any] = {}
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, bufsize=0, env=os.environ | {"PYTHONPATH": paths}
    ) as worker:
        assert worker.stdout
        heard = time.monotonic()
        while "done" not in said and "capped" not in said:
            if select.select([worker.stdout], [], [], 0.1)[0]:
                line = worker.stdout.readline()
                if not line:
                    raise SystemExit(f"the worker failed: {command}")
                keys, heard = json.loads(line), time.monotonic()
                said = {key: value for key, value in said.items() if key != "seconds" or "done" not in keys} | keys
                # The next fit has twice the epochs, and would only run into the cap.
                if keys.keys() == {"best"} and said["seconds"] > 0.6 * cap:
                    said["capped"] = f"over {cap:g} s"
            elif resident_bytes(worker.pid) > MOST_GIBIBYTES << 30:
                said["capped"] = f"over {MOST_GIBIBYTES} GiB"
            elif time.monotonic() - heard > cap:
                said["capped"] = f"over {cap:g} s"
        worker.kill()
    return said
