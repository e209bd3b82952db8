"""On vendors' files and HL7's examples, each accepted value and date is one that its entry states.

The oracle lists what each XML statement contains, and shares no code with the reader.
"""

import re
from collections import defaultdict
from typing import NamedTuple

import pytest
import record_support
import support
from lxml import etree
from record_files import write_ccda

from intellicare.records import output_directory
from intellicare.records.pipeline import abstract, structure

pytestmark = pytest.mark.slow

NUMBER = re.compile(r"\d*\.?\d+")
MATERIAL = "consumable/*/manufacturedMaterial/*[not(self::lotNumberText)]"
KINDS = {
    **dict.fromkeys(("4", "46"), "conditions"),
    **dict.fromkeys(("16", "52"), "medications"),
    **dict.fromkeys(("12", "13", "14"), "procedures"),
    "2": "labs",
    "27": "vitals",
}


class StatedEntry(NamedTuple):
    kind: str
    names: set[str]
    codes: set[str]
    starts: set[str]  # YYYY, YYYYMM or YYYYMMDD
    ends: set[str]
    numbers: set[str]  # of the value
    text: str  # of the value
    units: set[str]
    quantity: str | None  # the value, if it is a plain number and the result is final


def normalize_text(text):
    return "".join(filter(str.isalnum, text.lower()))


def parse_document(path):
    root = etree.parse(path, etree.XMLParser(recover=True, remove_comments=True, huge_tree=True)).getroot()
    for element in root.iter("{urn:hl7-org:v3}*"):
        element.tag = etree.QName(element).localname
    return root


def iter_stated_entries(root):
    for element in root.iter("observation", "substanceAdministration", "procedure", "act"):
        numbers = (
            oid.removeprefix("2.16.840.1.113883.10.20.22.4.") for oid in element.xpath("templateId/@root")
        )
        kind = next((KINDS[number] for number in numbers if number in KINDS), None)
        if not kind:
            continue
        concept = {"conditions": "value", "medications": MATERIAL}.get(kind, "code")
        starts = element.xpath("effectiveTime/@value | effectiveTime/*[self::low or self::center]/@value")
        ends = element.xpath("effectiveTime/high/@value | effectiveTime/@value | effectiveTime/center/@value")
        if kind in ("labs", "vitals", "procedures"):
            starts = starts or ends or element.xpath("../parent::organizer/effectiveTime//@value")
        if element.xpath("templateId[@root='2.16.840.1.113883.10.20.22.4.52']"):
            ends = starts  # a vaccine is a single dose
        names = element.xpath(f"{concept}//@displayName | {concept}//text()")
        referenced_text = [
            text
            for reference in element.xpath("value//reference/@value")
            for text in root.xpath("//*[@ID=$id]//text()", id=reference.lstrip("#"))
        ]
        is_final = element.xpath(
            "self::*[@moodCode='EVN'][statusCode/@code='completed'][not(@negationInd='true')]"
        )
        yield StatedEntry(
            kind,
            {normalize_text(name) for name in names} - {"", "null"},
            {normalize_text(code) for code in element.xpath(f"{concept}//@code")},
            {timestamp[:8] for timestamp in starts},
            {timestamp[:8] for timestamp in ends},
            {number for value in element.xpath("value//@value") for number in NUMBER.findall(value)},
            normalize_text(" ".join(element.xpath("value//@* | value//text()") + referenced_text)),
            set(element.xpath("value//@unit | value/translation//text() | entryRelationship/*/value/@code")),
            next(iter(element.xpath("value/@value")), None) if is_final else None,
        )


def format_timestamp(row, column):
    length = {"year": 4, "month": 6, "day": 8}
    return row[column] and f"{row[column]:%Y%m%d}"[: length[row[f"{column}_precision"]]]


