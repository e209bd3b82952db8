"""The publishable part of a task's feature importance and leakage audit, both measured on training stays."""

from typing import Any

import numpy as np

from intellicare.evaluation.bootstrap import round_metric
from intellicare.evaluation.disclosure import WITHHELD, has_small_cell, round_count

_MAX_INPUTS = 25


def mask_importance(inputs: list[dict[str, Any]], min_count: int) -> list[dict[str, Any]]:
    """Return the `inputs` with the largest shares, among those that at least `min_count` patients have."""
    frequent_inputs = [
        entry for entry in inputs if entry["patient_count"] >= min_count and entry["share"] > 0
    ]
    return [
        {"input": entry["input"], "label": entry["label"], "share": round_metric(entry["share"])}
        for entry in sorted(frequent_inputs, key=lambda entry: -entry["share"])[:_MAX_INPUTS]
    ]


def mask_audit(inputs: list[dict[str, Any]], labels: np.ndarray, min_count: int) -> list[dict[str, Any]]:
    """Return the audited `inputs` with rounded counts. `labels` are those of the labelled training stays."""
    entries = []
    for entry in inputs:
        stay_count, event_count = entry["stay_count"], entry.get("event_count")
        if entry["patient_count"] < min_count:
            entries.append(dict.fromkeys(("input", "label", "stays"), WITHHELD) | {"reason": entry["reason"]})
            continue
        published = {key: entry[key] for key in ("input", "label", "reason")}
        has_small_complement = has_small_cell(len(labels) - stay_count, 0, min_count)
        published["stays"] = WITHHELD if has_small_complement else round_count(stay_count, min_count)
        if event_count is not None:
            is_hidden = has_small_cell(stay_count, event_count, min_count) or has_small_cell(
                len(labels) - stay_count, (labels == 1).sum() - event_count, min_count
            )
            published["events"] = WITHHELD if is_hidden else round_count(event_count, min_count)
        if entry.get("auroc") is not None:
            published["auroc"] = round(entry["auroc"], 2)
        entries.append(published)
    return entries
