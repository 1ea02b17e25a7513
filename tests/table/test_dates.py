"""Dates in frames: text, periods and time zones."""

import datetime
import pickle
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nnstat
from nnstat import MLPRegressor, TableEncoder
from nnstat._estimators.encoder import encoder_of, encoding_of
from nnstat._table.zones import clock_changes

DAYS = pd.date_range("2023-01-01", periods=800)
HOURS = pd.date_range("2024-03-20", periods=600, freq="h", tz="Europe/Berlin")
DAILY_CYCLE = np.sin(2 * np.pi * HOURS.hour.to_numpy() / 24)

pytestmark = pytest.mark.filterwarnings("error::nnstat.NnstatWarning")


def frame(values):
    return pd.DataFrame({"t": values})


def features(values):
    return TableEncoder(standardize=False).fit_transform(frame(values))


def heard(call, *arguments):
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = call(*arguments)
    told = [each.message for each in caught if each.category is nnstat.NnstatWarning]
    return result, [(each.kind, each.column) for each in told]


@pytest.fixture(scope="module")
def hourly():
    return MLPRegressor((), alpha=0).fit(frame(HOURS), DAILY_CYCLE)


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%d %b %Y", "%B %d, %Y %H:%M"]
)
def test_text_is_the_dates_that_it_spells(spelling):
    encoder = TableEncoder(standardize=False).fit(frame(DAYS.strftime(spelling)))
    assert encoder.columns_["kind"].tolist() == ["date"]
    # The second of January could be read two ways, were it not for the training rows.
    for rows in (slice(None), slice(1, 2)):
        for new in (DAYS[rows].strftime(spelling), DAYS[rows]):
            np.testing.assert_allclose(encoder.transform(frame(new)), features(DAYS)[rows])


def test_text_means_what_it_means_in_a_file(tmp_path):
    text = pl.DataFrame({"t": ["03/04/2024", "N/A", "05/04/2024"], "u": ["13/04/2024"] * 3})
    text.write_csv(tmp_path / "t.csv")
    read = nnstat.read_table(tmp_path / "t.csv")
    np.testing.assert_array_equal(*(TableEncoder().fit_transform(t) for t in (text, read)))


def test_a_guess_of_the_order_is_told_once():
    text = frame(["01/02/2024", "03/04/2024", "05/06/2024"])
    encoder, told = heard(TableEncoder(standardize=False).fit, text)
    assert told == [("ambiguous_date", "t")]
    assert np.diff(encoder.transform(text)[:2, 0]) == 62
    assert heard(encoder.transform, frame(["01/02/2024", "31/01/2024"]))[1] == told


def test_a_few_words_among_dates_are_missing_values():
    text = [*DAYS.strftime("%Y-%m-%d"), "unknown", None]
    encoder, told = heard(TableEncoder().fit, frame(text))
    assert told == [("stray_text", "t")]
    assert encoder.get_feature_names_out()[-1] == "t_missing"
    found, again = heard(encoder.transform, frame(["unknown", None]))
    assert (found[:, -1].tolist(), again) == ([1, 1], told)
    TableEncoder().fit(frame(text), sample_weight=[1] * len(DAYS) + [0, 1])


@pytest.mark.parametrize("blank", [None, " ", "N/A"])
def test_dates_are_found_in_a_column_that_is_mostly_blank(blank):
    text = frame([blank, " 2024-01-31", "2024-02-29 ", *[blank] * 1000])
    assert TableEncoder().fit(text).columns_["kind"].tolist() == ["date"]


@pytest.mark.parametrize(
    "labels",
    [
        ["Jan", "Feb", "Mar"],
        ["1.2.3", "1.10.0", "2.0.1"],
        ["1-5", "6-10", "11-20"],
        ["2024-01-01", "never", "soon"],
        ["2009-10", "2010-11", "2011-12"],
        [f"2024-{batch:02}" for batch in range(1, 14)],
        ["Golf 2019", "Polo 2020", "Mars 2021"],
    ],
)
def test_other_text_stays_a_category(labels):
    assert TableEncoder().fit(frame(labels * 20)).columns_["kind"].tolist() == ["category"]


