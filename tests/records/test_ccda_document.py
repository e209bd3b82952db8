import base64
import zlib
from datetime import date
from itertools import pairwise

import pytest
import record_files
import support
from record_files import (
    LOINC,
    SNOMED,
    build_medication,
    build_problem,
    build_section,
    build_template_id,
    write_ccda,
)

from intellicare.records import schema, tasks
from intellicare.records.readers import ParseError, directory, limits


@pytest.fixture
def read_file(settings):
    def read_source_and_text(file):
        source = directory.read_document(file, settings().documents)
        return source, "\f".join(page.text for page in source.pages)

    return read_source_and_text


@pytest.fixture
def read_section(tmp_path, read_file):
    return lambda *parts: read_file(write_ccda(tmp_path / "a.xml", sections=[build_section(*parts)]))


def replace_in_file(file, old, new):
    content = file.read_text()
    assert old in content
    file.write_text(content.replace(old, new))
    return file


def build_table(*rows):
    heading, *body_rows = (row.split("|") for row in rows)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in body_rows)
    return f"<table><thead><tr>{''.join(f'<th>{name}</th>' for name in heading)}</tr></thead>{body}</table>"


def build_result(name, value, day):
    return (
        f'<organizer moodCode="EVN"><effectiveTime value="{day}"/><component><observation moodCode="EVN">'
        f'{build_template_id(2)}<code code="2951-2" codeSystem="{LOINC}" displayName="{name}"/>'
        f'<value value="{value}" unit="mmol/L"/><referenceRange><observationRange><value><low value="135"/>'
        '<high value="145"/></value></observationRange></referenceRange>'
        "</observation></component></organizer>"
    )


def test_header_sections_and_entries(tmp_path, read_file):
    source, text = read_file(write_ccda(tmp_path / "a.xml"))
    assert source.header == {
        "type": "discharge summary",
        "date": date(2021, 3, 5),
        "provider": "Test Doctor",
        "specialty": "Internal Medicine",
        "facility": "Test Hospital",
        "visit_type": "inpatient",
        "admitted": date(2021, 3, 1),
        "discharged": date(2021, 3, 5),
        "born": date(1950, 6, 15),
        "sex": "female",
        "date_order": "month_first",
    }
    assert [(text[start:end].strip(), kind) for start, end, _, kind in source.sections] == [
        ("Discharge Summary", "other"),
        ("Hospital Course\n\nThe stay was uneventful.", "hospital course"),
        ("Problems\n\n- Essential hypertension\n- Type 2 diabetes mellitus", "medical history"),
        ("Medications\n\n- Lisinopril 10 MG Oral Tablet", "medications"),
    ]
    assert [(text[entry.start : entry.end], entry.codes) for entry in source.entries] == [
        ("Essential hypertension", [("ICD10CM", "I10")]),
        ("Type 2 diabetes mellitus", [("ICD10CM", "E11.9")]),
        ("Lisinopril 10 MG Oral Tablet", [("RxNorm", "314076")]),
    ]
    assert source.entries[2].attributes == {"dose": "1", "route": "oral", "frequency": "daily"}


def test_outpatient_visit_ends_on_its_start_date(tmp_path, read_file):
    file = replace_in_file(write_ccda(tmp_path / "a.xml", discharged="2023-01-01"), '"IMP"', '"99213"')
    header = read_file(file)[0].header
    assert (header["visit_type"], header["discharged"]) == ("outpatient", date(2021, 3, 1))


def test_table_row_is_rendered_with_column_labels(read_section):
    rows = build_table(
        "Test|Result|Comment",
        "WBC|6.7 10<sup>3</sup>/uL|",
        'K|4.1|<content revised="delete">high</content>fasting<br/>repeated\n  twice',
    )
    assert read_section("30954-2", "Results", rows)[1].splitlines()[-2:] == [
        "Test: WBC | Result: 6.7 10^3/uL",
        "Test: K | Result: 4.1 | Comment: fasting; repeated twice",
    ]


