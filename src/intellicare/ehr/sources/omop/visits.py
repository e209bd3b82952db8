"""OMOP's people, visits and deaths, and the visits that are hospital stays."""

from pathlib import Path

import pyarrow as pa

from intellicare import tables
from intellicare.ehr.sources.omop.codes import OmopConcept
from intellicare.ehr.sources.omop.vocabulary import read_inpatient_concept_ids
from intellicare.errors import InputError
from intellicare.io import sql_reader
from intellicare.io.sql_reader import INTEGER, TEXT, TIMESTAMP
from intellicare.terminology.death_codes import OMOP_DEATH_CONCEPT_IDS, parse_disposition
from intellicare.terminology.omop_concepts import (
    ADMISSION_SOURCE_VISITS,
    GENDER_CONCEPT_IDS,
    INPATIENT_VISITS,
    STILL_PATIENT,
)

_OPTIONAL_PERSON_COLUMNS = {
    "month_of_birth": INTEGER,
    "day_of_birth": INTEGER,
    "birth_datetime": TIMESTAMP,
    "gender_source_value": TEXT,
    "race_source_value": TEXT,
}
_OPTIONAL_VISIT_COLUMNS = {
    "visit_start_datetime": TIMESTAMP,
    "visit_end_datetime": TIMESTAMP,
    "visit_type_concept_id": INTEGER,
    "care_site_id": INTEGER,
    # column names of version 5.3, then of version 5.4
    "admitting_source_concept_id": INTEGER,
    "admitting_source_value": TEXT,
    "discharge_to_concept_id": INTEGER,
    "discharge_to_source_value": TEXT,
    "admitted_from_concept_id": INTEGER,
    "admitted_from_source_value": TEXT,
    "discharged_to_concept_id": INTEGER,
    "discharged_to_source_value": TEXT,
}

_ADMISSIONS_SQL = f"""
CREATE TABLE admissions AS
SELECT rowid AS row, person_id, care_site_id, visit_occurrence_id AS visit_id,
    coalesce(visit_start_datetime, visit_start_date) AS admitted,
    coalesce(visit_end_datetime, visit_end_date) AS discharged,
    -- Sites that have only dates fill the times with midnight.
    coalesce(admitted::TIME <> '00:00' OR discharged::TIME <> '00:00', false)
        AND visit_start_datetime IS NOT NULL AND (visit_end_datetime IS NULL) = (discharged IS NULL) AS timed,
    coalesce(discharged_to_concept_id, discharge_to_concept_id) AS destination,
    coalesce(trim(coalesce(discharged_to_source_value, discharge_to_source_value)), '') AS destination_text,
    coalesce({STILL_PATIENT} IN (visit_type_concept_id, destination), false) AS is_unfinished
FROM visit_occurrence
WHERE visit_concept_id IN (SELECT * FROM inpatient) OR visit_concept_id IN {ADMISSION_SOURCE_VISITS} AND (
    coalesce(admitted_from_concept_id, admitting_source_concept_id) <> 0
    OR trim(coalesce(admitted_from_source_value, admitting_source_value)) <> ''
)
"""

# The latest of a person's death records is used. A time of midnight means that only the date is known.
_DEATHS_SQL = """
CREATE TABLE deaths AS
SELECT person_id, max(coalesce(death_date, death_datetime)::DATE) AS death_day,
    max(death_datetime) FILTER (death_datetime::TIME <> '00:00') AS death_time
FROM death GROUP BY person_id
"""

# A death is assigned to the last stay that spans it, and to any organ-donor account that opens after it. With
# no death table, only the discharge destination is used. Concept 0 means home but also an unmapped code, so
# `died` is null for concept 0 with an unrecognized source value. It is also null for another concept with a
# source value that means death, which is a contradiction.
_STAYS_SQL = f"""
WITH linked AS (
    SELECT *, admitted::DATE > death_day OR (timed AND admitted > death_time) IS TRUE AS is_after_death
    FROM admissions LEFT JOIN deaths USING (person_id)
), fatal_stays AS (
    SELECT arg_max(visit_id, (admitted, discharged, visit_id)) AS visit_id FROM linked
    WHERE death_day BETWEEN admitted::DATE AND discharged::DATE AND NOT is_after_death
    GROUP BY person_id
)
SELECT person_id AS patient_id, visit_id,
    year(admitted) - coalesce(year_of_birth, year(birth_datetime)) - (
        100 * month(admitted) + day(admitted) < 100 * coalesce(month_of_birth, month(birth_datetime), 0)
            + coalesce(day_of_birth, day(birth_datetime), 0)
    )::INT AS age,
    CASE gender_concept_id WHEN {GENDER_CONCEPT_IDS["male"]} THEN 'male'
        WHEN {GENDER_CONCEPT_IDS["female"]} THEN 'female'
        ELSE {sql_reader.build_sex_sql("gender_source_value")} END AS sex,
    admitted, if(is_unfinished, NULL, discharged) AS discharged, timed,
    CASE WHEN is_after_death OR visit_id IN (SELECT * FROM fatal_stays)
            OR list_contains($death_concept_ids::BIGINT[], destination)
            OR coalesce(destination, 0) = 0 AND list_contains($death_texts::VARCHAR[], destination_text)
            THEN true
        WHEN is_unfinished OR list_contains($death_texts::VARCHAR[], destination_text) THEN NULL
        WHEN $has_death_table OR destination <> 0 THEN false
        WHEN destination = 0 AND list_contains($survival_texts::VARCHAR[], destination_text)
            THEN false END AS died,
    NULL::DOUBLE AS los_days, nullif(trim(race_source_value), '') AS "{tables.ATTRIBUTE_PREFIX}race",
    care_site_id::VARCHAR AS "{tables.ATTRIBUTE_PREFIX}care_site",
    death_day::TIMESTAMP AS "{tables.DEATH_DATE_COLUMN}"
FROM linked JOIN person USING (person_id) ORDER BY row
"""

