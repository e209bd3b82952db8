"""The columns of a visit table that `data.features` names, and its other columns as attributes."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import pyarrow as pa

from intellicare.ehr.config import DataConfig
from intellicare.ehr.sources.table.header import (
    COLUMN_ALIASES,
    IGNORE,
    LABEL_COLUMNS,
    HeaderMapper,
    normalize_header,
    to_snake_case,
)
from intellicare.ehr.sources.table.numbers import NumberParser, is_number, split_bound
from intellicare.ehr.sources.table.sheet import (
    TEXT_MISSING_MARKERS,
    CellError,
    Column,
    Sheet,
    format_cell,
    normalize_unicode,
)
from intellicare.ehr.sources.table.timestamps import TimestampParser
from intellicare.ehr.sources.table.values import BOOLEAN_VALUES
from intellicare.errors import InputError
from intellicare.tables import (
    ATTRIBUTE_PREFIX,
    CODE_KINDS,
    DEATH_DATE_COLUMN,
    FEATURE_PREFIX,
    FOLLOW_UP_END_COLUMN,
    PREDICTION_TIME_COLUMN,
)

NUMERIC, CATEGORICAL = "numeric", "categorical"

_REASONS = {
    **dict.fromkeys(("patient_id", "visit_id"), "an id"),
    **dict.fromkeys(("died", "los_days", "discharged", *LABEL_COLUMNS), "an outcome"),
    "admitted": "a date",
}
_FORBIDDEN_FEATURES = {
    normalize_header(alias): reason
    for name, reason in _REASONS.items()
    for alias in (name, *COLUMN_ALIASES[name].split())
} | {"split": "the split", **dict.fromkeys((*CODE_KINDS, "icdversion"), "a code column")}
_NUMBER_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]*(?: ?[%°]| [^\W\d]|(?:[mkµμ]?g|[md]l|[cm]m|mmol|meq)\b)")
_DATE = re.compile(r"(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/. ])(?:\d\d?|[a-z]{3,9})\2\d{2,4})(?:$|[ t,])")


def _split_type(entry: str) -> tuple[str, str | None]:
    name, _, feature_type = entry.rpartition(":")
    return (name, feature_type.strip()) if feature_type.strip() in (NUMERIC, CATEGORICAL) else (entry, None)


def pin_feature_types(data: DataConfig, schema: pa.Schema) -> DataConfig:
    """Return `data` with each feature's type fixed to that in `schema`, the training visits' schema."""
    header_mapper, entries = HeaderMapper(data.columns), []
    for entry in data.features:
        name = _split_type(entry)[0]
        column_name = FEATURE_PREFIX + header_mapper.map_header(name)
        if column_name in schema.names:
            entry = f"{name}:{NUMERIC if schema.field(column_name).type == pa.float64() else CATEGORICAL}"
        entries.append(entry)
    return data.model_copy(update={"features": entries})


def find_feature_columns(
    sheet: Sheet, header_mapper: HeaderMapper, entries: Sequence[str]
) -> dict[str, tuple[Column, str | None]]:
    """Return the column and the declared type of each entry of `data.features`, by feature name."""
    features: dict[str, tuple[Column, str | None]] = {}
    for written_name, feature_type in map(_split_type, entries):
        name = header_mapper.map_header(written_name)
        if reason := _FORBIDDEN_FEATURES.get(normalize_header(name)):
            raise InputError(f"data.features: {written_name!r} is {reason}, not a predictor; remove it")
        if name in ("age", "sex"):  # always inputs
            continue
        if name == IGNORE or name in features:
            cause = "data.columns ignores it" if name == IGNORE else "it is listed twice"
            raise InputError(f"data.features: {written_name!r} is invalid, because {cause}")
        columns = [
            column
            for column in sheet.columns
            if normalize_header(header_mapper.map_header(column.header)) == normalize_header(name)
        ]
        if len(columns) != 1:
            raise InputError(
                f"{sheet.name}: {'several columns match' if columns else 'there is no column'} "
                f"{written_name!r}, which data.features names; correct the header, or map it in data.columns"
            )
        features[name] = columns[0], feature_type
    return features


def _format_texts(sheet: Sheet, column: Column) -> tuple[list[str], dict[str, str]]:
    """Return each cell's text, and the normalized form of each distinct text that is not missing."""
    texts = sheet.map_cells(column, format_cell)
    normalized = {text: " ".join(normalize_unicode(text).split()) for text in dict.fromkeys(texts)}
    return texts, {
        text: form for text, form in normalized.items() if form.lower() not in TEXT_MISSING_MARKERS
    }


