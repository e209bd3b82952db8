"""Builders of small documents in each format that the records pipeline reads. Writers return the path."""

import textwrap
from xml.sax.saxutils import escape, quoteattr

import pypdfium2


def build_pdf(contents, page="", catalog="", objects=(), trailer=""):
    """Return a PDF with one page per content stream. Extra `objects` are numbered from 4."""
    first_page_number = 4 + len(objects)
    kids = " ".join(f"{first_page_number + 2 * number} 0 R" for number in range(len(contents)))
    parts = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        f"<</Type/Pages/Count {len(contents)}/Kids[{kids}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
        *objects,
    ]
    for content in contents:
        parts += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(parts) + 2} 0 R{page}>>",
            f"<</Length {len(content)}>>\nstream\n{content}\nendstream",
        ]
    body, xref_entries = bytearray(b"%PDF-1.4\n"), []
    for number, part in enumerate(parts, 1):
        xref_entries.append(f"{len(body):010} 00000 n \n")
        body += f"{number} 0 obj\n{part}\nendobj\n".encode("cp1252")
    xref_and_trailer = (
        f"xref\n0 {len(parts) + 1}\n0000000000 65535 f \n{''.join(xref_entries)}"
        f"trailer\n<</Size {len(parts) + 1}/Root 1 0 R{trailer}>>\nstartxref\n{len(body)}\n%%EOF\n"
    )
    return bytes(body) + xref_and_trailer.encode()


def build_content_stream(text):
    """Return the content stream of a page of `text`, with long lines wrapped."""
    lines = [part for line in text.split("\n") for part in textwrap.wrap(line, 90) or [""]]
    assert len(lines) <= 50, "the text does not fit on one page"
    escaped_lines = (
        line.translate({ord(character): f"\\{character}" for character in "\\()"}) for line in lines
    )
    return "BT /F 11 Tf 14 TL 54 750 Td " + " ".join(f"({line}) Tj T*" for line in escaped_lines) + " ET"


def _write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def write_pdf(path, pages):
    """Write a PDF with a text layer. `pages` has the text of each page."""
    return _write_file(path, build_pdf([build_content_stream(page) for page in pages]))


