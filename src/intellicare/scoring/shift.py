"""The masked distribution of each input, and its shift between the training stays and external ones."""

import math
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from intellicare import tables
from intellicare.evaluation.categories import MISSING_LEVEL, OTHER_LEVEL
from intellicare.evaluation.characteristics import describe_characteristics
from intellicare.features.cutoff import VisibleEvents
from intellicare.features.multi_hot import count_items
from intellicare.privacy import mask_count
from intellicare.scoring.measurements import collect_last_values
from intellicare.scoring.profile import InputProfile

_MAX_MEASUREMENTS = 40
_IQR_PER_STD = 1.349  # of a normal distribution
_ABSENT_LEVEL = "no"


def list_compared_measurements(profile: InputProfile) -> list[str]:
    """Return the most frequent codes that have numeric values."""
    codes = (code for code, entry in profile.measurements.items() if entry.typical_value is not None)
    return list(islice(codes, _MAX_MEASUREMENTS))


def describe_inputs(
    visits: pd.DataFrame, events: VisibleEvents, profile: InputProfile, min_count: int
) -> dict[str, Any]:
    """Return `stays` and `variables`, masked as in Table 1. Each variable has `levels` or `quartiles`."""
    visits = visits.reset_index(drop=True)
    columns: dict[str, Any] = {"age": visits["age"], "sex": visits["sex"]}
    columns |= {name.removeprefix(tables.FEATURE_PREFIX): visits[name] for name in profile.predictors}
    codes = list_compared_measurements(profile)
    for code, values in zip(codes, collect_last_values(visits["visit_id"], events, codes).T, strict=True):
        label = profile.measurements[code].label
        columns[f"last {code}" if code.startswith(label) else f"last {label} ({code})"] = values.astype(float)
    for kind, counts in zip(tables.CODE_KINDS, count_items(visits, tables.CODE_KINDS).T, strict=True):
        if counts.any():
            columns[f"{kind} per stay"] = counts
    groups = visits["condition_groups"].explode()
    for group, title in profile.condition_groups.items():
        columns[f"condition: {title}"] = np.where(
            visits.index.isin(groups.index[groups == group]), "yes", _ABSENT_LEVEL
        )
    table = describe_characteristics(
        {name: pd.Series(values) for name, values in columns.items()},
        visits[["patient_id"]].assign(split="test"),
        [],
        {"splits": {"train": 0, "valid": 0, "test": mask_count(len(visits), min_count)}},
        min_count,
    )["by_split"]
    if not table["stays"]:
        return {"stays": mask_count(len(visits), min_count), "variables": {}}
    variables = {
        name: {
            "levels": {level: counts["test"] for level, counts in variable["levels"].items()},
            "quartiles": variable.get("quartiles", {}).get("test"),
        }
        for name, variable in table["variables"].items()
    }
    return {"stays": len(visits), "variables": variables}


def _standardize_difference(training: Any, external: Any) -> float | None:
    """Return external minus training in pooled standard deviations, for fractions or for quartiles."""
    if isinstance(training, dict) and isinstance(external, dict):
        difference = external["median"] - training["median"]
        variance = sum(((side["q3"] - side["q1"]) / _IQR_PER_STD) ** 2 for side in (training, external)) / 2
    elif isinstance(training, float) and isinstance(external, float):
        difference = external - training
        variance = sum(fraction * (1 - fraction) for fraction in (training, external)) / 2
    else:
        return None
    if not variance:
        return None if difference else 0.0
    return round(difference / math.sqrt(variance), 2)


def _get_fraction(distribution: dict[str, Any], name: str, level: str) -> float | str | None:
    """Return the fraction of stays at `level`, a masked count, or None if it is not published."""
    variable = distribution["variables"].get(name)
    if variable is None:
        return None
    is_pooled = level != MISSING_LEVEL and (OTHER_LEVEL in variable["levels"] or variable["quartiles"])
    count = variable["levels"].get(level, None if is_pooled else 0)
    return round(min(count / distribution["stays"], 1.0), 3) if isinstance(count, int) else count


def compare_inputs(training: dict[str, Any], external: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a row for each statistic of two results of `describe_inputs`. It reads only masked values."""
    rows = []
    for name in training["variables"] if external["variables"] else ():
        sides = [
            side["variables"].get(name, {"levels": {}, "quartiles": None}) for side in (training, external)
        ]
        statistics = {"median [IQR]": [side["quartiles"] for side in sides]}
        for level in dict.fromkeys(level for side in sides for level in side["levels"]):
            is_complement = level == _ABSENT_LEVEL and name.startswith("condition: ")
            if not is_complement and (level == MISSING_LEVEL or not any(statistics["median [IQR]"])):
                statistics[level] = [_get_fraction(side, name, level) for side in (training, external)]
        rows += [
            {
                "input": name,
                "statistic": statistic,
                "training": values[0],
                "external": values[1],
                "standardized_difference": _standardize_difference(*values),
            }
            for statistic, values in statistics.items()
            if any(values)
        ]
    return rows
