"""Values of --set that are of the wrong shape, or too large for a machine's numbers."""

import pytest

LARGE, VAST = 10**30, 10**400


@pytest.mark.parametrize(
    ("flags", "name", "value"),
    [
        ("--model svm", "degree", LARGE),
        ("--model svm", "C", VAST),
        ("--model svm", "coef0", -VAST),
        ("--model linear-svm", "class_weight", f"{{yes:{VAST}}}"),
        ("--model linear-svm", "categorical_features", 1.5),
        ("--model mlp", "alpha", f"1,{VAST}"),
        ("", "categorical_features", 1.5),
        ("", "cv", "1,2"),
        ("", "cv", LARGE),
        ("--group side", "cv", LARGE),
        ("--time area", "cv", LARGE),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_parameter_is_named(cli, flags, name, value):
    assert name in cli(f"fit flats.csv --target dear {flags} --set {name}={value}", status=2).err


def test_a_vast_memory_limit_is_refused(cli):
    assert "a size" in cli(f"fit flats.csv --target dear --set memory_limit={VAST}", status=2).err


def test_more_folds_than_groups_are_as_many_as_the_groups(cli):
    line = "fit flats.csv --target rent --group side --effort fast --json --set"
    assert cli(line, f"cv={10**15}").json["metrics"] == cli(line, "cv=2").json["metrics"]
