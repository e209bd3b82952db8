"""Resolution of any date phrase against the date of its note."""

import datetime
import re
from typing import Any

from dateutil.relativedelta import relativedelta

from intellicare.io.date_parser import (
    CALENDAR_NAMES,
    SEASON_MONTHS,
    create_date,
    expand_date,
    parse_text_date,
)
from intellicare.io.partial_date import PRECISIONS, PartialDate, truncate_date
from intellicare.records.dates.durations import (
    WEEKDAY_PATTERN,
    Duration,
    is_relative_to_previous,
    parse_duration,
    shift_date,
    split_at_date,
    sum_durations,
)
from intellicare.records.dates.normalization import normalize_numbers, normalize_phrase, strip_qualifiers
from intellicare.records.dates.yearless import choose_month_or_day, resolve_yearless_date

MAX_YEARS_AHEAD = 50  # of a note's date; a later year is a typing error or a time, as in "2200"
_DAY_OFFSETS = {
    r"today|now|tonight|(?:earlier )?(?:today|this (?:morning|afternoon|evening|am|pm|visit|week))": 0,
    r"yesterday(?: \w+)?|last (?:night|evening)": -1,
    r"tomorrow(?: \w+)?": 1,
    r"day before yesterday": -2,
    r"day after tomorrow": 2,
}
# A length of time that counts from something other than the note, such as an operation or birth.
_ANCHORED = r"\b(?:(?:before|prior to) (?!today|this visit)|pre-?op|of age|old\b|gestation|post-?\w)"
_NAMED_DAY = re.compile(rf"(?:(?:last|next|this) )?(?:{WEEKDAY_PATTERN})|yesterday|tomorrow")
_COURSE = re.compile(r"\b(?:for\b|x\b|x\d|course\b)")  # "for 2 weeks from Monday" starts on Monday


