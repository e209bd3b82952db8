"""The feature columns of a study: selected on the training stays, then computed for any stay."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from intellicare.features.config import FeaturesConfig
from intellicare.features.cutoff import VisibleEvents
from intellicare.features.event_columns import fill_event_columns, propose_event_columns
from intellicare.features.matrix import COLUMN_FIELDS, INDICATOR_STATISTICS, FeatureMatrix
from intellicare.features.predictor_columns import (
    PREDICTOR_KIND,
    fill_predictor_columns,
    propose_predictor_columns,
)
from intellicare.io import serialization


@dataclass(frozen=True)
class FeatureModel:
    columns: pd.DataFrame  # COLUMN_FIELDS

    @classmethod
    def fit(cls, visits: pd.DataFrame, events: VisibleEvents, config: FeaturesConfig) -> Self:
        """Select the columns from the `visits` of the training split. No label is read."""
        training_visits = visits[visits["split"] == "train"]
        candidates = [
            *propose_predictor_columns(training_visits, config.min_stays),
            *propose_event_columns(training_visits["visit_id"], events, config),
        ]
        candidates.sort(key=lambda column: (-column["priority"], column["name"]))
        # A numeric predictor has infinite priority, and is kept even beyond `max_columns`.
        numeric_count = sum(column["statistic"] == "value" for column in candidates)
        selected = sorted(candidates[: max(config.max_columns, numeric_count)], key=lambda row: row["name"])
        rows = [[column.get(field, "") for field in COLUMN_FIELDS] for column in selected]
        return cls(pd.DataFrame(rows, columns=COLUMN_FIELDS))

    def transform(self, visits: pd.DataFrame, events: VisibleEvents) -> FeatureMatrix:
        """Return the features of `visits`. Raise InputError if a predictor is absent or of another type."""
        values = np.empty((len(visits), len(self.columns)), np.float32)
        values[:] = np.where(self.columns["statistic"].isin(["count", *INDICATOR_STATISTICS]), 0, np.nan)
        is_predictor = self.columns["kind"] == PREDICTOR_KIND
        with np.errstate(over="ignore"):
            fill_predictor_columns(values, self.columns[is_predictor], visits)
            if not is_predictor.all():
                fill_event_columns(values, self.columns[~is_predictor], visits["visit_id"], events)
        limit = np.finfo(np.float32).max  # a value beyond the float32 range saturates
        return FeatureMatrix(self.columns, values.clip(-limit, limit, out=values))

    def save(self, directory: Path) -> None:
        serialization.write_model(directory, {"columns": self.columns.to_dict("records")}, {})

    @classmethod
    def load(cls, directory: Path) -> Self:
        return cls(pd.DataFrame(serialization.read_model(directory)[0]["columns"], columns=COLUMN_FIELDS))
