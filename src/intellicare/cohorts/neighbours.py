"""Exact nearest neighbours by Dice similarity."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from scipy import sparse
from tqdm import tqdm

WORKER_COUNT = min(8, os.cpu_count() or 1)
_PAIRS_PER_BATCH = 2**19  # a batch fits in the CPU cache
_WEIGHT_EXPONENT = 6  # a neighbour half as similar has 1/64 of the weight


class Neighbours(NamedTuple):
    """Two arrays [stays, neighbours], nearest first. A similarity of 0 marks a missing neighbour."""

    rows: np.ndarray
    similarity: np.ndarray

    def average_points(self, points: np.ndarray) -> np.ndarray:
        """Return each stay's weighted mean of its neighbours' `points`, or NaN if it has no neighbour."""
        stay_count, neighbour_count = self.rows.shape
        weights = self.similarity.astype(np.float64) ** _WEIGHT_EXPONENT
        # A sparse product sums each row independently; a dense product's rounding depends on the batch.
        csr_arrays = (weights.ravel(), self.rows.ravel(), np.arange(stay_count + 1) * neighbour_count)
        sums = (
            sparse.csr_array(csr_arrays, shape=(stay_count, len(points)))
            @ np.c_[points, np.ones(len(points))]
        )
        with np.errstate(invalid="ignore"):
            return (sums[:, :-1] / sums[:, -1:]).astype(np.float32)


def find_nearest_neighbours(
    stays: sparse.csr_array,
    code_counts: np.ndarray,
    anchors: sparse.csr_array,
    neighbour_count: int,
    patients: tuple[np.ndarray, np.ndarray] | None = None,
) -> Neighbours:
    """Return the `neighbour_count` most similar anchors of each stay. Higher row indices win ties.

    `code_counts` includes the codes that no anchor has. `patients` holds the patient indices of the stays
    and of the anchors; anchors of the stay's patient are excluded.
    """
    anchor_count, result_count = anchors.shape[0], min(neighbour_count, anchors.shape[0])
    neighbours = Neighbours(
        np.empty((len(code_counts), result_count), np.int32),
        np.empty((len(code_counts), result_count), np.float32),
    )
    inverted_index = (2 * anchors).T.tocsr()
    anchor_sizes = np.diff(anchors.indptr).astype(np.float32)
    batch_size = max(1, _PAIRS_PER_BATCH // max(1, anchor_count))

    def search_batch(start: int) -> int:
        rows = slice(start, start + batch_size)
        similarity = (stays[rows] @ inverted_index).toarray()  # [batch_size, anchors]
        similarity /= code_counts[rows, None].astype(np.float32) + anchor_sizes
        if patients is not None:
            similarity[patients[0][rows, None] == patients[1]] = 0
        # Non-negative floats sort like their bit patterns, so one int64 encodes similarity and row index.
        keys = np.left_shift(similarity.view(np.int32), 32, dtype=np.int64)
        keys |= np.arange(anchor_count)
        keys.partition(anchor_count - result_count, axis=1)
        top_keys = np.sort(keys[:, anchor_count - result_count :], axis=1)[:, ::-1]
        neighbours.rows[rows] = top_keys & 0xFFFFFFFF
        neighbours.similarity[rows] = (top_keys >> 32).astype(np.int32).view(np.float32)
        return len(top_keys)

    with (
        ThreadPoolExecutor(WORKER_COUNT) as executor,
        tqdm(total=len(code_counts), desc="Finding similar stays", unit="stay", delay=2) as progress,
    ):
        for row_count in executor.map(
            search_batch, range(0, len(code_counts) if result_count else 0, batch_size)
        ):
            progress.update(row_count)
    return neighbours
