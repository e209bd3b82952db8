"""The check types. Each finds the values that violate it, comparing dates at their precision."""

import bisect
import datetime as dt
import itertools
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from intellicare.config_base import ConfigSection
from intellicare.io.date_parser import SHIFTED_YEARS, YEARS
from intellicare.io.partial_date import PRECISIONS
from intellicare.records import schema
from intellicare.records.rules import units, validation
from intellicare.records.rules.patient_context import (
    OneOrMany,
    PatientContext,
    Period,
    TableValue,
    ValueSelection,
    get_period,
    iter_periods,
)
from intellicare.records.yaml_files import Keyword

MAX_AGE = 125  # years

Days = Annotated[int, Field(ge=0)]


class Rule(ConfigSection):
    name: Annotated[str, Field(min_length=1)]
    level: Keyword[Literal["warn", "error"]]
    check: Keyword[str]
    of: ValueSelection
    message: str | None = None
    _origin: str = ""  # the file and the rule's number, for error messages

    default_message: ClassVar[str]  # used if `message` is unset; formatted with the rule's keys
    is_relational: ClassVar[bool] = False  # compares values, so suppressed ones are excluded
    requires_assertion: ClassVar[bool] = True  # skips negated mentions and other subjects' mentions
    era_keys: ClassVar[tuple[str, ...]] = ()  # keys whose selection must be `drug_eras`

    @model_validator(mode="before")
    @classmethod
    def _normalize_selections(cls, values: Any) -> Any:
        keys = [
            key
            for key, field in cls.model_fields.items()
            if field.annotation is ValueSelection and key in values
        ]
        return values | {key: validation.normalize_selection(key, values[key]) for key in keys}

    @model_validator(mode="after")
    def _validate_selections(self) -> Self:
        errors = [
            f"{key}.{error}"
            for key, selection in self.get_selections().items()
            for error in validation.find_selection_errors(selection)
        ]
        if errors:
            raise ValueError("; ".join(errors))
        return self

    def get_selections(self) -> dict[str, ValueSelection]:
        return {key: value for key, value in self if isinstance(value, ValueSelection)}

    def require_table(self, supported: Iterable[str]) -> Self:
        """Raise ValueError unless `of` selects one of the `supported` tables."""
        names = list(supported)
        if set(names).isdisjoint(self.of.table):
            raise ValueError(f"of.table must include {' or '.join(names)} for the check {self.check}")
        return self

    @model_validator(mode="after")
    def _validate_era_keys(self) -> Self:
        for key in self.era_keys:
            if getattr(self, key).table != ("drug_eras",):
                raise ValueError(f"{key}.table must be drug_eras for the check {self.check}")
        return self

    def format_reason(self) -> str:
        return f"{self.name}: {self.message or self.default_message.format(**dict(self))}"

    def get_reference(self) -> ValueSelection | None:
        """Return the selection that the values of `of` are compared with, if any."""
        return None

    def find_violations(
        self, context: PatientContext, values: list[TableValue], references: list[TableValue]
    ) -> Iterable[TableValue]:
        raise NotImplementedError


class RequiredRule(Rule):
    fields: OneOrMany[Keyword[str]]
    default_message, requires_assertion = "a required field is empty", False

    @model_validator(mode="after")
    def _validate_fields(self) -> Self:
        if not self.fields:
            raise ValueError("fields is empty; list at least one column")
        for table, field in itertools.product(self.of.table, self.fields):
            if field not in schema.VALUES[table].names:
                raise ValueError(f"fields: {table} has no column {field!r}")
        return self

    def find_violations(
        self, context: PatientContext, values: list[TableValue], references: list[TableValue]
    ) -> Iterable[TableValue]:
        return (value for value in values if any(value.row[field] in (None, "", []) for field in self.fields))


