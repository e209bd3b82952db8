"""Per-episode code lists of one kind: the union over merged stays, with titles and groups."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

import numpy as np
import pyarrow as pa

from intellicare.ehr import ragged
from intellicare.ehr.timeline import EpisodeTimeline
from intellicare.terminology.code_maps import CodeDescription, CodeMaps, MatchType
from intellicare.terminology.death_codes import is_death_code


class GroupedCodes(NamedTuple):
    codes: pa.ChunkedArray
    groups: pa.ChunkedArray
    titles: pa.ChunkedArray
    group_titles: dict[str, str]
    coverage: dict[str, float]


class EpisodeCodes(NamedTuple):
    indices: pa.ListArray  # for each episode, indices into `pairs`
    pairs: list[tuple[str, ...]]  # a code and the source's title for it, or ""


def merge_episode_codes(
    codes: pa.ChunkedArray, titles: pa.ChunkedArray, timeline: EpisodeTimeline
) -> EpisodeCodes:
    """Return each episode's distinct codes, in order of first occurrence in its stays."""
    encoder, counts, indices = ragged.DictionaryEncoder(), [], []
    for batch in pa.table({"codes": codes, "titles": titles}).to_batches(ragged.CHUNK_ROWS):
        counts.append(ragged.get_lengths(batch["codes"]))
        flat_titles = batch["titles"].flatten()
        if batch["titles"].null_count:
            has_title = np.repeat(batch["titles"].is_valid().to_numpy(zero_copy_only=False), counts[-1])
            flat_titles = flat_titles.take(pa.array(np.cumsum(has_title) - 1, mask=~has_title))
        indices.append(encoder.encode([batch["codes"].flatten(), flat_titles]))
    ordered = ragged.build_lists(ragged.concatenate_arrays(counts), ragged.concatenate_arrays(indices)).take(
        timeline.rows
    )
    concatenated = ragged.concatenate_lists(
        ordered, np.searchsorted(timeline.episode, np.arange(len(timeline.episodes) + 1))
    )
    pairs = encoder.values
    return EpisodeCodes(ragged.deduplicate_lists(concatenated, index_codes(pairs)), pairs)


def index_codes(pairs: list[tuple[str, ...]]) -> np.ndarray:
    """Return an index for each of `pairs` that is equal where the codes are equal."""
    return ragged.DictionaryEncoder().encode([pa.array([code for code, _ in pairs], pa.string())])


def clear_lists(episode_codes: EpisodeCodes, is_cleared: np.ndarray) -> EpisodeCodes:
    """Return `episode_codes` with no codes for the episodes in the mask `is_cleared`."""
    counts, items = ragged.get_lengths(episode_codes.indices), episode_codes.indices.flatten()
    lists = ragged.build_lists(counts * ~is_cleared, items.filter(np.repeat(~is_cleared, counts)))
    return EpisodeCodes(lists, episode_codes.pairs)


def drop_death_codes(episode_codes: EpisodeCodes) -> EpisodeCodes:
    """Return `episode_codes` without the codes that record the patient's death."""
    is_input = np.array([not is_death_code(code) for code, _ in episode_codes.pairs], bool)
    if is_input.all():
        return episode_codes
    items = episode_codes.indices.flatten().to_numpy()
    mask = is_input[items]
    episodes = episode_codes.indices.value_parent_indices().to_numpy()
    counts = np.bincount(episodes[mask], minlength=len(episode_codes.indices))
    return EpisodeCodes(ragged.build_lists(counts, items[mask]), episode_codes.pairs)


def _index_groups(
    index_lists: pa.ListArray, pair_groups: Sequence[Sequence[str]]
) -> tuple[pa.ListArray, list[str]]:
    """Return the distinct group indices of each list of pair indices, and the names of those groups."""
    group_names = sorted({name for groups in pair_groups for name in groups})
    index_by_group = {name: index for index, name in enumerate(group_names)}
    groups_by_pair = [[index_by_group[name] for name in groups] for groups in pair_groups]
    expanded = pa.array(groups_by_pair, pa.list_(pa.int32())).take(index_lists.flatten())
    group_lists = ragged.concatenate_lists(expanded, index_lists.offsets)
    return ragged.deduplicate_lists(group_lists, np.arange(len(group_names))), group_names


def _describe_used_pairs(
    index_lists: pa.ListArray, pairs: list[tuple[str, ...]], maps: CodeMaps
) -> tuple[np.ndarray, list[CodeDescription | None]]:
    pair_counts = np.bincount(index_lists.flatten().to_numpy(), minlength=len(pairs))
    return pair_counts, [
        maps.describe(*pair) if count else None for pair, count in zip(pairs, pair_counts, strict=True)
    ]


def list_groups(
    episode_codes: EpisodeCodes, episodes: np.ndarray, maps: CodeMaps
) -> tuple[pa.ListArray, list[str]]:
    """Return the distinct group indices of each of `episodes`, and the names of those groups."""
    index_lists = episode_codes.indices.take(episodes)
    _, descriptions = _describe_used_pairs(index_lists, episode_codes.pairs, maps)
    return _index_groups(index_lists, [entry.groups if entry else () for entry in descriptions])


def group_codes(episode_codes: EpisodeCodes, episodes: np.ndarray, maps: CodeMaps) -> GroupedCodes:
    """Return the list columns of VISITS for the episode indices in `episodes`."""
    index_lists = episode_codes.indices.take(episodes)
    pair_counts, descriptions = _describe_used_pairs(index_lists, episode_codes.pairs, maps)
    code_count = int(pair_counts.sum())
    group_lists, group_names = _index_groups(
        index_lists, [entry.groups if entry else () for entry in descriptions]
    )

    matches = np.array([entry.match if entry else "" for entry in descriptions], str)
    match_fractions = {
        match: int(pair_counts[matches == match].sum()) / max(code_count, 1) for match in get_args(MatchType)
    }
    return GroupedCodes(
        codes=ragged.decode_lists(index_lists, [code for code, _ in episode_codes.pairs]),
        groups=ragged.decode_lists(group_lists, group_names),
        titles=ragged.decode_lists(index_lists, [entry.title if entry else None for entry in descriptions]),
        group_titles={name: maps.get_group_title(name) for name in group_names},
        coverage={"codes": code_count, **match_fractions},
    )
