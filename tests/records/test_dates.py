import contextlib
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intellicare.io.date_parser import AmbiguousDateError
from intellicare.io.partial_date import truncate_date
from intellicare.records import dates

TODAY = date(2021, 6, 16)  # a Wednesday


def format_date(parsed):
    return parsed and parsed.date.isoformat()[: {"day": 10, "month": 7, "year": 4}[parsed.precision]]


def expand_cases(rows):
    return [(phrase, expected) for expected, phrases in rows.items() for phrase in phrases.split("|")]


ABSOLUTE = {
    "2019-03-12": "2019-03-12|2019/3/12|3/12/19|03.12.2019|3-12-2019|12 Mar 2019|12th of March 2019|20190312"
    "|March 12, 2019|on the 12th of March, 2019|12-MAR-19|12MAR2019|Tuesday, March 12th, 2019|Tue 3/12/2019"
    "|2019-03-12T10:30:00Z|3/12/2019 10:30 AM|March 12, 2019 at 4 pm|20190312103000-0500|2019 Mar 12",
    "2019-03": "3/2019|2019-03|Mar. '19|March 2019|March of 2019|since about March, 2019|mid-March 2019",
    "2019-09": "Sept. 2019|the end of September 2019",
    "1998-03": "3/98|Mar 98",
    "2019": "2019|in 2019|early 2019|mid-2019|late 2019|the summer of 2019|approximately 2019|fall '19",
    "2019-03-25": "25/3/2019|3/25/2019",
    None: "|soon|March 5|two weeks ago|2/30/2019|0 March 2019|1000|120/80|March April 2019|20 mg|13/13/2019",
}
RELATIVE = {
    "2021-06-16": "today|this morning|Wednesday",
    "2021-06-15": "yesterday|last night|on Tuesday|since yesterday evening",
    "2021-06-17": "tomorrow|next Thursday",
    "2021-06-14": "the day before yesterday|2 days ago|last Monday|6/14|on 6/14",
    "2021-06-09": "last week|a week ago|last Wednesday|for the past week",
    "2021-06-02": "two weeks ago|a couple of weeks ago|about 2 wks ago|a fortnight ago|2/52 ago|14 d prior",
    "2021-06-06": "x 10 days|x10d|for ten days",
    "2021-05-26": "3 wks ago|twenty-one days ago",
    "2021-05-17": "thirty days ago",
    "2021-06-30": "in two weeks|2 weeks from now",
    "2021-03-05": "March 5|the 5th of March|3/5",
    "2020-12-25": "December 25",
    "2021-06": "June|this month|earlier this month",
    "2021-05": "last month|a month ago|a few weeks ago",
    "2021-03": "last March|March|3 months ago|for three months|this past March|March of this year|late March",
    "2020-06": "last June|12 months ago",
    "2020-03": "March of last year",
    "2019-03": "in 3/19|2 years and 3 months ago",
    "2020-10": "October|last October",
    "2021": "earlier this year|this spring|last winter",
    "2020": "last year|a year ago|last summer|last fall|late last year",
    "2019": "for the past two years|2 yrs ago|a year and a half ago|1.5 years ago",
    "2022-01-05": "1/5/22",
    None: "recently|years ago|for the past years|a while back|two weeks later|9999 years ago|in childhood",
}


@pytest.mark.parametrize(("phrase", "expected"), expand_cases(ABSOLUTE))
def test_parse_absolute_date(phrase, expected):
    assert format_date(dates.parse_absolute_date(phrase, "month_first", TODAY)) == expected


@pytest.mark.parametrize(("phrase", "expected"), expand_cases(RELATIVE))
def test_relative_date_resolves_against_note_date(phrase, expected):
    assert format_date(dates.resolve_date(phrase, TODAY, "month_first")) == expected


