"""Runs every CPU benchmark, each in a process of its own: python -m benchmarks"""

import subprocess
import sys

MODULES = ["engine", "hierarchical", "models", "studies", "reading", "calibration", "sweep"]

missed = [name for name in MODULES if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode]
sys.exit(f"Targets were missed in: {', '.join(missed)}" if missed else 0)
