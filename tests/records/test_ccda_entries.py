"""A coded C-CDA entry is the authority for its name, value, status and time, from the file to OMOP."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from record_files import (
    LOINC,
    SNOMED,
    build_drug,
    build_interval,
    build_point,
    build_problem,
    build_procedure,
    build_section,
    build_template_id,
    write_ccda,
)
from record_support import ScriptedModel

from intellicare.io.date_parser import parse_hl7_date
from intellicare.io.partial_date import format_date
from intellicare.records import output_directory
from intellicare.records.abstraction import coded_assertions, eras
from intellicare.records.pipeline import abstract, structure
from intellicare.records.readers import directory
from intellicare.records.readers.ccda import header
from intellicare.terminology import vocabulary

DOCUMENT_DATE = "2021-03-05"  # of `record_files.write_ccda`
UNKNOWN_START = "era-start: the start is unknown"
DAILY = '<effectiveTime xsi:type="PIVL_TS" operator="A"><period value="24" unit="h"/></effectiveTime>'


def build_status_observation(value):
    return (
        '<entryRelationship typeCode="REFR"><observation moodCode="EVN"><code code="33999-4"/>'
        f"<value {value}/></observation></entryRelationship>"
    )


ACTIVE, INACTIVE = (build_status_observation(f'code="{code}"') for code in (55561003, 73425007))


def build_result(name, value, reference="", *, template_number=2):
    return (
        f'<observation moodCode="EVN">{build_template_id(template_number)}'
        f'<code code="1-1" codeSystem="{LOINC}" displayName="{name}"/>'
        f'<text><reference value="{reference}"/></text>{build_point(20210302)}{value}</observation>'
    )


@pytest.fixture
def read_entries(tmp_path, settings):
    def read_section(entries, narrative="None."):
        path = write_ccda(
            tmp_path / "a.xml", sections=[build_section("30954-2", "Entries", narrative, entries)]
        )
        return directory.read_document(path, settings().documents).entries

    return read_section


@pytest.fixture
def run_pipeline(tmp_path, settings):
    """Run `structure` and `abstract` with a model that finds nothing. Return a reader of output tables."""

    def run_stages(entries, narrative="None.", section_code="10160-0"):
        write_ccda(
            tmp_path / "in/p1/a.xml", sections=[build_section(section_code, "Entries", narrative, entries)]
        )
        model = ScriptedModel(lambda request: 0 if request.task == "link" else [])
        structure(tmp_path / "in", tmp_path / "out", settings(), model)
        abstract(tmp_path / "out", settings(), model)
        return lambda name: output_directory.read_rows(tmp_path / "out" / f"{name}.parquet")

    return run_stages


def format_era(era):
    """Return text such as "2020-01-05 2020-03~ stopped", where ~ marks a date that is only a known use."""
    bounds = [
        (format_date(era[side], era[f"{side}_precision"]) or "?") + ("" if era[f"{side}_is_true"] else "~")
        for side in ("start", "end")
    ]
    return " ".join([*bounds, "stopped" if era["stopped"] else "open"])


@pytest.mark.parametrize(
    ("entries", "expected_eras", "expected_reasons"),
    [
        ([("completed", build_point(20170509))], ["2017-05-09 2017-05-09 stopped"], []),
        ([("completed", DAILY + build_point(201705))], ["2017-05 2017-05 stopped"], []),
        (
            [("active", build_point(20170509) + DAILY)],
            ["2017-05-09 2017-05-09 stopped"],
            [coded_assertions.REPEATED_SINGLE_DOSE],
        ),
        ([("active", build_interval(2016))], [f"2016 {DOCUMENT_DATE}~ open"], []),
        ([("completed", build_interval(20160203, 201607))], ["2016-02-03 2016-07 stopped"], []),
        ([("completed", build_interval(20160203, 201602))], ["2016-02-03 2016-02 stopped"], []),
        ([("completed", build_interval(None, 2018))], ["?~ 2018 stopped"], [UNKNOWN_START]),
        ([("active", build_interval())], [f"?~ {DOCUMENT_DATE}~ open"], [UNKNOWN_START]),
        ([("aborted", build_interval())], ["?~ ?~ stopped"], [UNKNOWN_START]),
        ([("aborted", build_interval(20190104))], ["2019-01-04 2019-01-04~ stopped"], []),
        ([("aborted", build_interval(20210305))], ["2021-03-05 2021-03-05~ stopped"], []),
        ([("active", build_interval(20190104) + INACTIVE)], ["2019-01-04 2019-01-04~ stopped"], []),
        ([("completed", build_interval(20190104) + ACTIVE)], [f"2019-01-04 {DOCUMENT_DATE}~ open"], []),
        (
            [("completed", build_interval(20190104))],
            ["2019-01-04 2019-01-04~ stopped"],
            [coded_assertions.COMPLETED_WITHOUT_END],
        ),
        (
            [("active", build_interval(20190104) + build_status_observation('displayName="On Hold"'))],
            ["2019-01-04 2019-01-04~ stopped"],
            [coded_assertions.ON_HOLD],
        ),
        (
            [("aborted", build_interval(20150101)), ("active", build_interval(20190104))],
            ["2015-01-01 2015-01-01~ stopped", f"2019-01-04 {DOCUMENT_DATE}~ open"],
            [],
        ),
        (
            [("active", build_interval(20150101)), ("completed", build_point(20170509))],
            [f"2015-01-01 {DOCUMENT_DATE}~ open"],
            [],
        ),
        (
            [("completed", build_point(20170509)), ("completed", build_point(20180509))],
            ["2017-05-09 2017-05-09 stopped", "2018-05-09 2018-05-09 stopped"],
            [],
        ),
        (
            [
                ("completed", build_interval(20150101, 20150131)),
                ("completed", build_interval(20150201, 201503)),
            ],
            ["2015-01-01 2015-03 stopped"],
            [],
        ),
        (
            [("completed", build_interval(20150101, 20150131)), ("active", build_interval())],
            ["2015-01-01 2015-01-31 stopped", f"?~ {DOCUMENT_DATE}~ open"],
            [eras.UNDOCUMENTED_RESTART, UNKNOWN_START],
        ),
        (
            [("aborted", build_interval()), ("active", build_interval(20190104))],
            [f"2019-01-04 {DOCUMENT_DATE}~ open"],
            [],
        ),
        ([("nullified", build_interval(20190104))], [], []),
    ],
)
def test_eras_are_derived_from_entry_time_and_status(run_pipeline, entries, expected_eras, expected_reasons):
    rows = run_pipeline([build_drug(*entry) for entry in entries])("drug_eras")
    assert [format_era(row) for row in rows] == expected_eras
    assert [reason for row in rows for reason in row["reasons"]] == expected_reasons
    assert all(row["status"] == "accepted" for row in rows) == (not expected_reasons)


def test_vaccine_with_open_interval_is_one_day_exposure(run_pipeline):
    read_table = run_pipeline([build_drug("completed", build_interval(20181002), template_number=52)])
    assert [format_era(row) for row in read_table("drug_eras")] == ["2018-10-02 2018-10-02 stopped"]


def test_date_precision_and_null_dates_are_preserved(run_pipeline):
    entries = [
        build_procedure("Hernia repair", build_point(200807)),
        build_procedure("Tonsillectomy", '<effectiveTime nullFlavor="UNK"/>'),
        build_procedure("Biopsy", '<effectiveTime><center value="1999"/></effectiveTime>'),
    ]
    read_table = run_pipeline(entries, section_code="47519-4")
    exported = read_table("omop/procedure_occurrence")
    assert {(row["procedure_date"], row["visit_occurrence_id"]) for row in exported} == {
        (date(2008, 7, 1), None),
        (date(1999, 1, 1), None),
    }
    rows = read_table("mentions")
    assert [(row["concept_name"], row["date"], row["date_precision"]) for row in rows] == [
        ("Hernia repair", date(2008, 7, 1), "month"),
        ("Tonsillectomy", None, None),
        ("Biopsy", date(1999, 1, 1), "year"),
    ]


@hypothesis_settings(derandomize=True, max_examples=100)
@given(st.dates(date(1901, 1, 1), date(2299, 12, 31)), st.sampled_from(["", "-0500", "+0100"]))
def test_timestamp_round_trips_at_each_precision(day, time_zone):
    for length in (4, 7, 10):
        iso_date = day.isoformat()[:length]
        suffix = f"235959{time_zone}" if length == 10 else ""
        assert format_date(*parse_hl7_date(iso_date.replace("-", "") + suffix)) == iso_date


@pytest.mark.parametrize(
    "timestamp", ["", "00010101", "99991231", "19000101", "20230231", "20231", "unknown"]
)
def test_invalid_or_sentinel_timestamp_parses_to_none(timestamp):
    assert parse_hl7_date(timestamp) is None


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (
            '<value xsi:type="PQ" nullFlavor="OTH"><translation value="7.1">'
            "<originalText>K/cumm</originalText>"
            "</translation></value>",
            {"value": "7.1", "unit": "K/cumm"},
        ),
        (
            '<value value="70" unit="kg"><translation value="154" code="[lb_av]"/></value>',
            {"value": "70", "unit": "kg"},
        ),
        (
            '<value><low nullFlavor="NINF"/><high value="0.01" unit="ng/mL" inclusive="false"/></value>',
            {"value": "<0.01", "unit": "ng/mL"},
        ),
        ('<value><low value="60"/><high nullFlavor="PINF"/></value>', {"value": ">=60"}),
        ('<value><low value="5" unit="/HPF"/><high value="10"/></value>', {"value": "5-10", "unit": "/HPF"}),
        ('<value><low value="-2"/><high value="2"/></value>', {"value": "-2 to 2"}),
        ('<value><numerator value="1"/><denominator value="160"/></value>', {"value": "1:160"}),
        ('<value nullFlavor="OTH"><translation code="1" displayName="Trace"/></value>', {"value": "Trace"}),
        ('<value xsi:type="ED"><reference value="#report"/></value>', {"value": "No growth."}),
        (
            '<value xsi:type="PQ" nullFlavor="NI">'
            "<translation><originalText>mg</originalText></translation></value>",
            {},
        ),
        (
            '<value value="9"/><referenceRange><observationRange><value><low value="7"/></value>'
            '<interpretationCode code="H"/></observationRange></referenceRange>'
            "<referenceRange><observationRange>"
            '<value><high value="7"/></value>'
            '<interpretationCode code="N"/></observationRange></referenceRange>',
            {"value": "9", "range": "<=7"},
        ),
    ],
)
def test_every_value_form_is_read(read_entries, value, expected):
    (entry,) = read_entries([build_result("Assay", value)], '<content ID="report">No growth.</content>')
    assert entry.attributes == expected


@pytest.mark.parametrize("has_references", [True, False])
def test_measurement_keeps_name_and_aligns_to_column_label(run_pipeline, has_references):
    narrative = (
        "<table><thead><tr><th>BP upper</th><th>BP lower</th><th>Resp rate</th></tr></thead>"
        '<tr><td ID="a">151</td><td ID="b">94</td><td>18</td></tr></table>'
    )
    entries = [
        build_result(
            name, f'<value value="{value}"/>', reference if has_references else "", template_number=27
        )
        for name, value, reference in (
            ("Diastolic BP", 94, "#b"),
            ("Systolic BP", 151, "#a"),
            ("Heart rate", 66, ""),
        )
    ]
    rows = run_pipeline(entries, narrative, "8716-3")("mentions")
    # Without a reference, an entry whose name differs in the narrative gets a generated line.
    assert {row["concept_name"]: (row["text"], row["value"]) for row in rows} == {
        "Systolic BP": ("BP upper" if has_references else "Systolic BP", "151"),
        "Diastolic BP": ("BP lower" if has_references else "Diastolic BP", "94"),
        "Heart rate": ("Heart rate", "66"),
    }


@pytest.mark.parametrize(("display_name", "expected"), [("Sodium", "Sodium"), ("Result", "Na+"), ("", "Na+")])
def test_narrative_replaces_only_missing_or_filler_name(read_entries, display_name, expected):
    narrative = '<table><tr ID="row"><td>Low</td><td>Na+</td><td>129</td></tr></table>'
    (entry,) = read_entries([build_result(display_name, '<value value="129"/>', "#row")], narrative)
    assert entry.name == expected


@pytest.mark.parametrize(
    ("narrative", "is_fact"),
    [
        ("No current medications on file", False),
        ("Medication history unknown", False),
        ("There is no information available", False),
        ("None recorded", False),
        ("Not on file", False),
        ("Unknown", False),
        ("Norvasc", True),
        ("No-Doz", True),
    ],
)
def test_no_information_entry_is_skipped(read_entries, narrative, is_fact):
    code = '<code nullFlavor="NI"><originalText><reference value="#name"/></originalText></code>'
    entries = read_entries([build_drug("active", "", code=code)], f'<content ID="name">{narrative}</content>')
    assert [entry.name for entry in entries] == ([narrative] if is_fact else [])


def test_absence_code_is_skipped_regardless_of_name(read_entries):
    vaccine = '<code code="998" codeSystem="2.16.840.1.113883.12.292" displayName="Skipped"/>'
    entries = [
        build_drug("completed", build_point(20200101), code=vaccine, template_number=52),
        build_problem("Healthy", "160245001", system=SNOMED),
        build_problem("No known active problems", "1", system=SNOMED),
        build_problem("No periods", "14302001", system=SNOMED),
    ]
    assert [entry.name for entry in read_entries(entries)] == ["No periods"]


def test_problem_status_comes_from_concern_or_status_observation(read_entries):
    def add_status(entry, code):
        return entry.replace("</observation>", build_status_observation(f'code="{code}"') + "</observation>")

    entries = [
        build_problem("Asthma", "J45"),
        build_problem("Gout", "M10").replace('"active"', '"completed"'),
        add_status(build_problem("Anemia", "D64"), 413322009),
        add_status(build_problem("Sepsis", "A41"), 415684004),
    ]
    assert [(entry.name, entry.entry_status) for entry in read_entries(entries)] == [
        ("Asthma", "active"),
        ("Gout", "completed"),
        ("Anemia", "ended"),
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Hydrocodone 10 mg-acetaminophen 300 mg tablet", "acetaminophen / hydrocodone"),
        ("amoxicillin 875 mg/clavulanate potassium 125 mg", "amoxicillin / clavulanate"),
        ("lisinopril 20mg + hydrochlorothiazide 25mg daily", "hydrochlorothiazide / lisinopril"),
        ("lisinopril 20 mg hydrochlorothiazide 25 mg", "hydrochlorothiazide / lisinopril"),
        ("zorbamide 5 mg, quuxol 2 mg, and blarpine 1 mg capsule", "blarpine / quuxol / zorbamide"),
        ("oxycodone 5 mg with acetaminophen", "acetaminophen / oxycodone"),
        ("oxycodone/acetaminophen 5/325", "acetaminophen / oxycodone"),
        ("zorbamide 250 mcg-quuxol 50 mcg/dose inhaler", "quuxol / zorbamide"),
        (
            "{21 (zorbamide 1 MG / quuxol 2 MG Tablet) / 7 (inert ingredients 1 MG Tablet) } Pack",
            "quuxol / zorbamide",
        ),
        ("lisinopril 10 mg - take 20 mg daily", "lisinopril"),
        ("acetaminophen 500 mg, max 3000 mg", "acetaminophen"),
        ("lisinopril 10 mg tablet, oral 20 mg", "lisinopril"),
        ("warfarin 5 mg, Mondays 2.5 mg", "warfarin"),
        ("ceftriaxone 1 g in dextrose 50 mL", "ceftriaxone"),
    ],
)
def test_combination_drug_keeps_every_ingredient(name, expected):
    assert vocabulary.load_vocabulary([]).get_generic_name(name) == expected


@pytest.mark.parametrize(
    ("admitted", "end_timestamp", "expected"),
    [
        ("2021-03-01", "20210305115957-0500", [header.EXPORT_TIME_END]),
        ("2019-03-01", "20210305", [header.EXPORT_TIME_END]),
        ("2021-03-01", "202103050930-0500", []),
        ("2021-03-01", "20210305", []),
        ("2019-03-01", "20210304", []),
    ],
)
def test_stay_ending_at_export_time_is_flagged_for_review(
    tmp_path, settings, admitted, end_timestamp, expected
):
    path = write_ccda(tmp_path / "in/p1/a.xml", [], [], admitted=admitted)
    path.write_text(path.read_text().replace('<high value="20210305"/>', f'<high value="{end_timestamp}"/>'))
    structure(tmp_path / "in", tmp_path / "out", settings(), ScriptedModel(lambda _: []))
    (row,) = output_directory.read_rows(tmp_path / "out/headers.parquet")
    assert row["reasons"] == expected


def test_partial_birth_date_sets_birth_year(tmp_path, settings):
    source = directory.read_document(write_ccda(tmp_path / "a.xml", born="1950-06"), settings().documents)
    assert (source.birth_year, source.header.get("born")) == (1950, None)