@pytest.mark.parametrize(
    ("start", "phrase", "expected"),
    [
        ("2019-03-12", "for 10 days", "2019-03-22"),
        ("2019-03-12", "a 10-day course", "2019-03-22"),
        ("2019-03-12", "two weeks later", "2019-03-26"),
        ("2019-03-12", "the next day", "2019-03-13"),
        ("2019-03-12", "after 3 months", "2019-06"),
        ("March 2019", "two weeks later", "2019-03"),
        ("2019", "after 2 years", "2021"),
        ("March 2019", "June", "2019-06"),
        ("March 2019", "June of that year", "2019-06"),
        ("November 2019", "February 3", "2020-02-03"),
        ("2019-03-12", "last March", "2021-03"),
        ("2019-03-12", "two weeks ago", "2021-06-02"),
        ("2019-03-12", "for 5 more days", "2021-06-21"),
    ],
)
def test_end_date_is_relative_to_start(start, phrase, expected):
    before = dates.parse_absolute_date(start, None)
    assert format_date(dates.resolve_date(phrase, TODAY, None, before=before, ending=True)) == expected


def test_planned_date_resolves_forward():
    assert format_date(dates.resolve_date("Friday", TODAY, None, planned=True)) == "2021-06-18"
    assert format_date(dates.resolve_date("January", TODAY, None, planned=True)) == "2022-01"


def test_undated_note_resolves_only_absolute_dates():
    assert format_date(dates.resolve_date("March 2019", None, None)) == "2019-03"
    assert not any(
        dates.resolve_date(phrase, None, None) for phrase in ("yesterday", "last March", "2 days ago")
    )


def test_ambiguous_date_raises():
    with pytest.raises(AmbiguousDateError):
        dates.parse_absolute_date("03/04/2021", None)
    for phrase in ("03/04/2021", "03.04.21", "3/4", "3/19"):
        with pytest.raises(AmbiguousDateError):
            dates.resolve_date(phrase, TODAY, None)
    assert format_date(dates.parse_absolute_date("03/04/2021", "day_first")) == "2021-04-03"
    assert format_date(dates.parse_absolute_date("04/04/2021", None)) == "2021-04-04"
    assert (
        format_date(dates.resolve_date("03/09/2021", TODAY, None)) == "2021-03-09"
    )  # September is yet to come


def test_two_digit_year_is_not_in_the_future():
    assert format_date(dates.parse_absolute_date("12/25/21", None, TODAY)) == "1921-12-25"
    assert format_date(dates.parse_absolute_date("1/25/21", None, TODAY)) == "2021-01-25"
    assert format_date(dates.parse_absolute_date("25-Jan-45", None)) == "1945-01-25"


def test_date_order_is_inferred_from_unambiguous_dates():
    assert dates.infer_date_order(["seen 03/04/2021.", "born 25.12.1950."]) == "day_first"
    assert dates.infer_date_order(["12/25/50"]) == "month_first"
    assert dates.infer_date_order(["03/04/2021 2021-03-25 BP 120/80 version 1.25.10.3"]) is None
    assert dates.infer_date_order(["25/12/1950", "12/25/1950"]) is None


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.dates(date(1925, 1, 1), TODAY))
def test_formatted_date_round_trips(day):
    for date_format in ("%Y-%m-%d", "%d/%m/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%Y%m%d"):
        assert dates.parse_absolute_date(day.strftime(date_format), "day_first", TODAY) == (day, "day")


WORDS = "last next March 0 31 2019 '19 9999 / - . ago for x two weeks years winter of year Friday half a ² ٣"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=5), st.sampled_from([" ", ""]), st.booleans())
def test_any_phrase_resolves_to_date_or_none(words, separator, ending):
    with contextlib.suppress(AmbiguousDateError):
        parsed = dates.resolve_date(
            separator.join(words), TODAY, None, before=truncate_date(TODAY), ending=ending
        )
        assert parsed is None or parsed == truncate_date(*parsed)