def render_page(text, dpi=200):
    """Return a grayscale image of a page, cropped below its text to speed up OCR."""
    image = (
        pypdfium2.PdfDocument(build_pdf([build_content_stream(text)]))[0]
        .render(dpi / 72)
        .to_pil()
        .convert("L")
    )
    text_box = image.point(lambda level: 255 - level).getbbox()
    return image.crop((0, 0, image.width, (text_box[3] if text_box else 0) + dpi // 2))


def write_scan(path, pages):
    """Write images of `pages` with no text layer: PDF, TIFF, or a one-page PNG or JPEG, by suffix."""
    first_image, *remaining_images = (render_page(page) for page in pages)
    path.parent.mkdir(parents=True, exist_ok=True)
    first_image.save(
        path,
        dpi=(200, 200),
        **({"save_all": True, "append_images": remaining_images} if remaining_images else {}),
    )
    return path


SNOMED, RXNORM, LOINC, ICD10CM = (f"2.16.840.1.113883.6.{number}" for number in (96, 88, 1, 90))


def build_template_id(number):
    return f'<templateId root="2.16.840.1.113883.10.20.22.4.{number}"/>'


def build_section(code, title, narrative, entries=()):
    return (
        f'<component><section><code code="{code}" codeSystem="{LOINC}"/><title>{title}</title>'
        f"<text>{narrative}</text>{''.join(f'<entry>{entry}</entry>' for entry in entries)}"
        "</section></component>"
    )


def build_problem(name, code, reference="", *, system=ICD10CM, start="20210301", negated=False):
    return (
        f'<act classCode="ACT" moodCode="EVN">{build_template_id(3)}<code code="CONC"/>'
        '<statusCode code="active"/>'
        '<entryRelationship typeCode="SUBJ">'
        f'<observation classCode="OBS" moodCode="EVN" negationInd="{str(negated).lower()}">'
        f"{build_template_id(4)}"
        f'<code code="55607006" codeSystem="{SNOMED}"/><text><reference value="{reference}"/></text>'
        f'<statusCode code="completed"/><effectiveTime><low value="{start}"/></effectiveTime>'
        f'<value xsi:type="CD" code="{code}" codeSystem="{system}" displayName={quoteattr(name)}/>'
        "</observation></entryRelationship></act>"
    )


def build_medication(name, code, reference="", *, start="20210301", end=None):
    high = f'<high value="{end}"/>' if end else '<high nullFlavor="UNK"/>'
    return (
        f'<substanceAdministration classCode="SBADM" moodCode="EVN">{build_template_id(16)}'
        f'<text><reference value="{reference}"/></text><statusCode code="active"/>'
        f'<effectiveTime xsi:type="IVL_TS"><low value="{start}"/>{high}</effectiveTime>'
        '<effectiveTime xsi:type="PIVL_TS" operator="A" institutionSpecified="true">'
        '<period value="24" unit="h"/></effectiveTime>'
        '<routeCode code="C38288" codeSystem="2.16.840.1.113883.3.26.1.1" displayName="oral"/>'
        '<doseQuantity value="1"/><consumable><manufacturedProduct><manufacturedMaterial>'
        f'<code code="{code}" codeSystem="{RXNORM}" displayName={quoteattr(name)}/>'
        "</manufacturedMaterial></manufacturedProduct></consumable></substanceAdministration>"
    )


def _build_list(prefix, items):
    rows = (f'<item ID="{prefix}{index}">{escape(name)}</item>' for index, (name, _) in enumerate(items))
    return f"<list>{''.join(rows)}</list>" if items else "None recorded."


def write_ccda(
    path,
    problems=(("Essential hypertension", "I10"), ("Type 2 diabetes mellitus", "E11.9")),
    medications=(("Lisinopril 10 MG Oral Tablet", "314076"),),
    *,
    admitted="2021-03-01",
    discharged="2021-03-05",
    born="1950-06-15",
    sex="female",
    course="The stay was uneventful.",
    sections=None,
    body=None,
):
    """Write an inpatient discharge summary.

    `problems` are (name, ICD-10-CM code) and `medications` are (name, RxNorm code). Dates are ISO strings or
    dates. `sections` (from `build_section`) or `body` replaces the default content.
    """
    admitted, discharged, born = (str(day).replace("-", "") for day in (admitted, discharged, born))
    sections = sections or [
        build_section("8648-8", "Hospital Course", f"<paragraph>{escape(course)}</paragraph>"),
        build_section(
            "11450-4",
            "Problems",
            _build_list("p", problems),
            [build_problem(*item, f"#p{index}", start=admitted) for index, item in enumerate(problems)],
        ),
        build_section(
            "10160-0",
            "Medications",
            _build_list("m", medications),
            [build_medication(*item, f"#m{index}", start=admitted) for index, item in enumerate(medications)],
        ),
    ]
    body = body or f"<structuredBody>{''.join(sections)}</structuredBody>"
    document = f"""<?xml version="1.0" encoding="UTF-8"?>
<ClinicalDocument xmlns="urn:hl7-org:v3" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
<realmCode code="US"/><typeId root="2.16.840.1.113883.1.3" extension="POCD_HD000040"/>
<templateId root="2.16.840.1.113883.10.20.22.1.1"/><templateId root="2.16.840.1.113883.10.20.22.1.8"/>
<id root="2.16.840.1.113883.19.5"/><code code="18842-5" codeSystem="{LOINC}"/>
<title>Discharge Summary</title><effectiveTime value="{discharged}120000-0500"/>
<confidentialityCode code="N" codeSystem="2.16.840.1.113883.5.25"/>
<recordTarget><patientRole><id root="2.16.840.1.113883.19.5" extension="1"/><patient>
<name><given>Test</given><family>Patient</family></name>
<administrativeGenderCode code="{sex[0].upper()}" codeSystem="2.16.840.1.113883.5.1"/>
<birthTime value="{born}"/></patient></patientRole></recordTarget>
<author><time value="{discharged}"/><assignedAuthor><id root="2.16.840.1.113883.19.5"/>
<code code="207R00000X" codeSystem="2.16.840.1.113883.6.101" displayName="Internal Medicine"/>
<assignedPerson><name><given>Test</given><family>Doctor</family></name></assignedPerson>
</assignedAuthor></author>
<custodian><assignedCustodian><representedCustodianOrganization><id root="2.16.840.1.113883.19.5"/>
<name>Test Hospital</name></representedCustodianOrganization></assignedCustodian></custodian>
<componentOf><encompassingEncounter><id root="2.16.840.1.113883.19.5"/>
<code code="IMP" codeSystem="2.16.840.1.113883.5.4"/>
<effectiveTime><low value="{admitted}"/><high value="{discharged}"/></effectiveTime>
</encompassingEncounter></componentOf>
<component>{body}</component>
</ClinicalDocument>
"""
    return _write_file(path, document.encode())


def build_interval(low=None, high=None):
    bounds = (
        f'<{tag} value="{value}"/>' if value else f'<{tag} nullFlavor="UNK"/>'
        for tag, value in (("low", low), ("high", high))
    )
    return f'<effectiveTime xsi:type="IVL_TS">{"".join(bounds)}</effectiveTime>'


def build_point(timestamp):
    return f'<effectiveTime value="{timestamp}"/>'


def build_drug(status, children, *, code=None, template_number=16):
    code = code or f'<code code="11289" codeSystem="{RXNORM}" displayName="warfarin"/>'
    return (
        f'<substanceAdministration moodCode="EVN">{build_template_id(template_number)}'
        f'<statusCode code="{status}"/>'
        f"{children}<consumable><manufacturedProduct><manufacturedMaterial>{code}</manufacturedMaterial>"
        "</manufacturedProduct></consumable></substanceAdministration>"
    )


def build_procedure(name, time):
    return (
        f'<procedure moodCode="EVN">{build_template_id(14)}'
        f'<code code="1" codeSystem="{SNOMED}" displayName="{name}"/>'
        f'<statusCode code="completed"/>{time}</procedure>'
    )
