"""The events and features that a task's models may read.

At discharge, the times and counts of events reveal `los`. The event store lists such tasks. An input of one
task's models omits the events, and an input that every task shares is rejected.
"""

from collections.abc import Iterable
from pathlib import Path

from intellicare.ehr.events import layout
from intellicare.errors import InputError
from intellicare.features.cutoff import VisibleEvents
from intellicare.features.matrix import FeatureMatrix
from intellicare.io.files import read_json


def _find_revealed_tasks(events_directory: Path, tasks: Iterable[str]) -> list[str]:
    revealed_tasks = read_json(events_directory / layout.MANIFEST_FILE)["revealed_tasks"]
    return [task for task in tasks if task in revealed_tasks]


def open_task_events(events_directory: Path, task: str) -> VisibleEvents:
    """Return the events for a model of `task`: none if they reveal its label."""
    if _find_revealed_tasks(events_directory, [task]):
        return VisibleEvents.empty()
    return VisibleEvents.open(events_directory)


def select_task_features(features: FeatureMatrix, events_directory: Path, task: str) -> FeatureMatrix:
    """Return `features` for a model of `task`, with the event columns cleared if they reveal its label."""
    return features.clear_events() if _find_revealed_tasks(events_directory, [task]) else features


def check_shared_input(description: str, events_directory: Path, tasks: Iterable[str]) -> None:
    """Raise InputError if the input `description`, built from events, would reveal one of `tasks`."""
    if names := ", ".join(_find_revealed_tasks(events_directory, tasks)):
        raise InputError(
            f"tasks: at discharge, the times of the events reveal {names}, and would reach its models "
            f"through {description}; set data.prediction_time to a number of hours, or remove {names} "
            "from tasks"
        )
