"""Conversion of a source's stays and events to samples: merge, label, exclude, group and split.

Each function writes the event store of its samples to `events_directory`, unless that is None.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from intellicare import tables
from intellicare.ehr.config import DataConfig, SplitConfig, TaskDefinition
from intellicare.ehr.events.writer import write_event_store
from intellicare.ehr.filter import apply_filter
from intellicare.ehr.follow_up import require_complete_visits
from intellicare.ehr.grouping import GroupedCodes
from intellicare.ehr.outcomes import describe_tasks, require_supported_tasks
from intellicare.ehr.selection import EXCLUSION_REASONS, EpisodeSelection
from intellicare.ehr.sources.table.unused_columns import get_unused_columns
from intellicare.ehr.split import sample_patients
from intellicare.ehr.study_split import mask_overlapping_labels, split_samples
from intellicare.errors import InputError
from intellicare.io.sheet_reader import iterate_delimited
from intellicare.registry.lookup import import_registered
from intellicare.registry.sources import COMBINED_SOURCES, EVENT_SOURCES, SOURCES
from intellicare.terminology.code_maps import CodeMaps

__all__ = [
    "EXCLUSION_REASONS",
    "PreparedSamples",
    "prepare_for_scoring",
    "prepare_samples",
    "prepare_test_set",
    "read_source",
    "read_source_events",
]

EventBatches = Iterable[pa.RecordBatch]
Definitions = Mapping[str, TaskDefinition] | None


class PreparedSamples(NamedTuple):
    visits: pa.Table
    groups: pa.Table
    counts: dict[str, Any]


def read_source_events(data: DataConfig) -> Iterator[pa.RecordBatch]:
    if data.source in EVENT_SOURCES:
        yield from import_registered(EVENT_SOURCES, data.source)(data)


def read_source(data: DataConfig) -> tuple[pa.Table, Iterator[pa.RecordBatch]]:
    """Return the source's STAYS, and a lazy iterator of its EVENTS."""
    if data.source in COMBINED_SOURCES:
        return import_registered(COMBINED_SOURCES, data.source)(data)
    return import_registered(SOURCES, data.source)(data), read_source_events(data)


def _detect_events(events: EventBatches) -> tuple[bool, EventBatches]:
    """Return whether `events` has a row, and its unconsumed batches."""
    batches = filter(len, events)
    first_batches = list(itertools.islice(batches, 1))
    return bool(first_batches), itertools.chain(first_batches, batches)


def _read_visit_ids(file: Path) -> pa.Array:
    numbered_rows = iterate_delimited(file, None, source=f"data.visit_ids: {file}", allow_multiline=False)
    rows = [cells for _, cells in numbered_rows if cells]
    if any(len(row) > 1 for row in rows):
        raise InputError(f"data.visit_ids: {file} has several columns; keep only the visit ids")
    return pa.array([row[0].strip() for row in rows], pa.string())


def _select_population(selection: EpisodeSelection, seed: int) -> None:
    data = selection.data
    if data.visit_ids is not None:
        is_listed = pc.is_in(selection.get_column("visit_id"), _read_visit_ids(data.visit_ids))
        selection.exclude("not_in_visit_ids", ~is_listed.to_numpy())
    apply_filter(selection)
    if data.max_visits is not None:
        is_sampled = sample_patients(selection.get_column("patient_id").to_pylist(), data.max_visits, seed)
        selection.exclude("not_sampled", ~is_sampled)
    selection.require_nonempty()


