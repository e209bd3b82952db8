"""Reader of brat directories. It converts entities, relations and flags to mentions and attributes."""

import re
from pathlib import Path
from typing import Any

from intellicare.errors import InputError
from intellicare.records.extraction.labels import AnnotatedDocument, Mention
from intellicare.records.training.corpora import items, standoff
from intellicare.records.training.corpora.standoff import BratDocument, BratEntity

# Entity type -> the attribute that it sets on the target of its relation.
_FIELD_BY_ENTITY_TYPE = {
    name: field
    for field, names in {
        "dose": "dosage strength",
        "route": "administration",
        "frequency": "",
        "value": "labvalue",
        "unit": "",
        "range": "referencerange",
        "subject": "",
    }.items()
    for name in (field, *names.split())
}
_IGNORED_RELATIONS = ("before", "after", "overlap", "identical", "cause", "subprocedure")
_NEGATION_FLAGS = {("polarity", "neg"), ("polarity", "negative"), ("assertion", "absent")} | {
    (flag, value) for flag in ("negated", "negation") for value in ("", "true", "yes")
}

# ACROBAT has one type for tests and vital signs.
_VITAL = re.compile(
    r"(?:(?:systolic|diastolic|arterial|mean arterial|body|core|resting|axillary|oral|peripheral) )*"
    r"(?:blood pressures?|[sd]?bp|heart ?rate|hr|pulse(?: rate| oximetry)?|respirat(?:ory|ion) rate|"
    r"respirations?|rr|temperature|(?:oxygen|o2) saturations?|s[pa]o2|weight|height|mass index|bmi)"
)
_FAMILY = re.compile(
    r"parent|mother|father|[mp]aternal|sister|brother|sibling|daughter|\bsons?\b|children|relative|"
    r"family member|aunt|uncle|cousin",
    re.IGNORECASE,
)
_OTHER_PERSON = re.compile(r"husband|wife|partner|friend|donor|recipient|another patient", re.IGNORECASE)
_FREQUENCY = re.compile(
    r"\b(?:(?:once|twice|thrice|(?:\d|two|three|four|five) times)[\s-](?:(?:a|per|every)\s)?\w+|"
    r"every\s(?:\S+\s)?(?:hour|h|day|week|month|morning|night)s?|q\.?\s?\d+\s?(?:h|hours|days|weeks)|"
    r"(?:per|a)\s(?:day|week)|daily|nightly|weekly|monthly|[btq]\.?i\.?d|q\.?d|prn|as\sneeded)\b",
    re.IGNORECASE,
)
_DOSE_FORM = re.compile(
    r"tablet|capsule|concentrate", re.IGNORECASE
)  # labelled as administration, but not a route
_NUMBER = r"\d+(?:[.,]\d+)*"
_MEASUREMENT = re.compile(
    rf"((?:[<>≤≥]\s?)?[-\u2212]?{_NUMBER}(?:\s?[/\u2013-]\s?{_NUMBER})*)\s*"
    r"(?!(?:to|and|or|of|in)\b)((?:[^\W\d]|[%°\xd7/])\S*?(?:\s(?!to\b)\S+?){0,2})[.,]?"
)
_REFERENCE_RANGE = re.compile(
    r"\s*[(\[,;]\s*(?:normal|reference|ref\.?|nr|nv)(?:\s(?:range|value|level|interval)s?)?[\s:,=]*"
    rf"([<>≤≥]\s?{_NUMBER}|{_NUMBER}\s?(?:[\u2013\u2212-]|to)\s?{_NUMBER})",
    re.IGNORECASE,
)


def _get_mention_kind(text: str, entity: BratEntity) -> str | None:
    if entity.type == "diagnosticprocedure" and _VITAL.fullmatch(
        items.normalize_text(text[entity.start : entity.end])
    ):
        return "vitals"
    return items.KIND_BY_ENTITY_TYPE.get(entity.type)


def _parse_dosing(labelled_fields: dict[str, str]) -> dict[str, str]:
    """Return dose, route and frequency. A dosage label often includes the frequency: "60 mg daily"."""
    attributes = {
        name: labelled_fields[name] for name in ("dose", "route", "frequency") if name in labelled_fields
    }
    if frequency_match := _FREQUENCY.search(dose := attributes.get("dose", "")):
        attributes.setdefault("frequency", frequency_match[0])
        attributes["dose"] = dose[: frequency_match.start()].strip(" ,(") or dose[
            frequency_match.end() :
        ].strip(" ,.")
    return {name: value for name, value in attributes.items() if value}


