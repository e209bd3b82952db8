"""The stays and events on which each task's text models are trained and evaluated."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from intellicare import tables
from intellicare.features.cutoff import VisibleEvents
from intellicare.features.task_inputs import open_task_events


def iterate_task_inputs(
    artifacts: Path, tasks: list[str]
) -> Iterator[tuple[str, pd.DataFrame, VisibleEvents]]:
    """Yield each task, its labelled stays and the events that its models may read."""
    visits = tables.read_table(artifacts / "visits.parquet")
    for task in tasks:
        labelled_visits = visits[tables.get_labels(visits, task) >= 0].reset_index(drop=True)
        yield task, labelled_visits, open_task_events(artifacts / "events", task)
