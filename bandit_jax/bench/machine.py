"""The hardware and the software of a run. Results get shared, so nothing here names the host or the user."""

import os
import platform
import re
from importlib import metadata
from pathlib import Path
from typing import Any

from bandit_jax.engine.devices import count_cores
from bandit_jax.version import __version__


def describe(device: Any) -> dict[str, Any]:
    """Facts in values that JSON can hold."""
    is_cpu = device.platform == "cpu"
    return {
        "device": device.platform,
        "device_name": _processor() if is_cpu else device.device_kind,
        "device_memory_gb": None if is_cpu else _gigabytes((device.memory_stats() or {}).get("bytes_limit")),
        "runtime": None if is_cpu else " ".join(device.client.platform_version.split()),
        "processor": _processor(),
        "cores": count_cores(),
        "memory_gb": _gigabytes(_memory()),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "bandit_jax": __version__,
        **{name: metadata.version(name) for name in ("jax", "jaxlib", "numpy")},
    }


def _processor() -> str:
    try:
        listing = Path("/proc/cpuinfo").read_text(encoding="utf-8", errors="replace")
    except OSError:
        listing = ""
    match = re.search(r"^model name\s*:\s*(.+)$", listing, re.MULTILINE)
    return match[1] if match else platform.processor() or platform.machine()


def _memory() -> int | None:
    try:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError, OSError):
        return None


def _gigabytes(n_bytes: int | None) -> float | None:
    return round(n_bytes / 1e9, 1) if n_bytes else None
