"""The coded fields of a C-CDA header, as columns of the documents table."""

import datetime
from typing import Any

from intellicare.io.date_parser import parse_hl7_date
from intellicare.records.readers.ccda.times import parse_datetime, read_day
from intellicare.records.readers.ccda.values import Element, get_attribute, get_text

EXPORT_TIME_END = "the end of its stay may be only the time at which the document was exported"

_EXPORT_TOLERANCE = datetime.timedelta(minutes=15)
_MAX_PLAUSIBLE_DAYS = {"inpatient": 30, "emergency": 2}  # for a stay that ends on the day of the export


def index_by_code(groups: dict[str, str]) -> dict[str, str]:
    return {code: name for name, codes in groups.items() for code in codes.split()}


_DOCUMENT_TYPE_BY_CODE = index_by_code(  # LOINC
    {
        "progress note": "11506-3",
        "consultation": "11488-4 34847-4",
        "history and physical": "34117-2 11492-6",
        "discharge summary": "18842-5 11490-0 34105-7 28655-9",
        "emergency note": "34111-5 34878-9 59258-4",
        "operative note": "11504-8 28570-0 34874-8",
        "radiology report": "18748-4 68604-8",
        "pathology report": "11526-1 60568-3",
        "lab report": "11502-2",
        "telephone note": "34748-4",
        "letter": "57133-1 51852-2",
        "summary": "34133-9 18761-7 52521-2 60591-5",
    }
)
_VISIT_TYPE_BY_CODE = index_by_code(  # HL7 ActCode and SNOMED CT
    {
        "inpatient": "IMP ACUTE NONAC 32485007 183452005 8715000",
        "outpatient": "AMB 185349003 185347001 308335008 373864002",
        "emergency": "EMER 50849002 4525004",
        "remote": "VR 185317003 448337001",
    }
)
_CPT_RANGES_BY_VISIT_TYPE = {  # CPT
    "inpatient": [("99221", "99239"), ("99251", "99255")],
    "outpatient": [("99201", "99215"), ("99241", "99245"), ("99381", "99397")],
    "emergency": [("99281", "99285")],
    "remote": [("99421", "99423"), ("99441", "99443")],
}
_CLINICIAN_PATHS = (
    "author/assignedAuthor",
    "legalAuthenticator/assignedEntity",
    "documentationOf/serviceEvent/performer/assignedEntity",
)
_FACILITY_PATHS = (
    "componentOf/encompassingEncounter/location/healthCareFacility/serviceProviderOrganization/name",
    "recordTarget/patientRole/providerOrganization/name",
    "custodian/assignedCustodian/representedCustodianOrganization/name",
)


def _read_start_date(encounter: Element) -> datetime.date | None:
    return read_day(encounter, "effectiveTime/low", "effectiveTime")


def _read_visit_type(encounter: Element) -> str | None:
    for concept in encounter.xpath("code | code/translation"):
        code = concept.get("code", "")
        cpt_visit_types = (
            name
            for name, code_ranges in _CPT_RANGES_BY_VISIT_TYPE.items()
            for low, high in code_ranges
            if low <= code <= high
        )
        if visit_type := _VISIT_TYPE_BY_CODE.get(code) or (len(code) == 5 and next(cpt_visit_types, None)):
            return str(visit_type)
    return None


def _read_visit(root: Element, is_discharge_summary: bool) -> dict[str, Any]:
    """Return the columns of the document's visit. A summary of several visits has no visit dates."""
    body_encounters = root.xpath(".//section/entry//encounter[@moodCode='EVN']")
    header_encounters = [
        encounter
        for encounter in root.findall("componentOf/encompassingEncounter")
        if _read_start_date(encounter)
    ]
    start_dates = {_read_start_date(encounter) for encounter in header_encounters or body_encounters} - {None}
    if len(start_dates) != 1:
        return {"visit_type": "inpatient" if is_discharge_summary else None}
    visit_encounters = header_encounters + [
        encounter for encounter in body_encounters if _read_start_date(encounter) in start_dates
    ]
    visit_type = next(
        filter(None, map(_read_visit_type, visit_encounters)), "inpatient" if is_discharge_summary else None
    )
    if visit_type is None:
        return {}
    start_date = start_dates.pop()
    # Many systems end an office visit at the moment of export, perhaps years later.
    end_dates = (
        (read_day(encounter, "effectiveTime/high") for encounter in visit_encounters)
        if visit_type in ("inpatient", "emergency")
        else [start_date]
    )
    return {
        "visit_type": visit_type,
        "admitted": start_date,
        "discharged": next(filter(None, end_dates), None),
    }


