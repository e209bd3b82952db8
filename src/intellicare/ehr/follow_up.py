"""Follow-up limits of a source: its end date, recording gaps and filtered-out admissions."""

import datetime

import numpy as np
import pyarrow as pa

from intellicare.errors import InputError
from intellicare.io import sql_reader

# MIMIC shifts each patient's dates by a different offset into the years from 2100 on.
_FIRST_SHIFTED_DATE = np.datetime64("2100-01-01")
_OUTLIER_FRACTION = 0.01
# An interval with no admission ends follow-up if the mean admission rate predicts more than this many.
_MAX_EXPECTED_ADMISSIONS = 10
# A gap of _GAP_DAYS is significant if _MIN_ACTIVE_DAYS of the preceding _GAP_DAYS had an admission.
_GAP_DAYS, _MIN_ACTIVE_DAYS = 30, 15
_MISSING_VISITS_KEY = b"missing_visits_error"


def _sort_dates(timestamps: pa.ChunkedArray) -> np.ndarray:
    return np.sort(timestamps.drop_null().to_numpy().astype("datetime64[D]"))


def infer_end_date(stays: pa.Table) -> datetime.date | None:
    """Return the last date on which `stays` could record an admission; None for shifted or absent dates.

    That is the last date in the data, unless admissions stop well before it. They do in an extract selected
    by admission date, whose discharges continue, and where the last date is a placeholder or a typo.
    """
    admissions, discharges = _sort_dates(stays["admitted"]), _sort_dates(stays["discharged"])
    if not len(admissions) or admissions[len(admissions) // 2] >= _FIRST_SHIFTED_DATE:
        return None
    outlier_count = int(len(admissions) * _OUTLIER_FRACTION)
    last_inlier = len(admissions) - 1 - outlier_count
    span_days = (admissions[last_inlier] - admissions[outlier_count]).astype(int) + 1
    daily_rate = (last_inlier - outlier_count) / span_days
    candidates = np.append(admissions[last_inlier:], max([admissions[-1], *discharges[-1:]]))
    empty_days = np.diff(candidates).astype(int) - 1
    gaps = np.flatnonzero(empty_days * daily_rate > _MAX_EXPECTED_ADMISSIONS)
    return candidates[gaps[0] if len(gaps) else -1].item()


def find_recording_gaps(stays: pa.Table) -> list[tuple[datetime.date, datetime.date]]:
    """Return the admission dates before and after each interval in which recording was interrupted."""
    dates = np.unique(_sort_dates(stays["admitted"]))
    window = np.timedelta64(_GAP_DAYS, "D")
    active_day_counts = np.arange(1, len(dates) + 1) - np.searchsorted(dates, dates - window, "right")
    is_gap = (np.diff(dates) > window) & (active_day_counts[:-1] >= _MIN_ACTIVE_DAYS)
    return [(dates[index].item(), dates[index + 1].item()) for index in np.flatnonzero(is_gap)]


def detect_missing_visits(
    diagnoses: sql_reader.SqlTable,
    visit_table: str,
    patient_column: str,
    visit_column: str,
    max_fraction: float = 0,
) -> dict[bytes, str]:
    """Return schema metadata that marks STAYS as unfit for labels if `visit_table` was filtered by visit.

    The evidence is visits that `diagnoses` has and the loaded `visit_table` lacks, for patients whom both
    have. Up to `max_fraction` of the visit count is tolerated. Removing whole patients changes no label.
    """
    [(missing_count, visit_count)] = diagnoses.fetch(f"""
        SELECT count(DISTINCT {visit_column}), (SELECT count(*) FROM {visit_table}) FROM {diagnoses.sql}
        ANTI JOIN {visit_table} USING ({visit_column}) SEMI JOIN {visit_table} USING ({patient_column})
        WHERE {visit_column} <> 0
    """)
    if missing_count <= max_fraction * visit_count:
        return {}
    return {
        _MISSING_VISITS_KEY: f"{diagnoses.file} has {visit_column} values that the {visit_table} table "
        "lacks, for patients that it has. Missing stays make readmission and mortality labels wrong; "
        f"use the complete {visit_table} table, and select a cohort with data.visit_ids"
    }


def require_complete_visits(stays: pa.Table) -> None:
    """Raise the InputError that `detect_missing_visits` recorded. Scoring needs no labels and skips this."""
    if message := (stays.schema.metadata or {}).get(_MISSING_VISITS_KEY):
        raise InputError(message.decode())
