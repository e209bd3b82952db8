"""eICU's unit stays, each with its hospital stay and its offset from that stay's first ICU admission."""

from pathlib import Path

from intellicare.io import sql_reader
from intellicare.io.sql_reader import INTEGER, NUMBER, TEXT

UNIT_ID = "patientunitstayid"

_AGE = sql_reader.SqlType(
    "if(replace({0}, ' ', '') = '>89', 90, TRY_CAST({0} AS DOUBLE))", "a number or > 89"
)
_STATUS = sql_reader.SqlType(
    "CASE lower(trim({0})) WHEN 'expired' THEN true WHEN 'alive' THEN false END", "Alive or Expired"
)
_REQUIRED_COLUMNS = {
    UNIT_ID: INTEGER,
    "patienthealthsystemstayid": INTEGER,
    "uniquepid": TEXT,
    "age": _AGE,
    "gender": TEXT,
    "hospitaladmitoffset": INTEGER,
    "hospitaldischargeoffset": INTEGER,
    "hospitaldischargestatus": _STATUS,
}
_OPTIONAL_COLUMNS = {
    **dict.fromkeys(("hospitalid", "hospitaldischargeyear", "unitvisitnumber"), INTEGER),
    **dict.fromkeys(("ethnicity", "unittype", "unitadmitsource", "hospitaladmitsource"), TEXT),
    **dict.fromkeys(("admissionheight", "admissionweight"), NUMBER),
}

# Every offset is in minutes from the admission to its own unit, so the first unit stay has the largest
# hospitaladmitoffset. unitvisitnumber only breaks ties: it is not always in time order.
_UNITS_SQL = f"""
CREATE TABLE units AS
SELECT {UNIT_ID}, patienthealthsystemstayid AS visit_id, uniquepid AS patient_id,
    first(hospitaladmitoffset) OVER stay - hospitaladmitoffset AS start_minutes,
    row_number() OVER stay = 1 AS is_first
FROM patient WINDOW stay AS (
    PARTITION BY patienthealthsystemstayid ORDER BY hospitaladmitoffset DESC, unitvisitnumber, {UNIT_ID}
)
"""


def load_units(connection: sql_reader.Connection, file: Path) -> None:
    """Create the tables `patient` and `units` from the patient table in `file`."""
    table = sql_reader.SqlTable(connection, file, _REQUIRED_COLUMNS, _OPTIONAL_COLUMNS)
    table.load(
        "patient",
        key=UNIT_ID,
        non_null_columns=("patienthealthsystemstayid", "uniquepid", "hospitaladmitoffset"),
    )
    table.reject_rows(
        "SELECT max(rowid) FROM patient GROUP BY patienthealthsystemstayid "
        "HAVING count(DISTINCT uniquepid) > 1",
        "patienthealthsystemstayid has another uniquepid in an earlier row",
    )
    connection.execute(_UNITS_SQL)
