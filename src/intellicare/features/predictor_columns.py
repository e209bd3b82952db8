"""The feature columns of a visit's predictors: one per number, and one per frequent category."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from intellicare import tables
from intellicare.errors import InputError

PREDICTOR_KIND = "predictor"


def propose_predictor_columns(visits: pd.DataFrame, min_stays: int) -> Iterator[dict[str, Any]]:
    """Yield the candidate columns that the training stays `visits` support, each with a `priority`."""
    for column in tables.list_feature_columns(visits.columns):
        name, cells = column.removeprefix(tables.FEATURE_PREFIX), visits[column]
        fields = {"input": column, "label": name, "kind": PREDICTOR_KIND, "stay_count": int(cells.count())}
        if cells.nunique(dropna=False) < 2:
            continue
        if pd.api.types.is_numeric_dtype(cells):
            yield fields | {"name": column, "statistic": "value", "priority": np.inf}
            continue
        for category, count in cells.value_counts().items():
            if count >= min_stays:
                category_fields = {"name": f"{column}={category}", "category": category}
                yield fields | category_fields | {"statistic": "category", "priority": count}
        if (count := cells.isna().sum()) >= min_stays:
            yield fields | {"name": f"{column}/missing", "statistic": "missing", "priority": count}


def fill_predictor_columns(values: np.ndarray, columns: pd.DataFrame, visits: pd.DataFrame) -> None:
    """Write the predictor `columns`, whose index holds their column indices, into `values`."""
    if absent := sorted(set(columns["label"][~columns["input"].isin(visits.columns)])):
        raise InputError(f"the model needs the predictors {', '.join(absent)}; add them to the visit table")
    for column, rows in columns.groupby("input"):
        cells = visits[str(column)]
        if rows["statistic"].iloc[0] == "value":
            numbers = pd.to_numeric(cells, errors="coerce")
            if invalid_count := (numbers.isna() & cells.notna()).sum():
                raise InputError(
                    f"the predictor {rows['label'].iloc[0]} was numeric in training, "
                    f"but {invalid_count} of its values are not numbers"
                )
            values[:, rows.index[0]] = numbers.to_numpy(np.float32, na_value=np.nan)
            continue
        if pd.api.types.is_numeric_dtype(cells):  # these stays have only the categories that are numbers
            cells = cells.map("{:.15g}".format, na_action="ignore")
        is_category = rows["statistic"] == "category"
        indices = pd.Index(rows["category"][is_category]).get_indexer(cells)
        values[np.flatnonzero(indices >= 0), rows.index[is_category].to_numpy()[indices[indices >= 0]]] = 1
        values[:, rows.index[~is_category]] = cells.isna().to_numpy()[:, None]
