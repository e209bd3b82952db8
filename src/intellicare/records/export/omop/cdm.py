"""Schemas of the exported tables of the OMOP common data model 5.4, and row id allocation."""

import zlib
from typing import Any

import pyarrow as pa

type CdmRow = dict[str, Any]  # a row of any CDM table; `truncate_strings` checks its column names

FIRST_LOCAL_CONCEPT_ID = 2_000_000_000  # OHDSI reserves concept ids from this value up for local use
_INT32_LIMIT = 2**31

# `name:N` is a string of at most N characters. Without a type, the name's suffix selects date,
# datetime or integer.
_COLUMNS = {
    "person": """person_id gender_concept_id year_of_birth month_of_birth day_of_birth birth_datetime
        race_concept_id ethnicity_concept_id location_id provider_id care_site_id person_source_value:50
        gender_source_value:50 gender_source_concept_id race_source_value:50 race_source_concept_id
        ethnicity_source_value:50 ethnicity_source_concept_id""",
    "observation_period": """observation_period_id person_id observation_period_start_date
        observation_period_end_date period_type_concept_id""",
    "visit_occurrence": """visit_occurrence_id person_id visit_concept_id visit_start_date
        visit_start_datetime visit_end_date visit_end_datetime visit_type_concept_id provider_id care_site_id
        visit_source_value:50 visit_source_concept_id admitted_from_concept_id admitted_from_source_value:50
        discharged_to_concept_id discharged_to_source_value:50 preceding_visit_occurrence_id""",
    "note": """note_id person_id note_date note_datetime note_type_concept_id note_class_concept_id
        note_title:250 note_text:text encoding_concept_id language_concept_id provider_id visit_occurrence_id
        visit_detail_id note_source_value:50 note_event_id note_event_field_concept_id""",
    "note_nlp": """note_nlp_id note_id section_concept_id snippet:250 offset:50 lexical_variant:250
        note_nlp_concept_id note_nlp_source_concept_id nlp_system:250 nlp_date nlp_datetime term_exists:1
        term_temporal:50 term_modifiers:2000""",
    "condition_occurrence": """condition_occurrence_id person_id condition_concept_id condition_start_date
        condition_start_datetime condition_end_date condition_end_datetime condition_type_concept_id
        condition_status_concept_id stop_reason:20 provider_id visit_occurrence_id visit_detail_id
        condition_source_value:50 condition_source_concept_id condition_status_source_value:50""",
    "drug_exposure": """drug_exposure_id person_id drug_concept_id drug_exposure_start_date
        drug_exposure_start_datetime drug_exposure_end_date drug_exposure_end_datetime verbatim_end_date
        drug_type_concept_id stop_reason:20 refills quantity:number days_supply sig:text route_concept_id
        lot_number:50 provider_id visit_occurrence_id visit_detail_id drug_source_value:50
        drug_source_concept_id route_source_value:50 dose_unit_source_value:50""",
    "procedure_occurrence": """procedure_occurrence_id person_id procedure_concept_id procedure_date
        procedure_datetime procedure_end_date procedure_end_datetime procedure_type_concept_id
        modifier_concept_id quantity provider_id visit_occurrence_id visit_detail_id procedure_source_value:50
        procedure_source_concept_id modifier_source_value:50""",
    "measurement": """measurement_id person_id measurement_concept_id measurement_date measurement_datetime
        measurement_time:10 measurement_type_concept_id operator_concept_id value_as_number:number
        value_as_concept_id unit_concept_id range_low:number range_high:number provider_id visit_occurrence_id
        visit_detail_id measurement_source_value:50 measurement_source_concept_id unit_source_value:50
        unit_source_concept_id value_source_value:50 measurement_event_id meas_event_field_concept_id""",
    "observation": """observation_id person_id observation_concept_id observation_date observation_datetime
        observation_type_concept_id value_as_number:number value_as_string:60 value_as_concept_id
        qualifier_concept_id unit_concept_id provider_id visit_occurrence_id visit_detail_id
        observation_source_value:50 observation_source_concept_id unit_source_value:50
        qualifier_source_value:50 value_source_value:50 observation_event_id obs_event_field_concept_id""",
    "drug_era": """drug_era_id person_id drug_concept_id drug_era_start_date drug_era_end_date
        drug_exposure_count gap_days""",
    "concept": """concept_id concept_name:255 domain_id:20 vocabulary_id:20 concept_class_id:20
        standard_concept:1 concept_code:50 valid_start_date valid_end_date invalid_reason:1""",
}
_COLUMN_TYPES = {
    table: {name: type_spec for name, _, type_spec in (column.partition(":") for column in columns.split())}
    for table, columns in _COLUMNS.items()
}


def _get_arrow_type(name: str, type_spec: str) -> pa.DataType:
    if type_spec:
        return pa.float64() if type_spec == "number" else pa.string()
    return {"date": pa.date32(), "datetime": pa.timestamp("us")}.get(name.rpartition("_")[2], pa.int32())


SCHEMAS = {
    table: pa.schema([(name, _get_arrow_type(name, type_spec)) for name, type_spec in columns.items()])
    for table, columns in _COLUMN_TYPES.items()
}


def get_max_length(table: str, column: str) -> int:
    return int(_COLUMN_TYPES[table][column])


def truncate_strings(table: str, row: CdmRow) -> CdmRow:
    """Return `row` with each string truncated to the maximum length of its column in `table`."""
    type_specs = _COLUMN_TYPES[table]
    return {
        name: value[: int(type_specs[name])] if type_specs[name].isdigit() and value else value
        for name, value in row.items()
    }


class IdAllocator:
    """Allocates unique 32-bit ids by hashing a key. Collisions are resolved by linear probing."""

    def __init__(self, first_id: int = 1) -> None:
        self._first_id = first_id
        self._used_offsets: set[int] = set()

    def allocate_id(self, *key: object) -> int:
        range_size = _INT32_LIMIT - self._first_id
        offset = zlib.crc32(repr(key).encode()) % range_size
        while offset in self._used_offsets:
            offset = (offset + 1) % range_size
        self._used_offsets.add(offset)
        return self._first_id + offset
