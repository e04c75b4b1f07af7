"""JAX's persistent cache, which spares later runs of the command most of their compiling."""

import os
from pathlib import Path

import platformdirs

KEEP_EVERYTHING = {
    "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    "JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES": "0",
}


def turn_on() -> None:
    """Sets the variables that JAX reads when it is imported. The user's own values hold."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        if (folder := _private_folder()) is None:
            return
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
    for name, value in KEEP_EVERYTHING.items():
        os.environ.setdefault(name, value)


def _private_folder() -> Path | None:
    """The cache holds machine code, so nobody else may write to it."""
    try:
        folder = platformdirs.user_cache_path("bandit_jax", appauthor=False) / "compiled"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if hasattr(os, "getuid") and folder.stat().st_uid != os.getuid():
            return None
        folder.chmod(0o700)
    except (OSError, RuntimeError):  # RuntimeError: there is no home folder
        return None
    return folder
