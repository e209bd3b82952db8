"""eICU's timed tables as EVENTS, in hours from the first ICU admission of the hospital stay."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from intellicare.ehr.config import DataConfig
from intellicare.ehr.locate import find_table_files
from intellicare.ehr.sources.eicu.reader import DRUG_COLUMNS, DRUG_NAME_SQL
from intellicare.ehr.sources.eicu.units import UNIT_ID, load_units
from intellicare.ehr.sources.event_batches import build_value_sql, stream_events
from intellicare.io import sql_reader
from intellicare.io.sql_reader import INTEGER, NUMBER, TEXT

# APACHE's variables are the worst values of the first day, so they are known only when that day ends.
_APACHE_MINUTES = 24 * 60


class _EventTable(NamedTuple):
    prefix: str  # of the codes
    offset_columns: tuple[str, ...]  # the row is known at the latest of these
    columns: dict[str, sql_reader.SqlType]
    select_sql: str  # `description`, and any of `value`, `text` and `unit`
    where_sql: str = "true"  # may refer to the selected columns
    optional: dict[str, sql_reader.SqlType] | None = None


def _build_wide_table(
    prefix: str, offset_columns: tuple[str, ...], names: dict[str, str], where_sql: str
) -> _EventTable:
    """Return the spec of a table with one numeric column per variable. `names` are by column."""
    select_sql = f"unnest({list(names.values())}) AS description, unnest([{', '.join(names)}]) AS value"
    return _EventTable(prefix, offset_columns, {}, select_sql, where_sql, dict.fromkeys(names, NUMBER))


def _build_path_table(prefix: str, offset_columns: tuple[str, ...], column: str, root: str) -> _EventTable:
    """Return the spec of a table whose rows are paths in a hierarchy, below the regular expression `root`."""
    path_sql = f"regexp_replace(regexp_replace({column}, '^{root}', ''), '\\|', ', ', 'g')"
    return _EventTable(prefix, offset_columns, {column: TEXT}, f"{path_sql} AS description")


_EVENT_TABLES = {
    "admissiondx": _build_path_table("ADMISSION", ("admitdxenteredoffset",), "admitdxpath", r"[^|]*\|"),
    "pasthistory": _build_path_table(
        "PAST",
        ("pasthistoryoffset", "pasthistoryenteredoffset"),
        "pasthistorypath",
        "notes/Progress Notes/(Past History/Organ Systems/)?",
    ),
    "diagnosis": _build_path_table("PROBLEM", ("diagnosisoffset",), "diagnosisstring", ""),
    "treatment": _build_path_table("TREATMENT", ("treatmentoffset",), "treatmentstring", ""),
    # A cancellation has no time, so omitting cancelled orders would use later information.
    "medication": _EventTable("ORDER", ("drugorderoffset",), DRUG_COLUMNS, f"{DRUG_NAME_SQL} AS description"),
    "infusiondrug": _EventTable(
        "INFUSION",
        ("infusionoffset",),
        {"drugname": TEXT, "drugrate": TEXT},
        "drugname AS description, TRY_CAST(drugrate AS DOUBLE) AS value",
    ),
    "lab": _EventTable(
        "LAB",
        ("labresultoffset", "labresultrevisedoffset"),
        {"labname": TEXT, "labresult": NUMBER, "labresulttext": TEXT, "labmeasurenamesystem": TEXT},
        f"labname AS description, {build_value_sql('labresult', 'labresulttext')}, "
        "nullif(labmeasurenamesystem, '') AS unit",
    ),
    # The table has a row every 5 minutes, and 146 million in all; one row an hour is read.
    "vitalperiodic": _build_wide_table(
        "VITAL",
        ("observationoffset",),
        {
            "heartrate": "Heart rate",
            "respiration": "Respiratory rate",
            "sao2": "Oxygen saturation",
            "temperature": "Temperature",
            "systemicsystolic": "Invasive systolic blood pressure",
            "systemicdiastolic": "Invasive diastolic blood pressure",
            "systemicmean": "Invasive mean blood pressure",
            "cvp": "Central venous pressure",
        },
        "value IS NOT NULL AND (minutes % 60 + 60) % 60 < 5",
    ),
    "vitalaperiodic": _build_wide_table(
        "VITAL",
        ("observationoffset",),
        {
            "noninvasivesystolic": "Systolic blood pressure",
            "noninvasivediastolic": "Diastolic blood pressure",
            "noninvasivemean": "Mean blood pressure",
            "cardiacoutput": "Cardiac output",
        },
        "value IS NOT NULL",
    ),
    "nursecharting": _EventTable(
        "CHART",
        ("nursingchartoffset", "nursingchartentryoffset"),
        dict.fromkeys(
            ("nursingchartcelltypevallabel", "nursingchartcelltypevalname", "nursingchartvalue"), TEXT
        ),
        "concat_ws(', ', nursingchartcelltypevallabel, "
        "nullif(nursingchartcelltypevalname, nursingchartcelltypevallabel)) AS description, "
        "TRY_CAST(nursingchartvalue AS DOUBLE) AS value",
        "value IS NOT NULL",
    ),
    "apacheapsvar": _build_wide_table(
        "APACHE",
        (),
        {
            column: f"First-day worst {name}"
            for column, name in {
                **{name: name for name in ("temperature", "sodium", "hematocrit", "creatinine", "albumin")},
                **{name: name for name in ("glucose", "bilirubin", "dialysis")},
                **{name: f"Glasgow Coma Scale {name}" for name in ("eyes", "motor", "verbal")},
                "intubated": "intubation",
                "vent": "ventilation",
                "urine": "urine output",
                "wbc": "white cell count",
                "respiratoryrate": "respiratory rate",
                "heartrate": "heart rate",
                "meanbp": "mean blood pressure",
                "ph": "pH",
                "pao2": "PaO2",
                "pco2": "PaCO2",
                "bun": "urea nitrogen",
                "fio2": "FiO2",
            }.items()
        },
        "value >= 0",  # -1 is missing
    ),
}


def read_events(data: DataConfig) -> Iterator[pa.RecordBatch]:
    files = find_table_files(data.path, "eicu", include_measurements=data.measurements)
    with sql_reader.connect() as connection:
        load_units(connection, files["patient"])
        for name, spec in _EVENT_TABLES.items():
            if name not in files:
                continue
            columns = dict.fromkeys((UNIT_ID, *spec.offset_columns), INTEGER) | spec.columns
            table = sql_reader.SqlTable(connection, files[name], columns, spec.optional, is_streamed=True)
            minutes_sql = f"greatest({', '.join(spec.offset_columns) or _APACHE_MINUTES})"
            query = f"""
                SELECT *, (start_minutes + minutes) / 60 AS hours,
                    '{spec.prefix}:' || nullif(lower(trim(description)), '') AS code
                FROM (SELECT {UNIT_ID}, {minutes_sql} AS minutes, {spec.select_sql} FROM {table.sql})
                JOIN units USING ({UNIT_ID}) WHERE {spec.where_sql}
            """
            yield from stream_events(table, query)