def _infer_type(counts: Mapping[str, int]) -> str:
    """Return NUMERIC if at least half of the cells look like numbers, so that the others are reported."""
    if counts.keys() <= {*BOOLEAN_VALUES, "none"}:
        return NUMERIC
    quantities = {text for text in counts if is_number(text) or _NUMBER_WITH_UNIT.match(text)}
    # Bounds with no plain number are bands: <65 and >=65.
    bounds = {text for text in counts if quantities and is_number(split_bound(text)[1])}
    is_numeric = 2 * sum(counts[text] for text in quantities | bounds) >= sum(counts.values()) - counts.get(
        "none", 0
    )
    return NUMERIC if is_numeric else CATEGORICAL


def _parse_numbers(sheet: Sheet, column: Column, distinct_texts: Iterable[str], hint: str) -> pa.Array:
    parser = NumberParser()
    parser.observe_texts(distinct_texts)

    def parse_text(text: str) -> float:
        value = BOOLEAN_VALUES[text] if text in BOOLEAN_VALUES else parser.parse_number(split_bound(text)[1])
        if value is None:
            raise CellError(f"expected a number with no unit; correct the cell or leave it empty{hint}")
        return float(value)

    return pa.array(sheet.parse_column(column, parse_text), pa.float64())


def _format_category(text: str) -> str:
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text)  # pandas writes 3.0 for 3 in a column that has nulls


def parse_feature(sheet: Sheet, name: str, column: Column, feature_type: str | None) -> pa.Array:
    """Return `column` as float64 or as lower-case categories. A bound such as `<0.01` is its limit."""
    texts, forms = _format_texts(sheet, column)
    counts = Counter[str]()
    for text, count in Counter(texts).items():
        if text in forms:
            counts[forms[text].lower()] += count
    location = f"{sheet.name}, column {column.header!r}"
    if (
        feature_type is None
        and 2 * sum(counts[text] for text in counts if _DATE.match(text)) > counts.total()
    ):
        raise InputError(f"{location}: a date cannot be in data.features; compute a number of days from it")
    if (feature_type or _infer_type(counts)) == NUMERIC:
        hint = "" if feature_type else f", or write {name}:{CATEGORICAL} in data.features"
        return _parse_numbers(sheet, column, counts, hint)
    if "+" in counts and "-" in texts:
        raise InputError(f"{location}: - may mean negative or missing; write positive and negative")
    categories = {text: _format_category(form.lower()) for text, form in forms.items()}
    return pa.array(list(map(categories.get, texts)), pa.string())


def _parse_attribute(sheet: Sheet, column: Column, date_order: str | None, is_text: bool) -> pa.Array:
    """Return `column` as numbers or timestamps if every cell is one, and otherwise as text."""
    texts, forms = _format_texts(sheet, column)
    values = {form.lower() for form in forms.values()} - {"none"}
    with contextlib.suppress(InputError, CellError):
        # A leading zero marks a code, such as a site's.
        if not is_text and all(is_number(value) and not re.match(r"0\d", value) for value in values):
            return _parse_numbers(sheet, column, values, "")
        if not is_text and all(map(_DATE.match, values)):
            parser, dates = TimestampParser(date_order), pa.array(list(map(forms.get, texts)), pa.string())
            parser.observe_column(dates)
            return parser.parse_column(dates)[0]
    spellings: dict[str, str] = {}  # the first spelling stands for those that differ in letter case
    categories = {
        text: _format_category(spellings.setdefault(form.lower(), form)) for text, form in forms.items()
    }
    return pa.array(list(map(categories.get, texts)), pa.string())


def parse_attributes(
    sheet: Sheet, columns: Iterable[tuple[str, Column]], date_order: str | None, text_names: set[str]
) -> dict[str, pa.Array]:
    """Return the named `columns` by prefixed name. A column that has no single valid reading is omitted."""
    columns = [(name, column) for name, column in columns if name != IGNORE]
    name_counts = Counter(name for name, _ in columns)
    if name_counts["split"] > 1:
        raise InputError(f"{sheet.name}: several columns are named split; remove all but one")
    attributes = {}
    for name, column in columns:
        key = ATTRIBUTE_PREFIX + to_snake_case(name)
        if name_counts[name] > 1 or key == PREDICTION_TIME_COLUMN:
            continue
        with contextlib.suppress(InputError):  # cells that are lists, bytes or very long
            values = _parse_attribute(sheet, column, date_order, name in text_names)
            if key not in (DEATH_DATE_COLUMN, FOLLOW_UP_END_COLUMN) or pa.types.is_timestamp(values.type):
                attributes[key] = values
    return attributes
