"""Parsing of the headers and cells of a visit table."""

import datetime as dt
import time

import pytest

from intellicare.errors import InputError


@pytest.mark.parametrize(
    ("column", "cell", "expected"),
    [
        *(("age", cell, 90) for cell in (">89", "90+", ">= 90", "Over 89", "90 years", "300.2")),
        ("age", "0,083", 0.083),
        ("age", "N/A", None),
        ("los_days", "2,5", 2.5),
        ("sex", "Other", None),
        ("patient_id", "1e5", "1e5"),
        ("patient_id", "NA", "NA"),
        ("patient_id", 12.0, "12"),
        ("died", "", None),
        ("admitted", "2021-03-04T23:30:00-05:00", dt.datetime(2021, 3, 5, 4, 30)),
        ("admitted", "Thu, 4 Mar 2021 23:30:00 GMT", dt.datetime(2021, 3, 4, 23, 30)),
        ("admitted", "Saturday, August 7th, 2021", dt.datetime(2021, 8, 7)),
        ("admitted", "04MAR2021:15:30:00", dt.datetime(2021, 3, 4, 15, 30)),
        ("admitted", 20210304, dt.datetime(2021, 3, 4)),
        ("admitted", "04/04/2021", dt.datetime(2021, 4, 4)),
        ("conditions", "E878.8", ["ICD9CM:E8788"]),
        ("conditions", "E87.20", ["ICD10CM:E8720"]),
        ("conditions", "E119", ["ICD10CM:E119"]),
        ("conditions", "V3000", ["ICD9CM:V3000"]),
        ("conditions", "V4352XA", ["ICD10CM:V4352XA"]),
        ("conditions", "E8720|4280|428.0", ["ICD9CM:E8720", "ICD9CM:4280"]),
        ("conditions", "E8720|I10", ["ICD10CM:E8720", "ICD10CM:I10"]),
        ("conditions", "ICD9CM:E8720|I10", ["ICD9CM:E8720", "ICD10CM:I10"]),
        ("conditions", "T2DM;  Heart  Failure, acute;", ["NAME:t2dm", "NAME:heart failure, acute"]),
        ("procedures", "540|0016070|GZHZZZZ", ["ICD9PROC:540", "ICD10PROC:0016070", "ICD10PROC:GZHZZZZ"]),
        ("procedures", "Surgery|CPT 99213", ["NAME:surgery", "NAME:cpt 99213"]),
        ("medications", "0409610204|0|60505-2519-2", ["NDC:00409610204", "NDC:60505251902"]),
        ("medications", "8290036005", ["NDC:08290036005"]),
        ("medications", 409610204.0, ["NDC:00409610204"]),
        ("medications", "B12", ["NAME:b12"]),
    ],
)
def test_valid_cell_is_parsed(parse_stays, column, cell, expected):
    assert parse_stays(**{column: [cell]})[column] == [expected]


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        *(("age", cell, "number of years") for cell in ("-4", "202", "inf", "70-80", "65+", "6 months")),
        ("los_days", "1,234", "decimal point"),
        ("los_days", "2 yrs", "number of days"),
        ("sex", "2.0", "male, female"),
        ("patient_id", "", "give every row"),
        ("patient_id", "1.23457E+11", "as text"),
        ("visit_id", 1.2345678901234567e17, "as text"),
        ("readmission", "maybe", "yes, no"),
        ("icd_version", "11", "9 or 10"),
        ("died", "home", "date of death"),
        ("died", "2021-03-09", "requires the column discharged"),
        ("admitted", "03/04/2021", "data.date_order"),
        ("admitted", "21-03-14", "data.date_order"),
        ("admitted", "44259", "format the column"),
        ("admitted", "9999-12-31", "empty"),
        *(
            ("admitted", cell, "invalid or partial date")
            for cell in ("March 2021", "2021-13-04", "2021-02-30", "2021-05-06 10:00 EST", "5 May 2021 3pm")
        ),
        *(
            ("conditions", cell, "as text")
            for cell in ("38.9", "4280.0", "428,0", "Sep-38", "4.28E+03", 4280)
        ),
        *(("procedures", cell, "as text") for cell in ("3.31", "99213", "3-Sep", "428.0")),
        ("procedures", "96,04", "as text"),
        ("conditions", "E8720", "icd_version"),
        ("conditions", "#REF!", "formula"),
        ("medications", "5107975920", "hyphens"),
        ("medications", "5.1079E+10", "as text"),
        pytest.param(
            "medications", "|".join(f"d{index}" for index in range(2001)), "limit of 2,000", id="codes"
        ),
        pytest.param("medications", ["x" * 1000] * 101, "limit of 100,000", id="list"),
    ],
)
def test_invalid_cell_error_gives_location_without_value(parse_stays, column, cell, message):
    with pytest.raises(InputError, match=f"row 1, column '{column}': .*{message}") as error:
        parse_stays(**{column: [cell]})
    assert cell in ("", "99213", "38.9") or str(cell) not in str(error.value)


def test_ids_are_defaulted_and_validated(parse_stays):
    result = parse_stays(age=["30", "40"])
    assert result["visit_id"] == result["patient_id"] == ["1", "2"]
    assert parse_stays(visit_id=["7", "007"])["patient_id"] == ["7", "007"]
    with pytest.raises(InputError, match=r"row 3, column 'visit_id'.*repeats that of row 1"):
        parse_stays(visit_id=["a", "b", "a "])
    with pytest.raises(InputError, match=r"row 3, column 'patient_id'.*missing"):
        parse_stays(patient_id=["NULL", "b", "NULL"])