def _resolve_date_with_duration(
    parts: tuple[str, str, str],
    length: Duration,
    today: datetime.date | None,
    order: str | None,
    **context: Any,
) -> PartialDate | None:
    """Resolve a phrase that has both a date and a duration. `context` is passed to `resolve_date`."""
    prefix, date_text, suffix = parts
    remainder = f"{prefix} ; {suffix}"
    resolved = resolve_date(
        f"on {date_text}" if prefix.endswith("on ") else date_text, today, order, **context
    )
    if resolved is None:
        return None
    if (
        re.search(r"\b(?:ago|back)\b", remainder)
        and resolve_date(date_text, None, order or "month_first") is None
    ):
        # "3 years ago in March": the duration selects the year, or the week of a weekday.
        estimate = today and shift_date(truncate_date(today), length._replace(precision="day"), -1)
        if not (today and estimate):
            return None
        if date_text in ("this week", "this month"):  # an anniversary, as in "5 years ago this month"
            return truncate_date(estimate.date, min(length.precision, "month", key=PRECISIONS.index))
        margin = datetime.timedelta(3 if CALENDAR_NAMES.weekday(date_text) is not None else 182)
        resolved = resolve_date(f"on {date_text}", min(estimate.date + margin, today), order)
        tolerance = max(7, (today - estimate.date).days // 2)
        is_consistent = (
            resolved
            and max(resolved.date - estimate.date, estimate.date - resolved.last_day).days <= tolerance
        )
        return resolved if is_consistent else None
    if offset := re.search(r"\b(?:(after|following|post)|before|prior to)\b(.*)", prefix):
        # With words in between, the date may be that of either event.
        return None if offset[2].strip() else shift_date(resolved, length, 1 if offset[1] else -1)
    if re.search(r"\b(?:later|after|before|earlier|prior)\b", suffix):
        return None
    is_start = re.search(r"\b(?:from|since|start\w*|beginning|effective|as of)(?: on| in)? $", prefix)
    if context["ending"] and (is_start or (re.search(r"\bfor\b", suffix) and resolved.precision == "day")):
        return shift_date(resolved, length)
    is_end = re.search(r"\b(?:until|till|through|to|ending|ended)(?: on| in)? $", prefix)
    return None if is_end and not context["ending"] else resolved


def resolve_date(
    phrase: str,
    today: datetime.date | None,
    order: str | None,
    *,
    before: PartialDate | None = None,
    ending: bool = False,
    planned: bool = False,
) -> PartialDate | None:
    """Return the date that `phrase` denotes in a note dated `today`; None if it cannot be determined.

    `before` is the date of the previous event in the note. With `ending`, "for 10 days" is the end of a
    course that started on `before`. With `planned`, "Friday" is the next Friday.
    """
    words = strip_qualifiers(phrase)
    latest = (today or datetime.date.today()) + relativedelta(years=2)  # a note may state planned dates
    if re.fullmatch(r"at \d{4}", normalize_phrase(phrase)):  # a time on the 24-hour clock
        return None
    if resolved := parse_text_date(words, order, None if planned else today, latest):
        return None if today and resolved.date.year > today.year + MAX_YEARS_AHEAD else resolved
    parts = split_at_date(normalize_numbers(phrase))
    if parts and (length := sum_durations(f"{parts[0]} ; {parts[2]}")):
        if (
            parts[0].endswith(" from ")
            and _NAMED_DAY.fullmatch(parts[1])
            and not _COURSE.search(normalize_phrase(phrase))
        ):
            # "2 weeks from Monday" is an offset. Unless it is planned, either adjacent Monday may be meant.
            if CALENDAR_NAMES.weekday(parts[1]) is not None and not planned:
                return None
            base_date = resolve_date(parts[1], today, order, planned=planned)
            return base_date and shift_date(base_date, length)
        context = {"before": before, "ending": ending, "planned": planned}
        return _resolve_date_with_duration(parts, length, today, order, **context)
    day_offset = next((days for names, days in _DAY_OFFSETS.items() if re.fullmatch(names, words)), None)
    if day_offset is not None:
        return truncate_date(today + datetime.timedelta(day_offset)) if today else None
    if today and words in ("this month", "this year"):
        return truncate_date(today, words.removeprefix("this "))
    if match := re.fullmatch(r"(.+?),? (?:of )?(last|this|that|same|following) year", words):
        base = today if match[2] in ("last", "this") else before and before.date
        year = base and base.year + {"last": -1, "following": 1}.get(match[2], 0)
        return parse_text_date(f"{match[1]} {year}", order, None, latest) if year else None
    if re.fullmatch(r"\d\d?/\d\d", words) and today:
        month = expand_date(words[-2:], int(words[:-3]), 1, "month", latest)
        if normalize_phrase(phrase).startswith("in "):
            return month
        return choose_month_or_day(phrase, month, today, resolve_yearless_date(words, order, today, planned))
    if not re.fullmatch(r"\d\d?/\d\d?", words) and (length := parse_duration(phrase)):
        if re.search(_ANCHORED, words):
            return None
        if is_relative_to_previous(phrase, ending):
            return before and shift_date(before, length)
        past_marker = re.search(r"\b(?:ago|back|prior|past|last)\b", words)
        future_marker = re.search(
            r"^in |\b(?:next|more|another|further|from (?:now|today))\b", normalize_phrase(phrase)
        )
        return (
            shift_date(truncate_date(today), length, 1 if future_marker and not past_marker else -1)
            if today
            else None
        )
    modifier, _, name = words.replace("this past ", "last ").partition(" ")
    if modifier in ("last", "next") and today:
        # In a note dated in March, "last March" is the previous year's.
        step = 1 if modifier == "next" else -1
        resolved = resolve_yearless_date(name, order, today, step > 0)
        if name in SEASON_MONTHS and abs(today.month - SEASON_MONTHS[name]) <= 1:
            return create_date(today.year + step, precision="year")
        if resolved and name not in SEASON_MONTHS and resolved.overlaps(truncate_date(today)):
            boundary = resolved.last_day if step > 0 else resolved.date
            return resolve_yearless_date(name, order, boundary + datetime.timedelta(step), step > 0)
        return resolved
    words = re.sub(r"^(?:this|that|following) ", "", words)
    is_anchored = modifier != "this" and CALENDAR_NAMES.weekday(words) is None
    resolved = resolve_yearless_date(words, order, before.date, True) if before and is_anchored else None
    if resolved and (planned or not today or resolved.date <= today):
        return resolved
    return resolve_yearless_date(words, order, today, planned) if today else None