def prepare_samples(
    stays: pa.Table,
    data: DataConfig,
    split: SplitConfig,
    maps: CodeMaps,
    *,
    task_definitions: Definitions = None,
    events: EventBatches = (),
    events_directory: Path | None = None,
) -> PreparedSamples:
    """Return a study's samples, code groups and counts. Small counts are not masked."""
    require_complete_visits(stays)
    definitions, unused_columns = task_definitions or {}, get_unused_columns(stays)
    has_events, events = _detect_events(events)
    selection = EpisodeSelection(stays, data, definitions, has_events=has_events)
    del stays  # as large as the result; freed here unless the caller holds a reference
    require_supported_tasks(definitions, selection.timeline.labels, selection.stays.column_names)
    _select_population(selection, split.seed)
    splits, split_details, test_start = split_samples(selection, split)
    event_counts = write_event_store(events_directory, selection, events, maps) if events_directory else {}

    visits, code_columns = selection.build_visits(splits, maps)
    if test_start is not None:
        visits, split_details["overlapping_labels"] = mask_overlapping_labels(
            visits, selection, definitions, test_start
        )
    return _describe_samples(
        selection, visits, code_columns, definitions, split_details, unused_columns, event_counts
    )


def _describe_samples(
    selection: EpisodeSelection,
    visits: pa.Table,
    code_columns: list[GroupedCodes],
    definitions: Mapping[str, TaskDefinition],
    split_details: dict[str, Any],
    unused_columns: list[str],
    event_counts: dict[str, Any],
) -> PreparedSamples:
    data = selection.data
    codes_by_kind = dict(zip(tables.CODE_KINDS, code_columns, strict=True))
    groups = [
        {"kind": name, "group": group, "title": title}
        for name, grouped_codes in codes_by_kind.items()
        for group, title in grouped_codes.group_titles.items()
    ]
    prediction_time: str | float = "label_file" if selection.has_given_times else data.prediction_time
    if isinstance(prediction_time, float) and prediction_time.is_integer():
        prediction_time = int(prediction_time)
    counts = {
        "source": data.source,
        "rules": data.rules,
        "prediction_time": prediction_time,
        "filter": data.filter,
        "split": split_details,
        "tasks": describe_tasks(selection.timeline.labels, definitions, prediction_time),
        "stays": len(selection.stays),
        "unused_columns": unused_columns,
        "excluded": {reason: len(rows) for reason, rows in selection.excluded_rows.items() if len(rows)},
        "censored": selection.count_censored(),
        "coverage": {name: grouped_codes.coverage for name, grouped_codes in codes_by_kind.items()},
        "timed_events": event_counts,
    }
    return PreparedSamples(visits, pa.Table.from_pylist(groups, tables.GROUPS), counts)


def prepare_for_scoring(
    stays: pa.Table,
    data: DataConfig,
    maps: CodeMaps,
    *,
    events: EventBatches = (),
    events_directory: Path | None = None,
    keep_death_codes: bool = False,
) -> tuple[pa.Table, dict[str, str]]:
    """Return the visits to score, and the exclusion reason of every other stay by visit id."""
    has_events, events = _detect_events(events)
    selection = EpisodeSelection(
        stays, data, {}, has_events=has_events, is_scoring=True, keep_death_codes=keep_death_codes
    )
    reasons = {
        visit_id: EXCLUSION_REASONS[reason]
        for reason, rows in selection.excluded_rows.items()
        for visit_id in stays["visit_id"].take(rows).to_pylist()
    }
    if events_directory:
        write_event_store(events_directory, selection, events, maps)
    return selection.build_visits("new", maps, include_labels=False)[0], reasons


def prepare_test_set(
    stays: pa.Table,
    data: DataConfig,
    maps: CodeMaps,
    *,
    task_definitions: Definitions = None,
    events: EventBatches = (),
    events_directory: Path | None = None,
    keep_death_codes: bool = False,
) -> PreparedSamples:
    """Return an external data set as one test split, with the study's rules and without its sampling.

    data.filter applies. A task that `stays` cannot support has no column.
    """
    require_complete_visits(stays)
    has_events, events = _detect_events(events)
    selection = EpisodeSelection(
        stays, data, task_definitions or {}, has_events=has_events, keep_death_codes=keep_death_codes
    )
    apply_filter(selection)
    selection.require_nonempty()
    event_counts = write_event_store(events_directory, selection, events, maps) if events_directory else {}
    visits, code_columns = selection.build_visits("test", maps)
    return _describe_samples(
        selection,
        visits,
        code_columns,
        task_definitions or {},
        {"method": "external"},
        get_unused_columns(stays),
        event_counts,
    )
