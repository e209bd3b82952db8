"""The labels that training may use, and the row indices of each split."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import torch
from torch import Tensor

from intellicare import tables
from intellicare.registry.tasks import get_task


def read_visits(path: Path, *, include_groups: bool) -> pd.DataFrame:
    """Read the visits without the raw code and title columns, which are most of the file."""
    unused_columns = (
        *tables.CODE_KINDS,
        *tables.TITLE_COLUMNS,
        *(() if include_groups else tables.GROUP_COLUMNS),
    )
    return tables.read_table(
        path, [name for name in pq.read_schema(path).names if name not in unused_columns]
    )


class Targets(NamedTuple):
    task: str
    labels: Tensor  # [N]; -1 outside `train` and `valid`, so that training cannot see a test label
    train: Tensor  # row indices
    valid: Tensor
    held_out: np.ndarray  # the labelled validation and test rows

    @classmethod
    def from_visits(cls, visits: pd.DataFrame, task: str) -> Self:
        labels = tables.get_labels(visits, task)
        train, valid, test = (
            (visits["split"] == split).to_numpy() & (labels >= 0) for split in ("train", "valid", "test")
        )
        return cls(
            task,
            labels=torch.from_numpy(np.where(train | valid, labels, -1)),
            train=torch.from_numpy(np.flatnonzero(train)),
            valid=torch.from_numpy(np.flatnonzero(valid)),
            held_out=np.flatnonzero(valid | test),
        )

    def compute_log_base_rates(self) -> Tensor:
        class_counts = torch.bincount(self.labels[self.train], minlength=self.class_count) + 0.5
        return (class_counts / class_counts.sum()).log()

    @property
    def class_count(self) -> int:
        return get_task(self.task).class_count
