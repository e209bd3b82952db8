"""Sorts each patient's stays by time, merges them into episodes and derives each episode's labels."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from intellicare import tables
from intellicare.ehr.config import DataConfig, TaskDefinition
from intellicare.ehr.outcomes import LabelSql, build_label_sql
from intellicare.errors import InputError
from intellicare.io import sql_reader

MERGE_HOURS = 6
MAX_AGE = 90  # replaces every age over 89
_FOLLOW_UP_TASKS = ("mortality", "readmission")


class EpisodeTimeline(NamedTuple):
    rows: np.ndarray  # the input rows that belong to an episode, in episode order and then time order
    episode: np.ndarray  # the episode of each of `rows`
    episodes: pa.Table  # the scalar columns of VISITS, and the flags that _EPISODES_SQL selects
    labels: dict[str, pa.ChunkedArray]  # one value per episode, for each task that the data supports
    is_censored: dict[str, np.ndarray]  # by task, whether follow-up ended before the episode's outcome


# Days between two timestamps: the calendar difference unless both have a time of day.
_DAYS_MACRO_SQL = """
CREATE MACRO days_between(earlier, later, timed) AS CASE
    WHEN timed THEN date_diff('microsecond', earlier, later) / 86400e6
    ELSE date_diff('day', earlier::DATE, later::DATE) END
