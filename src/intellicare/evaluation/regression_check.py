"""The regression check, which compares two sets of metrics files."""

from typing import Any, NamedTuple

from intellicare.errors import InputError
from intellicare.evaluation.disclosure import WITHHELD, is_finite_number

# +1 where higher is better. No single absolute tolerance suits the scales of calibration slope and
# intercept, so they fail only if they are missing or null.
METRIC_DIRECTIONS = {
    "auroc": 1,
    "auprc": 1,
    "kappa": 1,
    "accuracy": 1,
    "f1": 1,
    "f1_macro": 1,
    "net_benefit": 1,
    "brier": -1,
}
_NON_TASK_FILES = ("summary", "data", "differences")

MetricsFiles = dict[str, dict[str, Any]]  # the top-level JSON files of a metrics directory, by stem


class CheckResult(NamedTuple):
    key: str
    before: Any
    after: Any
    status: str

    @property
    def has_failed(self) -> bool:
        return self.status not in ("same", "within tolerance", "better", WITHHELD)


def compare_metrics(before: MetricsFiles, after: MetricsFiles, tolerance: float) -> list[CheckResult]:
    """Return a result for both fingerprints and each metric in `before`. New metrics are ignored."""
    results = [_compare_fingerprint(before, after, name) for name in ("cohort", "split")]
    compared_metric_count = 0
    for task in sorted(before.keys() - _NON_TASK_FILES):
        for model, scores in before[task].items():
            current_scores = _as_mapping(after.get(task, {}).get(model))
            for metric, baseline_value in _as_mapping(scores).items():
                if is_finite_number(baseline_value) and not metric.endswith(("_sd", "_low", "_high")):
                    compared_metric_count += metric in METRIC_DIRECTIONS
                    if status := _classify_change(metric, baseline_value, current_scores, tolerance):
                        results.append(
                            CheckResult(
                                f"{task}.{model}.{metric}", baseline_value, current_scores.get(metric), status
                            )
                        )
    if not compared_metric_count:
        raise InputError("the baseline holds no metric to compare with; commit the metrics of a full run")
    return results


def _as_mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _compare_fingerprint(before: MetricsFiles, after: MetricsFiles, name: str) -> CheckResult:
    baseline_digest, current_digest = (
        _as_mapping(files.get("data", {}).get("fingerprint")).get(name) for files in (before, after)
    )
    status = (
        "no fingerprint"
        if not (baseline_digest and current_digest)
        else "same"
        if baseline_digest == current_digest
        else "changed"
    )
    return CheckResult(f"data.{name}", baseline_digest, current_digest, status)


def _classify_change(
    metric: str, baseline_value: float, current_scores: dict[str, Any], tolerance: float
) -> str | None:
    if metric not in current_scores:
        return "vanished"
    if current_scores[metric] == WITHHELD and is_finite_number(current_scores.get("auroc")):
        return WITHHELD  # the model's rounded AUROC is still compared
    if not is_finite_number(current_scores[metric]):
        return "became null"
    if metric not in METRIC_DIRECTIONS:
        return None
    improvement = round(
        METRIC_DIRECTIONS[metric] * (current_scores[metric] - baseline_value), 10
    )  # a drop of exactly the tolerance passes
    if abs(improvement) > tolerance:
        return "better" if improvement > 0 else "worse"
    return "within tolerance" if improvement else "same"
