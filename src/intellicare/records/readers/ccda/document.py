"""The C-CDA reader. It never opens a local or remote resource that the file references."""

import base64
import binascii
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from lxml import etree

from intellicare.io.partial_date import format_date
from intellicare.records import schema
from intellicare.records.readers import images, limits, pdf, plain
from intellicare.records.readers.ccda import entries, header, placeholders
from intellicare.records.readers.ccda.alignment import NarrativeAligner
from intellicare.records.readers.ccda.narrative import CELL, LINE, PARAGRAPH, Narrative
from intellicare.records.readers.ccda.values import Element, get_attribute, get_text
from intellicare.records.readers.config import DocumentsConfig
from intellicare.records.readers.section_types import get_section_type
from intellicare.records.readers.source import CodedEntry, Page, ParsedFile, ParseError
from intellicare.records.text import Span

_HL7 = "{urn:hl7-org:v3}"
_SECTION_TYPE_BY_CODE = header.index_by_code(  # LOINC
    {
        "chief complaint": "10154-3 29299-5 46239-0 42349-1 59768-2",
        "present illness": "10164-2 61150-9",
        "medical history": "11450-4 11348-0 11329-0 75310-3",
        "surgical history": "10167-5",
        "family or social history": "10157-6 29762-2",
        "other history": "10182-4",
        "medications": "10160-0 10183-2 75311-1 29549-3 42346-7 59774-0",
        "allergies": "48765-2",
        "immunizations": "11369-6",
        "review of systems": "10187-3",
        "exam": "29545-1 10210-3 61149-1 10184-0 10190-7 47420-5",
        "vital signs": "8716-3",
        "results": "30954-2 11493-4 59776-5",
        "procedures": "47519-4 29554-3 10223-6",
        "hospital course": "8648-8",
        "assessment": "51848-0",
        "diagnosis": "46241-6 42347-5 11535-2 78375-3 10219-4 10218-6 59769-0 29548-5",
        "plan": "18776-5 69730-0 8653-8 61146-7 59772-4",
        "assessment and plan": "51847-2",
        "disposition": "59775-7",
        "other": "46240-8 46264-8 48768-6 42348-3 85847-2",
    }
)
_WINDOW_BITS = {"DF": -15, "ZL": 15, "GZ": 31}

type _SectionStart = tuple[int, str, str | None]  # (start offset, heading, section type)


def _parse_xml(content: bytes) -> Element:
    parser = etree.XMLParser(
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        huge_tree=True,  # an embedded PDF is one text node, and the usual limit on those is 10 MB
        recover=True,  # certified systems write misspelt namespaces; fatal errors are checked below
    )
    with suppress(etree.XMLSyntaxError):  # its message may quote the file
        root = etree.fromstring(content.lstrip() or b" ", parser)
    if fatal_errors := parser.error_log.filter_from_fatals():
        raise ParseError(
            f"not well-formed XML, or not in the encoding that it declares, at line {fatal_errors[0].line}; "
            "export it again"
        )
    dtd = root.getroottree().docinfo.internalDTD
    if dtd is not None and (dtd.entities() or next(root.iter(etree.Entity), None) is not None):
        raise ParseError("the file declares XML entities, which are invalid in C-CDA and are not resolved")
    for element in root.iter(f"{_HL7}*"):
        element.tag = element.tag.removeprefix(_HL7)
    if root.tag != "ClinicalDocument":
        raise ParseError("XML, but not a C-CDA (its root is not ClinicalDocument); export it as C-CDA or PDF")
    if len({get_text(patient) for patient in root.findall("recordTarget/patientRole/patient")}) > 1:
        raise ParseError("the document has more than one patient; export one document per patient")
    return root


def _decode_body(body: Element) -> bytes:
    try:
        content = base64.b64decode("".join(body.xpath("text()")).encode("ascii", "ignore") + b"==")
        if compression := body.get("compression"):
            decompressor = zlib.decompressobj(_WINDOW_BITS[compression])
            content = decompressor.decompress(content, limits.MAX_EMBEDDED_BYTES + 1)
            limits.check_size(len(content), limits.MAX_EMBEDDED_BYTES)
            if not decompressor.eof:
                raise zlib.error
    except binascii.Error, zlib.error, KeyError:
        raise ParseError("the embedded file cannot be decoded or decompressed; export it again") from None
    return content


def _read_embedded_file(body: Element | None, settings: DocumentsConfig) -> Iterator[Page]:
    if body is None or not "".join(body.xpath("text()")).strip():
        raise ParseError(
            "the body is empty or references an external file; put that file in the patient's directory"
        )
    media_type = body.get("mediaType", "text/plain").partition(";")[0].strip().lower()
    if media_type == "text/plain" and body.get("representation") != "B64":
        return plain.read_text("".join(body.xpath("text()")).encode(), "utf-8").pages
    if media_type == "text/plain":
        return plain.read_text(_decode_body(body), settings.encoding).pages
    if media_type == "application/pdf":
        return pdf.read_pdf(_decode_body(body), settings.ocr_language).pages
    if media_type in ("image/png", "image/jpeg", "image/tiff"):
        return images.read_image(_decode_body(body), settings.ocr_language).pages
    raise ParseError("the embedded file is not text, PDF, PNG, JPEG or TIFF; save that file as a PDF")


