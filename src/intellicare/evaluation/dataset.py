"""Publishable dataset statistics: the content of metrics/data.json."""

import hashlib
import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from intellicare.evaluation.disclosure import WITHHELD, is_small_count, mask_part, suppress_counts
from intellicare.evaluation.outcome_counts import count_by_split, describe_outcomes
from intellicare.privacy import DEFAULT_MIN_COUNT, mask_count
from intellicare.tables import CODE_KINDS, FEATURE_PREFIX, list_feature_columns, list_label_columns


def describe_data(
    visits: pa.Table, counts: dict[str, Any], min_count: int = DEFAULT_MIN_COUNT
) -> dict[str, Any]:
    """Return the masked statistics of `visits`, which needs no group or title columns.

    `counts` holds the unmasked counts from preprocessing.
    """
    tasks = sorted(list_label_columns(visits.column_names))
    frame = visits.select(["patient_id", "split", "age", "sex", "los_days", *tasks]).to_pandas()
    excluded = dict(sorted(counts["excluded"].items()))
    has_small_exclusion = any(is_small_count(count, min_count) for count in excluded.values())
    lengths = {f"{kind}_per_visit": pc.list_value_length(visits[kind]).to_pandas() for kind in CODE_KINDS}
    numeric_columns = lengths | {"age": frame["age"], "los_days": frame["los_days"]}
    return {
        "source": counts["source"],
        "rules": counts["rules"],
        **_describe_design(counts, tasks),
        "predictors": {
            "codes": [kind for kind in CODE_KINDS if lengths[f"{kind}_per_visit"].any()],
            "events": sorted(counts.get("event_kinds", [])),
            "columns": [
                name.removeprefix(FEATURE_PREFIX) for name in list_feature_columns(visits.column_names)
            ],
        },
        "min_count": min_count,
        "fingerprint": _compute_fingerprints(visits, tasks),
        "unused_columns": counts.get("unused_columns", []),
        "stays": WITHHELD if has_small_exclusion else mask_count(counts["stays"], min_count),
        "excluded": {reason: mask_count(count, min_count) for reason, count in excluded.items()},
        "visits": mask_count(len(frame), min_count),
        # Visits minus patients is the number of stays with a next stay, hence with a `mortality` label.
        "patients": mask_part(frame["patient_id"].nunique(), len(frame), min_count),
        "splits": suppress_counts(count_by_split(frame), min_count=min_count),
        "events": describe_outcomes(frame, tasks, counts.get("censored", {}), min_count),
        "means": {
            name: round(float(values.mean()), 1) if values.count() >= max(min_count, 1) else None
            for name, values in numeric_columns.items()
        },
        "coverage": {
            kind: _mask_coverage(coverage, min_count) for kind, coverage in counts["coverage"].items()
        },
    }


def _describe_design(counts: dict[str, Any], tasks: list[str]) -> dict[str, Any]:
    """Return the prediction time, split method, filter and outcomes. The split's details are left out."""
    condition = counts["filter"]
    return {
        "prediction_time": counts["prediction_time"],
        "split": counts["split"]["method"],
        "excludes_overlapping_labels": "test_start" in counts["split"],
        "filter": "data.filter" if condition and re.search(r"(patient|visit)_id", condition) else condition,
        "tasks": {task: counts["tasks"][task] for task in tasks},
    }


def _mask_coverage(coverage: dict[str, Any], min_count: int) -> dict[str, Any]:
    """Round or withhold the fractions of codes where fraction times total would be a small count."""
    fractions = {name: fraction for name, fraction in coverage.items() if name != "codes"}
    code_count = coverage["codes"]
    published = {"codes": mask_count(code_count, min_count)}
    is_rare = any(
        value and is_small_count(round(value * code_count), min_count) for value in fractions.values()
    )
    if is_rare and code_count < 1000:
        return published | dict.fromkeys(fractions, WITHHELD)
    decimals = 2 if is_rare else 4
    return published | {
        name: None if fraction is None else round(fraction, decimals) for name, fraction in fractions.items()
    }


def _compute_fingerprints(visits: pa.Table, tasks: list[str]) -> dict[str, str]:
    """Return digests of complete records, so that verifying a guessed id or label requires all data."""
    cohort_hash, split_hash = hashlib.sha256(), hashlib.sha256()
    columns = ["visit_id", "patient_id", "age", "sex", *tasks]
    order = pc.sort_indices(visits["visit_id"])
    for start in range(0, len(order), 50_000):
        rows = visits.select([*columns, *CODE_KINDS, "split"]).take(order[start : start + 50_000])
        fields = [rows[name].cast(pa.string()) for name in columns]
        fields += [pc.binary_join(rows[kind], ";") for kind in CODE_KINDS]
        lines = pc.binary_join_element_wise(*fields, "\t", null_handling="replace").to_pylist()
        cohort_hash.update("\n".join(lines).encode())
        split_hash.update("\n".join(rows["split"].to_pylist()).encode())
    split_hash.update(cohort_hash.digest())
    return {"cohort": cohort_hash.hexdigest()[:16], "split": split_hash.hexdigest()[:16]}
