"""Timed measurements of the synthetic source.

They use a random stream of their own, so they change no stay, code or label. A value depends on the stay's
severity and, as a planted signal, on its length and on the patient's later outcomes.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from intellicare.ehr.config import DataConfig
from intellicare.ehr.sources.synthetic.generator import SyntheticStays, iterate_blocks
from intellicare.tables import EVENTS

_MAX_HOURS = 14 * 24  # of measurement in one stay


class Measurement(NamedTuple):
    description: str
    unit: str
    median: float
    log_std: float  # of the stay-level noise
    interval_hours: float
    # In units of `log_std`: severity, death in this stay, in the next, readmission in 30 days, log length.
    effects: tuple[float, float, float, float, float]


MEASUREMENTS = {
    "heart_rate": Measurement("Heart rate", "/min", 82, 0.08, 12, (0.7, 0.9, 0, 0, 0.5)),
    "systolic_bp": Measurement("Systolic blood pressure", "mmHg", 124, 0.07, 12, (-0.6, -0.9, 0, 0, 0)),
    "temperature": Measurement("Temperature", "°C", 37, 0.008, 12, (0.3, 0, 0, 0, 1.6)),
    "lactate": Measurement("Lactate", "mmol/L", 1.4, 0.25, 36, (0.6, 1.6, 0, 0, 0)),
    "creatinine": Measurement("Creatinine", "mg/dL", 1.0, 0.22, 24, (0.4, 0.3, 1.2, 0.4, 0)),
    "albumin": Measurement("Albumin", "g/dL", 3.8, 0.08, 48, (-0.3, 0, -1.4, 0, -0.5)),
    "hemoglobin": Measurement("Hemoglobin", "g/dL", 12.8, 0.08, 24, (-0.2, 0, 0, -1.3, 0)),
    "sodium": Measurement("Sodium", "mmol/L", 139, 0.015, 24, (0, 0, 0, -0.9, 0)),
    "wbc": Measurement("White blood cells", "K/uL", 8.5, 0.16, 24, (0.3, 0, 0, 0, 2.2)),
}


def _compute_factors(stays: SyntheticStays, length_hours: np.ndarray) -> np.ndarray:
    """Return the [stays, 5] factors that `Measurement.effects` weights."""
    has_next = np.diff(stays.patient, append=-1) == 0
    is_readmitted = has_next & (np.roll(stays.admitted, -1) - stays.discharged < np.timedelta64(30, "D"))
    dies_next = has_next & np.roll(stays.died, -1)
    return np.column_stack([stays.severity, stays.died, dies_next, is_readmitted, np.log(length_hours / 108)])


def read_events(data: DataConfig) -> Iterator[pa.RecordBatch]:
    if not data.measurements:
        return
    rng = np.random.default_rng([0, 1])
    for stays, source_tables in iterate_blocks(data.synthetic_stays):
        visit_ids = pa.array(source_tables["ADMISSIONS"]["hadm_id"]).cast(pa.string())
        length_hours = (stays.discharged - stays.admitted) / np.timedelta64(1, "h")
        factors = _compute_factors(stays, length_hours)
        for code, measurement in MEASUREMENTS.items():
            levels = factors @ measurement.effects + rng.standard_normal(len(factors))
            slot_count = int(_MAX_HOURS / measurement.interval_hours)
            # The first result comes within six hours, and one in ten is missing.
            hours = np.arange(slot_count) * measurement.interval_hours + rng.uniform(0, 6, (len(factors), 1))
            stay_indices, slots = np.nonzero(
                (hours < length_hours[:, None]) & (rng.random(hours.shape) < 0.9)
            )
            scores = levels[stay_indices] + 0.5 * rng.standard_normal(len(slots))
            columns = {
                "visit_id": visit_ids.take(stay_indices),
                "time": stays.admitted[stay_indices].astype("datetime64[us]")
                + (hours[stay_indices, slots] * 60).astype("timedelta64[m]"),
                "value": np.round(measurement.median * np.exp(measurement.log_std * scores), 2),
            }
            constants = {"timed": True, "code": code} | measurement._asdict()
            yield pa.record_batch(
                [
                    columns[field.name]
                    if field.name in columns
                    else pa.repeat(pa.scalar(constants.get(field.name), field.type), len(slots))
                    for field in EVENTS
                ],
                schema=EVENTS,
            )
