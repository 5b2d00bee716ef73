from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nedviewer.readers.cells import build_text_column
from nedviewer.readers.dates import AmbiguousDateError, parse_dates
from nedviewer.support.errors import InputError


def parse_values(*values, order=None):
    return parse_dates(build_text_column(values), order, lambda row: f"row {row + 1}")


EQUIVALENT_DATES = [
    "2020-07-17T23:51:00Z",
    "2020-07-18 01:51+02:00",
    "20200717T235100Z",
    "20200717235100",
    "1595029860",
    "1595029860000",
    "7:51  PM ET Fri, 17 July 2020",
    "Fri, 17 Jul 2020 19:51:00 -0400",
    "Fri Jul 17 23:51:00 +0000 2020",
    "July 18th, 2020 at 12:51 a.m. BST",
    "18. Juli 2020, 01:51 Uhr MESZ",
    "18.07.2020 00:51 CET",
    "17-JUL-20 23:51",
    "2020年7月18日 08:51 JST",
    "2020-07-18 01:51 Europe/Paris",
]


@pytest.mark.parametrize("raw_date", EQUIVALENT_DATES)
def test_date_formats_parse_to_same_time(raw_date):
    assert parse_values(raw_date).times.tolist() == [datetime(2020, 7, 17, 23, 51)]


def test_column_can_mix_formats_and_zones():
    assert set(parse_values(*EQUIVALENT_DATES).times.tolist()) == {datetime(2020, 7, 17, 23, 51)}


def test_spreadsheet_serial_dates_are_parsed():
    assert parse_values("44029.5").times.tolist() == [datetime(2020, 7, 17, 12)]


def test_one_row_determines_date_order():
    assert parse_values("01/02/2024", "13/02/2024").times.tolist()[0] == datetime(2024, 2, 1)
    assert parse_values("01/02/2024", "02/13/2024").times.tolist()[0] == datetime(2024, 1, 2)


def test_ambiguous_date_order_raises():
    with pytest.raises(AmbiguousDateError, match=r"row 2: .*'01/02/2024'.*date_order=.day. or date_order=.month."):
        parse_values("01/01/2024", "01/02/2024")
    assert parse_values("01/02/2024", order="month").times.tolist() == [datetime(2024, 1, 2)]


def test_mixed_date_orders_raise():
    with pytest.raises(InputError, match=r"row 1: .* day first, but .*\(row 2\)"):
        parse_values("13/02/2024", "02/13/2024")


def test_missing_and_invalid_dates_are_distinguished():
    dates = parse_values("", "N/A", "0000-00-00", "2023-02-29", "2024-01-01 25:00", "soon", "2024-02-29")
    assert dates.unreadable_mask.tolist() == [False, False, False, True, True, True, False]
    assert dates.times.tolist() == [None] * 6 + [datetime(2024, 2, 29)]


datetimes = st.datetimes(datetime(1975, 1, 1), datetime(2060, 1, 1)).map(lambda value: value.replace(microsecond=0))
zones = st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))
LAYOUTS = {
    "%d/%m/%Y %H:%M:%S%z": "day",
    "%m/%d/%y %I:%M:%S %p %z": "month",
    "%a, %d %b %Y %H:%M:%S %z": None,
    "%B %d, %Y %H:%M:%S %z": None,
    "%Y/%m/%d %H:%M:%S %z": None,
}


@given(st.lists(st.tuples(datetimes, zones), min_size=1, max_size=5), st.sampled_from(list(LAYOUTS)))
def test_strftime_round_trip(column, layout):
    raw_dates = [timestamp.replace(tzinfo=UTC).astimezone(zone).strftime(layout) for timestamp, zone in column]
    assert parse_values(*raw_dates, order=LAYOUTS[layout]).times.tolist() == [timestamp for timestamp, _ in column]


@given(datetimes.map(lambda timestamp: timestamp.replace(fold=0)))
def test_et_follows_daylight_saving(timestamp):
    expected = timestamp.replace(tzinfo=ZoneInfo("America/New_York")).astimezone(UTC).replace(tzinfo=None)
    assert parse_values(f"{timestamp} ET").times.tolist() == [expected]
