"""Readers for MIMIC-III and MIMIC-IV in PhysioNet's distribution format."""

import re
from pathlib import Path

import pyarrow as pa

from intellicare import tables
from intellicare.ehr.config import DataConfig
from intellicare.ehr.follow_up import detect_missing_visits
from intellicare.ehr.locate import find_table_files
from intellicare.ehr.sources.code_events import (
    CodeColumns,
    TitledCode,
    UnmatchedVisits,
    append_code_columns,
    collect_events,
    group_by_stay,
)
from intellicare.errors import InputError
from intellicare.io import sql_reader
from intellicare.io.sql_reader import BOOLEAN, INTEGER, TEXT, TIMESTAMP
from intellicare.terminology import icd
from intellicare.terminology.code_maps import build_name_code, normalize_icd_code, parse_ndc

_ICD_VERSION = sql_reader.SqlType(
    "CASE TRY_CAST({0} AS DOUBLE) WHEN 9 THEN '9' WHEN 10 THEN '10' END", "9 or 10"
)

# Optional text columns, by the STAYS column that they supply. MIMIC-III calls race `ethnicity`.
_ADMISSION_COLUMNS = {
    "admission_type": f"{tables.FEATURE_PREFIX}admission_type",
    "admission_location": f"{tables.FEATURE_PREFIX}admission_location",
    **{name: f"{tables.ATTRIBUTE_PREFIX}{name}" for name in ("insurance", "language", "marital_status")},
    **dict.fromkeys(("race", "ethnicity"), f"{tables.ATTRIBUTE_PREFIX}race"),
}
# How long after a patient's last discharge the database is certain to record a death.
_DEATH_FOLLOW_UP = {"mimic3": "90 DAY", "mimic4": "1 YEAR"}


def _build_extra_sql(patients: sql_reader.SqlTable, admissions: sql_reader.SqlTable, source: str) -> str:
    """Return SQL for the predictors and attributes whose columns the files have, each after a comma."""
    columns = {
        alias: f"nullif({name}, '')"
        for name, alias in reversed(_ADMISSION_COLUMNS.items())
        if admissions.has_column(name)
    }
    if admissions.has_column("edregtime"):
        columns[f"{tables.FEATURE_PREFIX}hours_in_emergency_department"] = (
            "if(edregtime <= admittime, date_diff('second', edregtime, admittime) / 3600, NULL)"
        )
    if patients.has_column("anchor_year_group"):
        columns[f"{tables.ATTRIBUTE_PREFIX}anchor_year_group"] = "anchor_year_group"
    if patients.has_column("dod"):
        columns[tables.DEATH_DATE_COLUMN] = "dod"
        columns[tables.FOLLOW_UP_END_COLUMN] = f"last_discharge + INTERVAL {_DEATH_FOLLOW_UP[source]}"
    return "".join(f', {sql} AS "{alias}"' for alias, sql in sorted(columns.items()))


def _read_stays(connection: sql_reader.Connection, files: dict[str, Path], source: str) -> pa.Table:
    if source == "mimic3":
        birth_columns, age_sql = (
            {"dob": TIMESTAMP},
            "date_sub('year', dob, admittime)",
        )  # about 300 for those over 89
    else:
        birth_columns, age_sql = (
            {"anchor_age": INTEGER, "anchor_year": INTEGER},
            "anchor_age + year(admittime) - anchor_year",
        )
    patients = sql_reader.SqlTable(
        connection,
        files["patients"],
        {"subject_id": INTEGER, "gender": TEXT, **birth_columns},
        {"dod": TIMESTAMP, "anchor_year_group": TEXT},
    )
    patients.load("patients", key="subject_id")
    admissions = sql_reader.SqlTable(
        connection,
        files["admissions"],
        {
            "subject_id": INTEGER,
            "hadm_id": INTEGER,
            "admittime": TIMESTAMP,
            "dischtime": TIMESTAMP,
            "hospital_expire_flag": BOOLEAN,
        },
        dict.fromkeys(_ADMISSION_COLUMNS, TEXT) | {"edregtime": TIMESTAMP},
    )
    admissions.load("admissions", key="hadm_id", non_null_columns=("subject_id", "admittime"))
    admissions.reject_rows(
        "SELECT admissions.rowid FROM admissions ANTI JOIN patients USING (subject_id)",
        f"subject_id is not in {files['patients'].name}",
    )
    return connection.sql(f"""
        SELECT subject_id AS patient_id, hadm_id AS visit_id, {age_sql} AS age,
            {sql_reader.build_sex_sql("gender")} AS sex,
            admittime AS admitted, dischtime AS discharged, true AS timed, hospital_expire_flag AS died,
            NULL::DOUBLE AS los_days {_build_extra_sql(patients, admissions, source)}
        FROM admissions JOIN patients USING (subject_id) JOIN (
            SELECT subject_id, max(dischtime) AS last_discharge FROM admissions GROUP BY subject_id
        ) USING (subject_id) ORDER BY admissions.rowid
    """).to_arrow_table()