def test_entries_align_despite_invalid_references(read_section):
    rows = build_table(
        "Drug|Directions|Code",
        'Tylenol|<content ID="sig">As needed</content>|',
        "Warfarin 5mg tab|Daily|",
        "Lasix|Daily|313988",
        '<content ID="hctz">HCTZ</content>|Daily|',
    )
    entries = [
        build_medication("hydrochlorothiazide", "5487", "hctz"),  # no #
        build_medication("Warfarin Sodium 5 MG Oral Tablet", "855332", "#dangling"),
        build_medication("acetaminophen", "161", "#sig"),
        build_medication("furosemide", "313988"),
        build_medication("digoxin", "3407", start="20200102", end="20200304"),
    ]
    source, text = read_section("10160-0", "Medications", rows, entries)
    spans = [text[entry.start : entry.end] for entry in source.entries]
    assert spans == ["Tylenol", "Warfarin 5mg tab", "Lasix", "HCTZ", "digoxin"]
    assert [entry.codes[0][1] for entry in source.entries] == ["161", "855332", "313988", "5487", "3407"]
    assert "digoxin" not in text[: source.narrative_end]
    assert text.endswith("| Start: 2020-01-02 | End: 2020-03-04")
    assert source.sections[-1][2:] == ("Medications (coded entries)", "medications")


def test_repeated_results_align_by_value(read_section):
    entries = [build_result("Sodium", "131.0", "20210302"), build_result("Sodium", "140", "20210301")]
    source, text = read_section(
        "30954-2", "Results", build_table("Test|Result", "Sodium|140", "Sodium|131"), entries
    )
    assert [(text[entry.start : entry.end + 14], entry.date.day) for entry in source.entries] == [
        ("Sodium | Result: 140", 1),
        ("Sodium | Result: 131", 2),
    ]
    assert source.entries[0].attributes == {"value": "140", "unit": "mmol/L", "range": "135-145"}


def test_only_events_are_extracted_with_negation_and_subject(read_section):
    relative = '<subject><relatedSubject><code code="MTH"/></relatedSubject></subject><code code="CONC"/>'
    entries = [
        build_problem("Asthma", "J45", negated=True),
        build_problem("Gout", "M10").replace('<code code="CONC"/>', relative),
        build_problem("Anemia", "D64", start="2019"),
        build_problem("Anemia", "D64", start="2019"),
        build_problem("Problem", "55607006", system=SNOMED, negated=True),
        build_problem("Mistake", "A00").replace('"active"', '"nullified"'),
        build_problem("Hives", "L50").replace(build_template_id(3), build_template_id(30)),
        build_problem("Goal", "Z00").replace('moodCode="EVN"', 'moodCode="GOL"'),
    ]
    source, _ = read_section("11450-4", "Problems", "No asthma. Mother: gout. Anemia.", entries)
    assert [(entry.name, entry.negated, entry.subject, entry.date) for entry in source.entries] == [
        ("Asthma", True, "patient", date(2021, 3, 1)),
        ("Gout", False, "family", date(2021, 3, 1)),
        ("Anemia", False, "patient", date(2019, 1, 1)),
    ]
    source, _ = read_section("10157-6", "Family history", "Gout", [build_problem("Gout", "M10")])
    assert source.entries[0].subject == "family"


def build_embedded_body(media_type, content, extra_attributes=""):
    encoded = base64.encodebytes(content).decode()
    attributes = f'mediaType="{media_type}" representation="B64" {extra_attributes}'
    return f"<nonXMLBody><text {attributes}>{encoded}</text></nonXMLBody>"


PDF = record_files.build_pdf([record_files.build_content_stream(page) for page in ("One", "Two")])


