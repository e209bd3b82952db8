"""The timed events of the `meds` source. Deaths, discharges and DRGs are never among them."""

from collections.abc import Iterator

import pyarrow as pa

from intellicare.ehr.config import DataConfig
from intellicare.ehr.sources.meds.dataset import open_dataset
from intellicare.tables import EVENTS
from intellicare.terminology.death_codes import is_death_code

BATCH_ROWS = 500_000
MAX_TEXT_LENGTH = 100  # a longer text_value is a note or a comment, not a result

# A label's prediction time admits every earlier event, so events then belong to no visit.
_MEASUREMENTS_SQL = """
SELECT subject_id AS patient_id, if({has_labels}, NULL, visit_key) AS visit_id, time,
    NOT is_date_only AS timed, NULL::DOUBLE AS hours, code,
    coalesce(if(isfinite(numeric_value), numeric_value, NULL), if(
        regexp_full_match(text_value, '\\s*-?\\d{{1,15}}(\\.\\d+)?\\s*'), TRY_CAST(text_value AS DOUBLE), NULL
    )) AS value,
    if(value IS NULL AND length(text_value) <= {max_length}, nullif(trim(text_value, ' _'), ''), NULL)
        AS text, unit, description
FROM events JOIN codes USING (code)
WHERE time IS NOT NULL AND (role IN ('measurement', 'prescription') OR {has_labels} AND role = 'admission')
"""
# Without labels, a stay's diagnoses and procedures are in its code lists instead.
_BILLING_SQL = """
SELECT subject_id AS patient_id, NULL::VARCHAR AS visit_id, known_time AS time, true AS timed,
    NULL::DOUBLE AS hours, code, NULL::DOUBLE AS value, NULL::VARCHAR AS text, NULL::VARCHAR AS unit,
    description
FROM billing JOIN codes USING (code_index)
WHERE billing.role != 'prescription' AND ({has_labels} OR stay IS NULL)
    AND NOT list_contains($death_codes::VARCHAR[], coalesce(target, ''))
"""


def read_events(data: DataConfig) -> Iterator[pa.RecordBatch]:
    if not data.measurements:
        return
    with open_dataset(data) as connection:
        targets = connection.sql("SELECT DISTINCT target FROM codes WHERE target IS NOT NULL").fetchall()
        death_codes = [target for (target,) in targets if is_death_code(target)]
        for template, parameters in ((_MEASUREMENTS_SQL, None), (_BILLING_SQL, {"death_codes": death_codes})):
            query = template.format(has_labels=bool(data.labels), max_length=MAX_TEXT_LENGTH)
            for batch in connection.sql(query, params=parameters).to_arrow_reader(BATCH_ROWS):
                yield batch.cast(EVENTS)
