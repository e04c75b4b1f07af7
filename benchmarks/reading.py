"""Time and peak memory of `read` against `pandas.read_csv`, each run in a fresh process.

Run as `python -m benchmarks.reading`. The exit code is 1 if a target is missed.
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandit_jax.data import read

TRIALS = 200
MOST_AGAINST_PANDAS = 2.0
MOST_GROWTH = 1.25  # of the cost per row or file, from a tenth of the size to the whole


class Cost(NamedTuple):
    """Seconds, and the peak of memory above what the imports took."""

    seconds: float
    megabytes: float


def trials(n_subjects: int, seed: int) -> pd.DataFrame:
    """A table such as a lab saves, with 2% of the trials missed."""
    rng = np.random.default_rng(seed)
    size = n_subjects * TRIALS
    missed = rng.random(size) < 0.02
    return pd.DataFrame(
        {
            "subject": np.repeat(np.arange(1, n_subjects + 1), TRIALS),
            "trial": np.tile(np.arange(1, TRIALS + 1), n_subjects),
            "choice": pd.arrays.IntegerArray(rng.integers(1, 3, size), missed),
            "reward": pd.arrays.IntegerArray(rng.integers(0, 100, size), missed),
        }
    )


def write_one_file(folder: Path, n_rows: int) -> None:
    """One file with every subject."""
    trials(n_rows // TRIALS, seed=1).to_csv(folder / "trials.csv", index=False)


def write_small_files(folder: Path, n_files: int) -> None:
    """A file for each subject."""
    for subject, rows in trials(n_files, seed=2).groupby("subject"):
        rows.to_csv(folder / f"{subject:05}.csv", index=False)


def rows_by_pandas(folder: Path) -> int:
    """The baseline, which checks nothing and leaves several files apart."""
    return sum(map(len, [pd.read_csv(path) for path in sorted(folder.iterdir())]))


def rows_by_read(folder: Path) -> int:
    """The whole of `read`."""
    return len(read(folder).choice)


def peak_megabytes() -> float:
    """The most memory that this process has held."""
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def measure(reader: Callable[[Path], int], folder: Path) -> tuple[int, Cost]:
    """The rows that `reader` finds, and what that costs."""
    memory, start = peak_megabytes(), time.perf_counter()
    n_rows = reader(folder)
    return n_rows, Cost(time.perf_counter() - start, max(peak_megabytes() - memory, 1))


def in_fresh_process(function: Callable[..., Any], *arguments: object) -> Any:
    """A child's peak memory starts from its parent's, so the parent does no work itself."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def compare(write: Callable[[Path, int], None], size: int, repeats: int) -> tuple[Cost, Cost]:
    """The least costs of pandas and of `read` on the same files.

    Each repeats in a row: on a virtual machine, memory that the run before didn't touch is far slower to get.
    """
    with tempfile.TemporaryDirectory() as name:
        in_fresh_process(write, Path(name), size)
        runs = [
            [in_fresh_process(measure, reader, Path(name)) for _ in range(repeats)]
            for reader in (rows_by_pandas, rows_by_read)
        ]
    if len({n_rows for each in runs for n_rows, _ in each}) > 1:
        raise SystemExit("The readers disagree on the number of rows.")
    theirs, ours = (Cost(*np.min([cost for _, cost in each], axis=0)) for each in runs)
    return theirs, ours


def judge(what: str, ratio: float, most: float) -> bool:
    """Prints a ratio beside its target."""
    print(f"  {what:<32}{ratio:5.2f}   at most {most:.2f}   {'met' if ratio <= most else 'MISSED'}")
    return ratio <= most


def benchmark(write: Callable[[Path, int], None], size: int, unit: str, repeats: int) -> bool:
    """Whether the targets hold at `size`, coming from a tenth of it."""
    costs = {each: compare(write, each, repeats) for each in (size // 10, size)}
    for each, pair in costs.items():
        sides = (f"{name} {c.seconds:6.3f} s {c.megabytes:5.0f} MB" for name, c in zip(("read_csv", "read"), pair))
        print(f"{each:>10,} {unit:<6}", *sides, sep="   ")
    (_, small), (theirs, ours) = costs.values()
    verdicts = [
        judge("time against read_csv", ours.seconds / theirs.seconds, MOST_AGAINST_PANDAS),
        judge("memory against read_csv", ours.megabytes / theirs.megabytes, MOST_AGAINST_PANDAS),
        judge("time against 10 x a tenth", ours.seconds / small.seconds / 10, MOST_GROWTH),
        judge("memory against 10 x a tenth", ours.megabytes / small.megabytes / 10, MOST_GROWTH),
    ]
    return all(verdicts)


def main() -> int:
    """Runs both benchmarks."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--files", type=int, default=2_000)
    parser.add_argument("--repeats", type=int, default=5)
    settings = parser.parse_args()
    one_file = benchmark(write_one_file, settings.rows, "rows", settings.repeats)
    small_files = benchmark(write_small_files, settings.files, "files", settings.repeats)
    return 0 if one_file and small_files else 1


if __name__ == "__main__":
    sys.exit(main())
