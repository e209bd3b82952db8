"""The most frequent timed measurements of a study, as one value per stay, for Table 1."""

import numpy as np
import pandas as pd

from intellicare.features.cutoff import EventBatch, VisibleEvents

_MAX_MEASUREMENTS = 15


def collect_last_values(events: VisibleEvents, visit_ids: pd.Series) -> pd.DataFrame:
    """Return the last visible value in each stay of the numeric measurements that the most stays have.

    Rows are in the order of `visit_ids`, and a stay without a value has NaN.
    """
    codes = events.codes
    is_measurement = (codes["kind"] == "measurement").to_numpy(bool)
    if not is_measurement.any():
        return pd.DataFrame()

    def find_last_indices(batch: EventBatch, is_selected: np.ndarray) -> np.ndarray:
        return batch.find_last_values(is_selected[batch.code] & batch.is_current)

    stay_counts = np.zeros(len(codes), int)
    for batch in events.iterate_batches(visit_ids):
        stay_counts += np.bincount(batch.code[find_last_indices(batch, is_measurement)], minlength=len(codes))
    selected = np.argsort(-stay_counts, kind="stable")[
        : min(_MAX_MEASUREMENTS, np.count_nonzero(stay_counts))
    ]
    column_indices = np.full(len(codes), -1)
    column_indices[selected] = np.arange(len(selected))
    values = np.full((len(visit_ids), len(selected)), np.nan)
    for batch in events.iterate_batches(visit_ids):
        indices = find_last_indices(batch, column_indices >= 0)
        values[batch.rows[batch.sample[indices]], column_indices[batch.code[indices]]] = batch.value[indices]
    rows = codes.iloc[selected]
    names = rows["description"] + rows["unit"].map(lambda unit: f" [{unit}]" if unit else "").astype(str)
    names = names.mask(names.duplicated(keep=False), rows["code"])
    return pd.DataFrame(values.round(5), columns=names.tolist())  # rounding removes float32 noise