"""

# Databases write an open end date as a type's maximum or as any date decades after the admission.
_PLACEHOLDER_DISCHARGE_SQL = """(
    discharged::DATE IN (DATE '2079-06-06', DATE '2099-12-31') OR year(discharged) >= 2999
    OR year(discharged) >= 2038 AND year(discharged) - year(admitted) > 10
)"""

# A patient's last stay is unfinished if it has no end and no death, in a source that records discharges. In
# such a source, a los_days that reaches the end of the data with no discharge date is only the elapsed time.
# Untimed stays that start on the same date are sorted by discharge date, with a death last.
_ORDERED_STAYS_SQL = """
CREATE TABLE ordered AS
WITH cleaned AS (
    SELECT * REPLACE (if({corrected} AND {placeholder_discharge}, NULL, discharged) AS discharged) FROM stays
), without_partial_los AS (
    SELECT * REPLACE (if(
        {corrected} AND {has_discharges} AND discharged IS NULL
            AND coalesce({precomputed_death}, died) IS NOT TRUE
            AND los_days + 1 >= days_between(admitted, (SELECT max(admitted) FROM stays), false),
        NULL, los_days
    ) AS los_days) FROM cleaned
), imputed AS (
    SELECT * REPLACE (
        coalesce(discharged, admitted + to_seconds(los_days * 86400)) AS discharged,
        coalesce(timed AND (discharged IS NOT NULL OR los_days IS NULL), false) AS timed,
        coalesce({precomputed_death}, died) AS died
    ), timed AS is_admission_timed FROM without_partial_los
), ranked AS MATERIALIZED (
    SELECT *, row_number() OVER (
        ORDER BY patient_id, admitted, if(timed OR admitted IS NULL, NULL, (discharged, died)), visit_id
    ) AS sort_index
    FROM imputed
), until_death AS (
    SELECT ranked.* FROM ranked LEFT JOIN (
        SELECT patient_id, min(sort_index) AS death_index FROM ranked WHERE died GROUP BY patient_id
    ) USING (patient_id)
    WHERE NOT ({corrected} AND admitted IS NOT NULL AND coalesce(sort_index > death_index, false))
), gaps AS (
    SELECT *, days_between(
        max(greatest(admitted, discharged)) OVER earlier, admitted, timed AND lag(timed) OVER patient
    ) AS gap_days,
    {corrected} AND {has_discharges} AND discharged IS NULL AND los_days IS NULL AND died IS NOT TRUE
        AND (admitted IS NOT NULL OR NOT {has_admissions})
        AND (admitted IS NULL OR lead(admitted) OVER patient IS NULL) AS is_unfinished
    FROM until_death
    WINDOW patient AS (PARTITION BY patient_id ORDER BY sort_index),
        earlier AS (PARTITION BY patient_id ORDER BY sort_index {preceding_rows})
)
SELECT *, coalesce({corrected} AND gap_days < {merge_days}, false) AS is_continuation
FROM gaps
"""

# An undated stay has no position in the patient's history, so none of their stays has a known successor.
_EPISODES_SQL = """
WITH merged AS (
    SELECT episode, any_value(patient_id) AS patient_id, arg_min(visit_id, sort_index) AS visit_id,
        arg_min(age, sort_index) AS age, arg_min(sex, sort_index) AS sex, min(admitted) AS admitted,
        if(arg_max_null(discharged, sort_index) IS NULL, NULL, max(discharged)) AS discharged,
        bool_and(timed) AS timed, if(count(*) = 1, any_value(los_days), NULL) AS precomputed_los_days,
        bool_or(is_unfinished) AS is_unfinished, min(death_date) AS recorded_death,
        max(follow_up_end) AS follow_up_end, arg_min(is_admission_timed, sort_index) AS is_admission_timed,
        bool_or(died) OR arg_max_null(if(is_unfinished, NULL, died), sort_index) AS died {merged_labels}
    FROM ordered JOIN membership USING (row) GROUP BY episode
), linked AS (
    SELECT *, coalesce(precomputed_los_days, days_between(admitted, discharged, timed)) AS length_days,
        days_between(min(admitted) OVER history, admitted, bool_and(timed) OVER history) AS day,
        bool_and(admitted IS NOT NULL) OVER (PARTITION BY patient_id) AS is_dated,
        min(recorded_death) OVER (PARTITION BY patient_id) AS death_date,
        min(if(died, discharged, NULL)) OVER (PARTITION BY patient_id) AS hospital_death,
        lead(episode) OVER patient IS NOT NULL AS has_next,
        lead(died) OVER patient AS dies_next,
        lead(is_unfinished, 1, false) OVER patient AS is_next_unfinished,
        days_between(discharged, lead(admitted) OVER patient, timed AND lead(timed) OVER patient)
            AS days_to_next_admission
    FROM merged
    WINDOW patient AS (PARTITION BY patient_id ORDER BY episode),
        history AS (PARTITION BY patient_id ORDER BY episode ROWS UNBOUNDED PRECEDING)
)
SELECT patient_id, visit_id, day, sex,
    if(age >= {max_age}, {max_age}, floor(age)) AS age,
    if(length_days < 0, 0, length_days) AS los_days,
    coalesce(length_days < 0, false) AS is_reversed,
    admitted, discharged, timed, is_admission_timed, is_dated, death_date,
    is_dated AND has_next AS has_follow_up {labels}