def _get_section_type(section: Element) -> str | None:
    for ancestor in (section, *section.iterancestors("section")):
        section_type = _SECTION_TYPE_BY_CODE.get(get_attribute(ancestor, "code", "code"))
        if section_type := section_type or get_section_type(get_text(ancestor.find("title"))):
            return section_type
    return None


def _write_heading(narrative: Narrative, title: str) -> int:
    narrative.add_separator(PARAGRAPH)
    start = narrative.write(title).start
    narrative.add_separator(PARAGRAPH)
    return start


def _write_entry(narrative: Narrative, entry: CodedEntry) -> CodedEntry:
    """Append a line for an unaligned `entry` to `narrative`, and return the entry with its span."""
    name = entry.name or " ".join(entry.codes[0])
    narrative.add_separator(LINE)
    narrative.write("- Negated: " if entry.negated else "- ")
    if entry.subject != "patient":
        narrative.write("In a relative: " if entry.subject == "family" else "In someone else: ")
    span = narrative.write(name)
    start = format_date(entry.date, entry.date_precision)
    end = format_date(entry.end_date, entry.end_date_precision)
    fields = entry.attributes | ({"start": start, "end": end} if end and end != start else {"date": start})
    if entry.entry_status in (schema.ENDED, schema.SUSPENDED) and not end:
        fields["status"] = entry.entry_status
    for label, value in fields.items():
        if value:
            narrative.add_separator(CELL)
            narrative.write(f"{label.capitalize()}: {value}")
    return entry._replace(start=span.start, end=span.end, name=name)


def _deduplicate_statements(
    statements: Iterator[entries.ClinicalStatement],
) -> list[entries.ClinicalStatement]:
    """Return `statements` without duplicates. A section may repeat an entry under several concerns."""
    unique_statements: dict[str, entries.ClinicalStatement] = {}
    for statement in statements:
        references = "" if statement.entry.codes or statement.names else statement[2:]
        unique_statements.setdefault(repr((statement.entry, references)), statement)
    return list(unique_statements.values())


def _read_structured_body(root: Element, columns: dict[str, Any]) -> ParsedFile:
    narrative, section_bodies = Narrative(), []
    _write_heading(narrative, get_text(root.find("title")))
    section_starts: list[_SectionStart] = [(0, "", "other")] if narrative.length else []
    for section in root.iterfind("component/structuredBody//section"):
        title = get_text(section.find("title")) or get_attribute(section, "code", "displayName") or "Section"
        section_starts.append((_write_heading(narrative, title), title, _get_section_type(section)))
        body_start = narrative.length
        for block in section.findall("text"):
            narrative.add_element(block)
        section_bodies.append((section, section_starts[-1], Span(body_start, narrative.length)))
    if not section_bodies:
        raise ParseError("a C-CDA with no sections and no embedded file; export it again")

    narrative_text, narrative_end, coded_entries = narrative.get_text(), narrative.length, []
    aligner = NarrativeAligner(narrative)
    for section, (_, title, section_type), body in section_bodies:
        statements = _deduplicate_statements(entries.iter_statements(section, aligner.resolve_reference))
        unaligned_entries = []
        for statement, span in zip(statements, aligner.align_statements(statements, body), strict=True):
            entry = statement.entry
            name = entry.name or (narrative_text[slice(*span)] if span else "")
            if placeholders.is_placeholder(name, entry.codes):
                continue
            if span:
                coded_entries.append(entry._replace(start=span.start, end=span.end, name=name))
            else:
                unaligned_entries.append(entry)
        if unaligned_entries:
            heading = f"{title} (coded entries)"
            section_starts.append((_write_heading(narrative, heading), heading, section_type))
            coded_entries += [_write_entry(narrative, entry) for entry in unaligned_entries]

    section_ends = [start for start, _, _ in section_starts[1:]] + [narrative.length]
    return ParsedFile(
        "ccda",
        iter([Page(narrative.get_text())]),
        columns,
        [
            (start, section_end, title, section_type)
            for (start, title, section_type), section_end in zip(section_starts, section_ends, strict=True)
        ],
        sorted(coded_entries, key=lambda entry: (entry.start, entry.end)),
        narrative_end,
    )


def read_ccda(content: bytes, settings: DocumentsConfig) -> ParsedFile:
    root = _parse_xml(content)
    columns = header.read_header(root)
    if (body := root.find("component/nonXMLBody")) is not None:
        source = ParsedFile("ccda", _read_embedded_file(body.find("text"), settings), columns)
    else:
        try:
            source = _read_structured_body(root, columns)
        except RecursionError:
            raise ParseError("the XML elements are nested too deeply; export it again") from None
    source.warnings = header.find_warnings(root, columns)
    source.birth_year = header.read_birth_year(root)
    return source
