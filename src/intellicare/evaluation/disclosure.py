"""Masking counts below `min_count` so that subtraction does not recover them."""

import math
from collections.abc import Collection
from typing import Any

from intellicare.privacy import DEFAULT_MIN_COUNT, mask_count

WITHHELD = "withheld"  # replaces a value of any size from which a masked count could be derived

MaskedCount = int | str

_AUROC_STEPS = (0.01, 0.02, 0.05, 0.1)
COUNT_STEP = 10  # of the counts that are rounded for publication


def is_finite_number(value: Any) -> bool:
    """Return whether a metric `value` is a number, as opposed to null or WITHHELD."""
    return type(value) in (int, float) and math.isfinite(value)


def is_small_count(count: float, min_count: int = DEFAULT_MIN_COUNT) -> bool:
    return 0 < count < min_count


def has_small_cell(stay_count: float, event_count: float, min_count: int) -> bool:
    """Return whether a group's number of stays, events or non-events is below `min_count` but not 0."""
    return any(
        is_small_count(count, min_count)
        for count in (stay_count, event_count, round(abs(stay_count - event_count), 4))
    )


def round_auroc(auroc: float | None, stay_count: int) -> float | None:
    """Round `auroc` so that any number of events among `stay_count` stays can give the result.

    One event allows the fewest values, 1 / (stay_count - 1) apart, so the step is at least that. Return
    None if no step is large enough.
    """
    step = next((step for step in _AUROC_STEPS if step * (stay_count - 1) >= 1), None)
    return None if auroc is None or step is None else round(round(auroc / step) * step, 2)


def choose_decimals(stay_count: int, event_count: int, min_count: int) -> int | None:
    """Return the decimals at which any nearby counts can give an AUROC, or None if there are too few events.

    AUROC is a multiple of 1 / (2 * events * non-events), so the rounding step must be far above that.
    """
    if event_count < max(min_count, DEFAULT_MIN_COUNT):
        return None
    return 3 if event_count * (stay_count - event_count) >= 10_000 else 2


def round_scores(scores: dict[str, Any], decimals: int | None) -> dict[str, Any]:
    """Keep AUROC at `decimals` and calibration at two, and withhold the rest; all if `decimals` is None.

    The calibration coefficients depend on the stays' risks, which are not published.
    """

    def round_value(key: str, value: Any) -> Any:
        if decimals is None or not key.startswith(("auroc", "calibration")):
            return value if key == "exploratory" else WITHHELD
        digits = decimals if key.startswith("auroc") else 2
        return round(value, digits) + 0.0 if is_finite_number(value) else value

    return {key: round_value(key, value) for key, value in scores.items()}


def round_count(count: int, min_count: int) -> int:
    """Return the multiple of COUNT_STEP nearest to `count`, or `count` itself if masking is disabled."""
    return (count + COUNT_STEP // 2) // COUNT_STEP * COUNT_STEP if min_count > 1 else count


def round_parts(counts: dict[str, int], min_count: int) -> dict[str, MaskedCount]:
    """Round the parts of a published total, such that the result does not depend on a small part's value.

    Rounding alone would bound the small parts through the total. The first large part is therefore computed
    as if each small part were in the middle of its range. Choosing that part by size would bound them too.
    """
    small_names = [name for name, count in counts.items() if is_small_count(count, min_count)]
    rounded: dict[str, MaskedCount] = {name: round_count(count, min_count) for name, count in counts.items()}
    if not small_names:
        return rounded
    pooled_names = small_names + [name for name, count in counts.items() if count >= min_count][:1]
    pooled_count = sum(counts[name] for name in pooled_names)
    if pooled_count - (min_count - 1) * len(small_names) < min_count:
        # The large part is at least `min_count`, which would bound the small parts.
        return rounded | dict.fromkeys(pooled_names, WITHHELD)
    large_count = round_count(pooled_count - min_count // 2 * len(small_names), min_count)
    rounded |= dict.fromkeys(pooled_names, large_count)
    return rounded | {name: mask_count(counts[name], min_count) for name in small_names}


def mask_part(count: int, total: int, min_count: int = DEFAULT_MIN_COUNT) -> MaskedCount:
    """Mask `count`, or withhold it if its complement in the published `total` is small."""
    return (
        WITHHELD
        if is_small_count(total - count, min_count) and count >= min_count
        else mask_count(count, min_count)
    )


def suppress_counts(
    counts: dict[str, int], withhold: Collection[str] = (), min_count: int = DEFAULT_MIN_COUNT
) -> dict[str, MaskedCount]:
    """Mask the parts of a published total, withholding more parts until no masked count is derivable."""
    hidden_names = [
        name
        for name, count in counts.items()
        if is_small_count(count, min_count) or (count and name in withhold)
    ]
    if not hidden_names or is_small_count(sum(counts.values()), min_count):
        return {name: mask_count(count, min_count) for name, count in counts.items()}
    # In a fixed order: choosing by size would bound the withheld part, and through it the small one.
    candidates = [name for name in counts if counts[name] and name not in hidden_names]

    def is_underdetermined() -> bool:
        return len(hidden_names) > 1 and sum(counts[name] for name in hidden_names) >= min_count * len(
            hidden_names
        )

    while candidates and not is_underdetermined():
        hidden_names.append(candidates.pop(0))
    # If the hidden sum is too small, stating which parts are below `min_count` can determine them.
    return counts | {
        name: mask_count(counts[name], min_count)
        if is_small_count(counts[name], min_count) and is_underdetermined()
        else WITHHELD
        for name in hidden_names
    }
