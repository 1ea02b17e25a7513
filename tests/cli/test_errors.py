"""A user's mistake ends in a message and status 2. A bug ends in its traceback."""

import polars as pl
import pytest

import nnstat

FIT = "fit flats.csv --target rent --drop dear"


@pytest.mark.parametrize("sound_fits", [0, 1])
def test_a_bug_in_a_fit_or_in_its_copies_is_raised(cli, monkeypatch, sound_fits):
    fit, fitted = nnstat.MLPRegressor.fit, []

    def faulty(model, *arguments):
        if len(fitted) == sound_fits:
            raise ValueError("a bug")
        fitted.append(model)
        return fit(model, *arguments)

    monkeypatch.setattr(nnstat.MLPRegressor, "fit", faulty)
    with pytest.raises(ValueError, match=r"^a bug$"):
        cli(f"{FIT} QUICK")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{FIT} QUICK --seed -1 --set random_state=1", "--seed is a whole number"),
        ("fit parts --target rent QUICK --seed -1", "--seed is a whole number"),
        (f"{FIT} --model svm --set kernel=precomputed", "could not convert string"),
        ("predict flats.nnstat new.csv --quantiles \udcff", "--quantiles takes levels"),
        ("explain flats.nnstat odd.parquet --weight heavy", "too large to add up"),
        ("inspect odd.parquet", "is out of range"),
    ],
)
def test_a_mistake_that_a_library_would_meet_first_gets_a_message(
    cli, table, tmp_path, line, message
):
    cli(f"{FIT} QUICK")
    ancient = pl.lit(-(10**6)).cast(pl.Date)
    table.with_columns(heavy=1e308, day=ancient).write_parquet("odd.parquet")
    (tmp_path / "parts").mkdir()
    for name in "ab":
        table.write_parquet(f"parts/{name}.parquet")
    assert message in cli(line, status=2).err


def test_probabilities_that_were_asked_for_after_the_fit_are_not_given(cli, table):
    nnstat.save(nnstat.SVC().fit(table, "dear").set_params(probability=True), "late.nnstat")
    assert cli("predict late.nnstat new.csv").out.splitlines()[0] == "prediction"
