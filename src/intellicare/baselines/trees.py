"""A bag of LightGBM models, one per cross-validation fold, and its text file."""

from pathlib import Path
from typing import NamedTuple

import lightgbm
import numpy as np
from scipy import sparse

from intellicare.baselines.cross_validation import BaselineInputs
from intellicare.errors import InputError
from intellicare.io.files import write_atomically

_BATCH_SIZE = 8192
_MODEL_HEADER = "tree\nversion="


class BoostedTrees(NamedTuple):
    """The boosters share one column layout: numeric features, cohort means once per booster, then items.

    In training, each booster's copy of the cohort means excludes its held-out fold, and it may split on that
    copy only. In prediction, the copies are equal.
    """

    start: np.ndarray  # [classes]: the initial logits, to which the trees add
    boosters: list[lightgbm.Booster]
    basis: np.ndarray  # [trees per round, classes]: maps the scores of the trees to logits

    def predict_logits(self, inputs: BaselineInputs) -> np.ndarray:
        matrix = self._build_matrix(inputs)
        scores = np.mean([predict_raw_scores(booster, matrix) for booster in self.boosters], axis=0)
        return self.start + np.einsum("ns,sc->nc", scores, self.basis)

    def compute_contributions(self, inputs: BaselineInputs) -> np.ndarray:
        """Return the SHAP values [stays, classes, numeric features] of the logits."""
        matrix = self._build_matrix(inputs).toarray()
        values = np.mean([booster.predict(matrix, pred_contrib=True) for booster in self.boosters], axis=0)
        values = values.reshape(len(matrix), -1, matrix.shape[1] + 1)[..., : inputs.numeric_features.shape[1]]
        return self.basis.T @ values

    def compute_gains(self) -> np.ndarray:
        """Return the total split gain of each column."""
        return np.sum([booster.feature_importance("gain") for booster in self.boosters], axis=0)

    def _build_matrix(self, inputs: BaselineInputs) -> sparse.csr_matrix:
        return build_tree_matrix(
            inputs._replace(cohort_means=np.tile(inputs.cohort_means, len(self.boosters)))
        )


def build_tree_matrix(inputs: BaselineInputs) -> sparse.csr_matrix:
    """Return the numeric features, cohort means [stays, columns] and items. NaN is stored; 0 is not."""
    row_counts = sum(np.count_nonzero(block, axis=1) for block in inputs[1:]) + np.diff(inputs.items.indptr)
    capacity = int(row_counts.sum())
    # The arrays are allocated once: stacking the blocks would double the peak memory.
    values, indices = np.empty(capacity, np.float32), np.empty(capacity, np.int32)
    offsets = np.zeros(len(row_counts) + 1, np.int64)
    for start in range(0, len(row_counts), _BATCH_SIZE):
        items, *dense_blocks = (block[start : start + _BATCH_SIZE] for block in inputs)
        dense = sparse.csr_array(np.hstack(dense_blocks, dtype=np.float32))
        block = sparse.hstack([dense, items], format="csr")
        offsets[start : start + len(block.indptr)] = offsets[start] + block.indptr
        cells = slice(offsets[start], offsets[start] + block.nnz)
        values[cells], indices[cells] = block.data, block.indices
    shape = len(row_counts), sum(block.shape[1] for block in inputs)
    return sparse.csr_matrix((values[: offsets[-1]], indices[: offsets[-1]], offsets), shape)


def predict_raw_scores(booster: lightgbm.Booster, matrix: sparse.csr_matrix) -> np.ndarray:
    """Return the summed scores [stays, trees per round] of the trees up to `booster.best_iteration`."""
    return np.asarray(booster.predict(matrix, raw_score=True, num_threads=1)).reshape(matrix.shape[0], -1)


def build_class_basis(class_count: int) -> np.ndarray:
    """Return the basis of LightGBM's own objectives: one score for two classes, else one per class."""
    return np.eye(class_count)[1:] if class_count == 2 else np.eye(class_count)


def write_boosters(boosters: list[lightgbm.Booster], path: Path) -> None:
    """Write the boosters' model texts in sequence, without their trailing parameters sections."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(
            "".join(booster.model_to_string().split("\nparameters:")[0] for booster in boosters)
        )


def read_boosters(path: Path) -> list[lightgbm.Booster]:
    try:
        first_text, *texts = path.read_text().split(_MODEL_HEADER)
        if texts and not first_text:
            return [lightgbm.Booster(model_str=_MODEL_HEADER + text) for text in texts]
    except OSError, ValueError, lightgbm.basic.LightGBMError:
        pass
    raise InputError(f"cannot read {path}; train or export the model again")
