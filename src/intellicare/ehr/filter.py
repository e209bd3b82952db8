"""Evaluation of data.filter. As in SQL, a comparison with a missing value is unknown and selects nothing."""

import functools
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from intellicare.ehr import history
from intellicare.ehr.attributes import find_column, normalize_name
from intellicare.ehr.filter_syntax import CODE_FUNCTIONS, Condition, parse_filter
from intellicare.ehr.prediction_times import to_mask
from intellicare.ehr.selection import EpisodeSelection
from intellicare.errors import InputError
from intellicare.registry.tasks import TASKS
from intellicare.tables import CODE_KINDS

_COMPARISONS = {
    "==": pc.equal,
    "!=": pc.not_equal,
    "<": pc.less,
    "<=": pc.less_equal,
    ">": pc.greater,
    ">=": pc.greater_equal,
}
_REMEDY = "to select on it deliberately, list the stays in data.visit_ids"


def _normalize_code(code: str) -> str:
    return " ".join(code.replace(".", "").casefold().split())


def _match_codes(condition: Condition, selection: EpisodeSelection) -> pa.Array:
    """Match prefixes written SYSTEM:CODE against every code, and those without a system against diagnoses."""
    if condition.operator == "has_code" and not selection.is_at_discharge:
        raise InputError(
            "data.filter: has_code reads billing codes, which are unknown at a prediction time before "
            f"discharge; use has_prior_code for earlier stays or, {_REMEDY}"
        )
    prefixes = tuple(_normalize_code(str(value)).rstrip("*%") for value in condition.values)
    is_match = np.zeros(len(selection.episodes), bool)
    for kind, billing_codes in zip(CODE_KINDS, selection.billing_codes, strict=True):
        is_prior = condition.operator == "has_prior_code"
        codes = history.merge_earlier_codes(billing_codes, selection.times) if is_prior else billing_codes
        names = [_normalize_code(code) for code, _ in codes.pairs]
        is_matching_pair = np.array(
            [
                name.startswith(tuple(prefix for prefix in prefixes if ":" in prefix))
                or (kind == "conditions" and name.partition(":")[2].startswith(prefixes))
                for name in names
            ],
            bool,
        )
        episodes = codes.indices.value_parent_indices().to_numpy()
        is_match[episodes[is_matching_pair[codes.indices.flatten().to_numpy()]]] = True
    return pa.array(is_match[selection.selected_indices])


def _get_column(
    name: str, selection: EpisodeSelection, columns: dict[str, pa.ChunkedArray]
) -> pa.ChunkedArray:
    outcomes = [*TASKS, "died", "death_date", "follow_up_end"]
    outcomes += [task for task in selection.timeline.labels if task not in columns]
    outcomes += [] if selection.is_at_discharge else ["los_days", "discharged"]
    if normalize_name(name) in map(normalize_name, outcomes):
        raise InputError(f"data.filter: {name} is an outcome, unknown at the prediction time; {_REMEDY}")
    return columns[find_column(name, columns, "data.filter")]


def _convert_values(condition: Condition, column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, pa.Array]:
    """Return `column` and the values of `condition` in one type. Text is compared in lower case."""
    name, values = condition.column, condition.values
    if pa.types.is_string(column.type):
        if condition.operator not in ("==", "!=", "in") and isinstance(values[0], float):
            raise InputError(f"data.filter: {name} holds text, so it has no numeric order; use == or in")
        texts = [value.strip().lower() if isinstance(value, str) else f"{value:.15g}" for value in values]
        if name.lower() == "sex" and not set(texts) <= {"male", "female"}:
            raise InputError("data.filter: sex is 'male' or 'female'")
        return pc.utf8_lower(column), pa.array(texts)
    column = column.cast(pa.float64()) if pa.types.is_integer(column.type) else column
    is_time = pa.types.is_timestamp(column.type)
    try:
        converted = pa.array([str(value) for value in values]).cast(column.type)
    except pa.ArrowInvalid:
        expected = "a quoted date such as '2021-03-04'" if is_time else "a number"
        raise InputError(f"data.filter: {name} must be compared with {expected}") from None
    if is_time and all(re.fullmatch(r"[\d-]+", str(value)) for value in values):
        column = pc.floor_temporal(column, unit="day")
    return column, converted


def _evaluate(
    condition: Condition, selection: EpisodeSelection, columns: dict[str, pa.ChunkedArray]
) -> pa.Array | pa.ChunkedArray:
    operands = (_evaluate(operand, selection, columns) for operand in condition.operands)
    if condition.operator in ("and", "or"):
        return functools.reduce(pc.and_kleene if condition.operator == "and" else pc.or_kleene, operands)
    if condition.operator == "not":
        return pc.invert(next(operands))
    if condition.operator in CODE_FUNCTIONS:
        return _match_codes(condition, selection)
    column = _get_column(condition.column, selection, columns)
    if condition.operator == "is_null":
        return column.is_null(nan_is_null=True)
    column, values = _convert_values(condition, column)
    if condition.operator == "in":
        return pc.if_else(column.is_valid(), pc.is_in(column, values), None)
    return _COMPARISONS[condition.operator](column, values[0])


def apply_filter(selection: EpisodeSelection) -> None:
    """Exclude the selected episodes that do not satisfy data.filter."""
    if selection.data.filter is None:
        return
    names = ["age", "sex", "admitted", *(["discharged", "los_days"] if selection.is_at_discharge else [])]
    columns = {name: selection.get_column(name) for name in names} | selection.get_named_columns()
    selection.exclude(
        "filtered", ~to_mask(_evaluate(parse_filter(selection.data.filter), selection, columns))
    )
