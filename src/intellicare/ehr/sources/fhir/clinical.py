"""Conditions, procedures and medication requests as codes."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from intellicare.ehr.sources.code_events import TitledCode
from intellicare.ehr.sources.fhir import elements
from intellicare.ehr.sources.fhir.directory import Encounter, Patient, ResourceDirectory
from intellicare.ehr.sources.fhir.resources import Element

KINDS = {"Condition": "condition", "Procedure": "procedure", "MedicationRequest": "drug"}
_TIME_ELEMENTS = (
    "recordedDate",
    "onsetDateTime",
    "performedDateTime",
    "performedPeriod",
    "authoredOn",
)
_VOID_VERIFICATIONS = frozenset({"refuted", "entered-in-error"})


class ClinicalRecord(NamedTuple):
    kind: str  # a value of KINDS
    codes: list[TitledCode]
    patient: Patient | None
    encounter: Encounter | None
    times: list[elements.FhirTime]


def _list_drugs(
    directory: ResourceDirectory, request: Element, reference: Element | None, *, is_ingredient: bool = False
) -> list[TitledCode | None]:
    """Return the code of the Medication at `reference`, or those of its ingredients if it has none."""
    key = elements.get_reference_key(reference)
    contained = {f"#{item.get('id')}": item for item in request.get("contained", ())}
    medication = contained.get(key or "") or directory.find_medication(key) or {}
    names = [
        identifier["value"]
        for identifier in medication.get("identifier", ())
        if identifier.get("system", "").endswith(elements.MIMIC_DRUG_NAME_SYSTEM)
    ]
    if code := elements.parse_clinical_code(medication.get("code"), "drug", next(iter(names), None)):
        return [code]
    codes: list[TitledCode | None] = []
    for item in () if is_ingredient else medication.get("ingredient", ()):
        codes.append(elements.parse_clinical_code(item.get("itemCodeableConcept"), "drug"))
        codes += _list_drugs(directory, request, item.get("itemReference"), is_ingredient=True)
    return codes or [elements.parse_clinical_code(None, "drug", (reference or {}).get("display"))]


def _parse_record(directory: ResourceDirectory, resource: Element) -> ClinicalRecord | None:
    if resource.get("doNotPerform") or not _VOID_VERIFICATIONS.isdisjoint(
        elements.list_codes(resource.get("verificationStatus"))
    ):
        return None
    kind = KINDS[resource["resourceType"]]
    if "medicationReference" in resource:
        codes = _list_drugs(directory, resource, resource["medicationReference"])
    else:
        concept = resource.get("medicationCodeableConcept" if kind == "drug" else "code")
        codes = [elements.parse_clinical_code(concept, kind)]
    patient, encounter = directory.find_context(resource)
    return ClinicalRecord(
        kind,
        [code for code in codes if code],
        patient,
        encounter,
        times=elements.list_times(resource, *_TIME_ELEMENTS),
    )


def iterate_records(directory: ResourceDirectory) -> Iterator[ClinicalRecord]:
    return filter(None, directory.files.parse(dict.fromkeys(KINDS, partial(_parse_record, directory))))
