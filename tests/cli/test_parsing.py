import pytest

from bandit_jax import BanditError
from bandit_jax.cli import inputs, number_tables, parsing, user_code


def test_commas_inside_brackets_do_not_separate():
    tasks = ["gaussian(means=[1, -1], sd=2),iowa", "pairs"]
    assert parsing.items(tasks) == ["gaussian(means=[1, -1], sd=2)", "iowa", "pairs"]
    priors = parsing.named("--priors", ["alpha=beta(2, 2), beta=gamma(shape=2, rate=1)"], parsing.word)
    assert priors == {"alpha": "beta(2, 2)", "beta": "gamma(shape=2, rate=1)"}


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["-1"], -1),
        (["1,0"], [1, 0]),
        (["1", "0"], [1, 0]),
        (["log_beta=1 b=2", "c=3"], {"log_beta": 1, "b": 2, "c": 3}),
    ],
)
def test_the_forms_of_a_prior_mean(texts, expected):
    assert parsing.per_parameter("--prior-mean", texts) == expected


def test_populations_combine_unless_they_share_a_parameter():
    assert inputs.populations(["log_beta=1,1", "alpha=0.3"]) == [{"log_beta": [1, 1], "alpha": 0.3}]
    assert inputs.populations(["log_beta=1,1,alpha=0.3", "alpha=0.5"]) == [
        {"log_beta": [1, 1], "alpha": 0.3},
        {"alpha": 0.5},
    ]
    assert inputs.populations(["alpha=0.3", "beta=2", "alpha=0.5"]) == [
        {"alpha": 0.3, "beta": 2},
        {"alpha": 0.5, "beta": 2},
    ]


def test_a_drive_letter_is_not_a_name():
    assert user_code.reference(r"C:\lab\mine.py") == (r"C:\lab\mine.py", None)
    assert user_code.reference(r"C:\lab\mine.py:fast") == (r"C:\lab\mine.py", "fast")
    assert user_code.reference("q+dual") is None


@pytest.mark.parametrize("text", ["1.5,0\n3,4\n", "a,b\n1.5,0\n3,4\n", "Trial;a;b\n1;1,5;0\n2;3;4\n"])
def test_payoffs_with_or_without_a_header(tmp_path, text):
    (tmp_path / "pay.csv").write_text(text)
    assert number_tables.payoffs(tmp_path / "pay.csv").to_numpy().tolist() == [[1.5, 0], [3, 4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1\n3,4\n", "header or payoffs"),
        ("a,b\n1,x\n", "row 2, column 'b'"),
        ("", "Can't read"),
        ("a,b\n", "needs rows"),
    ],
)
def test_unclear_payoffs_are_refused(tmp_path, text, message):
    (tmp_path / "pay.csv").write_text(text)
    with pytest.raises(BanditError, match=message):
        number_tables.payoffs(tmp_path / "pay.csv")
