"""Interval widths, time zones, placeholders, statuses and number forms of C-CDA entries."""

from datetime import date

import pytest
from lxml import etree
from record_files import (
    SNOMED,
    build_drug,
    build_interval,
    build_point,
    build_problem,
    build_procedure,
    build_section,
    write_ccda,
)
from record_support import ScriptedModel

from intellicare.io.partial_date import format_date
from intellicare.records import identity, output_directory
from intellicare.records.export.omop import results
from intellicare.records.pipeline import abstract, structure
from intellicare.records.readers import directory
from intellicare.records.readers.ccda import header, placeholders, times


@pytest.mark.parametrize(
    ("bound", "width", "unit", "expected"),
    [
        ('low value="20160131"', 1, "mo", ("2016-01-31", "2016-02-29")),
        ('low value="201604182300"', 2, "h", ("2016-04-18", "2016-04-19")),
        ('low value="201604"', 1, "a", ("2016-04", "2017-04")),
        ('high value="20160418"', 1, "wk", ("2016-04-11", "2016-04-18")),
        ('center value="20160418"', 4, "d", ("2016-04-16", "2016-04-20")),
        ('low value="2016"', 3, "d", ("2016", None)),
        ('low value="20160418"', "1e99", "d", ("2016-04-18", None)),
    ],
)
def test_width_bounds_interval(bound, width, unit, expected):
    xml = f'<act><effectiveTime><{bound}/><width value="{width}" unit="{unit}"/></effectiveTime></act>'
    interval = times.read_interval(etree.fromstring(xml))
    assert tuple(bound and format_date(*bound) for bound in interval[:2]) == expected
    assert interval.has_unknown_end == (expected[1] is None)


@pytest.mark.parametrize(
    ("admitted", "end_timestamp", "expected"),
    [
        ("2021-03-01", "20210305170000+0000", True),
        ("2021-03-01", "20210306020000+0900", True),
        ("2021-03-01", "20210305120000", True),
        ("2021-03-01", "20210305120000+0000", False),
        ("2015-03-01", "20210306030000+0000", True),
    ],
)
def test_export_time_is_compared_across_time_zones(tmp_path, settings, admitted, end_timestamp, expected):
    path = write_ccda(tmp_path / "a.xml", admitted=admitted)
    path.write_text(path.read_text().replace('<high value="20210305"/>', f'<high value="{end_timestamp}"/>'))
    warnings = directory.read_document(path, settings().documents).warnings
    assert warnings == ([header.EXPORT_TIME_END] if expected else [])


@pytest.mark.parametrize(("born", "expected"), [("1950-11", {"born"}), ("1950-06", set()), ("1950", set())])
def test_birth_month_is_compared(tmp_path, settings, born, expected):
    write_ccda(tmp_path / "in/p1/a.xml", [], [])
    write_ccda(tmp_path / "in/p1/b.xml", [], [], born=born, course="Discharged.")
    structure(tmp_path / "in", tmp_path / "out", settings(), ScriptedModel(lambda _: []))
    documents = output_directory.read_rows(tmp_path / "out/documents.parquet")
    assert identity.find_conflicting_fields(documents) == expected


def test_placeholder_names():
    placeholder_names = [
        "Medication list not reviewed",
        "Pt denies any problems",
        "Data withheld",
        "N/A - none",
    ]
    placeholder_names += ["See attached", "Surgical history unobtainable", "Unable to assess", "No diabetes"]
    concept_names = [
        "Nil by mouth",
        "Nil disease",
        "Not intractable migraine",
        "No stool for 3 days",
        "Unable to walk",
    ]
    assert [
        name for name in placeholder_names + concept_names if placeholders.is_placeholder(name, [])
    ] == placeholder_names


def test_null_flavor_code_and_new_procedure_are_skipped(tmp_path, settings):
    entries = [
        build_problem("Temporarily unavailable", "NAV", system="2.16.840.1.113883.5.1008"),
        build_problem("Healthy", "443508001", system=SNOMED),
        build_procedure("Biopsy", build_point(20210302)).replace("completed", "new"),
    ]
    path = write_ccda(tmp_path / "a.xml", sections=[build_section("11450-4", "Problems", "None.", entries)])
    assert directory.read_document(path, settings().documents).entries == []


@pytest.mark.parametrize(
    ("value", "expected"), [("1.2E3", 1200), ("<5e-2", 0.05), ("+2.5", 2.5), ("2+", None)]
)
def test_number_forms(value, expected):
    assert results.parse_value({"value": value, "unit": None})["value_as_number"] == expected


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([("active", 20190104, None)], [(date(2019, 1, 4), date(2021, 3, 5))]),
        (
            [("completed", 20190104, 20190131), ("active", 20190201, None)],
            [(date(2019, 1, 4), date(2019, 1, 31)), (date(2019, 2, 1), date(2021, 3, 5))],
        ),
        ([("suspended", 20190104, 20210401)], []),
        ([("active", 20210401, None)], []),
    ],
)
def test_each_exposure_is_exported_once(tmp_path, settings, entries, expected):
    drugs = [build_drug(status, build_interval(start, end)) for status, start, end in entries]
    write_ccda(tmp_path / "in/p1/a.xml", sections=[build_section("10160-0", "Medications", "None.", drugs)])
    model = ScriptedModel(lambda request: 0 if request.task == "link" else [])
    structure(tmp_path / "in", tmp_path / "out", settings(), model)
    abstract(tmp_path / "out", settings(), model)
    rows = output_directory.read_rows(tmp_path / "out/omop/drug_exposure.parquet")
    assert (
        sorted((row["drug_exposure_start_date"], row["drug_exposure_end_date"]) for row in rows) == expected
    )