@pytest.mark.parametrize("wrap", [lambda periods: periods, lambda periods: periods.astype(object)])
def test_a_period_is_its_start(wrap):
    months = pd.Series(pd.period_range("2020-01", periods=60, freq="M")).shift()
    np.testing.assert_array_equal(features(wrap(months)), features(months.dt.start_time))


@pytest.mark.parametrize(
    "values", [DAYS[:3].strftime("%Y-%m-%d"), pd.period_range("2020-01", periods=3, freq="M")]
)
def test_dates_that_a_model_took_as_levels_stay_levels(values):
    names = [f"t_{value}" for value in values]
    declared = TableEncoder(categorical_features=["t"]).fit(frame(values))
    for encoder in (declared, TableEncoder().fit(frame(pd.Categorical(values)))):
        assert encoder.get_feature_names_out().tolist() == names
        np.testing.assert_array_equal(encoder.transform(frame(values)), np.eye(3))


@pytest.mark.parametrize(
    "table",
    [
        frame(HOURS),
        frame(HOURS.astype(object)).astype(object),
        frame(HOURS.tz_convert("dateutil/Europe/Berlin")),
        pl.from_pandas(frame(HOURS)),
        pl.from_pandas(frame(HOURS)).to_pandas(use_pyarrow_extension_array=True),
    ],
)
def test_cycles_follow_the_local_clock_through_daylight_saving(table):
    encoder = TableEncoder(standardize=False).fit(table)
    place = encoder.get_feature_names_out().tolist().index("t_sin_day")
    np.testing.assert_allclose(encoder.transform(table)[:, place], DAILY_CYCLE, atol=1e-9)


def test_a_fixed_offset_is_a_clock_too():
    hours = HOURS.tz_convert(datetime.timezone(datetime.timedelta(hours=9)))
    np.testing.assert_allclose(features(hours), features(hours.tz_convert("Asia/Tokyo")))


@pytest.mark.parametrize(
    ("times", "is_told"),
    [
        (HOURS.tz_localize(None), True),
        (HOURS.strftime("%Y-%m-%d %H:%M"), True),
        (HOURS.tz_convert("Asia/Tokyo"), True),
        (HOURS.tz_convert("UTC"), True),
        (HOURS.tz_convert("Europe/Paris"), False),
        (HOURS.strftime("%Y-%m-%dT%H:%M%z"), False),
        (HOURS.tz_convert("Asia/Tokyo").astype(str), True),
        (HOURS.tz_convert("UTC").strftime("%Y-%m-%dT%H:%MZ"), True),
        (HOURS.tz_convert("+05:30"), True),
        (pd.Categorical(HOURS), False),
        (pd.Categorical(HOURS.astype(str)), False),
        ([datetime.datetime.fromisoformat(text) for text in HOURS.astype(str)], False),
    ],
)
def test_another_zone_or_none_is_right_and_told_once(hourly, times, is_told):
    found, told = heard(hourly.predict, frame(times))
    np.testing.assert_allclose(found, hourly.predict(frame(HOURS)), atol=1e-9)
    assert told == [("changed_time_zone", "t")] * is_told


@pytest.mark.parametrize(
    "zone", ["+09:00", "+05:30", "-03:30", "Europe/Berlin", "America/Santiago"]
)
@pytest.mark.parametrize(
    "write",
    [lambda t: t, str, lambda t: datetime.datetime.fromisoformat(str(t))],
    ids=["zoned", "text", "objects"],
)
def test_offsets_give_the_local_clock(zone, write, tmp_path):
    times = HOURS.tz_convert(zone)
    rows, cycle = frame([write(t) for t in times]), np.sin(2 * np.pi * times.hour.to_numpy() / 24)
    nnstat.save(MLPRegressor((), alpha=0).fit(rows, cycle), tmp_path / "m.nnstat")
    model = nnstat.load(tmp_path / "m.nnstat")
    for same in (rows, rows[:1], rows[-1:], frame(times)[:99]):
        np.testing.assert_allclose(model.predict(same), cycle[same.index], atol=1e-3)
    found, told = heard(model.predict, frame(times[:99].tz_localize(None)))
    np.testing.assert_allclose(found, cycle[:99], atol=1e-3)
    relabelled = frame(times.strftime("%Y-%m-%dT%H:%MZ"))
    assert told == heard(model.predict, relabelled)[1] == [("changed_time_zone", "t")]


