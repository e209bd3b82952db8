"""artifacts/predictions.parquet: the validation and test predictions of every model, with their labels."""

import numpy as np
import pandas as pd
import pyarrow as pa

from intellicare import tables
from intellicare.evaluation.comparators import Comparator

SCHEMA = pa.schema(
    [
        ("patient_id", pa.string()),
        ("visit_id", pa.string()),
        ("split", pa.string()),
        ("label", pa.int8()),
        *(field for field in tables.PREDICTIONS if field.name != "visit_id"),
        ("is_comparator", pa.bool_()),  # a comparator has rows only for the stays with a score
    ],
    metadata={"format": "1"},
)


def build_prediction_table(
    stays: pa.Table, task: str, predictions: pd.DataFrame, comparators: dict[str, Comparator]
) -> pa.Table:
    """Return rows of SCHEMA for the labelled held-out `stays`. A comparator with only ranks has none."""
    visits = stays.select(["patient_id", "visit_id", "split", task]).rename_columns(SCHEMA.names[:4])
    frame = visits.to_pandas()
    is_held_out = (frame["split"].isin(["valid", "test"]) & frame["label"].notna()).to_numpy()
    rows_by_kind = [(predictions[predictions["task"] == task], False)]
    for name, comparator in comparators.items():
        is_selected = is_held_out & comparator.probabilities[0].notna().to_numpy()
        if comparator.method != "ranking" and is_selected.any():
            probabilities = comparator.probabilities.to_numpy()[is_selected]
            rows = tables.build_predictions(frame["visit_id"][is_selected], probabilities, task, name)
            rows_by_kind.append((rows, True))
    parts, visit_index = [], pd.Index(frame["visit_id"])
    for rows, is_comparator in rows_by_kind:
        indices = visit_index.get_indexer(rows["visit_id"])
        is_selected = (indices >= 0) & is_held_out[indices]
        model_columns = tables.cast_to_schema(rows[is_selected], tables.PREDICTIONS).drop_columns("visit_id")
        flags = pa.array(np.full(len(model_columns), is_comparator))
        columns = [*visits.take(indices[is_selected]).columns, *model_columns.columns, flags]
        parts.append(pa.table(columns, schema=SCHEMA))
    return pa.concat_tables(parts)