DATE_WITH_DURATION = {
    "2017": "for 3 weeks in 2017|in 2017 for two months|x 10 days in early 2017",
    "2018": "the first 4 months of 2018|the last six weeks of 2018",
    "2021-01": "for one week in January|for 2 wks last January",
    "2020-03": "the last week of March 2020|for 10 days in 3/2020|a 5-day course in March of 2020",
    "2021-02-07": "7 days from 2/7/2021|for a week starting Feb 7, 2021|on 2/7 for 3 days",
    "2021-02-21": "2 weeks after 2/7/2021",
    "2021-02-04": "3 days before 2021-02-07",
    "2021-06-01": "two weeks ago on 6/1|2 weeks ago, on Tuesday",
    "2018-03": "3 years ago in March",
    "2021-05": "for one week last month",
    "2020": "for 3 weeks last year",
    "2021-06-16": "for 10 days starting today",
    "2020-12": ".5 years ago|0.5 years ago|half a year ago|1/2 year ago",
    "2019": "for 3 weeks 2 years ago|1,5 years ago|1 1/2 years ago",
    "2021-05-26": "2000 mg for 3 weeks|may take for 3 weeks|1/2 tablet for 3 weeks",
    None: "2 years after surgery in 2015|for 10 days until 2/7/2021|for 3 weeks in [**Month (only) 2019**]"
    "|for 2 years from 2015 to 2017|at 2200|2230|3/4/2121",
}


@pytest.mark.parametrize(("phrase", "expected"), expand_cases(DATE_WITH_DURATION))
def test_stated_date_overrides_duration(phrase, expected):
    assert format_date(dates.resolve_date(phrase, TODAY, "month_first")) == expected


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("7 days from 2/11/2021", "2021-02-18"),
        ("for 10 days until 2/7/2021", "2021-02-07"),
        ("for 3 weeks in 2017", "2017"),
    ],
)
def test_end_date_with_duration(phrase, expected):
    before = dates.parse_absolute_date("2010-01-01", None)
    assert (
        format_date(dates.resolve_date(phrase, TODAY, "month_first", before=before, ending=True)) == expected
    )
    assert dates.parse_duration(phrase) is None


DEIDENTIFIED = {
    "2143-03-09": "2143-03-09|9 March 2143|[**2143-3-9**]|on [**2143-3-9**] 10:30AM|[**3-9**]|2143-3-9**]"
    "|6 days ago",
    "2142-11": "[**11-/2142**]|last November",
    "2140": "in [**2140**]|2140",
    None: "[**Hospital 2140**]|[**Month/Day/Year 2140**]|2300-01-01",
}


@pytest.mark.parametrize(("phrase", "expected"), expand_cases(DEIDENTIFIED))
def test_deidentified_dates(phrase, expected):
    assert format_date(dates.resolve_date(phrase, date(2143, 3, 15), "day_first")) == expected


DURATION_WITH_CONTEXT = {
    "2021-05-26": "3 wks s/p fall|for 3 weeks since a fall|3 weeks ago after a fall|3 weeks ago at work"
    "|for at least 3 weeks|over the past 3 weeks|for 3 weeks in total|for 3 weeks as needed",
    "2020": "for 3 weeks last fall|for 3 weeks in the fall",
    "2017-06": "4 years ago this month",
    None: "for 5 years in the 80s|for 3 weeks in 97|for 3 months in FY2017|x 7 days 20200211|for 4 days 3/18"
    "|for 10 days over Easter|as a teenager for 3 years|for 6 months at age 30|for 2 years while abroad",
}


@pytest.mark.parametrize(("phrase", "expected"), expand_cases(DURATION_WITH_CONTEXT))
def test_duration_is_relative_to_note_only_without_another_anchor(phrase, expected):
    assert format_date(dates.resolve_date(phrase, TODAY, "month_first")) == expected


@pytest.mark.parametrize(
    ("phrase", "planned", "expected"),
    [
        ("2 weeks from Monday", False, None),
        ("2 weeks from Monday", True, "2021-07-05"),
        ("a week from last Monday", False, "2021-06-21"),
        ("two weeks from tomorrow", False, "2021-07-01"),
        ("for 2 weeks from Monday", True, "2021-06-21"),
        ("x10 days from tomorrow", True, "2021-06-17"),
    ],
)
def test_offset_from_named_day_is_applied(phrase, planned, expected):
    assert format_date(dates.resolve_date(phrase, TODAY, "month_first", planned=planned)) == expected
