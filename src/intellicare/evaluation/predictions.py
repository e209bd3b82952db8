"""The predictions table as arrays, aligned with the labelled stays of one split."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from intellicare.errors import InputError
from intellicare.registry.tasks import get_task


class AlignedPredictions(NamedTuple):
    stays: pd.DataFrame
    labels: np.ndarray  # [stays]
    models: dict[str, np.ndarray]  # [seeds, stays, classes]

    def select(self, mask: np.ndarray, model_names: list[str]) -> AlignedPredictions:
        return AlignedPredictions(
            self.stays[mask], self.labels[mask], {name: self.models[name][:, mask] for name in model_names}
        )


def count_events(labels: np.ndarray) -> int:
    """Return the number of `labels` outside the majority class, which for a rare outcome are its events."""
    return len(labels) - int(np.bincount(labels, minlength=1).max())


def align_predictions(
    visits: pd.DataFrame, predictions: pd.DataFrame, task: str, split: str
) -> AlignedPredictions:
    """Return the predictions of `task` aligned with the labelled stays of `split`.

    Models keep their order in `predictions`. Raise `InputError` if a model lacks a finite prediction for a
    stay.
    """
    stays = visits[(visits["split"] == split) & visits[task].notna()]
    class_count = get_task(task).class_count
    rows = predictions[predictions["task"] == task]
    visit_index = pd.Index(stays["visit_id"])
    probabilities_by_model: dict[str, list[np.ndarray]] = {}
    for (model, _), group in rows.groupby(["model", "seed"], sort=False):
        values = pc.list_flatten(pa.array(group["probabilities"])).to_numpy().reshape(-1, class_count)
        row_indices = visit_index.get_indexer(group["visit_id"])
        probabilities = np.full((len(stays), class_count), np.nan)
        probabilities[row_indices[row_indices >= 0]] = values[row_indices >= 0]
        if missing_count := int((~np.isfinite(probabilities)).any(axis=1).sum()):
            raise InputError(
                f"{model} has no finite prediction of {task} for {missing_count} of the {split} stays; "
                "train it again on this data, with a lower learning rate if it diverged"
            )
        probabilities_by_model.setdefault(str(model), []).append(probabilities)
    return AlignedPredictions(
        stays,
        stays[task].to_numpy(np.int64),
        {name: np.stack(seed_probabilities) for name, seed_probabilities in probabilities_by_model.items()},
    )
