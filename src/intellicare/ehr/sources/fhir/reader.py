"""Reader for a FHIR R4 bulk export: one stay for each inpatient Encounter that is not part of another."""

from array import array
from collections.abc import Iterator
from datetime import date, datetime
from typing import Any

import numpy as np
import pyarrow as pa

from intellicare.ehr.config import DataConfig
from intellicare.ehr.follow_up import infer_end_date
from intellicare.ehr.sources.code_events import (
    CodeColumns,
    CodeEvents,
    TitledCode,
    append_code_columns,
    group_by_stay,
)
from intellicare.ehr.sources.fhir.clinical import KINDS, iterate_records
from intellicare.ehr.sources.fhir.directory import Encounter, Patient, ResourceDirectory
from intellicare.ehr.sources.fhir.elements import FhirTime
from intellicare.ehr.sources.fhir.events import iterate_events
from intellicare.errors import InputError
from intellicare.tables import (
    ATTRIBUTE_PREFIX,
    DEATH_DATE_COLUMN,
    FEATURE_PREFIX,
    FOLLOW_UP_END_COLUMN,
    STAYS,
)

_SCHEMA = pa.schema(
    [
        *(field for field in STAYS if not pa.types.is_list(field.type)),
        (f"{FEATURE_PREFIX}admission_priority", pa.string()),
        (f"{FEATURE_PREFIX}admission_source", pa.string()),
        (f"{ATTRIBUTE_PREFIX}race", pa.string()),
        (DEATH_DATE_COLUMN, pa.timestamp("us")),
        (FOLLOW_UP_END_COLUMN, pa.timestamp("us")),
    ]
)


def _get_timestamp(time: FhirTime | None) -> datetime | None:
    """Return None for a month or a year, which gives no length of stay or order of stays."""
    return time.first if time and time.first.date() == time.last.date() else None


def _infer_death(patient: Patient, stay: Encounter) -> bool | None:
    """Return whether `patient` died during `stay`, or None if that is unknown."""
    death, start, end = patient.death, stay.start, stay.end
    if stay.is_fatal:
        return True
    if death and death.is_timed and start and end and end.is_timed and start.first <= death.first <= end.last:
        return True
    if stay.is_active:
        return None
    if stay.is_fatal is False or not patient.is_deceased:
        return False
    if start and any(other.start and other.start.first > start.first for other in patient.stays):
        return False
    if not (death and end):
        return None
    if death.first > end.last:
        return False
    return True if _get_timestamp(death) else None


def _build_stay_row(patient: Patient, stay: Encounter) -> dict[str, Any]:
    age = None
    if patient.birth and stay.start:
        birth, start = patient.birth.first, stay.start.first
        age = start.year - birth.year - ((start.month, start.day) < (birth.month, birth.day))
    death_date, follow_up_end = _get_timestamp(patient.death), None
    if patient.is_deceased and death_date is None:  # known to be alive only until the last admission
        follow_up_end = max((other.start.first for other in patient.stays if other.start), default=None)
    return {
        "patient_id": patient.id,
        "visit_id": stay.id,
        "age": age,
        "sex": patient.sex,
        "admitted": _get_timestamp(stay.start),
        "discharged": _get_timestamp(stay.end),
        "timed": all(time.is_timed for time in (stay.start, stay.end) if time),
        "died": _infer_death(patient, stay),
        f"{FEATURE_PREFIX}admission_priority": stay.priority,
        f"{FEATURE_PREFIX}admission_source": stay.admission_source,
        f"{ATTRIBUTE_PREFIX}race": patient.race,
        DEATH_DATE_COLUMN: death_date,
        FOLLOW_UP_END_COLUMN: follow_up_end,
    }


def _read_codes(directory: ResourceDirectory, visit_ids: list[str]) -> list[CodeColumns]:
    index_by_visit = {visit_id: index for index, visit_id in enumerate(visit_ids)}
    index_by_code: dict[TitledCode, int] = {}
    pairs = {kind: array("i") for kind in KINDS.values()}  # alternating stay and code indices
    for record in iterate_records(directory):
        if record.encounter and record.encounter.stay:
            stay_index = index_by_visit[record.encounter.stay.id]
            for code in record.codes:
                pairs[record.kind].extend((stay_index, index_by_code.setdefault(code, len(index_by_code))))
    columns = []
    for kind_pairs in pairs.values():
        stay_indices, code_indices = np.array(kind_pairs, np.int32).reshape(-1, 2).T
        events = CodeEvents(stay_indices, np.zeros(len(stay_indices), np.uint8), code_indices, [])
        columns.append(group_by_stay(events, list(index_by_code), len(visit_ids)))
    return columns


def _read_stays(data: DataConfig, directory: ResourceDirectory) -> pa.Table:
    rows = [
        _build_stay_row(patient, stay) for patient in directory.patients.values() for stay in patient.stays
    ]
    if not rows:
        raise InputError(
            f"data.path: {data.path} has no inpatient Encounter; "
            "its class must be IMP, ACUTE, NONAC, SS or OBSENC"
        )
    stays = pa.Table.from_pylist(rows, _SCHEMA).sort_by("visit_id")
    if not any(patient.death for patient in directory.patients.values()):
        stays = stays.drop_columns([DEATH_DATE_COLUMN, FOLLOW_UP_END_COLUMN])
    else:  # other patients are followed to the end of the data, which shifted dates do not have
        end_time = datetime.combine(infer_end_date(stays) or date.max, datetime.min.time())
        follow_up_ends = stays[FOLLOW_UP_END_COLUMN].fill_null(end_time)
        stays = stays.drop_columns(FOLLOW_UP_END_COLUMN).append_column(FOLLOW_UP_END_COLUMN, follow_up_ends)
    return append_code_columns(stays, _read_codes(directory, stays["visit_id"].to_pylist()))


def read(data: DataConfig) -> pa.Table:
    return _read_stays(data, ResourceDirectory(data.path))


def read_with_events(data: DataConfig) -> tuple[pa.Table, Iterator[pa.RecordBatch]]:
    directory = ResourceDirectory(data.path)
    return _read_stays(data, directory), iterate_events(data, directory)