FROM linked ORDER BY episode
"""


def _select_scalar_columns(stays: pa.Table, precomputed: dict[str, str]) -> pa.Table:
    code_columns = (*tables.CODE_KINDS, *tables.TITLE_COLUMNS)
    columns = {name: stays[name] for name in tables.STAYS.names if name not in code_columns}
    columns |= {alias: stays[name] for name, alias in precomputed.items()}
    for name in (tables.DEATH_DATE_COLUMN, tables.FOLLOW_UP_END_COLUMN):
        values = stays[name] if name in stays.column_names else pa.nulls(len(stays), pa.timestamp("us"))
        if not pa.types.is_timestamp(values.type):
            raise InputError(f"the column {name.removeprefix(tables.ATTRIBUTE_PREFIX)} must hold dates")
        columns[name.removeprefix(tables.ATTRIBUTE_PREFIX)] = values
    if tables.PREDICTION_TIME_COLUMN in stays.column_names:
        prediction_times = stays[tables.PREDICTION_TIME_COLUMN]
        if not pa.types.is_timestamp(prediction_times.type) or prediction_times.null_count:
            raise InputError("the column prediction_time must hold a date and time for every sample")
        columns["timed"] = pc.or_kleene(stays["timed"], stays["admitted"].is_null())
        columns["admitted"] = pc.coalesce(stays["admitted"], prediction_times)
    return pa.table(columns | {"row": np.arange(len(stays))})


def _format_label_columns(labels: Mapping[str, LabelSql]) -> str:
    return "".join(
        f", if(is_unfinished OR ({label.is_censored}), NULL, {label.value})::TINYINT AS label_{index}"
        f", (({label.is_incomplete}) OR ({label.is_censored}) AND died IS NOT TRUE) IS TRUE"
        f" AS censored_{index}"
        for index, label in enumerate(labels.values())
    )


def build_timeline(
    stays: pa.Table, data: DataConfig, definitions: Mapping[str, TaskDefinition]
) -> EpisodeTimeline:
    """Return the episodes of `stays`. Rows with a given prediction time are neither merged nor relabelled."""
    has_given_times = tables.PREDICTION_TIME_COLUMN in stays.column_names
    # Precomputed label columns get generated names, which cannot collide with aliases in the queries.
    precomputed = {
        name: f"precomputed_{index}"
        for index, name in enumerate(tables.list_label_columns(stays.column_names))
    }
    death_column = precomputed.get("hospital_mortality")
    # A merged episode takes the maximum label of its stays, but follow-up labels from its last stay.
    follow_up_tasks = [
        *_FOLLOW_UP_TASKS,
        *(name for name, task in definitions.items() if task.outcome != "death"),
    ]
    label_aggregates = [
        f", arg_max_null({column}, sort_index) AS {column}"
        if name in follow_up_tasks
        else f", max({column}) AS {column}"
        for name, column in precomputed.items()
    ]
    labels = build_label_sql(stays, data, definitions, precomputed)

    with sql_reader.connect() as connection:
        connection.register("stays", _select_scalar_columns(stays, precomputed))
        connection.execute(_DAYS_MACRO_SQL)
        connection.execute(
            _ORDERED_STAYS_SQL.format(
                corrected=data.rules == "corrected" and not has_given_times,
                preceding_rows="ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING",
                placeholder_discharge=_PLACEHOLDER_DISCHARGE_SQL,
                has_admissions=stays["admitted"].null_count < len(stays),
                has_discharges=stays["discharged"].null_count < len(stays),
                merge_days=MERGE_HOURS / 24,
                precomputed_death=f"{death_column} = 1" if death_column else "NULL",
            )
        )
        order = connection.sql("SELECT row, is_continuation FROM ordered ORDER BY sort_index").fetchnumpy()
        rows, episode_indices = np.asarray(order["row"]), np.cumsum(~np.asarray(order["is_continuation"])) - 1
        connection.register("membership", pa.table({"row": rows, "episode": episode_indices}))
        query = _EPISODES_SQL.format(
            merged_labels="".join(label_aggregates), labels=_format_label_columns(labels), max_age=MAX_AGE
        )
        episodes = connection.sql(query).to_arrow_table()

    if has_given_times:
        episodes = episodes.append_column("prediction_time", stays[tables.PREDICTION_TIME_COLUMN].take(rows))
    # If no patient has a second episode, the data has no follow-up, so no follow-up label is derived.
    has_follow_up = episodes["has_follow_up"].to_numpy().any()
    indices = {
        name: index
        for index, name in enumerate(labels)
        if name in precomputed
        or (
            episodes[f"label_{index}"].null_count < len(episodes)
            and (has_follow_up or name not in follow_up_tasks)
        )
    }
    return EpisodeTimeline(
        rows,
        episode_indices,
        episodes,
        {name: episodes[f"label_{index}"] for name, index in indices.items()},
        {name: episodes[f"censored_{index}"].to_numpy() for name, index in indices.items()},
    )
