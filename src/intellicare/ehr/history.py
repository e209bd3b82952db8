"""What a sample knows of the patient's earlier stays: their codes, events and summary predictors."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from intellicare.ehr import grouping, ragged
from intellicare.ehr.events.codes import EventCode
from intellicare.ehr.events.layout import DAY
from intellicare.ehr.prediction_times import EpisodeTimes, to_mask, to_microseconds
from intellicare.tables import CODE_KINDS, FEATURE_PREFIX
from intellicare.terminology.code_maps import CodeMaps

_MAX_CHUNK_CODES = 2_000_000


def build_prior_stay_features(episodes: pa.Table, times: EpisodeTimes) -> dict[str, pa.Array]:
    """Return the predictor columns of every episode. They are null for a patient with an undated stay."""
    starts, stops = times.earlier_start, times.earlier_stop
    last_year_starts = ragged.find_insertion_indices(
        times.codes_known, starts, stops, times.admitted - 365 * DAY
    )
    last = pa.array(stops - 1, mask=starts == stops)
    last_discharges = episodes["discharged"].take(last)
    gap_days = np.maximum(times.admitted - to_microseconds(last_discharges), 0) / DAY
    columns = {
        "prior_stays": stops - starts,
        "prior_stays_last_year": stops - last_year_starts,
        "days_since_last_discharge": np.where(to_mask(last_discharges.is_valid()), gap_days, np.nan),
        "last_stay_days": episodes["los_days"].take(last).to_numpy(),
    }
    is_dated = to_mask(episodes["is_dated"])
    return {
        FEATURE_PREFIX + name: pa.array(np.where(is_dated, values, np.nan), from_pandas=True)
        for name, values in columns.items()
    }


def merge_earlier_codes(codes: grouping.EpisodeCodes, times: EpisodeTimes) -> grouping.EpisodeCodes:
    """Return, for each episode, the distinct codes of the earlier episodes that it sees, latest first."""
    offsets, code_indices = codes.indices.offsets.to_numpy(), grouping.index_codes(codes.pairs)
    starts, stops = times.earlier_start, times.earlier_stop
    chunks = [codes.indices[:0]]
    weights = offsets[stops] - offsets[starts] + stops - starts
    for part in ragged.iterate_weighted_slices(weights, _MAX_CHUNK_CODES):
        lists = codes.indices.take(-ragged.expand_ranges(1 - stops[part], 1 - starts[part]))
        merged = ragged.concatenate_lists(lists, np.append(0, np.cumsum(stops[part] - starts[part])))
        chunks.append(ragged.deduplicate_lists(merged, code_indices))
    return grouping.EpisodeCodes(pa.concat_arrays(chunks), codes.pairs)


def iterate_history_events(
    episodes: pa.Table,
    times: EpisodeTimes,
    samples: np.ndarray,
    episode_codes: list[grouping.EpisodeCodes],
    maps: CodeMaps,
) -> Iterator[tuple[list[EventCode], np.ndarray, np.ndarray, np.ndarray]]:
    """Yield (codes, episodes, indices into codes, values) for the earlier stays that `samples` see."""
    starts, stops = (
        np.bincount(bounds[samples], minlength=len(episodes))
        for bounds in (times.earlier_start, times.earlier_stop)
    )
    earlier = np.flatnonzero(np.cumsum(starts - stops))
    if not len(earlier):
        return
    stay_code = EventCode("history:stay", "Earlier stay", "days", "history")
    yield [stay_code], earlier, np.zeros(len(earlier), np.int32), episodes["los_days"].to_numpy()[earlier]
    for kind, codes in zip(CODE_KINDS, episode_codes, strict=True):
        lists, groups = grouping.list_groups(codes, earlier, maps)
        group_codes = [
            EventCode(f"history:{kind}:{group}", maps.get_group_title(group), "", "history")
            for group in groups
        ]
        indices = lists.flatten().to_numpy()
        yield (
            group_codes,
            np.repeat(earlier, ragged.get_lengths(lists)),
            indices,
            np.full(len(indices), np.nan, np.float32),
        )
