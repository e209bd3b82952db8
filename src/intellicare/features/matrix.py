"""The feature matrix, and its Parquet file."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from intellicare.io.files import write_atomically

# `input` is the event code or the visits column, `label` its readable name, and `stay_count` the number of
# training stays that have it. `kind` is measurement, history or predictor. An unused field is "".
COLUMN_FIELDS = ["name", "input", "label", "kind", "statistic", "window", "category", "unit", "stay_count"]
INDICATOR_STATISTICS = ("category", "missing")
_ROW_GROUP_SIZE = 16_384


@dataclass(frozen=True)
class FeatureMatrix:
    columns: pd.DataFrame  # COLUMN_FIELDS, one row per column of `values`
    values: np.ndarray  # float32 [stays, columns]; NaN is missing

    @classmethod
    def empty(cls, stay_count: int) -> FeatureMatrix:
        return cls(pd.DataFrame(columns=COLUMN_FIELDS), np.empty((stay_count, 0), np.float32))

    @property
    def names(self) -> list[str]:
        return self.columns["name"].tolist()

    def select_rows(self, rows: np.ndarray | slice) -> FeatureMatrix:
        return FeatureMatrix(self.columns, self.values[rows])

    def clear_events(self) -> FeatureMatrix:
        """Return a copy whose event columns are 0, so that a model fitted on it ignores those columns."""
        is_predictor = (self.columns["kind"] == "predictor").to_numpy()
        return FeatureMatrix(self.columns, np.where(is_predictor, self.values, np.float32(0)))


def write_features(features: FeatureMatrix, visit_ids: pd.Series, path: Path) -> None:
    """Write one row per visit. The schema's metadata holds `features.columns`."""
    fields = [("visit_id", pa.string()), *((name, pa.float32()) for name in features.names)]
    schema = pa.schema(fields, {"columns": json.dumps(features.columns.to_dict("records"))})
    with (
        write_atomically(path) as temporary_path,
        pq.ParquetWriter(temporary_path, schema, use_dictionary=False, write_statistics=False) as writer,
    ):
        for start in range(0, len(visit_ids), _ROW_GROUP_SIZE):
            rows = slice(start, start + _ROW_GROUP_SIZE)
            arrays = [pa.array(visit_ids.iloc[rows], pa.string()), *features.values[rows].T.copy()]
            writer.write_table(pa.table(arrays, schema=schema))


def read_features(path: Path) -> FeatureMatrix:
    file = pq.ParquetFile(path)
    columns = pd.DataFrame(json.loads(file.schema_arrow.metadata[b"columns"]), columns=COLUMN_FIELDS)
    values = np.empty((file.metadata.num_rows, len(columns)), np.float32)
    for index in range(file.num_row_groups if len(columns) else 0):
        block = np.stack([column.to_numpy() for column in file.read_row_group(index).columns[1:]])
        values[index * _ROW_GROUP_SIZE :][:_ROW_GROUP_SIZE] = block.T
    return FeatureMatrix(columns, values)
