"""Each task's numbers of labels and events by split, masked for publication."""

from typing import Any

import pandas as pd

from intellicare.evaluation.bootstrap import round_metric
from intellicare.evaluation.disclosure import (
    WITHHELD,
    MaskedCount,
    has_small_cell,
    is_small_count,
    mask_part,
    suppress_counts,
)
from intellicare.privacy import mask_count
from intellicare.registry.tasks import get_task

SPLITS = ("train", "valid", "test")


def count_by_split(frame: pd.DataFrame) -> dict[str, int]:
    return {split: int((frame["split"] == split).sum()) for split in SPLITS}


def describe_outcomes(
    frame: pd.DataFrame, tasks: list[str], censored: dict[str, int], min_count: int
) -> dict[str, Any]:
    """Return `labelled`, `censored`, `events` and `rate` by task. `censored` holds unmasked counts."""
    split_sizes = count_by_split(frame)
    masked_split_sizes = suppress_counts(split_sizes, min_count=min_count)
    labelled = {task: count_by_split(frame[frame[task].notna()]) for task in tasks}
    events = {
        task: count_by_split(frame[frame[task] == 1]) for task in tasks if get_task(task).class_count == 2
    }
    masked_events = {task: _mask_events(counts, labelled[task], min_count) for task, counts in events.items()}
    # One task's events can be another's stays without a label: a patient who died is not readmitted.
    hidden_events = {
        (split, counts[split])
        for task, counts in events.items()
        for split in SPLITS
        if isinstance(masked_events[task][split], str)
    }
    outcomes: dict[str, Any] = {}
    for task in tasks:
        unlabelled = {split: split_sizes[split] - labelled[task][split] for split in SPLITS}
        censored_count = censored.get(task, 0)
        # Where every stay has a label, the number of labels would repeat a split's hidden size.
        withhold = [
            split
            for split in SPLITS
            if isinstance(masked_split_sizes[split], str)
            or (split, unlabelled[split]) in hidden_events
            or (split, unlabelled[split] - censored_count)
            in hidden_events  # a temporal split has all censored stays
            or is_small_count(unlabelled[split], min_count)
        ]
        outcome: dict[str, Any] = {
            "labelled": _mask_labelled(labelled[task], unlabelled, withhold, censored_count, min_count)
        }
        if censored_count:
            outcome |= {"censored": mask_count(censored_count, min_count)}
        if task in events:
            rate = _compute_rate(masked_events[task]["all"], outcome["labelled"]["all"])
            outcome |= {"events": masked_events[task], "rate": rate}
        outcomes[task] = outcome
    return outcomes


def _mask_events(events: dict[str, int], labelled: dict[str, int], min_count: int) -> dict[str, MaskedCount]:
    withhold = [split for split in SPLITS if is_small_count(labelled[split] - events[split], min_count)]
    return _add_total(suppress_counts(events, withhold, min_count), events, sum(labelled.values()), min_count)


def _mask_labelled(
    labelled: dict[str, int],
    unlabelled: dict[str, int],
    withhold: list[str],
    censored_count: int,
    min_count: int,
) -> dict[str, Any]:
    unlabelled_count = sum(unlabelled.values())
    # The stays without a label are the censored ones and those that another rule excludes.
    has_small_cause = has_small_cell(unlabelled_count, censored_count, min_count)
    if withhold or has_small_cause:
        withhold = [*withhold, "train", "valid"]
    parts = suppress_counts(labelled, withhold, min_count)
    published = _add_total(parts, labelled, sum(labelled.values()) + unlabelled_count, min_count)
    hidden_unlabelled_count = sum(unlabelled[split] for split in SPLITS if isinstance(parts[split], str))
    if isinstance(published["all"], int) and (
        has_small_cause or is_small_count(hidden_unlabelled_count, min_count)
    ):
        published["all"] = WITHHELD if published["all"] else 0
    return published


def _add_total(
    parts: dict[str, MaskedCount], counts: dict[str, int], population: int, min_count: int
) -> dict[str, MaskedCount]:
    equals_hidden_part = [count for count in parts.values() if count] == [WITHHELD]
    total = WITHHELD if equals_hidden_part else mask_part(sum(counts.values()), population, min_count)
    return {"all": total} | parts


def _compute_rate(event_count: MaskedCount, labelled_count: MaskedCount) -> float | str | None:
    if isinstance(event_count, str) or isinstance(labelled_count, str):
        return WITHHELD
    return round_metric(event_count / labelled_count) if labelled_count else None


def list_hidden_counts(outcome: dict[str, Any], split: str) -> list[str]:
    """Return which of `labelled` and `events` a task's entry of `describe_outcomes` hides in `split`."""
    return [
        kind for kind in ("labelled", "events") if kind in outcome and isinstance(outcome[kind][split], str)
    ]
