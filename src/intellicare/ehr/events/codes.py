"""Encoding of source events as a code index and a number."""

import functools
import math
import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from intellicare.ehr.events.outcome_events import is_outcome_event
from intellicare.ehr.events.units import find_conversion
from intellicare.ehr.events.values import ParsedValue, parse_value
from intellicare.ehr.ragged import find_distinct_rows
from intellicare.errors import InputError

MAX_CODES = 2_000_000
_NO_CODE, _OUTCOME, _AMBIGUOUS = -1, -2, -3
_DROP_REASONS = {_NO_CODE: "no_code", _OUTCOME: "outcome", _AMBIGUOUS: "ambiguous_number"}
_PRESSURE_NAME = re.compile(r"pressure|mmhg|bp(?![a-z])", re.IGNORECASE)


class EventCode(NamedTuple):
    code: str
    description: str
    unit: str
    kind: str


class _EncodedRow(NamedTuple):
    code_index: int  # or a key of _DROP_REASONS
    number: float = math.nan  # in the text value
    scale: float = 1  # of the unit conversion
    offset: float = 0
    second_code_index: int = _NO_CODE
    second_number: float = math.nan


class EventEncoder:
    """Collects the codes of an event store. A code includes its unit or its text result.

    With `is_strict`, an ambiguous number is an error; otherwise the event is dropped and counted.
    """

    def __init__(self, dropped_counts: Counter[str], *, is_strict: bool) -> None:
        self.codes: list[EventCode] = []
        self._indices: dict[str, int] = {}
        self._dropped_counts, self._is_strict = dropped_counts, is_strict
        self._encode_cached_row = functools.lru_cache(2**18)(self._encode_row)  # batches repeat their codes

    def add_code(self, code: EventCode) -> int:
        """Return the index of `code`. Its description is the least one given, whatever the row order."""
        index = self._indices.setdefault(code.code, len(self.codes))
        if index == MAX_CODES:
            raise InputError(
                f"the events have more than {MAX_CODES} distinct codes and text results; check that the "
                "code and value columns hold no ids, times or free text"
            )
        if index == len(self.codes):
            self.codes.append(code)
        else:
            self.codes[index] = min(
                self.codes[index],
                code,
                key=lambda entry: (entry.code.lower().startswith(entry.description.lower()), entry),
            )
        return index

    def _encode_row(self, code: str, unit: str, description: str, text: str) -> _EncodedRow:
        code, description = " ".join(code.split()), " ".join(description.split())
        value = parse_value(text) if text else ParsedValue()
        if not code or is_outcome_event(code, description, value.category):
            return _EncodedRow(_OUTCOME if code else _NO_CODE)
        if value.error:
            if self._is_strict:
                raise InputError(f"data.events: the code {code!r} {value.error}")
            return _EncodedRow(_AMBIGUOUS)
        conversion, name = find_conversion(value.unit or unit, f"{code} {description}"), description or code
        if not re.search("[:/]", code):  # a plain name, as opposed to SYSTEM:CODE or a MEDS code
            code = code.lower()
        if value.category:
            entry = EventCode(f"{code}={value.category}", f"{name}: {value.category}", "", "measurement")
            return _EncodedRow(self.add_code(entry))
        suffixes = [""]
        if not math.isnan(value.second_number):
            is_pressure = _PRESSURE_NAME.search(f"{code} {name} {conversion.unit}")
            suffixes = [" systolic", " diastolic"] if is_pressure else [" numerator", " denominator"]
        unit_suffix = f" [{conversion.unit}]" if conversion.unit else ""
        indices = [
            self.add_code(
                EventCode(code + suffix + unit_suffix, name + suffix, conversion.unit, "measurement")
            )
            for suffix in suffixes
        ]
        return _EncodedRow(
            indices[0], value.number, conversion.scale, conversion.offset, indices[-1], value.second_number
        )

    def encode(self, batch: pa.RecordBatch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the row in `batch`, the code index and the value of each event that is a model input.

        A value such as 120/80 gives two events.
        """
        values, texts = batch["value"].to_numpy(zero_copy_only=False), batch["text"]
        if texts.null_count < len(texts):
            texts = pc.if_else(np.isnan(values), texts, None)
        keys, distinct_rows = find_distinct_rows([batch["code"], batch["unit"], batch["description"], texts])
        encoded = np.array([self._encode_cached_row(*row) for row in distinct_rows], float)
        first_indices, numbers, scales, offsets, second_indices, second_numbers = encoded.reshape(-1, 6).T
        indices = first_indices.astype(np.int32)[keys]
        for index, reason in _DROP_REASONS.items():
            self._dropped_counts[reason] += int((indices == index).sum())
        first_rows, second_rows = (
            np.flatnonzero(indices >= 0),
            np.flatnonzero(~np.isnan(second_numbers)[keys]),
        )
        rows = np.append(first_rows, second_rows)
        indices = np.append(indices[first_rows], second_indices.astype(np.int32)[keys[second_rows]])
        values = np.where(np.isnan(values), numbers[keys], values)
        values = np.append(values[first_rows], second_numbers[keys[second_rows]])
        values = values * scales[keys[rows]] + offsets[keys[rows]]
        return rows, indices, np.where(np.abs(values) <= np.finfo(np.float32).max, values, np.nan)