def is_stated(mention, entry):
    start, end, value = (
        format_timestamp(mention, "date"),
        format_timestamp(mention, "end_date"),
        mention["value"],
    )
    name = normalize_text(mention["concept_name"])
    # With a code, `concept_name` is the vocabulary's. A mixture's name joins those of its ingredients.
    has_name = mention["code"] or not entry.names or name in entry.names or " / " in mention["concept_name"]
    if value and re.fullmatch(r"[<>=\d.-]+", value) and entry.numbers:
        has_value = set(NUMBER.findall(value)) <= entry.numbers
    else:
        has_value = normalize_text(value or "") in entry.text
    return (
        mention["kind"] == entry.kind
        and has_name
        and has_value
        and (not mention["unit"] or mention["unit"] in {unit.strip() for unit in entry.units})
        and (start in entry.starts if start else not entry.starts)
        and (not end or end in entry.ends)
    )


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Return the stated entries by patient, and the output directory. Each file is one patient."""
    directory, entries_by_patient = tmp_path_factory.mktemp("ccda"), {}
    for source in sorted((support.require_open_data("records") / "ccda").rglob("*.xml")):
        path, content = directory / "in" / source.stem / "document.xml", source.read_bytes()
        path.parent.mkdir(parents=True)
        if b"<ClinicalDocument" in content:
            path.write_bytes(content)
        else:  # an example is a section or a component
            body = re.sub(r"<\?xml.*?\?>", "", content.decode("utf-8-sig"))
            namespaces = 'xmlns:sdtc="urn:hl7-org:sdtc" xmlns:pharm="urn:hl7-org:pharm"'
            body = f"<structuredBody {namespaces}><component>{body}</component></structuredBody>"
            write_ccda(path, body=body, admitted="2025-01-01", discharged="2025-01-02", born="1910-01-01")
        entries_by_patient[source.stem] = list(iter_stated_entries(parse_document(path)))
    responses = {"link": 0, "section": "other", "header": {}}
    model = record_support.ScriptedModel(lambda request: responses.get(request.task, []))
    settings = record_support.create_settings(directory, None)
    structure(directory / "in", directory / "out", settings, model)
    abstract(directory / "out", settings, model)
    assert len(entries_by_patient) == 149 == len(output_directory.read_patient_ids(directory / "out"))
    return entries_by_patient, directory / "out"


def test_each_mention_has_the_name_value_and_dates_of_one_entry(corpus):
    entries_by_patient, output_path = corpus
    mentions = output_directory.read_rows(output_path / "mentions.parquet")
    assert sum(mention["status"] == "accepted" for mention in mentions) > 1400
    unstated = [
        (mention["patient_id"], mention["concept_name"], mention["value"], mention["date"])
        for mention in mentions
        if not any(is_stated(mention, entry) for entry in entries_by_patient[mention["patient_id"]])
    ]
    assert unstated == []


def test_every_named_numeric_result_is_extracted(corpus):
    entries_by_patient, output_path = corpus
    mentions = output_directory.read_rows(output_path / "mentions.parquet")
    expected = {
        (patient_id, entry.quantity.strip())
        for patient_id, entries in entries_by_patient.items()
        for entry in entries
        if entry.kind in ("labs", "vitals") and entry.quantity and entry.names
    }
    assert len(expected) > 500
    assert expected - {(mention["patient_id"], mention["value"]) for mention in mentions} == set()


def test_each_era_has_the_dates_of_its_entries(corpus):
    _, output_path = corpus
    dates = defaultdict(set)  # the mentions are checked against the XML above
    for mention in output_directory.read_rows(output_path / "mentions.parquet"):
        for side, column in (("start", "date"), ("end", "end_date")):
            dates[mention["patient_id"], mention["drug"], side].add(format_timestamp(mention, column))
    eras = output_directory.read_rows(output_path / "drug_eras.parquet")
    # An era with evidence from a narrative table needs review, since this model has no confidence model.
    assert sum(era["status"] == "accepted" for era in eras) > 230
    for era in eras:
        starts, ends = (dates[era["patient_id"], era["drug"], side] for side in ("start", "end"))
        assert format_timestamp(era, "start") in starts | {None}
        if era["stopped"] and era["status"] == "accepted":
            assert format_timestamp(era, "end") in (ends if era["end_is_true"] else starts | {None})
