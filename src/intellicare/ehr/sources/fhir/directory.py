"""The patients, encounters and medications of an export, to which its other resources refer."""

import dataclasses
from collections import defaultdict
from datetime import datetime, tzinfo
from pathlib import Path

from intellicare.ehr.locate import list_fhir_files
from intellicare.ehr.sources.fhir import elements
from intellicare.ehr.sources.fhir.elements import FhirTime
from intellicare.ehr.sources.fhir.resources import Element, ElementError, ResourceFiles
from intellicare.errors import InputError
from intellicare.terminology.death_codes import parse_disposition

_INPATIENT_CLASSES = frozenset({"IMP", "ACUTE", "NONAC", "SS", "OBSENC", "INPATIENT"})
# MIMIC on FHIR derives an admission's class from its urgency, so only the identifier marks it as one.
_MIMIC_ADMISSION_SYSTEM = "/identifier/encounter-hosp"
_ACTIVE_STATUSES = frozenset({"arrived", "triaged", "in-progress", "onleave"})
_UB04_DEATH_CODES = frozenset({"20", "40", "41", "42"})


@dataclasses.dataclass(slots=True)
class Patient:
    id: str
    sex: str | None
    race: str | None
    birth: FhirTime | None
    death: FhirTime | None
    is_deceased: bool
    zone: tzinfo | None = None  # the UTC offset of the first encounter; all times are converted to it
    stays: list[Encounter] = dataclasses.field(default_factory=list, repr=False)


@dataclasses.dataclass(slots=True, eq=False)
class Encounter:
    id: str
    patient_key: str | None
    parent_key: str | None
    is_inpatient: bool
    is_active: bool
    start: FhirTime | None
    end: FhirTime | None
    is_fatal: bool | None  # by the discharge disposition
    priority: str | None
    admission_source: str | None
    stay: Encounter | None = None  # the outermost inpatient encounter that this one is, or is part of


def _get_label(concept: Element | None) -> str | None:
    return next(iter(elements.list_codes(concept)), None) or elements.get_concept_name(concept)


def _parse_race(patient: Element) -> str | None:
    for extension in patient.get("extension", ()):
        if extension.get("url", "").endswith("/us-core-race"):
            for part in extension.get("extension", ()):
                if race := part.get("valueString") or part.get("valueCoding", {}).get("display"):
                    return race
    return None


def _parse_fatality(disposition: Element | None) -> bool | None:
    codes = elements.list_codes(disposition)
    if _UB04_DEATH_CODES.intersection(codes):
        return True
    outcomes = {parse_disposition(text) for text in (*codes, elements.get_concept_name(disposition) or "")}
    outcomes.discard(None)
    return outcomes.pop() if len(outcomes) == 1 else None


class ResourceDirectory:
    """Resolves references by id or identifier. Of resources that share an id, the last one read is used."""

    def __init__(self, path: Path | None) -> None:
        self.files = ResourceFiles(list_fhir_files(path))
        self.patients: dict[str, Patient] = {}
        self.encounters: dict[str, Encounter] = {}
        self.medications: dict[str, Element] = {}
        self._ids: defaultdict[str, dict[str, str | None]] = defaultdict(dict)  # by type and identifier
        parsers = {
            "Patient": self._add_patient,
            "Encounter": self._add_encounter,
            "Medication": self._add_medication,
        }
        for _ in self.files.parse(parsers):
            pass
        self._link_stays()

    def _register_id(self, resource: Element) -> str:
        resource_id, ids = resource.get("id"), self._ids[resource["resourceType"]]
        if not (resource_id and isinstance(resource_id, str)):
            raise ElementError(f"the {resource['resourceType']} has no id")
        for key in elements.list_identifier_keys(resource):
            ids[key] = resource_id if ids.get(key, resource_id) == resource_id else None  # None: ambiguous
        return resource_id

    def _add_patient(self, resource: Element) -> None:
        patient_id, death = self._register_id(resource), elements.parse_time(resource, "deceasedDateTime")
        self.patients[patient_id] = Patient(
            patient_id,
            sex=resource["gender"] if resource.get("gender") in ("male", "female") else None,
            race=_parse_race(resource),
            birth=elements.parse_time(resource, "birthDate"),
            death=death,
            is_deceased=death is not None or resource.get("deceasedBoolean") is True,
        )

    def _add_encounter(self, resource: Element) -> None:
        encounter_id, period = self._register_id(resource), resource.get("period", {})
        hospitalization = resource.get("hospitalization", {})
        is_active = resource.get("status") in _ACTIVE_STATUSES
        self.encounters[encounter_id] = Encounter(
            encounter_id,
            patient_key=elements.get_reference_key(resource.get("subject")),
            parent_key=elements.get_reference_key(resource.get("partOf")),
            is_inpatient=resource.get("class", {}).get("code", "").upper() in _INPATIENT_CLASSES
            or any(
                identifier.get("system", "").endswith(_MIMIC_ADMISSION_SYSTEM)
                for identifier in resource.get("identifier", ())
            ),
            is_active=is_active,
            start=elements.parse_time(period, "start"),
            end=None if is_active else elements.parse_time(period, "end"),
            is_fatal=_parse_fatality(hospitalization.get("dischargeDisposition")),
            priority=_get_label(resource.get("priority")),
            admission_source=_get_label(hospitalization.get("admitSource")),
        )

    def _add_medication(self, resource: Element) -> None:
        self.medications[self._register_id(resource)] = {
            name: resource[name] for name in ("code", "identifier", "ingredient") if name in resource
        }

    def _resolve_id(self, resource_type: str, key: str | None) -> str:
        return self._ids[resource_type].get(key or "") or key or ""

    def find_patient(self, key: str | None) -> Patient | None:
        return self.patients.get(self._resolve_id("Patient", key))

    def find_encounter(self, key: str | None) -> Encounter | None:
        return self.encounters.get(self._resolve_id("Encounter", key))

    def find_medication(self, key: str | None) -> Element | None:
        return self.medications.get(self._resolve_id("Medication", key))

    def find_context(self, resource: Element) -> tuple[Patient | None, Encounter | None]:
        """Return the patient and encounter of `resource`, each None if the export lacks it."""
        return (
            self.find_patient(elements.get_reference_key(resource.get("subject"))),
            self.find_encounter(elements.get_reference_key(resource.get("encounter"))),
        )

    def _link_stays(self) -> None:
        first_starts: dict[str, datetime] = {}
        for encounter in self.encounters.values():
            ancestors = [encounter]
            while parent := self.find_encounter(ancestors[-1].parent_key):
                if parent in ancestors:
                    raise InputError("data.path: the partOf references of some Encounters form a cycle")
                ancestors.append(parent)
            encounter.stay = next((item for item in reversed(ancestors) if item.is_inpatient), None)
            patient = self.find_patient(encounter.patient_key)
            if encounter.stay is encounter:
                if patient is None:
                    raise InputError(
                        "data.path: the subject of an inpatient Encounter is not a Patient in the export; "
                        "export the Patient resources too"
                    )
                patient.stays.append(encounter)
            start = encounter.start.first if encounter.start else None
            if patient and start and start.tzinfo and start <= first_starts.get(patient.id, start):
                first_starts[patient.id], patient.zone = start, start.tzinfo
        for encounter in self.encounters.values():
            if patient := self.find_patient(encounter.patient_key):
                encounter.start = encounter.start and encounter.start.localize(patient.zone)
                encounter.end = encounter.end and encounter.end.localize(patient.zone)
        for patient in self.patients.values():
            patient.death = patient.death and patient.death.localize(patient.zone)