@pytest.mark.parametrize(
    "body",
    [
        build_embedded_body("application/pdf", PDF),
        build_embedded_body("application/pdf", zlib.compress(PDF, wbits=-15), 'compression="DF"'),
        build_embedded_body("text/plain", b"One\fTwo"),
    ],
    ids=["pdf", "compressed", "text"],
)
def test_embedded_file_is_read_with_coded_header(tmp_path, read_file, body):
    source, text = read_file(write_ccda(tmp_path / "a.xml", body=body))
    assert (text, source.format, source.header["sex"], source.sections) == ("One\fTwo", "ccda", "female", [])


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (
            '<nonXMLBody><text><reference value="other.txt"/></text></nonXMLBody>',
            "references an external file",
        ),
        (build_embedded_body("text/rtf", b"secret"), "not text, PDF"),
        (
            build_embedded_body("text/plain", zlib.compress(b"secret" * 9)[:-6], 'compression="ZL"'),
            "decompressed",
        ),
        (
            build_embedded_body("text/plain", zlib.compress(b"secret" * 999), 'compression="ZL"'),
            "larger than the limit",
        ),
        ("<structuredBody/>", "no sections"),
        ("<structuredBody><secret></structuredBody>", "not well-formed"),
        ("<structuredBody>&secret;</structuredBody>", "not well-formed"),
        (
            f"<structuredBody>{build_section('1', 'a', '<content>' * 900 + '</content>' * 900)}"
            "</structuredBody>",
            "deep",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_body_raises_parse_error(tmp_path, read_file, monkeypatch, body, reason):
    monkeypatch.setattr(limits, "MAX_EMBEDDED_BYTES", 1000)
    with pytest.raises(ParseError, match=reason) as error_info:
        read_file(write_ccda(tmp_path / "a.xml", body=body))
    assert "secret" not in str(error_info.value)


@pytest.mark.parametrize(("content", "reason"), [(b"<html/>", "not a C-CDA"), (b"\n", "XML"), (b"a", "XML")])
def test_non_ccda_file_is_rejected(tmp_path, read_file, content, reason):
    (tmp_path / "a.xml").write_bytes(content)
    with pytest.raises(ParseError, match=reason):
        read_file(tmp_path / "a.xml")


@pytest.mark.parametrize(
    "doctype", ['[<!ENTITY other SYSTEM "{directory}/other.txt">]', 'SYSTEM "{directory}/other.dtd"']
)
def test_xml_entities_are_rejected_without_resolution(tmp_path, read_file, doctype):
    (tmp_path / "other.txt").write_text("another file")
    (tmp_path / "other.dtd").write_text('<!ENTITY other "another file">')
    file = replace_in_file(write_ccda(tmp_path / "a.xml"), "uneventful", "&other;")
    replace_in_file(
        file, "?>", f"?><!DOCTYPE ClinicalDocument {doctype.format(directory=tmp_path.as_uri())}>"
    )
    with pytest.raises(ParseError, match="entities"):
        read_file(file)


@pytest.mark.slow
def test_vendor_files_parse_and_align(read_file):
    root = support.require_open_data("records") / "ccda"
    sources = [
        read_file(file)
        for patient, file in directory.list_patient_files(root)
        if patient in ("hl7", "onc2015")
    ]
    assert len(sources) == 61
    section_types, aligned_count, entry_count = {None, *tasks.TASKS["section"].schema["enum"]}, 0, 0
    for source, text in sources:
        assert len(text) > 300 and {"type", "date", "born", "sex"} <= source.header.keys()
        assert source.header.keys() <= set(schema.DOCUMENTS.names)
        if source.sections:
            starts, ends, _, types = zip(*source.sections, strict=True)
            assert [*starts, len(text)] == [0, *ends] and set(types) <= section_types
            assert all(start < end for start, end in pairwise(starts))
        assert len({entry[:3] for entry in source.entries}) == len(source.entries)
        for entry in source.entries:
            span = text[entry.start : entry.end]
            assert span and span == span.strip() and "\n" not in span and entry.name
        entry_count += len(source.entries)
        aligned_count += sum(entry.end <= source.narrative_end for entry in source.entries)
    assert sum(not source.sections for source, _ in sources) == 2
    assert entry_count > 1500 and aligned_count / entry_count > 0.9
