"""The built-in prediction tasks, by the name in `tasks`."""

from typing import NamedTuple


class Task(NamedTuple):
    class_count: int
    display_name: str  # the name of the outcome in prompts and in the report
    caveat: str = ""
    is_stay_outcome: bool = False  # known at discharge, so retrospective at that prediction time
    is_revealed_by_events: bool = False  # at discharge, by their times and counts; see features.task_inputs


_AT_DISCHARGE = "It uses codes assigned at discharge, so it describes a stay and does not forecast it."

TASKS = {
    "mortality": Task(2, "death during the next admission", "It is conditional on the patient coming back."),
    "readmission": Task(2, "readmission within 30 days"),
    "los": Task(10, "length of stay", _AT_DISCHARGE, is_stay_outcome=True, is_revealed_by_events=True),
    "hospital_mortality": Task(2, "death during this stay", _AT_DISCHARGE, is_stay_outcome=True),
}


def get_task(name: str) -> Task:
    """Return the built-in task `name`, or else a binary task for the user's 0/1 column of that name."""
    return TASKS.get(name) or Task(2, name.replace("_", " "))
