"""python benchmarks/report.py: the report's time and memory at 2,500 and 10,000 made-up records."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import fleet

TARGETS, REPEATS, ROUNDS = 12, 3, 3
CASES = (70, 280)


def timed(*arguments: object) -> tuple[float, float]:
    """Seconds, and the most megabytes."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "gresbench", "report", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1024


with tempfile.TemporaryDirectory() as folder:
    runs = {
        TARGETS * REPEATS * count: fleet.write(
            Path(folder, str(count)), targets=TARGETS, case_count=count, steps=300, packages=120
        )
        for count in CASES
    }
    for title, options in (("tables", ["--tables-only"]), ("full report", [])):
        rounds = [[timed(run, *options) for run in runs.values()] for _ in range(ROUNDS)]
        for index, size in enumerate(runs):
            seconds, megabytes = zip(*(measured[index] for measured in rounds), strict=True)
            span = f"{min(seconds):.1f} to {max(seconds):.1f} s"
            print(f"{title}, {size:,} records: {span}, {max(megabytes):.0f} MB")
        growth = statistics.median(large[0] / small[0] for small, large in rounds)
        print(f"{title}: {CASES[1] // CASES[0]}x the records take {growth:.1f}x the time")