def _has_numeric_cast(codes: set[str], system: str) -> bool:
    """Return whether ICD-9 `codes` were cast to numbers, which turns 0331 into 331 or 9604 into 9604.0."""
    if any(re.fullmatch(r"\d{4,}\.0", code) for code in codes):
        return True
    known_codes = icd.load_titles(system)
    return not any(code.startswith("0") for code in codes) and any(
        code not in known_codes and (f"0{code}" in known_codes or f"00{code}" in known_codes)
        for code in codes
    )


def _read_icd_codes(
    connection: sql_reader.Connection,
    file: Path,
    dictionary_file: Path | None,
    source: str,
    system: str,
    stays: pa.Table,
) -> tuple[CodeColumns, dict[bytes, str]]:
    """Return each stay's ICD codes and titles, and any missing-visit metadata. `system` is CM or PROC.

    Titles are keyed by ICD version too, because hundreds of codes exist in both versions.
    """
    if source == "mimic3":
        columns, code_sql = {"icd9_code": TEXT}, "'9', icd9_code"
    else:
        columns, code_sql = {"icd_version": _ICD_VERSION, "icd_code": TEXT}, "icd_version, icd_code"
    titles = {}
    if dictionary_file is not None:
        table = sql_reader.SqlTable(connection, dictionary_file, columns | {"long_title": TEXT})
        rows = table.fetch(
            f"SELECT {code_sql}, long_title FROM {table.sql} ORDER BY long_title DESC NULLS FIRST"
        )
        titles = {(version, normalize_icd_code(value)): title for version, value, title in rows if value}
    table = sql_reader.SqlTable(
        connection,
        file,
        {"hadm_id": INTEGER, **columns},
        {"seq_num": INTEGER} | ({"subject_id": INTEGER} if system == "CM" else {}),
        is_streamed=True,
    )
    unmatched = UnmatchedVisits("hadm_id", "subject_id") if system == "CM" else None
    collectors = [unmatched] if unmatched else []
    events = collect_events(table, f"hadm_id, seq_num, {code_sql}", stays["visit_id"], collectors=collectors)
    metadata = {}
    if unmatched:
        metadata = detect_missing_visits(
            unmatched.restrict_table(table), "admissions", "subject_id", "hadm_id"
        )
    values = [(version, normalize_icd_code(value)) for version, value in events.values]
    if any(value and not version for version, value in values):
        raise InputError(f"{file}: a code has no icd_version; fill in 9 or 10")
    if _has_numeric_cast(
        {value.strip() for version, value in events.values if version == "9"}, f"ICD9{system}"
    ):
        raise InputError(
            f"{file}: ICD codes were saved as numbers and have lost their leading zeros; "
            "use the original file, or keep the column as text"
        )
    codes = [
        (f"ICD{version}{system}:{value}", titles.get((version, value))) if value else None
        for version, value in values
    ]
    return group_by_stay(events, codes, len(stays)), metadata


def _parse_drug(ndc: str, name: str) -> TitledCode | None:
    """Return a prescription's code and title. About one in seven has NDC 0 and is coded by `name`."""
    code = parse_ndc(ndc) or (build_name_code(name) if name.strip() else None)
    return (code, name.strip() or None) if code else None


def _read_drugs(connection: sql_reader.Connection, file: Path, stays: pa.Table) -> CodeColumns:
    table = sql_reader.SqlTable(
        connection, file, {"hadm_id": INTEGER, "ndc": TEXT, "drug": TEXT}, is_streamed=True
    )
    events = collect_events(table, "hadm_id, 0, ndc, drug", stays["visit_id"])
    return group_by_stay(events, [_parse_drug(*values) for values in events.values], len(stays))


def read_mimic_directory(directory: Path | None, source: str) -> pa.Table:
    files = find_table_files(directory, source)
    with sql_reader.connect() as connection:
        stays = _read_stays(connection, files, source)
        conditions, metadata = _read_icd_codes(
            connection, files["diagnoses_icd"], files.get("d_icd_diagnoses"), source, "CM", stays
        )
        procedures, _ = _read_icd_codes(
            connection, files["procedures_icd"], files.get("d_icd_procedures"), source, "PROC", stays
        )
        drugs = _read_drugs(connection, files["prescriptions"], stays)
    return append_code_columns(stays, [conditions, procedures, drugs]).replace_schema_metadata(metadata)


def _read_source(data: DataConfig, source: str) -> pa.Table:
    stays = read_mimic_directory(data.path, source)
    # The paper's models see only age, sex and codes.
    return stays.drop_columns(
        tables.list_feature_columns(stays.column_names) if data.rules == "paper" else []
    )


def read_mimic3(data: DataConfig) -> pa.Table:
    return _read_source(data, "mimic3")


def read_mimic4(data: DataConfig) -> pa.Table:
    return _read_source(data, "mimic4")