def _read_clinician(root: Element) -> dict[str, str]:
    for person in (element for path in _CLINICIAN_PATHS for element in root.findall(path)):
        if name := get_text(person.find("assignedPerson/name")):
            # The provider taxonomy prefixes a specialty with its grouping, which is not a specialty.
            specialty = get_attribute(person, "code", "displayName")
            if "osteopathic physicians" in specialty.lower():
                specialty = specialty.partition(";")[2].strip()
            return {"provider": name, "specialty": specialty}
    return {}


def read_header(root: Element) -> dict[str, Any]:
    document_type = _DOCUMENT_TYPE_BY_CODE.get(get_attribute(root, "code", "code"))
    patient = root.find("recordTarget/patientRole/patient")
    sex = get_attribute(patient, "administrativeGenderCode", "code").lower()
    birth = parse_hl7_date(get_attribute(patient, "birthTime", "value"))
    row = {
        "type": document_type,
        "date": read_day(root, "effectiveTime"),
        "facility": next(filter(None, (get_text(root.find(path)) for path in _FACILITY_PATHS)), None),
        "born": read_day(patient, "birthTime"),
        "birth_month": birth.date.month if birth and birth.precision == "month" else None,
        "sex": {"f": "female", "female": "female", "m": "male", "male": "male"}.get(sex),
        "date_order": "month_first" if get_attribute(root, "realmCode", "code") == "US" else None,
        **_read_clinician(root),
        **_read_visit(root, document_type == "discharge summary"),
    }
    return {name: value for name, value in row.items() if value}


def _is_export_time(end_time: datetime.datetime, export_time: datetime.datetime) -> bool:
    """Return whether two aware or two naive times coincide. Midnight in one time zone is padding."""
    is_padded = end_time.utcoffset() == export_time.utcoffset() and datetime.time() in (
        end_time.time(),
        export_time.time(),
    )
    return not is_padded and abs(end_time - export_time) <= _EXPORT_TOLERANCE


def find_warnings(root: Element, header: dict[str, Any]) -> list[str]:
    """Return the reasons to review `header`, the result of `read_header(root)`."""
    discharged, max_days = header.get("discharged"), _MAX_PLAUSIBLE_DAYS.get(header.get("visit_type", ""))
    if not discharged or not max_days:
        return []
    export_time = parse_datetime(get_attribute(root, "effectiveTime", "value"))
    timestamps = root.xpath(
        "(componentOf/encompassingEncounter | .//section/entry//encounter)/effectiveTime/high/@value"
    )
    end_dates = {discharged}
    for end_time in filter(None, map(parse_datetime, timestamps)):
        if not export_time or end_time.date() != discharged:
            continue
        # A time without an offset is in the time zone of the other.
        time_zone = export_time.tzinfo or end_time.tzinfo
        end_time = end_time.replace(tzinfo=end_time.tzinfo or time_zone)
        if _is_export_time(end_time, export_time.replace(tzinfo=time_zone)):
            return [EXPORT_TIME_END]
        end_dates.add(end_time.astimezone(time_zone).date())
    is_implausibly_long = (discharged - header["admitted"]).days > max_days
    return [EXPORT_TIME_END] if is_implausibly_long and header.get("date") in end_dates else []


def read_birth_year(root: Element) -> int | None:
    """Return the year of a `birthTime` that has only month or year precision."""
    birth = parse_hl7_date(get_attribute(root, "recordTarget/patientRole/patient/birthTime", "value"))
    return birth.date.year if birth and birth.precision != "day" else None
