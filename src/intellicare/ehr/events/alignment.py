"""Assignment of source events to timelines, episodes and times."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from intellicare.ehr.config import MAX_DAYS
from intellicare.ehr.events.id_index import IdIndex
from intellicare.ehr.events.layout import DAY, HOUR, NO_EPISODE
from intellicare.ehr.prediction_times import ceil_to_day, floor_to_day, to_mask, to_microseconds
from intellicare.ehr.selection import EpisodeSelection
from intellicare.errors import InputError


class AlignedEvents(NamedTuple):
    timeline: np.ndarray  # -1 for an event that is dropped
    episode: np.ndarray
    time: np.ndarray


class EventAligner:
    """Looks up events' ids among the stays. Each lookup array has a last entry for index -1, no match."""

    def __init__(self, selection: EpisodeSelection, dropped_counts: Counter[str]) -> None:
        stays, times = selection.stays, selection.times
        rows, episodes = selection.timeline.rows, selection.timeline.episode
        self._dropped_counts = dropped_counts
        is_text = selection.data.source == "table"
        self._visit_ids = IdIndex("visit_id", stays["visit_id"].to_numpy(), is_text=is_text)
        stay_patients, patient_ids = pd.factorize(stays["patient_id"].to_numpy())
        self._patient_ids = IdIndex("patient_id", patient_ids, is_text=is_text)
        self._has_single_stays = len(patient_ids) == len(stays)  # then a patient's index is their stay's

        self._stay_patient = np.append(stay_patients, -1)
        self._stay_episode, self._stay_timeline = np.full((2, len(stays) + 1), NO_EPISODE)
        self._stay_episode[rows], self._stay_timeline[rows] = episodes, times.timeline[episodes]
        self._is_stay_dated = np.append(to_mask(stays["admitted"].is_valid()), False)
        dated_rows = rows[times.is_dated[episodes]]
        self._patient_timeline = np.full(len(patient_ids) + 1, -1)
        self._patient_timeline[stay_patients[dated_rows]] = self._stay_timeline[dated_rows]

        # `hours` count from the admission. If that is only a date, they count from the end of the day, so
        # that no event is too early, unless the prediction time also counts from the start of that day.
        admitted = to_microseconds(stays["admitted"])
        is_date = self._is_stay_dated[:-1] & ~to_mask(stays["timed"])
        shares_origin = np.zeros(len(stays), bool)
        is_relative = (times.is_end_exact if selection.is_at_discharge else ~times.is_open_ended)[episodes]
        shares_origin[rows] = is_relative & (np.diff(episodes, prepend=-1) > 0)
        origins = np.where(is_date, floor_to_day(admitted) + np.where(shares_origin, 0, DAY - 1), admitted)
        self._stay_origin = np.append(origins, 0)
        if selection.has_given_times:
            self._is_stay_dated[:-1] = True
            self._stay_episode[:] = NO_EPISODE  # label rows of one stay share its events

    def align(self, batch: pa.RecordBatch) -> AlignedEvents:
        stays = self._visit_ids.find_indices(batch["visit_id"])
        patients = self._patient_ids.find_indices(batch["patient_id"])
        hours = batch["hours"].to_numpy(zero_copy_only=False)
        has_time, has_hours = to_mask(batch["time"].is_valid()), np.abs(hours) <= 24 * MAX_DAYS
        lacks_visit = has_hours & ~has_time & (patients >= 0) & to_mask(batch["visit_id"].is_null())
        if lacks_visit.any():
            if not self._has_single_stays:
                raise InputError(
                    "data.events: hours count from a stay's admission, and some patients have several stays; "
                    "give each event a visit_id or a time"
                )
            stays = np.where(lacks_visit, patients, stays)

        has_stay = stays >= 0
        timelines = np.where(has_stay, self._stay_timeline[stays], self._patient_timeline[patients])
        uses_time = has_time & np.where(has_stay, self._is_stay_dated[stays], timelines >= 0)
        times = to_microseconds(batch["time"])
        times = np.where(to_mask(batch["timed"]), times, ceil_to_day(times))
        offsets = np.round(np.where(has_hours, hours, 0) * HOUR).astype(np.int64)
        times = np.where(uses_time, times, self._stay_origin[stays] + offsets)

        is_dropped = np.zeros(len(batch), bool)
        for reason, is_invalid in {
            "unknown_id": ~has_stay & (patients < 0),
            "other_patient": has_stay & (patients >= 0) & (patients != self._stay_patient[stays]),
            "no_time": ~uses_time & ~(has_stay & has_hours),
        }.items():
            self._dropped_counts[reason] += int((is_invalid & ~is_dropped).sum())
            is_dropped |= is_invalid
        return AlignedEvents(np.where(is_dropped, -1, timelines), self._stay_episode[stays], times)


def require_aligned_events(event_count: int, dropped_counts: Counter[str]) -> None:
    """Raise InputError if there are events and none can be assigned to a patient and a time."""
    unmatched_count = dropped_counts["unknown_id"] + dropped_counts["other_patient"]
    if event_count and unmatched_count == event_count:
        raise InputError(
            "data.events: no event's visit_id or patient_id matches a stay; check that both tables use the "
            "same ids, written in the same way (with leading zeros, say)"
        )
    if event_count and unmatched_count + dropped_counts["no_time"] == event_count:
        raise InputError(
            "data.events: no event can be compared with the prediction time; give events a time and stays an "
            "admission date, or give events a visit_id and the hours since admission"
        )
