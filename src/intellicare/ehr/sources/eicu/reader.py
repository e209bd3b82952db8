"""Reader for the eICU Collaborative Research Database: one stay for each hospital stay."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from intellicare.ehr.config import DataConfig
from intellicare.ehr.locate import find_table_files
from intellicare.ehr.sources.code_events import (
    CodeColumns,
    TitledCode,
    append_code_columns,
    collect_events,
    concatenate_events,
    group_by_stay,
)
from intellicare.ehr.sources.eicu.units import UNIT_ID, load_units
from intellicare.io import sql_reader
from intellicare.io.sql_reader import INTEGER, NUMBER, TEXT
from intellicare.tables import ATTRIBUTE_PREFIX, FEATURE_PREFIX
from intellicare.terminology.code_maps import build_name_code, normalize_icd_code

# A stay runs from its first ICU admission to hospital discharge. It has no dates, because eICU does not
# record the order of a patient's hospital stays. APACHE scores of later unit stays use later data, and -1
# means that no score was computed.
_STAYS_SQL = f"""
SELECT patient_id, visit_id, age, {sql_reader.build_sex_sql("gender")} AS sex,
    NULL::TIMESTAMP AS admitted, NULL::TIMESTAMP AS discharged, true AS timed,
    hospitaldischargestatus AS died, hospitaldischargeoffset / 1440 AS los_days,
    nullif(unittype, '') AS "{FEATURE_PREFIX}unit_type",
    nullif(unitadmitsource, '') AS "{FEATURE_PREFIX}unit_admission_source",
    nullif(hospitaladmitsource, '') AS "{FEATURE_PREFIX}hospital_admission_source",
    -hospitaladmitoffset / 60 AS "{FEATURE_PREFIX}hours_before_icu",
    nullif(admissionheight, 0) AS "{FEATURE_PREFIX}height_cm",
    nullif(admissionweight, 0) AS "{FEATURE_PREFIX}weight_kg",
    hospitalid::VARCHAR AS "{ATTRIBUTE_PREFIX}hospital",
    if(predictedhospitalmortality >= 0, predictedhospitalmortality, NULL) AS "{ATTRIBUTE_PREFIX}apache_iva",
    nullif(ethnicity, '') AS "{ATTRIBUTE_PREFIX}race",
    hospitaldischargeyear::VARCHAR AS "{ATTRIBUTE_PREFIX}discharge_year",
    region AS "{ATTRIBUTE_PREFIX}region", teachingstatus AS "{ATTRIBUTE_PREFIX}teaching",
    numbedscategory AS "{ATTRIBUTE_PREFIX}beds"
FROM units JOIN patient USING ({UNIT_ID}) LEFT JOIN hospital USING (hospitalid) LEFT JOIN (
    SELECT {UNIT_ID}, max(predictedhospitalmortality) AS predictedhospitalmortality
    FROM apachepatientresult WHERE lower(trim(apacheversion)) = 'iva' GROUP BY {UNIT_ID}
) USING ({UNIT_ID})
WHERE is_first ORDER BY visit_id
"""
_ICD_PATTERNS = {
    "ICD9CM": re.compile(r"(\d{3}|V\d\d)(\.\d\d?)?|E\d{3}(\.\d)?"),
    "ICD10CM": re.compile(r"[A-Z]\d[\dAB](\.[\dA-Z]{1,4})?"),
}
DRUG_NAME_SQL = "coalesce(nullif(trim(drugname), ''), 'HICL ' || drughiclseqno)"
DRUG_COLUMNS = {"drugname": TEXT, "drughiclseqno": INTEGER}


def _parse_path(path: str) -> TitledCode | None:
    """Return the code of a name, or of a path such as `renal|dialysis|hemodialysis`."""
    title = path.strip().replace("|", ", ")
    return (build_name_code(title), title) if title else None


def _parse_diagnosis(cell: str, path: str) -> TitledCode | None:
    """Return one code for a diagnosis. `cell` lists its ICD-9-CM and ICD-10-CM equivalents, or is empty."""
    for system, pattern in _ICD_PATTERNS.items():
        for value in cell.upper().split(","):
            if pattern.fullmatch(value.strip()):
                return f"{system}:{normalize_icd_code(value)}", None
    return _parse_path(path)


class _CodeTable(NamedTuple):
    name: str
    required: dict[str, sql_reader.SqlType]
    optional: dict[str, sql_reader.SqlType]
    select_sql: str  # the rank, then the arguments of `parse_code`
    parse_code: Callable[..., TitledCode | None]
    where_sql: str = "true"


_CODE_TABLES = (
    _CodeTable(
        "diagnosis",
        {"icd9code": TEXT, "diagnosisstring": TEXT},
        {"diagnosispriority": TEXT},
        "CASE lower(diagnosispriority) WHEN 'primary' THEN 0 WHEN 'major' THEN 1 ELSE 2 END, "
        "icd9code, diagnosisstring",
        _parse_diagnosis,
    ),
    _CodeTable("treatment", {"treatmentstring": TEXT}, {}, "0, treatmentstring", _parse_path),
    _CodeTable(
        "medication",
        DRUG_COLUMNS,
        {"drugordercancelled": TEXT},
        f"0, {DRUG_NAME_SQL}",
        _parse_path,
        "lower(drugordercancelled) IS DISTINCT FROM 'yes'",
    ),
)


def _load_optional_table(
    connection: sql_reader.Connection,
    files: dict[str, Path],
    name: str,
    columns: dict[str, sql_reader.SqlType],
    key: str | None = None,
) -> None:
    """Load the table `name`, or create it with no rows if it has no file."""
    if name in files:
        sql_reader.SqlTable(connection, files[name], columns).load(name, key=key)
    else:
        values = (f"{type_.sql.format('NULL::VARCHAR')} AS {column}" for column, type_ in columns.items())
        connection.execute(f"CREATE TABLE {name} AS SELECT {', '.join(values)} LIMIT 0")


def _read_codes(
    connection: sql_reader.Connection, file: Path | None, spec: _CodeTable, stays: pa.Table
) -> CodeColumns:
    events = concatenate_events([])
    if file is not None:
        table = sql_reader.SqlTable(
            connection, file, {UNIT_ID: INTEGER} | spec.required, spec.optional, is_streamed=True
        )
        events = collect_events(
            table,
            f"visit_id, {spec.select_sql}",
            stays["visit_id"],
            f"JOIN units USING ({UNIT_ID}) WHERE {spec.where_sql}",
        )
    return group_by_stay(events, [spec.parse_code(*values) for values in events.values], len(stays))


def read(data: DataConfig) -> pa.Table:
    files = find_table_files(data.path, "eicu")
    hospital_columns = dict.fromkeys(("numbedscategory", "teachingstatus", "region"), TEXT)
    apache_columns = {UNIT_ID: INTEGER, "apacheversion": TEXT, "predictedhospitalmortality": NUMBER}
    with sql_reader.connect() as connection:
        load_units(connection, files["patient"])
        _load_optional_table(
            connection, files, "hospital", {"hospitalid": INTEGER} | hospital_columns, key="hospitalid"
        )
        _load_optional_table(connection, files, "apachepatientresult", apache_columns)
        stays = connection.sql(_STAYS_SQL).to_arrow_table()
        code_columns = [_read_codes(connection, files.get(spec.name), spec, stays) for spec in _CODE_TABLES]
    return append_code_columns(stays, code_columns)
