"""Table 1: the distribution of each variable by split and by outcome, masked for publication.

It has no minimum, maximum, mean or standard deviation, which one patient's value can dominate. Counts are
rounded, which protects against subtraction from other tables.
"""

from typing import Any

import numpy as np
import pandas as pd

from intellicare.evaluation.categories import MISSING_LEVEL, categorize_values, choose_decimals, is_continuous
from intellicare.evaluation.disclosure import WITHHELD, MaskedCount, round_parts
from intellicare.evaluation.outcome_counts import SPLITS

RECORDED_LEVEL = "(recorded)"
_MAX_LEVELS = 10

Partition = dict[str, np.ndarray]  # boolean masks of disjoint groups of stays, by name


def describe_characteristics(
    variables: dict[str, pd.Series],
    visits: pd.DataFrame,
    tasks: list[str],
    data: dict[str, Any],
    min_count: int,
) -> dict[str, Any]:
    """Return the tables `by_split` and `by_outcome.<task>` of `variables`, which are aligned with `visits`.

    `data` is the result of `describe_data`. A group whose size it hides is left out.
    """
    splits = {
        name: (visits["split"] == name).to_numpy() for name in SPLITS if _is_shown(data["splits"][name])
    }
    outcomes: dict[str, Partition] = {}
    for task in tasks:
        counts = data["events"][task]
        if "events" in counts and _is_shown(counts["events"]["all"]):
            labels = visits[task].to_numpy(float, na_value=np.nan)
            outcomes[task] = {"event": labels == 1}
            if _is_shown(counts["labelled"]["all"]) and (labels == 0).any():
                outcomes[task]["no_event"] = labels == 0
    partitions = [splits, *outcomes.values()]
    tables: list[dict[str, Any]] = [
        {"stays": {name: int(mask.sum()) for name, mask in partition.items()}, "variables": {}}
        for partition in partitions
    ]
    for name, values in variables.items():
        descriptions = _describe_variable(values, visits["patient_id"], partitions, min_count)
        for table, description in zip(tables, descriptions, strict=True):
            table["variables"][name] = description
    return {"by_split": tables[0], "by_outcome": dict(zip(outcomes, tables[1:], strict=True))}


def _is_shown(count: MaskedCount) -> bool:
    return isinstance(count, int) and count > 0


def _describe_variable(
    values: pd.Series, patient_ids: pd.Series, partitions: list[Partition], min_count: int
) -> list[dict[str, Any]]:
    if not is_continuous(values):
        levels = categorize_values(values, patient_ids, min_count, _MAX_LEVELS)
        return [{"levels": _count_levels(levels, partition, min_count)} for partition in partitions]
    numbers = values.to_numpy(float, na_value=np.nan)
    is_recorded = np.isfinite(numbers)
    levels = pd.Categorical.from_codes((~is_recorded).astype(int), [RECORDED_LEVEL, MISSING_LEVEL])
    decimals = choose_decimals(numbers[is_recorded])

    def compute_quartiles(mask: np.ndarray) -> dict[str, float] | str | None:
        if not mask.any():
            return None
        if patient_ids[mask].nunique() < 2 * min_count:
            return WITHHELD
        quartiles = np.quantile(numbers[mask], [0.25, 0.5, 0.75]).round(decimals)
        return dict(zip(("q1", "median", "q3"), quartiles.tolist(), strict=True))

    return [
        {
            "quartiles": {name: compute_quartiles(mask & is_recorded) for name, mask in partition.items()},
            "levels": {MISSING_LEVEL: _count_levels(levels, partition, min_count)[MISSING_LEVEL]},
        }
        for partition in partitions
    ]


def _count_levels(
    levels: pd.Categorical, partition: Partition, min_count: int
) -> dict[str, dict[str, MaskedCount]]:
    """Return rounded counts by level and group. Each group's size is published; no level's total is."""
    names = list(levels.categories)
    counts = {
        group: round_parts(
            dict(zip(names, np.bincount(levels.codes[mask], minlength=len(names)).tolist(), strict=True)),
            min_count,
        )
        for group, mask in partition.items()
    }
    return {name: {group: counts[group][name] for group in partition} for name in names}