def _parse_result(labelled_fields: dict[str, str], following_text: str) -> dict[str, str]:
    """Return value, unit and range. A value label often includes the unit; ranges are rarely labelled."""
    attributes: dict[str, str] = {
        name: labelled_fields[name] for name in ("value", "unit", "range") if name in labelled_fields
    }
    if measurement_match := _MEASUREMENT.fullmatch(attributes.get("value", "")):
        attributes = {"unit": measurement_match[2]} | attributes | {"value": measurement_match[1]}
    if range_match := _REFERENCE_RANGE.match(following_text):
        attributes.setdefault("range", range_match[1])
    return attributes


def _extract_attributes(
    document: BratDocument, entity: BratEntity, kind: str, family_histories: list[BratEntity]
) -> dict[str, Any]:
    def get_text(candidate: BratEntity) -> str:
        return document.text[candidate.start : candidate.end]

    sources = [
        document.entities[name] for relation, name in entity.sources if relation not in _IGNORED_RELATIONS
    ]
    # Prefer a numeric value to a word such as "elevated", and then the nearest one.
    sources.sort(
        key=lambda candidate: (not re.search(r"\d", get_text(candidate)), abs(candidate.start - entity.end))
    )
    source_by_field: dict[str, BratEntity] = {}
    for source in sources:
        field = _FIELD_BY_ENTITY_TYPE.get(source.type)
        if field and not (field == "route" and _DOSE_FORM.search(get_text(source))):
            source_by_field.setdefault(field, source)
    labelled_fields = {field: get_text(source) for field, source in source_by_field.items()}

    attributes: dict[str, Any] = {}
    if _NEGATION_FLAGS & entity.flags.items():
        attributes["negated"] = True
    if entity.flags.get("subject") in ("family", "other"):
        attributes["subject"] = entity.flags["subject"]
    elif _FAMILY.search(labelled_fields.get("subject", "")) or any(
        candidate.start <= entity.start and entity.end <= candidate.end for candidate in family_histories
    ):
        attributes["subject"] = "family"
    elif _OTHER_PERSON.search(labelled_fields.get("subject", "")):
        attributes["subject"] = "other"
    if kind == "medications":
        attributes |= _parse_dosing(labelled_fields)
    elif kind in ("labs", "vitals"):
        end = source_by_field["value"].end if "value" in source_by_field else len(document.text)
        attributes |= _parse_result(labelled_fields, document.text[end : end + 80])
    return attributes


def _extract_mentions(document: BratDocument) -> list[Mention]:
    family_histories = [entity for entity in document.entities.values() if entity.type == "familyhistory"]
    mentions = {}
    for entity in document.entities.values():
        if kind := _get_mention_kind(document.text, entity):
            attributes = _extract_attributes(document, entity, kind, family_histories)
            code = entity.codes[0] if len(entity.codes) == 1 else None
            mentions[entity.start, entity.end, kind] = Mention(
                kind, entity.start, entity.end, code, attributes
            )
    return [mentions[key] for key in sorted(mentions)]


def read_documents(directory: Path) -> list[AnnotatedDocument]:
    """Return the documents in `directory`. Each id is the relative path without the suffix.

    Every document counts as labelled for each kind that occurs in `directory`, and for attributes if any
    occur.
    """
    documents = {
        path.relative_to(directory).with_suffix("").as_posix(): standoff.read_document(path)
        for path in items.list_visible_files(directory, "*.ann")
    }
    if not documents:
        raise InputError(
            f"{directory} contains no .ann file; specify a directory of brat .txt and .ann files"
        )
    mentions = {name: _extract_mentions(document) for name, document in documents.items()}
    if not any(
        mention.attributes for document_mentions in mentions.values() for mention in document_mentions
    ):
        mentions = {
            name: [mention._replace(attributes=None) for mention in document_mentions]
            for name, document_mentions in mentions.items()
        }
    labelled_kinds = {
        mention.kind for document_mentions in mentions.values() for mention in document_mentions
    }
    if not labelled_kinds:
        raise items.build_no_known_type_error(directory)
    kinds = tuple(kind for kind in items.MENTION_TASKS if kind in labelled_kinds)
    return [
        AnnotatedDocument(name, document.text, kinds, mentions[name]) for name, document in documents.items()
    ]
