"""Each episode's admission, end and prediction time, in microseconds since 1970.

An episode without dates is admitted at time 0. Where a time is uncertain, the choice hides events.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from intellicare.ehr.config import DataConfig
from intellicare.ehr.events.layout import DAY, HOUR, MAX_TIME, MIN_TIME
from intellicare.ehr.ragged import find_insertion_indices


class EpisodeTimes(NamedTuple):
    timeline: np.ndarray  # shared by a patient's dated episodes; an undated episode has its own
    is_dated: np.ndarray
    admitted: np.ndarray
    end: np.ndarray  # the end of the day for a discharge date; MAX_TIME if unknown
    is_end_exact: np.ndarray  # false where the length is a count of calendar days
    codes_known: np.ndarray  # when billing codes become visible to later episodes; sorted within a timeline
    prediction_time: np.ndarray  # only an upper bound where `is_open_ended`
    is_open_ended: np.ndarray  # predicted at a discharge whose time is unknown
    is_over: np.ndarray  # the stay or the patient's life may have ended by a prediction time before discharge
    history_start: np.ndarray
    earlier_start: np.ndarray  # the range of earlier episodes whose codes this one sees
    earlier_stop: np.ndarray


def to_microseconds(timestamps: pa.Array | pa.ChunkedArray, fill_value: int = 0) -> np.ndarray:
    return np.asarray(timestamps.cast(pa.int64()).fill_null(fill_value))


def to_mask(flags: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def floor_to_day(times: np.ndarray) -> np.ndarray:
    return times - times % DAY


def ceil_to_day(times: np.ndarray) -> np.ndarray:
    """Return the last microsecond of the day of each of `times`."""
    return floor_to_day(times) + (DAY - 1)


def _find_ended(
    episodes: pa.Table, is_end_exact: np.ndarray, cutoffs: np.ndarray, hours: float
) -> np.ndarray:
    length_hours = episodes["los_days"].to_numpy() * 24
    # A stay of L calendar days lasted more than L - 1 days.
    has_ended = np.where(
        is_end_exact, length_hours <= hours + 1e-9, (length_hours - 24 < hours) & (hours > 0)
    )
    death_times = to_microseconds(episodes["death_date"], MAX_TIME)
    has_died = np.where(death_times % DAY == 0, ceil_to_day(death_times), death_times) <= cutoffs
    return has_ended | (has_died & to_mask(episodes["admitted"].is_valid()))


def compute_episode_times(episodes: pa.Table, data: DataConfig) -> EpisodeTimes:
    """Return the times of `episodes`, which is `EpisodeTimeline.episodes`."""
    indices, is_dated = np.arange(len(episodes)), to_mask(episodes["admitted"].is_valid())
    patients = np.asarray(episodes["patient_id"].combine_chunks().dictionary_encode().indices)
    timeline = np.cumsum((np.diff(patients, prepend=-1) != 0) | ~is_dated) - 1
    admitted = to_microseconds(episodes["admitted"])
    admitted = np.where(to_mask(episodes["is_admission_timed"]), admitted, floor_to_day(admitted))

    length_days = episodes["los_days"].to_numpy()
    has_length = ~np.isnan(length_days)
    is_end_exact = has_length & ((is_dated & to_mask(episodes["timed"])) | (length_days % 1 != 0))
    end = admitted + np.round(np.clip(np.nan_to_num(length_days), 0, 10**6) * DAY).astype(np.int64)
    end = np.where(is_dated, to_microseconds(episodes["discharged"], MAX_TIME), end)
    has_end = np.where(is_dated, end < MAX_TIME, has_length)
    end = np.where(is_dated & ~is_end_exact, ceil_to_day(end), end)
    end = np.where(has_end, np.maximum(end, admitted), MAX_TIME)

    has_next = np.diff(timeline, append=-1) == 0
    latest_end = np.where(has_end, end, np.where(has_next, np.roll(admitted, -1) - 1, MAX_TIME))
    codes_known = pd.Series(latest_end).groupby(timeline).cummax().to_numpy()

    is_open_ended = is_over = np.zeros(len(episodes), bool)
    has_given_times = "prediction_time" in episodes.column_names
    if has_given_times:
        prediction_time = to_microseconds(episodes["prediction_time"])
    elif (hours := data.prediction_hours) is not None:
        prediction_time = admitted + round(hours * HOUR)
        is_over = _find_ended(episodes, is_end_exact, prediction_time, hours)
    else:
        prediction_time, is_open_ended = latest_end, ~has_end

    history_start = np.full(len(episodes), MIN_TIME)
    if data.history_days is not None:
        history_start = admitted - data.history_days * DAY
    # Rows with given prediction times are labels, not stays, so they are not each other's history.
    has_history = data.history_days != 0 and not has_given_times
    first_indices = np.searchsorted(timeline, timeline) if has_history else indices
    known_by = np.where(is_open_ended, admitted, prediction_time)
    earlier_stop = find_insertion_indices(codes_known, first_indices, indices, known_by + 1)
    return EpisodeTimes(
        timeline=timeline,
        is_dated=is_dated,
        admitted=admitted,
        end=end,
        is_end_exact=is_end_exact,
        codes_known=codes_known,
        prediction_time=prediction_time,
        is_open_ended=is_open_ended,
        is_over=is_over,
        history_start=history_start,
        earlier_start=find_insertion_indices(codes_known, first_indices, earlier_stop, history_start),
        earlier_stop=earlier_stop,
    )