def test_row_icd_version_takes_precedence_over_table_version(parse_stays):
    result = parse_stays(
        conditions=["E8720"] * 3, procedures=["9604", "5A1955Z", ""], icd_version=["", "", "9"]
    )
    assert result["conditions"] == [["ICD9CM:E8720"], ["ICD10CM:E8720"], ["ICD9CM:E8720"]]
    assert parse_stays(conditions=["E8720", "I10"])["conditions"][0] == ["ICD10CM:E8720"]
    with pytest.raises(InputError, match=r"row 1, .*icd_version"):
        parse_stays(conditions=["E8720", "I10", "4280"])
    with pytest.raises(InputError, match="contradicts icd_version"):
        parse_stays(conditions="I10", icd_version="9")


def test_date_order_is_inferred_or_configured(parse_stays):
    april_date, march_date = dt.datetime(2021, 4, 3), dt.datetime(2021, 3, 4)
    assert parse_stays(admitted="03/04/2021", discharged="13/04/2021")["admitted"] == [april_date]
    assert parse_stays({"date_order": "month_first"}, admitted="03/04/2021")["admitted"] == [march_date]
    assert parse_stays({"date_order": "day_first"}, admitted=["3/4/21", "2021-03-04"])["admitted"] == [
        april_date,
        march_date,
    ]
    with pytest.raises(InputError, match=r"row 2, .*other dates"):
        parse_stays(admitted=["13/04/2021", "04/13/2021"])
    with pytest.raises(InputError, match=r"contradicts data\.date_order"):
        parse_stays({"date_order": "month_first"}, admitted="13/04/2021")


def test_stay_is_timed_only_if_both_dates_have_times(parse_stays):
    result = parse_stays(
        admitted=["2021-03-04 23:00-05:00", "2021-03-04 00:00Z"],
        discharged=["2021-03-05", "2021-03-05 09:00Z"],
    )
    assert result["timed"] == [False, True]
    assert result["admitted"] == [dt.datetime(2021, 3, 4)] * 2
    with pytest.raises(InputError, match="time zone"):
        parse_stays(admitted="2021-03-04 10:00Z", discharged="2021-03-05 10:00")


def test_death_date_sets_died_only_within_the_stay(parse_stays):
    dates = {"admitted": "2021-03-04", "discharged": "2021-03-09 08:00"}
    assert parse_stays(died=["2021-03-09 11:00", "2021-03-10", ""], **dates)["died"] == [True, False, False]
    with pytest.raises(InputError, match="before the admission"):
        parse_stays(died="2020-03-09", **dates)


def test_boolean_columns_become_custom_labels(parse_stays):
    columns = {
        "patient_id": "p",
        "ICU Transfer": ["yes", "", "0"],
        "ward": ["1", "0", "2"],
        "fold": "1",
        "note": "",
        "flag": "1",
    }
    result = parse_stays({"columns": {"flag": "ignore"}}, **columns)
    assert result["icu_transfer"] == [1, None, 0]
    assert not {"ward", "fold", "note", "flag"} & result.keys()
    with pytest.raises(InputError, match="row 3, column 'ward'"):
        parse_stays({"columns": {"ward": "surgical"}}, **columns)
    with pytest.raises(InputError, match="'fold' is not allowed"):
        parse_stays({"columns": {"flag": "fold"}}, **columns)


def test_data_columns_maps_headers(parse_stays):
    data_overrides = {
        "columns": {"MRN": "patient_id", "dx1": "conditions", "dx2": "conditions", "dead": "died"}
    }
    result = parse_stays(data_overrides, mrn="p", DX1="I10", DX2="N179|I10")
    assert (result["patient_id"], result["conditions"]) == (["p"], [["ICD10CM:I10", "ICD10CM:N179"]])
    with pytest.raises(InputError, match="no column 'MRN'"):
        parse_stays(data_overrides, DX1="I10")
    with pytest.raises(InputError, match="both map to patient_id"):
        parse_stays(data_overrides, mrn="p", PatientID="q")


@pytest.mark.parametrize(
    ("header", "canonical_name"),
    [("Subject ID", "patient_id"), ("condtions", "conditions"), ("LOS", "los_days")],
)
def test_similar_header_requires_explicit_mapping(parse_stays, header, canonical_name):
    with pytest.raises(InputError, match=f"`{header}: {canonical_name}`"):
        parse_stays(**{header: "401"})
    assert parse_stays({"columns": {header: "ignore"}}, **{header: "401"}) == parse_stays()


def test_missing_or_duplicate_column_is_rejected(parse_stays, read_table):
    with pytest.raises(InputError, match="no column age"):
        parse_stays(age=None)
    with pytest.raises(InputError, match="no column conditions, procedures or medications"):
        parse_stays(medications=None)
    for header in ("conditions,Conditions", "sepsis,Sepsis "):
        with pytest.raises(InputError, match="both map to"):
            read_table(f"age,sex,medications,{header}\n50,F,aspirin,0,1\n")


@pytest.mark.parametrize("column", ["age", "admitted", "conditions", "procedures", "medications"])
@pytest.mark.parametrize("repeated_text", ["1", "1 ", "1-", "A1.", ":"])
def test_long_cell_is_parsed_within_one_second(parse_stays, column, repeated_text):
    start = time.process_time()
    try:
        assert len(parse_stays(**{column: repeated_text * 30_000 + "x"})[column]) == 1
    except InputError as error:
        assert "row 1" in str(error)
    assert time.process_time() - start < 1
