"""The regression check of the records pipeline, which compares two `scores.json` files."""

from collections.abc import Iterator
from typing import Any

from intellicare.errors import InputError
from intellicare.evaluation.disclosure import is_finite_number
from intellicare.evaluation.regression_check import CheckResult

# These describe training, or break a score down into groups that are too small for one tolerance.
_IGNORED_KEYS = ("tuning", "subset", "kinds", "concepts", "fields", "overlap")
_SETTING_KEYS = ("split", "cases", "requested")  # scores are comparable only if these are equal
_ERROR_KEYS = ("brier",)  # lower is better


def _flatten_scores(scores: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in scores.items():
        if key not in _IGNORED_KEYS:
            yield from (
                _flatten_scores(value, f"{prefix}{key}.")
                if isinstance(value, dict)
                else [(prefix + key, value)]
            )


def _classify_change(name: str, before: Any, after: Any, tolerance: float) -> str:
    if name in _SETTING_KEYS:
        return "same" if before == after else "changed"
    if not is_finite_number(after):
        return "became null"
    improvement = round(before - after if name in _ERROR_KEYS else after - before, 10)
    if abs(improvement) > tolerance:
        return "better" if improvement > 0 else "worse"
    return "within tolerance" if improvement else "same"


def compare_scores(before: dict[str, Any], after: dict[str, Any], tolerance: float) -> list[CheckResult]:
    """Return a result for each setting and score in `before`. Scores are floats, and counts are integers."""
    current_values, results, score_count = dict(_flatten_scores(after)), [], 0
    for key, value in _flatten_scores(before):
        name = key.rpartition(".")[2]
        if name in _SETTING_KEYS or (isinstance(value, float) and is_finite_number(value)):
            score_count += name not in _SETTING_KEYS
            status = (
                _classify_change(name, value, current_values[key], tolerance)
                if key in current_values
                else "vanished"
            )
            results.append(CheckResult(key, value, current_values.get(key), status))
    if not score_count:
        raise InputError("the baseline holds no score to compare with; commit the metrics of a full run")
    return results
