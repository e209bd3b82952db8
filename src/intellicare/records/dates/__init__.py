"""Parsing of clinical date phrases, and date arithmetic. The model only quotes the phrases."""

from intellicare.records.dates.absolute import DateOrder, infer_date_order, parse_absolute_date
from intellicare.records.dates.durations import Duration, is_relative_to_previous, parse_duration, shift_date
from intellicare.records.dates.normalization import unwrap_deidentified
from intellicare.records.dates.resolution import resolve_date

__all__ = [
    "DateOrder",
    "Duration",
    "infer_date_order",
    "is_relative_to_previous",
    "parse_absolute_date",
    "parse_duration",
    "resolve_date",
    "shift_date",
    "unwrap_deidentified",
]