# Sites that have only dates fill the times with midnight, so such a row is known when its day ends.
VISIT_ENDS_SQL = """
CREATE MACRO end_of_day(day) AS day::DATE + INTERVAL 1 DAY - INTERVAL 1 MICROSECOND;
CREATE MACRO get_known_time(day, instant) AS
    if(instant::TIME <> '00:00', instant, end_of_day(coalesce(instant, day)));
CREATE VIEW visit_ends AS
SELECT visit_occurrence_id, person_id AS visit_person_id,
    visit_occurrence_id IN (SELECT visit_id FROM admissions) AS is_stay,
    get_known_time(coalesce(visit_end_date, visit_start_date), visit_end_datetime) AS visit_end
FROM visit_occurrence;
CREATE VIEW stay_periods AS
SELECT person_id AS patient_id, list({
    first_day: admitted::DATE,
    discharged: if(
        is_unfinished OR discharged IS NULL, 'infinity', if(timed, discharged, end_of_day(discharged))
    )
}) AS periods FROM admissions GROUP BY person_id;
-- A billing row that is dated during a stay is known at its discharge, whichever visit it names.
CREATE MACRO get_billing_time(known_time, periods) AS greatest(known_time, list_max(
    [period.discharged FOR period IN periods IF period.first_day <= known_time::DATE]
))
"""


def load_visits(connection: sql_reader.Connection, files: dict[str, Path]) -> None:
    """Create the tables `person`, `visit_occurrence`, `admissions` and `deaths`."""
    required_columns = dict.fromkeys(("person_id", "gender_concept_id", "year_of_birth"), INTEGER)
    sql_reader.SqlTable(connection, files["person"], required_columns, _OPTIONAL_PERSON_COLUMNS).load(
        "person", key="person_id"
    )
    required_columns = dict.fromkeys(("visit_occurrence_id", "person_id", "visit_concept_id"), INTEGER)
    required_columns |= {"visit_start_date": TIMESTAMP, "visit_end_date": TIMESTAMP}
    visits = sql_reader.SqlTable(
        connection, files["visit_occurrence"], required_columns, _OPTIONAL_VISIT_COLUMNS
    )
    visits.load("visit_occurrence", key="visit_occurrence_id", non_null_columns=("person_id",))
    if "death" in files:
        columns = {"person_id": INTEGER, "death_date": TIMESTAMP}
        sql_reader.SqlTable(connection, files["death"], columns, {"death_datetime": TIMESTAMP}).load("death")
    else:
        connection.execute("CREATE TABLE death (person_id BIGINT, death_date DATE, death_datetime DATE)")

    concept_ids = read_inpatient_concept_ids(connection, files.get("concept_ancestor"))
    connection.register("inpatient", pa.table({"concept": concept_ids}))
    connection.execute(_ADMISSIONS_SQL)
    visits.reject_rows("SELECT row FROM admissions WHERE admitted IS NULL", "visit_start_date is empty")
    visits.reject_rows(
        "SELECT row FROM admissions ANTI JOIN person USING (person_id)",
        f"person_id is not in {files['person'].name}",
    )
    connection.execute(_DEATHS_SQL)
    visits.reject_rows(
        "SELECT row FROM admissions JOIN deaths USING (person_id) WHERE admitted::DATE > death_day + 1",
        "visit_start_date is more than 1 day after the patient's death_date in the death table",
    )
    if not connection.sql("FROM admissions LIMIT 1").fetchall():
        raise InputError(
            f"{visits.file} has no hospital admission; "
            f"their visit_concept_id must be one of {', '.join(map(str, INPATIENT_VISITS))}"
        )


def list_destinations(connection: sql_reader.Connection) -> list[tuple[int | None, str]]:
    """Return the distinct concept ids and source values of the stays' discharge destinations."""
    return connection.sql("SELECT DISTINCT destination, destination_text FROM admissions").fetchall()


def select_stays(
    connection: sql_reader.Connection, concepts: dict[int, OmopConcept], *, has_death_table: bool
) -> pa.Table:
    """Return the scalar columns of STAYS, in the order of `admissions.row`."""
    destinations = list_destinations(connection)
    named_ids = [
        concept_id
        for concept_id, _ in destinations
        if concept_id in concepts and parse_disposition(concepts[concept_id].name or "")
    ]
    parameters = {
        "has_death_table": has_death_table,
        "death_concept_ids": [*OMOP_DEATH_CONCEPT_IDS, *named_ids],
        "death_texts": [text for _, text in destinations if parse_disposition(text)],
        "survival_texts": ["", *(text for _, text in destinations if parse_disposition(text) is False)],
    }
    stays = connection.sql(_STAYS_SQL, params=parameters).to_arrow_table()
    return stays if has_death_table else stays.drop_columns(tables.DEATH_DATE_COLUMN)