class ValidDatesRule(Rule):
    default_message, requires_assertion = (
        f"a date is outside {YEARS[0]} to {YEARS[-1]}, or does not fit its precision",
        False,
    )

    def find_violations(
        self, context: PatientContext, values: list[TableValue], references: list[TableValue]
    ) -> Iterator[TableValue]:
        for value in values:
            for column in value.spec.date_columns:
                if value.row[column] and (date_range := get_period(value.row, column)):
                    # A header has no precision, and a stored mention can lack one.
                    default_precision = None if value.spec.is_abstracted else "day"
                    has_valid_precision = (
                        value.row.get(f"{column}_precision") or default_precision
                    ) in PRECISIONS
                    if (
                        not has_valid_precision
                        or date_range.first != value.row[column]
                        or date_range.first.year not in YEARS
                    ):
                        yield value


class KnownCodeRule(Rule):
    default_message, requires_assertion = "the code is not in its vocabulary", False

    @model_validator(mode="after")
    def _validate_table(self) -> Self:
        return self.require_table(
            name for name, table_schema in schema.VALUES.items() if "code" in table_schema.names
        )

    def find_violations(
        self, context: PatientContext, values: list[TableValue], references: list[TableValue]
    ) -> Iterator[TableValue]:
        for value in values:
            name, code = value.row.get("vocabulary"), value.row.get("code")
            if code and not (name and context.is_known_code(name, code)):
                yield value


class EndAfterStartRule(Rule):
    default_message, requires_assertion = "the end is before the start", False

    @model_validator(mode="after")
    def _validate_table(self) -> Self:
        return self.require_table(
            name for name, spec in schema.VALUE_SPECS.items() if len(spec.date_columns) > 1
        )

    def find_violations(
        self, context: PatientContext, values: list[TableValue], references: list[TableValue]
    ) -> Iterator[TableValue]:
        for value in values:
            start_column, end_column = value.spec.date_columns[0], value.spec.date_columns[-1]
            start, end = (
                value.row[end_column] and get_period(value.row, start_column),
                get_period(value.row, end_column),
            )
            if start and end and end.last < start.first:
                yield value


class AfterBirthRule(Rule):
    default_message = "a date is before the patient's birth"

    def find_violations(
        self, context: PatientContext, values: list[TableValue], references: list[TableValue]
    ) -> Iterable[TableValue]:
        return (
            value
            for value, date_range in iter_periods(values)
            if context.birth_date and date_range.last < context.birth_date
        )


def _has_shifted_dates(context: PatientContext) -> bool:
    """Return whether the whole record is date-shifted into `SHIFTED_YEARS`, not just one mistyped year."""
    years = [document["date"].year for document in context.documents.values() if document["date"]]
    year = statistics.median_low(years) if years else 0
    return year in SHIFTED_YEARS and not (context.birth_date and year - context.birth_date.year > MAX_AGE)


class NotFutureRule(Rule):
    days: Days
    start_only: bool = False
    default_message = "a date is over {days} days after its documents were written"

    def find_violations(
        self, context: PatientContext, values: list[TableValue], references: list[TableValue]
    ) -> Iterator[TableValue]:
        today = dt.date.max if _has_shifted_dates(context) else dt.date.today()
        for value, date_range in iter_periods(values):
            if self.start_only and date_range != get_period(value.row, value.spec.date_columns[0]):
                continue
            if (
                date_range.first - min(max(context.get_document_dates(value), default=today), today)
            ).days > self.days:
                yield value


class NoOverlapRule(Rule):
    across: Keyword[Literal["drug", "selection"]] = "drug"
    days: Days = 0
    default_message, is_relational, era_keys = "the era overlaps another", True, ("of",)

    def find_violations(
        self, context: PatientContext, values: list[TableValue], references: list[TableValue]
    ) -> Iterator[TableValue]:
        groups = defaultdict(list)
        for value in values:
            if start := get_period(value.row, "start"):
                # The days that the era covers at any precision. It may end on the next era's start day.
                end = get_period(value.row, "end") or start
                group = value.row["drug"] if self.across == "drug" else None
                groups[group].append((start.last.toordinal(), end.first.toordinal(), value))
        for eras in groups.values():
            max_end_day, latest_era = 0, None
            for start_day, end_day, value in sorted(eras, key=lambda era: era[:2]):
                if (
                    latest_era
                    and max_end_day > start_day
                    and max(min(max_end_day, end_day) - start_day, 1) > self.days
                ):
                    yield from (latest_era, value)
                if end_day > max_end_day:
                    max_end_day, latest_era = end_day, value


