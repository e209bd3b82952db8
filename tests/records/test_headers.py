import datetime
import random

import pytest

from intellicare.records.extraction import headers
from intellicare.records.readers import sections
from intellicare.records.training.synthetic import notes
from intellicare.records.training.synthetic.note_documents import generate_note, generate_short_note
from intellicare.records.training.synthetic.note_passages import PassageGenerator, load_templates


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("Date: 2021-03-14", "2021-03-14"),
        ("\n March 14, 2021\n", "March 14, 2021"),
        ("DOB: 1/2/1950 Date: 3/14/2021 10:30 AM", "3/14/2021"),
        ("**Visit date:** 14 Mar 2021", "14 Mar 2021"),
        ("Date: 4/20/2021\nDATE OF SERVICE:\n3/14/2021", "3/14/2021"),
        ("Birth Date: 1/2/1950\nPrint date: 4/20/2021\nLast visit date: 1/20/2021", None),
        ("Date: 3/14/2021\nDate: 4/20/2021", None),
        ("Date: unknown", None),
        ("Past surgical history:\nDate: 3/14/2001", None),
        ("3/14/2021 14:02 FAX 555-0142", None),
        ("Thank you for your letter\ndated 14 January 2021", None),
    ],
)
def test_date_requires_unambiguous_label(prefix, expected):
    assert headers.find_labelled_dates(f"{prefix}\nShe started aspirin on 2/15/2019.").get("date") == expected


def test_labelled_dates_match_synthetic_notes():
    rng, match_count = random.Random(0), 0
    for kind in [*load_templates()["documents"], None, None] * 20:
        document = (
            generate_note(PassageGenerator(rng), kind, section_probability=0.3)
            if kind
            else generate_short_note(PassageGenerator(rng))
        )
        labelled_dates = headers.find_labelled_dates(document.text)
        assert all(document.header.get(name, "") in day for name, day in labelled_dates.items()), (
            document.text
        )
        match_count += "date" in labelled_dates
    assert match_count > 60


def test_header_dates_expand_two_digit_years_and_ignore_birth_date():
    row, _ = headers.parse_columns({"date": "3/14/21", "discharged": "3/19/21", "born": "6/15/24"}, None)
    assert (row["discharged"].year, row["born"].year) == (2021, 1924)
    assert headers.parse_columns({"date": "6/15/1950", "born": "6/15/1950"}, None)[0]["date"] is None
    assert headers.parse_columns({"discharged": "2021-03-19"}, None)[0]["date"] == datetime.date(2021, 3, 19)


def test_sections_cover_the_text():
    rng = random.Random(0)
    for _ in range(50):
        source = notes._generate_random_note(PassageGenerator(rng)).text
        assert (
            "".join(source[section.start : section.end] for section in sections.split_sections(source))
            == source
        )


def test_headings_are_detected_in_several_styles():
    source = (
        "Clinic\n\nHPI: Cough.\nLungs: clear\n## Current meds\nAspirin\n\nNEXT STEPS\nRest.\ncc: the file"
    )
    assert [(section.heading, section.type) for section in sections.split_sections(source)] == [
        ("", None),
        ("HPI", "present illness"),
        ("Current meds", "medications"),
        ("NEXT STEPS", None),
    ]


@pytest.mark.parametrize(
    ("prefix", "sex"),
    [
        ("Sex: F", "female"),
        ("GENDER | Male", "male"),
        ("A 54-year-old obese woman", "female"),
        ("54 y/o M with gout", "male"),
        ("Sex: M/F", None),
        ("A 54-year-old man and a 30-year-old woman", None),
        ("Seen by M. Smith for gout", None),
    ],
)
def test_sex_and_birth_date_require_text_evidence(prefix, sex):
    fields = headers.verify_quotations(
        headers.build_header_request(f"3 May 2021\n{prefix}"), {"sex": "male", "born": "3 May 2021"}
    )
    assert fields == ({"sex": sex} if sex else {})


@pytest.mark.parametrize("separator", ["       ", " ", "\n"])
def test_deidentified_header_dates(separator):
    fields = [
        "Admission Date:  [**2187-1-4**]",
        "Discharge Date:  [**2187-1-12**]",
        "Date of Birth: [**2120-7-2**]",
    ]
    row, _ = headers.parse_columns(headers.find_labelled_dates(separator.join(fields)), None)
    actual = [str(row[name]) for name in ("admitted", "discharged", "born")]
    assert actual == ["2187-01-04", "2187-01-12", "2120-07-02"]


@pytest.mark.parametrize(
    ("born", "expected"), [("1954", 1954), ("March 1954", 1954), ("03/04/1954", 1954), ("1954-03-04", None)]
)
def test_partial_birth_date_gives_birth_year(born, expected):
    assert headers.parse_columns({"date": "2021-03-14", "born": born}, None)[0]["birth_year"] == expected
