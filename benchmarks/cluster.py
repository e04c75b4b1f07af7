"""A real Dask scheduler and worker processes, on loopback alone."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from distributed import Client

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


@contextlib.contextmanager
def local_cluster(n_workers, pinned=False):
    """A client and the workers' processes, each with one thread and a folder of its own; if `pinned`, one core too."""
    processes = []
    with tempfile.TemporaryDirectory() as folder:

        def start(name, *arguments):
            (Path(folder) / name).mkdir()
            environment = os.environ | {"BANDIT_JAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            processes.append(
                subprocess.Popen([*DASK, *arguments, *LOOPBACK], cwd=Path(folder) / name, env=environment, **quiet)
            )

        try:
            file = str(Path(folder) / "scheduler.json")
            start("scheduler", "scheduler", "--port", "0", "--scheduler-file", file)
            with Client(scheduler_file=file, timeout=120, set_as_default=False) as client:
                for k in range(n_workers):
                    start(f"worker {k}", "worker", client.scheduler.address, "--nthreads", "1", "--no-nanny")
                    if pinned and hasattr(os, "sched_setaffinity"):
                        os.sched_setaffinity(processes[-1].pid, {sorted(os.sched_getaffinity(0))[k]})
                client.wait_for_workers(n_workers, timeout=120)
                yield client, processes[1:]
        finally:
            for process in processes:
                process.kill()
                process.wait()
