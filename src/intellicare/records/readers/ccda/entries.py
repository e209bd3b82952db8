"""A section's coded clinical statements, excluding plans, risks, allergies and indications."""

from collections.abc import Iterator
from typing import NamedTuple

from intellicare.records import schema
from intellicare.records.readers.ccda import placeholders, statuses, values
from intellicare.records.readers.ccda.attributes import ReferenceResolver, read_attributes
from intellicare.records.readers.ccda.times import Interval, read_interval
from intellicare.records.readers.ccda.values import Element, get_attribute, get_text
from intellicare.records.readers.source import CodedEntry
from intellicare.terminology.vocabulary.drugs import INGREDIENT_SEPARATOR

_TEMPLATE_PREFIX = "2.16.840.1.113883.10.20.22.4."
_MATERIAL_PATH = "consumable/manufacturedProduct/*/code"
# (kind, path of the concept element) by the last number of the template OID.
_KINDS = {
    "4": ("conditions", "value"),
    "46": ("conditions", "value"),  # in a relative
    "16": ("medications", _MATERIAL_PATH),
    "52": ("medications", _MATERIAL_PATH),  # a vaccine
    "12": ("procedures", "code"),
    "13": ("procedures", "code"),
    "14": ("procedures", "code"),
    "2": ("labs", "code"),
    "27": ("vitals", "code"),
}
_EXCLUDED_TEMPLATES = {"7", "30", "136", "19"}  # allergies, risks and indications, with their descendants
_STATEMENT_TAGS = ("act", "encounter", "observation", "organizer", "procedure", "substanceAdministration")
_FAILED_ATTEMPT = "entryRelationship/act/code[@code='103709008']"
_NON_RELATIVE_CODES = {"SPS", "HUSB", "WIFE", "DOMPART", "SIGOTHR", "FRND", "NBOR", "ROOM"}


class ClinicalStatement(NamedTuple):
    entry: CodedEntry  # with no span yet
    names: list[str]  # every name of the concept
    concept_reference: str  # the ID of the narrative element for the concept, or ""
    statement_reference: str  # the ID of the narrative element for the full statement, or ""


def _read_subject(element: Element, inherited_subject: str) -> str:
    related_subject = element.find("subject/relatedSubject")
    if related_subject is None or related_subject.get("classCode") == "PAT":
        return inherited_subject
    return "other" if get_attribute(related_subject, "code", "code") in _NON_RELATIVE_CODES else "family"


def _read_names(concept: Element, kind: str) -> list[str]:
    """Return the names that the entry itself gives `concept`, most authoritative first."""
    names = values.read_names(concept)
    if kind == "medications":
        material = concept.getparent()
        codes = material.iterfind("{*}ingredient/*/{*}code")  # of a mixture
        ingredients = INGREDIENT_SEPARATOR.join(
            filter(None, (get_attribute(code, ".", "displayName") for code in codes))
        )
        position = len(names) if concept.get("code") else 0
        names.insert(position, ingredients)
        names.append(get_text(material.find("name")))
    return [name for name in names if not placeholders.is_filler_name(name)]


def _read_time(element: Element, template: str) -> Interval:
    """Return the statement's start and end. A single dose has an end equal to its start."""
    kind, parent = _KINDS[template][0], element.getparent().getparent()
    start, end, is_point, has_unknown_end = read_interval(element)
    if kind in ("labs", "vitals"):
        panel = read_interval(parent) if parent.tag == "organizer" else Interval()
        return Interval(start or end or panel.start or panel.end)
    if template == "52":
        return Interval(start or end, start or end)
    if kind == "procedures":
        return Interval(start or end, end)
    return Interval(
        start, start if is_point and kind == "medications" else end, has_unknown_end=has_unknown_end
    )


def _read_statement(
    element: Element, template: str, subject: str, resolve_reference: ReferenceResolver
) -> ClinicalStatement | None:
    kind, path = _KINDS[template]
    concept, status = element.find(path), statuses.read_status(element, kind)
    if concept is None or status == statuses.INVALID:
        return None
    if template == "52" or kind not in ("conditions", "medications"):
        is_interrupted = statuses.read_status_code(element) in (schema.ENDED, schema.SUSPENDED)
        if is_interrupted or element.xpath(_FAILED_ATTEMPT):
            return None
        status = schema.ENDED if template == "52" else None
    names, codes = _read_names(concept, kind), placeholders.remove_generic_codes(values.read_codes(concept))
    concept_id = get_attribute(concept, ".//originalText/reference", "value").lstrip("#")
    is_negated = element.get("negationInd") in ("true", "1")
    # "No known problems" is coded as a negated generic concept, and "no information" as a null statement.
    if not codes and (is_negated or (element.get("nullFlavor") and not names)):
        return None
    start, end, _, has_unknown_end = _read_time(element, template)
    if has_unknown_end and status in (None, schema.ACTIVE):
        status = schema.COMPLETED  # a bounded interval must not be read as ongoing
    entry = CodedEntry(
        kind=kind,
        start=0,
        end=0,
        name=names[0] if names else "",
        codes=codes,
        negated=is_negated,
        subject="family" if template == "46" and subject == "patient" else subject,
        date=start.date if start else None,
        end_date=end.date if end else None,
        attributes=read_attributes(element, kind, resolve_reference),
        date_precision=start.precision if start else None,
        end_date_precision=end.precision if end else None,
        entry_status=status,
    )
    return ClinicalStatement(
        entry, names, concept_id, get_attribute(element, "text/reference", "value").lstrip("#")
    )


def _iter_nested_statements(
    container: Element, subject: str, resolve_reference: ReferenceResolver
) -> Iterator[ClinicalStatement]:
    for element in container.iterchildren(*_STATEMENT_TAGS):
        roots = (template_id.get("root", "") for template_id in element.findall("templateId"))
        templates = {
            root.removeprefix(_TEMPLATE_PREFIX) for root in roots if root.startswith(_TEMPLATE_PREFIX)
        }
        template = min(templates & _KINDS.keys(), default=None)
        mood = element.get("moodCode", "EVN")
        # A medication list codes prescriptions as intents; a planned drug has a separate template.
        has_occurred = mood == "EVN" or (mood == "INT" and template == "16")
        if (
            templates & _EXCLUDED_TEMPLATES
            or not has_occurred
            or statuses.read_status_code(element) == statuses.INVALID
        ):
            continue
        element_subject = _read_subject(element, subject)
        if template and (statement := _read_statement(element, template, element_subject, resolve_reference)):
            yield statement
        if element.get("negationInd") != "true":
            for relationship in element.iterchildren("entryRelationship", "component"):
                # The reason for a drug may be a disease that it is to prevent.
                if relationship.get("negationInd") != "true" and (
                    relationship.get("typeCode") != "RSON" or not template
                ):
                    yield from _iter_nested_statements(relationship, element_subject, resolve_reference)


def iter_statements(section: Element, resolve_reference: ReferenceResolver) -> Iterator[ClinicalStatement]:
    subject = "patient"
    for container in reversed([section, *section.iterancestors("section")]):
        subject = _read_subject(
            container, "family" if get_attribute(container, "code", "code") == "10157-6" else subject
        )
    for entry in section.findall("entry"):
        yield from _iter_nested_statements(entry, subject, resolve_reference)
