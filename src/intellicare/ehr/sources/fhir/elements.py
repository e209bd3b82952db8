"""Parsers for FHIR's data types: times, references and codeable concepts."""

import calendar
import re
from datetime import UTC, datetime, time, tzinfo
from typing import NamedTuple
from urllib.parse import unquote

from intellicare.ehr.sources.code_events import TitledCode
from intellicare.ehr.sources.fhir.resources import Element, ElementError
from intellicare.terminology.code_maps import build_name_code, normalize_icd_code, parse_ndc

# The ends of system URIs, in order of preference: HL7's, their OIDs, and those of MIMIC on FHIR.
_ICD_SYSTEMS = {
    "ICD10CM": ("/icd-10-cm", "/icd-10", ".113883.6.90", "/mimic-diagnosis-icd10"),
    "ICD9CM": ("/icd-9-cm", ".113883.6.103", "/mimic-diagnosis-icd9"),
    "ICD10PROC": ("/coding/icd10", "/icd-10-pcs", ".113883.6.4", "/mimic-procedure-icd10"),
    "ICD9PROC": (".113883.6.104", "/mimic-procedure-icd9"),
}
_NDC_SYSTEMS = ("/ndc", ".113883.6.69", "/mimic-medication-ndc")
MIMIC_DRUG_NAME_SYSTEM = "/mimic-medication-name"
_OBSERVATION_SYSTEMS = {"loinc.org": "LOINC", "/mimic-d-labitems": "LAB", "snomed.info/sct": "SNOMED"}
_DATE_PATTERN = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?")
_SEMANTIC_TAG = re.compile(r" \((disorder|finding|situation|procedure|event|regime/therapy)\)$")


class FhirTime(NamedTuple):
    """The first and last instant of a dateTime, which differ for a day, a month or a year."""

    first: datetime
    last: datetime

    @property
    def is_timed(self) -> bool:
        return self.first == self.last

    def localize(self, zone: tzinfo | None) -> FhirTime:
        """Return the time without an offset, in `zone` (UTC if None). A date is already local."""
        if self.first.tzinfo is None:
            return self
        instant = self.first.astimezone(zone or UTC).replace(tzinfo=None)
        return FhirTime(instant, instant)


def parse_time(element: Element, name: str) -> FhirTime | None:
    if not (text := element.get(name)):
        return None
    try:
        if len(text) > 10:
            instant = datetime.fromisoformat(text)
            if instant.year in (1, 9999):  # a placeholder, which an offset could move out of range
                return None
            return FhirTime(instant, instant)
        if match := _DATE_PATTERN.fullmatch(text):
            month, day = (int(part) if part else None for part in match.groups()[1:])
            first = datetime(int(match[1]), month or 1, day or 1)
            last_day = day or calendar.monthrange(first.year, month or 12)[1]
            return FhirTime(first, datetime.combine(first.replace(month=month or 12, day=last_day), time.max))
    except ValueError:
        pass
    raise ElementError(f"{name} is not a FHIR dateTime such as 2021-03-04 or 2021-03-04T17:30:00-05:00")


def list_times(resource: Element, *names: str) -> list[FhirTime]:
    """Return the times in the dateTime and Period elements `names`."""
    times = []
    for name in names:
        if name in resource:
            is_period = name.endswith("Period")
            times += (
                [parse_time(resource[name], "start"), parse_time(resource[name], "end")]
                if is_period
                else [parse_time(resource, name)]
            )
    return [value for value in times if value]


def get_reference_key(reference: Element | None) -> str | None:
    """Return the id in a Reference, or `system|value` if it refers to an identifier."""
    if not reference:
        return None
    if target := reference.get("reference"):
        if "?identifier=" in target:
            key = unquote(target.partition("?identifier=")[2])
            return key if "|" in key else f"|{key}"
        return target.partition("/_history/")[0].rpartition("/")[2].removeprefix("urn:uuid:")
    identifier = reference.get("identifier")
    return f"{identifier.get('system', '')}|{identifier.get('value')}" if identifier else None


def list_identifier_keys(resource: Element) -> list[str]:
    """Return the keys other than its id by which a Reference can refer to `resource`."""
    return [
        f"{system}|{identifier['value']}"
        for identifier in resource.get("identifier", ())
        if "value" in identifier
        for system in {identifier.get("system", ""), ""}
    ]


def list_codes(concept: Element | None) -> list[str]:
    return [coding["code"] for coding in (concept or {}).get("coding", ()) if coding.get("code")]


def get_concept_name(concept: Element | None) -> str | None:
    concept = concept or {}
    displays = (coding["display"] for coding in concept.get("coding", ()) if coding.get("display"))
    return next(displays, concept.get("text", "")).strip() or None


def _find_coding(concept: Element, system_suffixes: str | tuple[str, ...]) -> Element | None:
    for coding in concept.get("coding", ()):
        if coding.get("code") and coding.get("system", "").lower().rstrip("/").endswith(system_suffixes):
            return coding
    return None


def _parse_ndc(text: str) -> str | None:
    """Return the 11-digit form of an NDC. Ten digits without hyphens are ambiguous."""
    if len(segments := text.split("-")) == 3:
        text = "".join(segment.zfill(width) for segment, width in zip(segments, (5, 4, 2), strict=True))
    return parse_ndc(text) if len(text) == 11 else None


def parse_clinical_code(concept: Element | None, kind: str, name: str | None = None) -> TitledCode | None:
    """Return the ICD code, NDC or name of `concept`. `kind` is condition, procedure or drug."""
    concept = concept or {}
    name = name or get_concept_name(concept)
    for system, suffixes in _ICD_SYSTEMS.items():
        if coding := _find_coding(concept, suffixes):
            # HL7's URI for ICD-9-CM covers its procedures too.
            prefix = "ICD9PROC" if (system, kind) == ("ICD9CM", "procedure") else system
            return f"{prefix}:{normalize_icd_code(coding['code'])}", coding.get("display")
    if (coding := _find_coding(concept, _NDC_SYSTEMS)) and (code := _parse_ndc(coding["code"])):
        return code, name
    if not name and (coding := _find_coding(concept, MIMIC_DRUG_NAME_SYSTEM)):
        name = coding["code"].strip()
    name = name or next((f"{kind} code {value}" for value in list_codes(concept)), None)
    if name is None:
        return None
    name = _SEMANTIC_TAG.sub("", name)
    return build_name_code(name), name


def parse_observation_code(concept: Element) -> TitledCode | None:
    name = get_concept_name(concept)
    for suffix, prefix in _OBSERVATION_SYSTEMS.items():
        if coding := _find_coding(concept, suffix):
            return f"{prefix}:{coding['code']}", coding.get("display") or name
    if coding := _find_coding(concept, ""):
        return f"{coding.get('system', 'CODE').rstrip('/').rpartition('/')[2]}:{coding['code']}", name
    return (build_name_code(name), name) if name else None
