"""Timing, and reporting figures against their targets."""

import json
import math
import os
import subprocess
import sys
import time
from typing import Any, NamedTuple


class Timing(NamedTuple):
    first: float
    later: float
    result: Any


def side_by_side(*functions, repeats=5):
    """Each function's first call and its best later one. They take turns, so that a noisy spell hits all alike."""
    seconds, results = [[] for _ in functions], [None] * len(functions)
    for _ in range(repeats + 1):
        for k, function in enumerate(functions):
            if len(functions) > 1:
                time.sleep(0.2)  # the last one may still be freeing its memory, or spinning its threads
            start = time.perf_counter()
            results[k] = function()
            seconds[k].append(time.perf_counter() - start)
    return [Timing(own[0], min(own[1:] or own), result) for own, result in zip(seconds, results)]


def peak_bytes():
    """This process's peak resident memory; NaN on Windows."""
    if sys.platform == "win32":
        return math.nan
    if sys.platform == "linux":  # getrusage would count the parent's peak too
        with open("/proc/self/status") as status:
            return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def in_fresh_process(function, *arguments):
    """`function(*arguments)` with nothing compiled or allocated yet: its result, and the peak memory."""
    module = function.__globals__["__spec__"].name
    code = (
        f"import json; from benchmarks.harness import peak_bytes; from {module} import {function.__name__} as f; "
        f"print(json.dumps([f(*{arguments!r}), peak_bytes()]))"
    )
    environment = {name: value for name, value in os.environ.items() if name != "JAX_COMPILATION_CACHE_DIR"}
    output = subprocess.run(
        [sys.executable, "-c", code], check=True, stdout=subprocess.PIPE, text=True, env=environment
    )
    return json.loads(output.stdout.splitlines()[-1])


class Targets:
    def __init__(self):
        self.missed = []

    def between(self, what, value, low=-math.inf, high=math.inf):
        met = low <= value <= high
        target = (
            f"at least {low:.3g}"
            if high == math.inf
            else f"at most {high:.3g}"
            if low == -math.inf
            else f"{low:.3g} to {high:.3g}"
        )
        print(f"{'met   ' if met else 'MISSED'} {what}: {value:.4g} (target {target})", flush=True)
        self.missed += [] if met else [what]

    @classmethod
    def main(cls, *parts):
        """Runs the parts named on the command line, or all of them. Exits with 1 if a target was missed."""
        targets, by_name = cls(), {part.__name__: part for part in parts}
        if set(sys.argv[1:]) - set(by_name):
            sys.exit(f"Choose from: {', '.join(by_name)}")
        for name in sys.argv[1:] or by_name:
            print(f"\n== {name}", flush=True)
            by_name[name](targets)
        sys.exit(bool(targets.missed))
