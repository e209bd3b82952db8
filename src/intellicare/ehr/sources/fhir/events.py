"""Observations, and the codes recorded outside a stay, of a FHIR export as EVENTS."""

import itertools
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any

import pyarrow as pa

from intellicare import tables
from intellicare.ehr.config import DataConfig
from intellicare.ehr.sources.event_batches import build_event_batch
from intellicare.ehr.sources.fhir import elements
from intellicare.ehr.sources.fhir.clinical import ClinicalRecord, iterate_records
from intellicare.ehr.sources.fhir.directory import Patient, ResourceDirectory
from intellicare.ehr.sources.fhir.resources import Element, ElementError
from intellicare.terminology.death_codes import is_death_code

type EventRow = dict[str, Any]

_BATCH_ROWS = 50_000
_MAX_TEXT_LENGTH = 40  # a longer valueString is a narrative, not a result
_OBSERVATION_TIMES = ("issued", "effectiveDateTime", "effectiveInstant", "effectivePeriod")


def _is_measurement(observation: Element) -> bool:
    """Return whether the category is laboratory, vital signs or absent. Others can state the outcome."""
    codes = [code.lower() for item in observation.get("category", ()) for code in elements.list_codes(item)]
    return not codes or any(code.startswith("lab") or "vital" in code for code in codes)


def _parse_value(element: Element) -> EventRow | None:
    """Return the value columns of an Observation or component, or None if it has no usable value."""
    quantity = element.get("valueQuantity", {})
    number = quantity.get("value", element.get("valueInteger"))
    if number is not None:
        if type(number) not in (int, float):
            raise ElementError("valueQuantity.value or valueInteger is not a JSON number")
        unit = quantity.get("code") or quantity.get("unit")
        if comparator := quantity.get("comparator"):
            return {"text": f"{comparator}{number}", "unit": unit and unit.strip()}
        return {"value": float(number), "unit": unit and unit.strip()}
    if "valueBoolean" in element:
        return {"text": str(element["valueBoolean"]).lower()}
    concept = element.get("valueCodeableConcept")
    if text := elements.get_concept_name(concept) or next(iter(elements.list_codes(concept)), None):
        return {"text": text}
    text = element.get("valueString", "").strip()
    return {"text": text} if 0 < len(text) <= _MAX_TEXT_LENGTH and "___" not in text else None


def _get_latest_time(times: list[elements.FhirTime], patient: Patient) -> datetime:
    return max(time.localize(patient.zone).last for time in times)


def _parse_observation(directory: ResourceDirectory, observation: Element) -> list[EventRow]:
    patient, encounter = directory.find_context(observation)
    if patient is None or not _is_measurement(observation):
        return []
    times = elements.list_times(observation, *_OBSERVATION_TIMES)
    if "issued" in observation and times and times[0].is_timed:  # more precise than a date of collection
        times = [time for time in times if time.is_timed]
    if not times and encounter and encounter.end:
        times = [encounter.end]
    if not times:
        return []
    key = {
        "patient_id": patient.id,
        "visit_id": encounter.stay.id if encounter and encounter.stay else None,
        "time": _get_latest_time(times, patient),
    }
    return [
        {**key, **value, "code": code[0], "description": code[1]}
        for element in (observation, *observation.get("component", ()))
        if (value := _parse_value(element)) and (code := elements.parse_observation_code(element["code"]))
    ]


def _find_history_time(record: ClinicalRecord, patient: Patient) -> datetime | None:
    """Return when a code outside a stay became known: not before its encounter or a concurrent stay ends."""
    encounter = record.encounter
    if encounter and encounter.is_active:
        return None
    times = [*record.times, *filter(None, (encounter.start, encounter.end) if encounter else ())]
    if not times:
        return None
    time = _get_latest_time(times, patient)
    ends = [
        stay.end.last if stay.end else datetime.max
        for stay in patient.stays
        if stay.start and stay.start.first.date() <= time.date()
    ]
    time = max([time, *ends])
    return None if time == datetime.max else time


def _iterate_history(directory: ResourceDirectory) -> Iterator[EventRow]:
    for record in iterate_records(directory):
        patient = record.patient
        if patient is None or (record.encounter and record.encounter.stay):
            continue
        if time := _find_history_time(record, patient):
            for code, title in record.codes:
                if not is_death_code(code):
                    yield {"patient_id": patient.id, "time": time, "code": code, "description": title}


def _iterate_rows(data: DataConfig, directory: ResourceDirectory) -> Iterator[EventRow]:
    if data.history_days != 0:
        yield from _iterate_history(directory)
    if data.measurements:
        for rows in directory.files.parse({"Observation": partial(_parse_observation, directory)}):
            yield from rows


def iterate_events(data: DataConfig, directory: ResourceDirectory) -> Iterator[pa.RecordBatch]:
    for rows in itertools.batched(_iterate_rows(data, directory), _BATCH_ROWS, strict=False):
        yield build_event_batch(pa.RecordBatch.from_pylist(list(rows), tables.EVENTS))


def read_events(data: DataConfig) -> Iterator[pa.RecordBatch]:
    yield from iterate_events(data, ResourceDirectory(data.path))