def test_offsets_of_several_places_count_as_utc():
    zones = ["Asia/Tokyo", "America/Lima"]
    text = [str(t.tz_convert(zones[row % 2])) for row, t in enumerate(HOURS)]
    encoder = TableEncoder(standardize=False).fit(frame(text))
    np.testing.assert_allclose(encoder.transform(frame(text)), features(HOURS.tz_convert("UTC")))


@pytest.mark.parametrize(
    "spelling", ["%Y-%m", "%Y/%m", "%YM%m", "%m/%Y", "%b %Y", "%B-%Y", "%YQ%q", "Q%q %Y"]
)
def test_a_period_as_text_is_its_start(spelling, tmp_path):
    periods = pd.period_range("2015-01", periods=40, freq="Q" if "Q" in spelling else "M")
    text = frame([*periods.strftime(spelling), None]).assign(x=1.0)
    text.to_csv(tmp_path / "t.csv", index=False)
    expected = features([*periods.start_time, None])
    for table in (text[["t"]], nnstat.read_table(tmp_path / "t.csv").select("t")):
        encoder = TableEncoder(standardize=False).fit(table)
        np.testing.assert_array_equal(encoder.transform(table), expected)
        np.testing.assert_array_equal(encoder.transform(table[7:8]), expected[7:8])


def test_a_zone_that_training_did_not_have_is_told():
    naive = frame(HOURS.tz_convert(None))
    encoder = TableEncoder().fit(naive)
    found, told = heard(encoder.transform, frame(HOURS))
    np.testing.assert_array_equal(found, encoder.transform(naive))
    assert told == [("changed_time_zone", "t")]


def test_a_model_with_no_record_of_its_zone_takes_utc():
    naive = frame(HOURS.tz_convert(None))
    encoding = encoding_of(TableEncoder().fit(naive))
    older = encoder_of(replace(encoding, columns=(replace(encoding.columns[0], zone=None),)), None)
    np.testing.assert_array_equal(older.transform(frame(HOURS)), older.transform(naive))


def test_the_zone_is_saved_and_explained(hourly, tmp_path):
    nnstat.save(hourly, tmp_path / "m.nnstat")
    for copy in (nnstat.load(tmp_path / "m.nnstat"), pickle.loads(pickle.dumps(hourly))):
        np.testing.assert_allclose(copy.predict(frame(HOURS)), DAILY_CYCLE, atol=1e-3)
    parts = nnstat.explain.contributions(hourly, frame(HOURS[:5]))
    np.testing.assert_allclose(parts.sum(axis=1), DAILY_CYCLE[:5], atol=1e-3)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Australia/Lord_Howe", "Etc/GMT-9", "UTC-03:30"])
def test_onnx_takes_utc_and_agrees(zone, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    model = MLPRegressor(()).fit(frame(HOURS.tz_convert(zone)), DAILY_CYCLE)
    nnstat.to_onnx(model, tmp_path / "m.onnx")
    changes = clock_changes(zone)[0][1:]
    seconds = np.concatenate([changes - 1, changes, [-6e9, 0, 1.7e9, 8e9, np.nan]])
    times = pd.to_datetime(seconds, unit="s", utc=True).tz_convert(zone)
    found = runtime.InferenceSession(tmp_path / "m.onnx").run(None, {"t": seconds[:, None]})[0]
    np.testing.assert_allclose(found.ravel(), heard(model.predict, frame(times))[0], atol=1e-7)
