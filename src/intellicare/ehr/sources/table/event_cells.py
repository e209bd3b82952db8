"""Parse the id, text and number columns of an event table."""

import contextlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from intellicare.ehr.sources.table import values
from intellicare.ehr.sources.table.event_files import normalize_texts
from intellicare.ehr.sources.table.numbers import NumberParser, split_bound
from intellicare.ehr.sources.table.sheet import (
    MISSING_MARKERS,
    TEXT_MISSING_MARKERS,
    normalize_unicode,
)
from intellicare.ehr.sources.table.timestamps import map_distinct, reject_rows

_MISSING_TEXTS = pa.array(sorted(MISSING_MARKERS))


def replace_missing(texts: pa.Array) -> pa.Array:
    encoded = texts.dictionary_encode()
    is_missing = pc.is_in(pc.utf8_lower(encoded.dictionary), _MISSING_TEXTS)
    return pc.if_else(is_missing.take(encoded.indices), None, texts) if pc.any(is_missing).as_py() else texts


def parse_ids(array: pa.Array) -> pa.Array:
    if pa.types.is_integer(array.type):
        return array.cast(pa.string())
    if pa.types.is_floating(array.type):  # pandas stores integers with nulls as floats
        array = pc.if_else(pc.is_nan(array), None, array)
        limit = 1e15 if array.type == pa.float64() else 2**24
        reject_rows(pc.greater_equal(pc.abs(array), limit), values.ROUNDED_ID)
        with contextlib.suppress(pa.ArrowInvalid):
            return array.cast(pa.int64()).cast(pa.string())
    # Each row is checked, since a dictionary of the ids would grow with the number of stays.
    texts = normalize_texts(array)
    if pc.all(pc.ascii_is_decimal(texts), min_count=0).as_py():
        return texts
    if pc.any(pc.match_substring(texts, "+")).as_py():
        reject_rows(pc.match_substring_regex(texts, f"^{values.SCIENTIFIC_ID}$"), values.ROUNDED_ID)
    return pc.if_else(pc.is_in(pc.ascii_lower(texts), _MISSING_TEXTS), None, texts)


def parse_numbers(array: pa.Array, parser: NumberParser) -> tuple[pa.Array, pa.Array]:
    """Return the plain numbers in `array`, and the text of its other cells that are not missing."""
    if not (pa.types.is_integer(array.type) or pa.types.is_floating(array.type)):
        array = normalize_texts(array)
    with contextlib.suppress(pa.ArrowInvalid):
        if not parser.has_decimal_comma or array.type != pa.string():
            numbers = array.cast(pa.float64(), safe=False)
            reject_rows(pc.is_inf(numbers), "the number is infinite; correct it, or leave the cell empty")
            return pc.if_else(pc.is_nan(numbers), None, numbers), pa.nulls(len(array), pa.string())

    def parse_text(text: str) -> tuple[float | None, str | None]:
        text = normalize_unicode(text)
        operator, number_text = split_bound(text.lower())
        if (number := parser.parse_number(number_text)) is None:
            return None, None if text.lower() in TEXT_MISSING_MARKERS else text
        return (None, operator + np.format_float_positional(number, trim="-")) if operator else (number, None)

    parser.observe_texts(normalize_unicode(text).lower() for text in array.drop_null().unique().to_pylist())
    pairs, indices = map_distinct(array, parse_text)
    return (
        pa.array([number for number, _ in pairs], pa.float64()).take(indices),
        pa.array([text for _, text in pairs], pa.string()).take(indices),
    )
