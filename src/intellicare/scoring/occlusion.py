"""Copies of one stay that each differ from it in one input."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from intellicare import tables
from intellicare.ehr.config import DataConfig
from intellicare.ehr.prepare import prepare_for_scoring
from intellicare.features.cutoff import VisibleEvents
from intellicare.scoring.profile import InputProfile
from intellicare.terminology.code_maps import CodeMaps

CODE_COLUMNS = ["kind", "code", "title"]
INPUT_COLUMNS = ["kind", "input", "label", "value", "reference", "unit"]
_EVENT_COLUMNS = ["code", "description", "unit", "kind", "hours_before", "value", "is_current"]
_NO_EVENT = "none"


class StayCopy(NamedTuple):
    description: tuple[object, ...]  # CODE_COLUMNS or INPUT_COLUMNS
    stay: pd.DataFrame  # one VISITS row
    events: pd.DataFrame


def read_stay_events(events: VisibleEvents, visit_id: str) -> pd.DataFrame:
    """Return the events that the stay sees, oldest first, as input for `VisibleEvents.from_frame`."""
    [batch] = events.iterate_batches([visit_id])
    columns = {name: getattr(batch, name) for name in ("hours_before", "value", "is_current")}
    return events.codes.iloc[batch.code].reset_index(drop=True).assign(**columns)[_EVENT_COLUMNS]


def list_codes(stay: pd.Series) -> list[tuple[str, str, str]]:
    """Return the kind, code and title of each code of `stay`."""
    return [
        (kind, code, title)
        for kind, title_column in zip(tables.CODE_KINDS, tables.TITLE_COLUMNS, strict=True)
        for code, title in zip(stay[kind], stay[title_column], strict=True)
    ]


def occlude_codes(
    stay: pd.DataFrame, events: pd.DataFrame, data: DataConfig, maps: CodeMaps
) -> list[StayCopy]:
    """Return a copy without each code of `stay`."""
    items = list_codes(stay.iloc[0])
    if len(items) < 2:  # with no code left, a stay may be outside the training data
        return []
    # Omit titles derived from `maps`: as source titles, they would set an unmapped drug's group.
    input_titles = {
        (title, code): None if maps.describe(code).title == title else title for _, code, title in items
    }
    rows = []
    for index in range(len(items)):
        row = dict.fromkeys(tables.STAYS.names) | {"age": stay["age"].iloc[0], "timed": False}
        row["patient_id"] = row["visit_id"] = str(index)
        remaining_items = items[:index] + items[index + 1 :]
        for kind, title_column in zip(tables.CODE_KINDS, tables.TITLE_COLUMNS, strict=True):
            row[kind] = [code for item_kind, code, _ in remaining_items if item_kind == kind]
            row[title_column] = [
                input_titles[title, code] for item_kind, code, title in remaining_items if item_kind == kind
            ]
        rows.append(row)
    # Recompute the groups: a group is removed only when all of its codes are.
    no_limits = {"rules": "corrected", "min_age": 0, "min_codes": None, "max_codes": None}
    data = data.model_copy(update=no_limits | {"prediction_time": "discharge"})
    visits, _ = prepare_for_scoring(
        pa.Table.from_pylist(rows, tables.STAYS), data, maps, keep_death_codes=True
    )
    lists = visits.to_pandas().set_index("visit_id")[
        [*tables.CODE_KINDS, *tables.GROUP_COLUMNS, *tables.TITLE_COLUMNS]
    ]
    return [
        StayCopy(item, stay.assign(**lists.loc[[str(index)]].set_axis(stay.index)), events)
        for index, item in enumerate(items)
    ]


def _format_value(value: float | str | None) -> str:
    return "missing" if pd.isna(value) else value if isinstance(value, str) else f"{value:.4g}"


def occlude_inputs(
    stay: pd.DataFrame, events: pd.DataFrame, profile: InputProfile, feature_inputs: set[str]
) -> list[StayCopy]:
    """Return a copy for each predictor and each event code that the model knows.

    A value is replaced by the typical one of training. Events with no typical value are removed.
    """
    copies = []
    for name, predictor in profile.predictors.items():
        if not predictor.is_constant and predictor.typical_value is not None:
            label = name.removeprefix(tables.FEATURE_PREFIX)
            values = map(_format_value, (stay[name].iloc[0], predictor.typical_value))
            changed_stay = stay.assign(**{name: predictor.typical_value})
            copies.append(StayCopy(("predictor", label, label, *values, ""), changed_stay, events))
    is_known = events["code"].isin(feature_inputs | profile.measurements.keys())
    for code, rows in events[is_known].groupby("code"):
        measurement, numbers = profile.measurements.get(str(code)), rows["value"].dropna()
        kind, label, unit = rows.iloc[0][["kind", "description", "unit"]]
        if measurement and measurement.typical_value is not None and len(numbers):
            reference = _format_value(measurement.typical_value)
            is_replaced = events.index.isin(numbers.index)
            changed_events = events.assign(
                value=np.where(is_replaced, measurement.typical_value, events["value"])
            )
        else:
            reference, changed_events = _NO_EVENT, events.drop(rows.index)
        value = _format_value(numbers.iloc[-1]) if len(numbers) else "present"
        description = (kind, code, measurement.label if measurement else label, value, reference, unit)
        copies.append(StayCopy(description, stay, changed_events))
    return copies


def combine_copies(
    earlier_visits: pd.DataFrame, copies: list[StayCopy]
) -> tuple[pd.DataFrame, VisibleEvents]:
    """Return each copy as the last visit of its own patient, after `earlier_visits`, and their events."""
    visit_count = len(earlier_visits) + 1
    visits = pd.concat(
        [frame for copy in copies for frame in (earlier_visits, copy.stay) if len(frame)], ignore_index=True
    )
    visits = visits.assign(
        visit_id=visits.index.astype(str), patient_id=(visits.index // visit_count).astype(str)
    )
    visit_ids = visits["visit_id"].iloc[visit_count - 1 :: visit_count]
    events = pd.concat(
        [copy.events.assign(visit_id=visit_id) for copy, visit_id in zip(copies, visit_ids, strict=True)],
        ignore_index=True,
    )
    return visits, VisibleEvents.from_frame(events)
