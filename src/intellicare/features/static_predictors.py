"""Age, sex and the `feature:` columns as tensors, for the encoders."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from intellicare import tables
from intellicare.errors import InputError
from intellicare.features.normal_scores import NormalScores

MAX_CATEGORY_COUNT = 256  # per column
MIN_CATEGORY_STAY_COUNT = 5
_RESERVED_CATEGORY_COUNT = 2  # per column: a missing value, then any rare or unknown category


class PredictorBatch(NamedTuple):
    numbers: Tensor  # [B, P]: normal scores, NaN where missing
    categories: Tensor  # [B, Q]: indices below `PredictorSpec.category_count`

    def take(self, rows: Tensor, device: torch.device) -> PredictorBatch:
        return PredictorBatch(self.numbers[rows].to(device), self.categories[rows].to(device))


def list_varying_columns(visits: pd.DataFrame, names: list[str]) -> list[str]:
    return [name for name in names if visits[name].nunique(dropna=False) > 1]


class PredictorSpec(NamedTuple):
    """The normalizers of the numeric columns and the categories of the others, fitted on training stays."""

    normalizers: dict[str, NormalScores]
    categories: dict[str, list[str]]

    @property
    def category_count(self) -> int:
        return sum(len(names) + _RESERVED_CATEGORY_COUNT for names in self.categories.values())

    @classmethod
    def fit(cls, predictors: pd.DataFrame) -> Self:
        normalizers, categories = {}, {}
        for name in predictors.columns:
            column = predictors[name]
            if pd.api.types.is_numeric_dtype(column):
                normalizers[name] = NormalScores.fit(column.to_numpy(np.float64))
            else:
                counts = column.value_counts().sort_index().sort_values(ascending=False, kind="stable")
                categories[name] = list(counts.index[counts >= MIN_CATEGORY_STAY_COUNT][:MAX_CATEGORY_COUNT])
        return cls(normalizers, categories)

    def transform(self, visits: pd.DataFrame) -> PredictorBatch:
        if absent_names := [name for name in (*self.normalizers, *self.categories) if name not in visits]:
            names = ", ".join(name.removeprefix(tables.FEATURE_PREFIX) for name in absent_names)
            raise InputError(f"the encoder was trained with predictors that the input lacks: {names}")
        numbers = np.empty((len(visits), len(self.normalizers)), np.float32)
        for index, (name, normalizer) in enumerate(self.normalizers.items()):
            numbers[:, index] = normalizer.transform(_read_numbers(visits, name))
        categories, offset = np.empty((len(visits), len(self.categories)), np.int32), 0
        for index, (name, known_categories) in enumerate(self.categories.items()):
            column = visits[name]
            if pd.api.types.is_numeric_dtype(column):  # every category in this input resembles a number
                column = column.map("{:.15g}".format, na_action="ignore")
            positions = pd.Index(known_categories, dtype=object).get_indexer(pd.Index(column, dtype=object))
            categories[:, index] = offset + np.where(column.isna(), 0, positions + _RESERVED_CATEGORY_COUNT)
            offset += len(known_categories) + _RESERVED_CATEGORY_COUNT
        return PredictorBatch(torch.from_numpy(numbers), torch.from_numpy(categories))

    def to_json(self) -> dict[str, Any]:
        return self._asdict()

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        return cls(
            {name: NormalScores(*pair) for name, pair in values["normalizers"].items()}, values["categories"]
        )


def _read_numbers(visits: pd.DataFrame, name: str) -> np.ndarray:
    try:
        return visits[name].astype(np.float64).to_numpy()
    except ValueError:
        raise InputError(
            f"the predictor {name.removeprefix(tables.FEATURE_PREFIX)} was numeric in training, "
            "but the input has text in it"
        ) from None
