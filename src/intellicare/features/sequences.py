"""The code groups of stays as tensors, with vectorized batch construction."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from intellicare.tables import CODE_KINDS, GROUP_COLUMNS

# For each kind of code that training stays have, its groups in the order of their indices.
type Vocabulary = dict[str, list[str]]


class RaggedTensor(NamedTuple):
    """Concatenated lists of integers: list i is values[offsets[i] : offsets[i + 1]]."""

    values: Tensor
    offsets: Tensor

    @classmethod
    def from_list_indices(cls, list_indices: Tensor, values: Tensor, list_count: int) -> Self:
        """Group `values` by `list_indices`, which must be in ascending order."""
        return cls(
            values, torch.searchsorted(list_indices, torch.arange(list_count + 1, device=list_indices.device))
        )

    def get_list_indices(self) -> Tensor:
        """Return the list index of each value."""
        return torch.repeat_interleave(self.offsets.diff())

    def take(self, rows: Tensor) -> RaggedTensor:
        starts = self.offsets[rows]
        sizes = self.offsets[rows + 1] - starts
        offsets = torch.cat([sizes.new_zeros(1), sizes.cumsum(0)])
        shifts = torch.repeat_interleave(starts - offsets[:-1], sizes)
        return RaggedTensor(self.values[torch.arange(len(shifts), device=rows.device) + shifts], offsets)

    def to(self, device: torch.device) -> RaggedTensor:
        return RaggedTensor(self.values.to(device), self.offsets.to(device))


class SequenceBatch(NamedTuple):
    """B right-padded sequences of T steps, each in chronological order and ending with the target stay."""

    groups: list[RaggedTensor]  # for each kind, B * T lists of vocabulary indices
    lengths: Tensor  # [B]
    step_count: int  # T


class PatientTimelines:
    """The input window of each stay: the stay and up to `history` earlier stays of the same patient."""

    def __init__(self, visits: pd.DataFrame, history: int) -> None:
        patients, days = pd.factorize(visits["patient_id"])[0], visits["day"].to_numpy(float)
        order = np.lexsort((days, patients))
        # A stay whose `day` is NaN sorts last and forms a separate timeline.
        is_timeline_start = (np.diff(patients[order], prepend=-2) != 0) | np.isnan(days[order])
        positions = np.arange(len(order))
        earlier_counts = positions - np.maximum.accumulate(np.where(is_timeline_start, positions, 0))
        self.order = torch.from_numpy(order)
        self.positions = self.order.argsort()
        self.lengths = torch.from_numpy(earlier_counts.clip(max=history) + 1)[self.positions]

    def get_windows(self, rows: Tensor) -> Tensor:
        """Return the row indices [B, T] of the windows of `rows`. The padding index is `len(visits)`."""
        lengths, steps = self.lengths[rows, None], torch.arange(int(self.lengths[rows].max()))
        positions = (self.positions[rows, None] - lengths + 1 + steps).clamp(max=len(self.order) - 1)
        return self.order[positions].masked_fill(steps >= lengths, len(self.order))

    def collect_window_rows(self, rows: Tensor) -> Tensor:
        """Return the unique row indices in the windows of `rows`."""
        windows = torch.cat(
            [self.get_windows(batch_rows).flatten() for batch_rows in rows.split(4096)]
        ).unique()
        return windows[windows < len(self.order)]


def _get_group_lists(visits: pd.DataFrame, kind: str) -> pa.LargeListArray:
    return pa.array(
        visits[GROUP_COLUMNS[CODE_KINDS.index(kind)]].to_numpy(), pa.large_list(pa.large_string())
    )


def collect_vocabulary(visits: pd.DataFrame) -> Vocabulary:
    groups = {
        kind: sorted(_get_group_lists(visits, kind).flatten().unique().to_pylist()) for kind in CODE_KINDS
    }
    return {kind: names for kind, names in groups.items() if names}


class CodeSequences:
    """The vocabulary indices of each stay's code groups. Unknown groups have no embedding and are ignored."""

    def __init__(self, visits: pd.DataFrame, vocabulary: Vocabulary, history: int) -> None:
        self.timelines = PatientTimelines(visits, history)
        self.groups = []
        for kind, names in vocabulary.items():
            lists = _get_group_lists(visits, kind)
            indices = pc.index_in(lists.flatten(), pa.array(names, pa.large_string())).fill_null(-1)
            values = torch.tensor(indices.to_numpy(), dtype=torch.int64)
            list_indices = torch.tensor(pc.list_parent_indices(lists).to_numpy())
            # The additional, empty list is the target of the padding index.
            self.groups.append(
                RaggedTensor.from_list_indices(
                    list_indices[values >= 0], values[values >= 0], len(visits) + 1
                )
            )

    def get_batch(self, rows: Tensor, device: torch.device) -> SequenceBatch:
        windows = self.timelines.get_windows(rows)
        groups = [lists.take(windows.flatten()).to(device) for lists in self.groups]
        return SequenceBatch(groups, self.timelines.lengths[rows].to(device), windows.shape[1])
