"""Progress bars, for terminals and notebooks alike."""

import sys

from tqdm import tqdm


def bar(description: str, wanted: bool | None, total: int | None = None, unit: str = "it") -> tqdm:
    """A bar on stderr. With `wanted=None` it appears only for a person to see, and only once work has taken a while."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    shown = watched if wanted is None else wanted
    return tqdm(
        desc=description, total=total, unit=f" {unit}", disable=not shown, delay=0 if wanted else 0.5, leave=False
    )
