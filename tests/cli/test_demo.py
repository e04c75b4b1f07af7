import re
from pathlib import Path

import pandas as pd


def test_the_demo_reproduces_the_paper(cli):
    printed = cli.succeeds("demo")
    assert re.search(r"eml +log_beta .* 0\.924 +0\.924", printed)
    assert re.search(r"iteration +0: .*N\( 0\.000, 5\.000\)", printed)
    assert pd.read_csv("demo/recovery.csv")["method"].unique().tolist() == ["mle", "map", "eml", "emq"]
    assert {path.stem for path in Path("demo").glob("*.gif")} == {"behaviour", "ridges"}
    assert {"behaviour", "convergence", "ridges", "recovery_mle"} <= {path.stem for path in Path("demo").glob("*.png")}
    assert "--overwrite" in cli.fails("demo")
