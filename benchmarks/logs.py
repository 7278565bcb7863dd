"""Peak memory of reading a log, and CPU time from its file to a rule. Needs Linux.

python benchmarks/logs.py
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from shapline.engine.logs.loading import read_log
from shapline.engine.logs.log import Columns

SENSORS = tuple(f"sensor_{i}" for i in range(10))
COLUMNS = Columns(SENSORS, ("valve",), "t")
SIZES = (100_000, 1_000_000)


def write(path: str, rows: str) -> None:
    """12 columns at 100 Hz. Three decimals make a small file, which is the hard case."""
    from scipy.signal import lfilter

    count, random = int(rows), np.random.default_rng(0)
    sensors = lfilter([0.14], [1, -0.99], random.normal(size=(count, 10)), axis=0).round(3)
    valve = 2 * sensors[:, 0] - 0.5 * sensors[:, 3] + random.normal(0, 0.01, count)
    table = np.column_stack([np.arange(count) / 100, sensors, valve])
    np.savetxt(path, table, "%.3f", ",", header=",".join(["t", *SENSORS, "valve"]), comments="")


def read(path: str, rows: str) -> None:
    """The peak is the whole process's, with Python and its libraries."""
    start = time.process_time()
    assert len(read_log([path], COLUMNS).states) == int(rows)
    seconds, size = time.process_time() - start, Path(path).stat().st_size / 2**20
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{size:8.0f} {peak:8.0f} {peak / size:6.1f} {seconds:8.1f}", end="")


def cpu_seconds(*command: str) -> tuple[float, str]:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run([sys.executable, *command], check=True, stdout=subprocess.PIPE).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), output.decode()


def main() -> None:
    launcher, totals = str(Path(__file__).parents[1] / "main.py"), []
    print("     rows  file MB  peak MB  times  reading  to rule (CPU seconds)", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        for rows in SIZES:  # A process each, so that the peaks are their own.
            path = str(Path(folder) / "log.csv")
            cpu_seconds(__file__, "write", path, str(rows))
            _, reading = cpu_seconds(__file__, "read", path, str(rows))
            flags = ("--inputs", ",".join(SENSORS), "--outputs", "valve", "--time", "t")
            totals.append(cpu_seconds(launcher, "extract", path, *flags, "--json")[0])
            print(f"{rows:9,} {reading} {totals[-1]:8.1f}", flush=True)
    print(f"Ten times the rows cost {totals[1] / totals[0]:.1f} times the time.")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        {"write": write, "read": read}[sys.argv[1]](*sys.argv[2:])
    else:
        main()
