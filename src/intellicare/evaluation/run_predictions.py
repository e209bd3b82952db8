"""The held-out predictions of one finished run, as `compare` and `cross-validate` read them."""

from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from intellicare.evaluation.disclosure import choose_decimals, is_small_count
from intellicare.evaluation.outcome_counts import list_hidden_counts
from intellicare.evaluation.predictions import AlignedPredictions, align_predictions, count_events


class RunPredictions(NamedTuple):
    name: str
    table: pa.Table  # rows of prediction_table.SCHEMA
    data: dict[str, Any]  # the content of metrics/data.json
    min_count: int

    @property
    def tasks(self) -> list[str]:
        return self.table["task"].unique().to_pylist()

    def select_rows(self, task: str, split: str, is_comparator: bool = False) -> pd.DataFrame:
        condition = (pc.field("task") == task) & (pc.field("split") == split)
        rows = self.table.filter(condition & (pc.field("is_comparator") == is_comparator))
        return rows.to_pandas(types_mapper=pd.ArrowDtype)

    def has_hidden_counts(self, task: str, split: str) -> bool:
        """Return whether the run's metrics mask a count of `split`, which may also be "all"."""
        return bool(list_hidden_counts(self.data["events"][task], split))


def align_rows(rows: pd.DataFrame, task: str) -> AlignedPredictions:
    """Return `rows` of prediction_table.SCHEMA as arrays, with the stays sorted by visit id."""
    stays = rows.drop_duplicates("visit_id").sort_values("visit_id", ignore_index=True)
    stays = stays[["patient_id", "visit_id"]].astype(str).assign(split="test", **{task: stays["label"]})
    return align_predictions(stays, rows, task, "test")


def choose_rounding(runs: list[RunPredictions], aligned: AlignedPredictions) -> int | None:
    """Return the decimals for `disclosure.round_scores` that the strictest of `runs` allows."""
    min_count = max(run.min_count for run in runs)
    return choose_decimals(len(aligned.labels), count_events(aligned.labels), min_count)


def must_redact(runs: list[RunPredictions], task: str, split: str, aligned: AlignedPredictions) -> bool:
    """Return whether exact metrics of `aligned` could reveal a count that one of `runs` masks."""
    event_count = count_events(aligned.labels)
    return any(
        run.has_hidden_counts(task, split) or is_small_count(event_count, run.min_count) for run in runs
    )
