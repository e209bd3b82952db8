"""The stays of the `meds` source: one per admission, or one per row of the label files."""

import numpy as np
import pandas as pd
import pyarrow as pa

from intellicare import tables
from intellicare.ehr.config import DataConfig
from intellicare.ehr.sources.code_events import CodeColumns, CodeEvents, append_code_columns, group_by_stay
from intellicare.ehr.sources.meds.dataset import ATTRIBUTE_COLUMNS, open_dataset
from intellicare.ehr.sources.meds.labels import create_label_samples
from intellicare.ehr.sources.meds.static import read_split_column, read_static_columns
from intellicare.errors import InputError
from intellicare.io import sql_reader
from intellicare.io.sql_reader import quote_identifier

_SCALAR_SQL = """
SELECT samples.subject_id AS patient_id, samples.visit_id, sex, samples.admitted, NULL::DOUBLE AS los_days,
    coalesce(ages.age, date_sub('year', birth_time, samples.admitted), static_age) AS age, {columns}
FROM samples LEFT JOIN stays USING (stay) LEFT JOIN patients ON patients.subject_id = samples.subject_id
LEFT JOIN (
    SELECT subject_id, time, min(numeric_value) AS age FROM structure WHERE role = 'age' GROUP BY ALL
) AS ages ON ages.subject_id = samples.subject_id AND ages.time = samples.admitted
ORDER BY sample
"""
# A date of death with no time cannot overrule a discharge home on that day.
_DIED_SQL = """CASE
    WHEN end_role = 'fatal_discharge' THEN true
    WHEN end_role = 'live_discharge' THEN false
    WHEN death_time::DATE BETWEEN samples.admitted::DATE AND discharged::DATE
        THEN coalesce(
            death_time::DATE < lead(samples.admitted::DATE)
                OVER (PARTITION BY samples.subject_id ORDER BY sample),
            true
        )
    WHEN discharged IS NOT NULL AND EXISTS (FROM structure WHERE role IN ('death', 'fatal_discharge'))
        THEN false
END"""
_ADMISSION_COLUMNS = {
    **{
        f"{tables.FEATURE_PREFIX}{name}": (
            f"nullif(nullif(split_part(stays.code, '//', {position}), ''), 'UNK')"
        )
        for position, name in enumerate(("admission_type", "admission_location"), 2)
    },
    **{tables.ATTRIBUTE_PREFIX + name: f"stays.{name}" for name in ATTRIBUTE_COLUMNS},
}
_STAY_CODES_SQL = "SELECT stay, code_index FROM billing WHERE stay IS NOT NULL AND role != 'billing'"
# A labelled sample has the last set of codes that was known at its prediction time.
_SAMPLE_CODES_SQL = """
WITH known AS MATERIALIZED (
    FROM billing WHERE role != 'billing' AND (role != 'prescription' OR stay IS NOT NULL)
), latest AS (
    SELECT sample, times.* FROM samples ASOF JOIN (SELECT DISTINCT subject_id, known_time FROM known) AS times
        ON samples.subject_id = times.subject_id AND prediction_time >= known_time
)
SELECT sample, code_index FROM known JOIN latest USING (subject_id, known_time)
"""


def _create_admission_samples(connection: sql_reader.Connection, data: DataConfig) -> dict[str, str]:
    """Create `samples`, with a row per admission, and return SQL for the columns about each stay's end."""
    connection.execute(
        "CREATE TABLE samples AS SELECT stay AS sample, stay, subject_id, admitted, visit_id FROM stays"
    )
    [(stay_count, id_count, later_death_count)] = connection.sql("""
        SELECT count(*), count(DISTINCT visit_id), (
            SELECT count(*) FROM patients
            JOIN (SELECT subject_id, max(discharged) AS last FROM stays GROUP BY ALL) USING (subject_id)
            WHERE death_time::DATE > last::DATE + 1
        ) FROM stays
    """).fetchall()
    if not stay_count:
        raise InputError(
            f"data.path: {data.path} has no HOSPITAL_ADMISSION event, so it has no stays; "
            "set data.labels to a MEDS label file for each task"
        )
    if id_count < stay_count:
        raise InputError(f"data.path: two admissions in {data.path} have one visit id; make the ids unique")
    columns = {"discharged": "discharged", "timed": "timed", "died": _DIED_SQL}
    return columns | ({tables.DEATH_DATE_COLUMN: "death_time"} if later_death_count else {})


def _read_codes(connection: sql_reader.Connection, query: str, sample_count: int) -> list[CodeColumns]:
    codes = connection.sql("SELECT role, target, description FROM codes ORDER BY code_index").fetchall()
    sample_indices, code_indices = (
        column.to_numpy().astype(np.int32) for column in connection.sql(query).to_arrow_table().columns
    )
    kinds = np.array(["medications" if role == "prescription" else role for role, _, _ in codes])
    code_columns = []
    for kind in tables.CODE_KINDS:
        is_kind = (kinds == kind)[code_indices]
        events = CodeEvents(
            sample_indices[is_kind], np.zeros(is_kind.sum(), np.uint8), code_indices[is_kind], []
        )
        titled_codes = [(target, title) if target else None for _, target, title in codes]
        code_columns.append(group_by_stay(events, titled_codes, sample_count))
    return code_columns


def read(data: DataConfig) -> pa.Table:
    with open_dataset(data) as connection:
        if data.labels:
            columns = {"discharged": "NULL::TIMESTAMP", "timed": "true", "died": "NULL::BOOLEAN"}
            columns |= {tables.PREDICTION_TIME_COLUMN: "prediction_time"} | create_label_samples(
                connection, data
            )
        else:
            columns = _create_admission_samples(connection, data)
        columns |= _ADMISSION_COLUMNS
        selection = ", ".join(f"{sql} AS {quote_identifier(name)}" for name, sql in columns.items())
        stays = connection.sql(_SCALAR_SQL.format(columns=selection)).to_arrow_table()
        stays = stays.drop_columns(
            [name for name in _ADMISSION_COLUMNS if stays[name].null_count == len(stays)]
        )
        subject_ids = pd.Index(stays["patient_id"].to_numpy())
        subject_columns = read_static_columns(connection, subject_ids) | read_split_column(
            connection, data, subject_ids
        )
        for name, values in subject_columns.items():
            if name not in stays.column_names:
                stays = stays.append_column(name, values)
        code_columns = _read_codes(
            connection, _SAMPLE_CODES_SQL if data.labels else _STAY_CODES_SQL, len(stays)
        )
    # The paper's models see only age, sex and codes.
    unused_features = tables.list_feature_columns(stays.column_names) if data.rules == "paper" else []
    return append_code_columns(stays.drop_columns(unused_features), code_columns)
