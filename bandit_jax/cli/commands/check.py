"""`bandit-jax check`."""

from typing import Annotated

from bandit_jax.cli import options, terminal
from bandit_jax.cli.declaring import flag

COLUMNS = ["subject", "n_trials", "n_missed", "n_arms_chosen", "p_chance", "flags"]


def check(
    files: options.Files,
    *,
    flagged: Annotated[bool, flag("--flagged", "List only the subjects with a flag.")] = False,
    reading: options.Reading,
) -> None:
    """Show how files are read, and each subject's quality flags."""
    data = reading.read(files)
    from bandit_jax.data import printable

    quality = data.quality()[COLUMNS]
    with_flag = quality[quality["flags"] != ""]
    shown = with_flag if flagged else quality
    rows = shown.assign(subject=shown["subject"].map(printable)).to_string(
        index=False, float_format="{:.3f}".format, na_rep=""
    )
    heading = f"Quality: {len(with_flag):,} of {len(quality):,} subjects have a flag. A fit leaves none of them out."
    terminal.show(f"Data\n{data.describe()}", heading, rows if len(shown) else "")
