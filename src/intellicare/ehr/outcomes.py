"""The SQL and the descriptions of labels. The SQL reads the columns of an episode."""

import datetime
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from intellicare import tables
from intellicare.ehr.config import DataConfig, TaskDefinition
from intellicare.ehr.follow_up import find_recording_gaps, infer_end_date
from intellicare.errors import InputError
from intellicare.registry.tasks import TASKS, get_task

READMISSION = TaskDefinition(outcome="readmission", horizon_days=30)


class LabelSql(NamedTuple):
    value: str
    is_censored: str = "false"  # the horizon passes the end of follow-up, which makes the label null
    is_incomplete: str = "is_unfinished"  # the stay that decides the label has not ended


_STAY_LABELS = {
    "los": LabelSql(
        "CASE WHEN length_days < 1 THEN 0 WHEN length_days < 8 THEN floor(length_days) "
        "WHEN length_days < 15 THEN 8 WHEN length_days >= 15 THEN 9 END"
    ),
    "hospital_mortality": LabelSql("died"),
}


class _OutcomeBuilder:
    """Builds the SQL of labels, given the follow-up that `stays` has."""

    def __init__(self, stays: pa.Table, data: DataConfig) -> None:
        self._hours = data.prediction_hours
        self._end_date = data.end_date or infer_end_date(stays)
        self._gaps = find_recording_gaps(stays) if self._end_date and data.end_date is None else []
        self._death_end_date = self._end_date
        if data.end_date is None and tables.FOLLOW_UP_END_COLUMN in stays.column_names:
            last_time = pc.max(stays[tables.FOLLOW_UP_END_COLUMN]).as_py()
            if isinstance(last_time, datetime.datetime):
                self._death_end_date = last_time.date()

    def build_label(self, definition: TaskDefinition) -> LabelSql:
        days = definition.horizon_days
        if definition.outcome == "readmission":
            return self._build_readmission(days)
        if definition.outcome == "death":
            is_at_discharge = self._hours is None
            origin = "discharged" if is_at_discharge else f"(admitted + to_seconds({self._hours} * 3600))"
            return self._build_death(origin, days)
        readmission, death = self._build_readmission(days), self._build_death("discharged", days)
        label_if_died = "NULL" if self._hours is None else "true"
        return LabelSql(
            f"if(died, {label_if_died}, ({readmission.value}) OR ({death.value}))",
            f"({readmission.is_censored}) OR ({death.is_censored})",
        )

    def _build_readmission(self, days: int) -> LabelSql:
        conditions = [_build_censoring_sql("discharged", self._end_date, days)] + [
            f"discharged < DATE '{end}' AND {_build_censoring_sql('discharged', start, days)}"
            for start, end in self._gaps
        ]
        value = f"""CASE WHEN NOT is_dated OR discharged IS NULL THEN NULL
            WHEN has_next THEN days_to_next_admission < {days} WHEN died THEN NULL ELSE false END"""
        return LabelSql(value, " OR ".join(conditions))

    def _build_death(self, origin: str, days: int) -> LabelSql:
        days_to_death = f"days_between({origin}, least(death_date, hospital_death), false)"
        # A death in this stay precedes a prediction at discharge, and follows any earlier one.
        is_dead = "died" if self._hours is None else "false"
        value = f"""CASE WHEN {origin} IS NULL OR {is_dead} OR {days_to_death} < 0 THEN NULL
            WHEN {days_to_death} IS NOT NULL THEN {days_to_death} < {days}
            WHEN died THEN NULL ELSE false END"""
        is_lost = f"{days_to_death} IS NULL AND days_between({origin}, follow_up_end, false) < {days}"
        return LabelSql(value, f"{_build_censoring_sql(origin, self._death_end_date, days)} OR {is_lost}")


def _build_censoring_sql(origin: str, end_date: datetime.date | None, days: int) -> str:
    return "false" if end_date is None else f"days_between({origin}, DATE '{end_date}', false) < {days}"


def build_label_sql(
    stays: pa.Table,
    data: DataConfig,
    definitions: Mapping[str, TaskDefinition],
    precomputed: Mapping[str, str],
) -> dict[str, LabelSql]:
    """Return the SQL of each label that `stays` may support. `precomputed` maps labels to their columns."""
    if tables.PREDICTION_TIME_COLUMN in stays.column_names:
        return {name: LabelSql(column) for name, column in precomputed.items()}
    builder = _OutcomeBuilder(stays, data)
    labels = {
        "mortality": LabelSql("if(is_dated, dies_next, NULL)", is_incomplete="is_next_unfinished"),
        "readmission": builder.build_label(READMISSION),
    } | _STAY_LABELS
    # A precomputed label may be based on follow-up that `stays` does not contain.
    if data.end_date is None and (data.rules == "paper" or "readmission" in precomputed):
        labels["readmission"] = labels["readmission"]._replace(is_censored="false")
    for name in tables.list_label_columns(definitions):
        is_supported = (
            definitions[name].outcome == "readmission" or tables.DEATH_DATE_COLUMN in stays.column_names
        )
        if is_supported and name not in precomputed:
            labels[name] = builder.build_label(definitions[name])
    return labels | {
        name: labels.get(name, LabelSql(column))._replace(value=column)
        for name, column in precomputed.items()
    }


def require_supported_tasks(
    definitions: Mapping[str, TaskDefinition], label_names: Iterable[str], stay_columns: list[str]
) -> None:
    """Raise InputError for a task in `definitions` that is not among the derived `label_names`."""
    for name in sorted(definitions.keys() - set(label_names)):
        outcome = definitions[name].outcome
        if not tables.list_label_columns([name]):
            cause = "that is the name of a column of the visits; choose another name"
        elif tables.PREDICTION_TIME_COLUMN in stay_columns:
            cause = "data.labels replaces derived labels; give the task a label file"
        elif outcome != "readmission" and tables.DEATH_DATE_COLUMN not in stay_columns:
            cause = (
                f"the outcome {outcome} needs dates of death, also outside the hospital, and this source has "
                "none; add them, or use the task hospital_mortality"
            )
        else:
            cause = (
                f"no stay has a label for the outcome {outcome}; it needs admission and discharge dates, "
                f"{'' if outcome == 'death' else 'patients with several stays, '}"
                "and data that continues for horizon_days after a stay"
            )
        raise InputError(f"task_definitions.{name}: {cause}")


def describe_tasks(
    names: Iterable[str], definitions: Mapping[str, TaskDefinition], prediction_time: str | float
) -> dict[str, dict[str, Any]]:
    """Return each task's description, and whether its outcome is already known at `prediction_time`."""
    tasks = {}
    for name in names:
        description = get_task(name).display_name
        if definition := (READMISSION if name == "readmission" else definitions.get(name)):
            is_from_discharge = definition.outcome != "death" or prediction_time == "discharge"
            origin = "discharge" if is_from_discharge else "the prediction time"
            outcome = definition.outcome.replace("_", " ")
            description = f"{outcome} within {definition.horizon_days} days of {origin}"
        is_retrospective = name in TASKS and TASKS[name].is_stay_outcome and prediction_time == "discharge"
        tasks[name] = {"description": description, "retrospective": is_retrospective}
    return tasks
