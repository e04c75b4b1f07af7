"""How each public data set in ../shared/data is read."""

import bandit_jax as bj

LINES = {
    "twochoicerl": ("twochoicerl/trials.csv", {}),
    "gershman2018": ("gershman2018/data2.csv", {"reset": "block"}),
    "hbayesdm": ("hbayesdm/bandit2arm_exampleData.txt", {}),
    "turi2017": (
        "turi2017/placebo_tdcs_learn.csv",
        {"choice": "ACC", "missing": -1, "state": "pair", "reset": "condition"},
    ),
    "bahrami2020": ("bahrami2020/DataAllSubjectsRewards.csv", {"subject": "user"}),
    "ahn2014": ("ahn2014/*.txt", {"choice": "deck", "reward": ["gain", "loss"], "reward_scale": 100}),
    "bandit4arm": ("hbayesdm/bandit4arm_exampleData.txt", {"reward": ["gain", "loss"]}),
    "bandit4arm2": ("hbayesdm/bandit4arm2_exampleData.txt", {}),
    "prl": ("hbayesdm/prl_exampleData.txt", {}),
    "prl_multipleB": ("hbayesdm/prl_multipleB_exampleData.txt", {"reset": "block"}),
    "pst": ("hbayesdm/pst_exampleData.txt", {"state": "type"}),
    "ds000222": ("ds000222/*.tsv", {"choice": "condchosen", "answered": "chose_old"}),
    "bavard2018": ("bavard2018/trials.csv", {"state": "pair"}),
    "cbm": ("cbm/trials.csv", {}),
    "cpm": ("cpm/bandit_small.csv", {"offered": ["arm_left", "arm_right"], "choice_is": "position"}),
}
WITH_REFERENCE = list(LINES)[:5]


def read(shared, name):
    path, options = LINES[name]
    return bj.read(str(shared / path), **options)
