"""The predictors, measurements and earlier visits of each stay, summarized for a prompt."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from intellicare import tables
from intellicare.features.cutoff import EventBatch, VisibleEvents

STAY_CODE = "history:stay"
HOURS_PER_DAY = 24


class Measurement(NamedTuple):
    """The visible events of one code. The statistics are None if none of them has a number."""

    name: str
    unit: str
    number: int  # of events
    hours_ago: float  # from the last event to the prediction time
    is_current: bool  # whether the events are of this stay; otherwise they precede it
    first: float | None
    last: float | None
    minimum: float | None
    maximum: float | None
    mean: float | None


class EarlierVisit(NamedTuple):
    days_ago: float  # from its discharge to the prediction time
    length_days: float | None
    titles: list[str]  # of its code groups


class Timeline(NamedTuple):
    predictors: dict[str, float | str | None]
    measurements: list[Measurement]  # those of this stay first, then by recency
    earlier_visits: list[EarlierVisit]  # the latest first


def _replace_nan(value: float) -> float | None:
    return None if math.isnan(value) else value


def _iterate_rows(table: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """Equal to `itertuples`, which is slow for Arrow's string columns."""
    return zip(*(column.tolist() for _, column in table.items()), strict=True)


def _summarize_measurements(events: pd.DataFrame, codes: pd.DataFrame) -> Iterator[tuple[int, Measurement]]:
    """Yield each sample's summary of each code: of this stay's events if it has any, else of earlier ones."""
    keys = ["sample", "code"]
    events = events[events["is_current"] == events.groupby(keys)["is_current"].transform("max")]
    statistics = {"first": "first", "last": "last", "minimum": "min", "maximum": "max", "mean": "mean"}
    summaries = (
        events.groupby(keys)
        .agg(
            number=("value", "size"),
            hours_ago=("hours_before", "min"),
            is_current=("is_current", "max"),
            **{name: ("value", function) for name, function in statistics.items()},
        )
        .reset_index()
        .join(codes[["description", "unit"]], on="code")
        .sort_values(["is_current", "hours_ago", "description", "unit"], ascending=[False, True, True, True])
    )
    columns = ["sample", "description", "unit", "number", "hours_ago", "is_current", *statistics]
    for sample, name, unit, number, hours_ago, is_current, *values in _iterate_rows(summaries[columns]):
        yield sample, Measurement(name, unit, number, hours_ago, is_current, *map(_replace_nan, values))


def _summarize_visits(events: pd.DataFrame, codes: pd.DataFrame) -> Iterator[tuple[int, EarlierVisit]]:
    """Yield each sample's earlier visits. A visit's code groups have the same time as its stay event."""
    events = events.join(codes[["code", "description"]].add_prefix("source_"), on="code")
    events = events.sort_values(["hours_before", "source_description"])
    is_stay = events["source_code"] == STAY_CODE
    titles: dict[tuple[int, float], dict[str, None]] = {}
    groups = events.loc[~is_stay, ["sample", "hours_before", "source_description"]]
    for sample, hours, title in _iterate_rows(groups):
        titles.setdefault((sample, hours), {})[title] = None
    for sample, hours, length in _iterate_rows(events.loc[is_stay, ["sample", "hours_before", "value"]]):
        visit_titles = list(titles.get((sample, hours), ()))
        yield sample, EarlierVisit(hours / HOURS_PER_DAY, _replace_nan(length), visit_titles)


def _add_events(timelines: list[Timeline], batch: EventBatch, codes: pd.DataFrame) -> None:
    events = pd.DataFrame({name: column for name, column in batch._asdict().items() if name != "rows"})
    events = events.astype({"value": np.float64, "hours_before": np.float64})
    is_measurement = (codes["kind"] == "measurement").to_numpy()[batch.code]
    for sample, measurement in _summarize_measurements(events[is_measurement], codes):
        timelines[batch.rows[sample]].measurements.append(measurement)
    for sample, visit in _summarize_visits(events[~is_measurement], codes):
        timelines[batch.rows[sample]].earlier_visits.append(visit)


def collect_timelines(visits: pd.DataFrame, events: VisibleEvents | None) -> list[Timeline]:
    """Return the timeline of each row of `visits`, from its `feature:` columns and its visible `events`."""
    columns = sorted(tables.list_feature_columns(list(visits)))
    names = [column.removeprefix(tables.FEATURE_PREFIX) for column in columns]
    rows = visits[columns].astype(object).where(visits[columns].notna(), None).to_numpy()
    timelines = [Timeline(dict(zip(names, row, strict=True)), [], []) for row in rows]
    if events is not None and not events.is_empty:
        for batch in events.iterate_batches(visits["visit_id"]):
            _add_events(timelines, batch, events.codes)
    return timelines


def _format_number(value: float | None) -> str:
    assert value is not None
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _format_hours(hours: float) -> str:
    return f"{hours:.0f} h" if hours < 2 * HOURS_PER_DAY else f"{hours / HOURS_PER_DAY:.0f} days"


def format_predictor(name: str, value: float | str) -> str:
    return f"{name.replace('_', ' ')} {value if isinstance(value, str) else _format_number(value)}"


def format_measurement(measurement: Measurement) -> str:
    name, unit, number, hours_ago, is_current, first, last, minimum, maximum, _ = measurement
    value = "" if last is None else f": {_format_number(last)} {unit}".rstrip()
    details = [f"{_format_hours(hours_ago)} ago"] + ([] if is_current else ["before this stay"])
    if number > 1:
        details.append(f"{number} times")
    if minimum != maximum:
        details += [
            f"first {_format_number(first)}",
            f"range {_format_number(minimum)} to {_format_number(maximum)}",
        ]
    return f"- {name}{value} ({', '.join(details)})"


def format_earlier_visit(visit: EarlierVisit, title_count: int) -> str:
    length = "" if visit.length_days is None else f", after {visit.length_days:.0f} days"
    titles = format_limited_list(visit.titles, title_count)
    return f"- Ended {visit.days_ago:.0f} days ago{length}" + (f": {'; '.join(titles)}" if titles else "")


def format_limited_list(items: list[str], count: int, bullet: str = "") -> list[str]:
    """Return the first `count` of `items`, then the number of omitted ones if there are any."""
    return items[:count] + ([f"{bullet}{len(items) - count} not shown"] if count < len(items) else [])