class RangeRule(Rule):
    field: Keyword[Literal["dose", "value"]]
    unit: Annotated[str, Field(pattern=r"\S")]
    min: float | None = None
    max: float | None = None
    # Substance-specific unit conversions: a factor, or (factor, addend).
    convert: dict[str, float | tuple[float, float]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _validate_bounds(self) -> Self:
        _check_bounds(self.min, self.max, "min", "max")
        if self.of.table not in (("mentions",), ("attributes",) if self.field == "value" else None):
            raise ValueError("of.table must be mentions, or attributes for the field value")
        kinds = ("medications",) if self.field == "dose" else ("labs", "vitals")
        if self.of.kind and set(kinds).isdisjoint(self.of.kind):
            raise ValueError(f"of.kind must include {' or '.join(kinds)} for the field {self.field}")
        for spelling in (self.unit, *self.convert):
            if suggestion := units.find_intended_spelling(spelling):
                raise ValueError(f"unit: unknown unit {spelling!r}; the closest is {suggestion!r}")
        for unit, scale in self.convert.items():
            if (scale[0] if isinstance(scale, tuple) else scale) <= 0:
                raise ValueError(f"convert.{unit}: the factor must be greater than 0")
        return self

    def format_reason(self) -> str:
        bounds = [
            f"{word} {bound:g}"
            for word, bound in (("under", self.min), ("over", self.max))
            if bound is not None
        ]
        default_message = f"the {self.field} is {' or '.join(bounds)} {self.unit}, or its unit does not fit"
        return f"{self.name}: {self.message or default_message}"

    def _is_in_range(self, number: float, text: str) -> bool:
        if self.field == "dose":
            text = re.sub(r"(?i)/(?:day|d|dose)$", "", text)
        source, converted_values = units.parse_unit(text), []
        scales = {self.unit: 1.0} | self.convert
        for name, scale in scales.items():
            factor, addend = scale if isinstance(scale, tuple) else (scale, 0)
            if (target := units.parse_unit(name)).dimension == source.dimension:
                converted_values.append(units.convert_amount(number, source, target) * factor + addend)
        if not converted_values and not units.is_known_unit(source):
            if self.field == "dose":
                return True  # tablets, puffs and mg/kg do not determine the amount
            return any(self._is_in_range(number, name) for name in units.list_candidate_units(scales))
        low, high = (-1e300 if self.min is None else self.min), (1e300 if self.max is None else self.max)
        return any(low <= round(converted_value, 9) <= high for converted_value in converted_values)

    def find_violations(
        self, context: PatientContext, values: list[TableValue], references: list[TableValue]
    ) -> Iterator[TableValue]:
        for value in values:
            text = value.row[self.field] or ""
            amounts = units.parse_amounts(text)
            if self.field == "dose" and len(amounts) > 1 and "/" in text:
                continue  # the strengths of a combination, or half a tablet
            default_unit = value.row.get("unit") or ""
            if not all(self._is_in_range(number, unit or default_unit) for number, unit in amounts):
                yield value


def _check_bounds(low: float | None, high: float | None, *names: str) -> None:
    if low is None and high is None:
        raise ValueError(f"at least one of {' and '.join(names)} is required")
    if low is not None and high is not None and low > high:
        raise ValueError(f"{' is above '.join(names)} ({low:g} > {high:g}); swap them")


class SexRule(Rule):
    sex: Keyword[Literal["female", "male"]]
    default_message = "this is expected only in {sex} patients"

    def find_violations(
        self, context: PatientContext, values: list[TableValue], references: list[TableValue]
    ) -> Iterable[TableValue]:
        return values if context.sex not in (None, self.sex) else ()


class AfterDiagnosisRule(Rule):
    diagnosis: ValueSelection
    days: Days = 0
    required: bool = False
    default_message, is_relational = "this is before its diagnosis", True

    def get_reference(self) -> ValueSelection:
        return self.diagnosis

    def find_violations(
        self, context: PatientContext, values: list[TableValue], references: list[TableValue]
    ) -> Iterator[TableValue]:
        if self.required and not references:
            yield from values
        elif diagnosis_date := min(
            (
                start_period.first
                for start_period in map(context.get_start_period, references)
                if start_period
            ),
            default=None,
        ):
            yield from (
                value
                for value in values
                if (value_period := context.get_start_period(value))
                and (diagnosis_date - value_period.last).days > self.days
            )


def _find_uncovered_values(
    context: PatientContext, values: list[TableValue], reference_periods: Iterable[Period], days: int
) -> Iterator[TableValue]:
    """Yield the dated `values` that cannot be within `days` of any of `reference_periods`."""
    sorted_periods = sorted(reference_periods)
    start_days = [interval.first.toordinal() - days for interval in sorted_periods]
    max_end_days = list(
        itertools.accumulate((interval.last.toordinal() + days for interval in sorted_periods), max)
    )
    for value in values:
        if start_period := context.get_start_period(value):
            started_count = bisect.bisect_right(start_days, start_period.last.toordinal())
            if not started_count or max_end_days[started_count - 1] < start_period.first.toordinal():
                yield value


class WithinEraRule(Rule):
    era: ValueSelection
    days: Days = 0
    default_message, is_relational, era_keys = (
        "this is outside every era that it should fall in",
        True,
        ("era",),
    )

    def get_reference(self) -> ValueSelection:
        return self.era

    def find_violations(
        self, context: PatientContext, values: list[TableValue], references: list[TableValue]
    ) -> Iterable[TableValue]:
        reference_periods = []
        for _, era in references:
            start, end = get_period(era, "start"), get_period(era, "end")
            has_ended = end and (era["stopped"] or era["end_is_true"])
            reference_periods.append(
                Period(start.first if start else dt.date.min, end.last if end and has_ended else dt.date.max)
            )
        return _find_uncovered_values(context, values, reference_periods, self.days)


class NearRule(Rule):
    other: ValueSelection
    days: Days
    default_message, is_relational = "what should be within {days} days of this is missing", True

    def get_reference(self) -> ValueSelection:
        return self.other

    def find_violations(
        self, context: PatientContext, values: list[TableValue], references: list[TableValue]
    ) -> Iterable[TableValue]:
        return _find_uncovered_values(
            context, values, filter(None, map(context.get_start_period, references)), self.days
        )


class DurationRule(Rule):
    min_days: Days | None = None
    max_days: Days | None = None
    default_message, era_keys = "the era's length is implausible", ("of",)

    @model_validator(mode="after")
    def _validate_bounds(self) -> Self:
        _check_bounds(self.min_days, self.max_days, "min_days", "max_days")
        return self

    def find_violations(
        self, context: PatientContext, values: list[TableValue], references: list[TableValue]
    ) -> Iterator[TableValue]:
        for value in values:
            if (start := get_period(value.row, "start")) and (end := get_period(value.row, "end")):
                # Without exact bounds, the era may have been longer.
                has_exact_bounds = value.row["start_is_true"] and value.row["end_is_true"]
                is_too_short = has_exact_bounds and (end.last - start.first).days < (self.min_days or 0)
                if is_too_short or (
                    self.max_days is not None and (end.first - start.last).days > self.max_days
                ):
                    yield value


CHECKS: dict[str, type[Rule]] = {
    "required": RequiredRule,
    "valid_dates": ValidDatesRule,
    "known_code": KnownCodeRule,
    "end_after_start": EndAfterStartRule,
    "after_birth": AfterBirthRule,
    "not_future": NotFutureRule,
    "no_overlap": NoOverlapRule,
    "range": RangeRule,
    "sex": SexRule,
    "after_diagnosis": AfterDiagnosisRule,
    "within_era": WithinEraRule,
    "near": NearRule,
    "duration": DurationRule,
}
