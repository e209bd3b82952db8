"""Sentence generation for synthetic histories, and the events that each sentence kind expresses."""

import datetime
import functools
import random
import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from dateutil.relativedelta import relativedelta

from intellicare.io.partial_date import PartialDate, truncate_date

# Sentence kind -> name slot -> (event, date slot) pairs. An undated event has an empty date slot.
_START_ON_DATE, _STOP_ON_DATE, _TAKING = [("start", "on")], [("stop", "on")], [("taking", "")]
_START_TODAY, _STOP_TODAY = [("start", "")], [("stop", "")]
EVENTS_BY_SENTENCE_KIND: dict[str, dict[str, list[tuple[str, str]]]] = {
    **{kind: {"drug": _START_TODAY} for kind in ("start_today", "restart_today")},
    **{kind: {"drug": _START_ON_DATE} for kind in ("start_dated", "restart_dated")},
    **{kind: {"drug": _TAKING} for kind in ("taking", "dose_change", "list_line")},
    **{kind: {"drug": []} for kind in ("discussed", "not_own")},
    "start_planned": {"drug": [("start", "ahead")]},
    "taking_since": {"drug": [("start", "since"), ("taking", "")]},
    "stop_today": {"drug": _STOP_TODAY},
    "stop_dated": {"drug": _STOP_ON_DATE},
    "off": {"drug": [("off", "")]},
    "off_since": {"drug": [("stop", "date")]},
    "switch_today": {"drug": _STOP_TODAY, "other": _START_TODAY},
    "switch_dated": {"drug": _STOP_ON_DATE, "other": _START_ON_DATE},
    "course_dated": {"drug": [("start", "date"), ("stop", "date2")]},
    "course_relative": {"drug": [("start", "on"), ("stop", "later")]},
    "course_today": {"drug": [("start", ""), ("stop", "days")]},
    "pause": {"drug": [("stop", "date"), ("start", "date2")]},
    "given": {"drug": _TAKING},
    "start_ongoing": {"drug": [*_START_ON_DATE, *_TAKING]},
    "stop_planned": {"drug": [*_TAKING, ("stop", "ahead")]},
    "course_length": {"drug": [("start", ""), ("stop", "length")]},
    "course_past": {"drug": [("start", "on"), ("stop", "days")]},
    "both_start_dated": {"drug": _START_ON_DATE, "other": _START_ON_DATE},
    "both_stop_dated": {"drug": _STOP_ON_DATE, "other": _STOP_ON_DATE},
    "stop_then_start": {"drug": [("stop", "date")], "other": [("start", "date2")]},
    **{kind: {"drug": _TAKING, "other": _TAKING} for kind in ("both_taking", "both_given")},
    "both_start": {"drug": _START_TODAY, "other": _START_TODAY},
    "both_stop": {"drug": _STOP_TODAY, "other": _STOP_TODAY},
    "stop_keep": {"drug": _STOP_TODAY, "other": _TAKING},
    "start_keep": {"drug": _START_TODAY, "other": _TAKING},
    "episode_now": {"event": [("now", "")]},
    "episode_dated": {"event": [("past", "on")]},
    "episode_twice": {"event": [("past", "date"), ("past", "date2")]},
    "episode_denied": {"event": []},
}
DAY_FORMATS = (
    "{B} {d}, {y}",
    "{b} {d}, {y}",
    "{d} {B} {y}",
    "{y}-{m:02}-{d:02}",
    "{m}/{d}/{y}",
    "{m:02}/{d:02}/{y}",
)
_MONTH_FORMATS = ("{B} {y}", "{B} {y}", "{b} {y}", "{m:02}/{y}", "{B} of {y}")
_NUMBER_WORDS = ("a", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


class DatePhrase(NamedTuple):
    """A date and its wording in a note."""

    partial_date: PartialDate
    quotation: str
    preposition: str = ""  # not part of the quotation


class GeneratedSentence(NamedTuple):
    text: str
    answers: dict[str, list[dict[str, str]]]  # drug or event name -> its events
    reason: str | None


@functools.cache
def load_phrasings(split: str) -> dict[str, Any]:
    return yaml.load((Path(__file__).with_name("phrasings") / f"{split}.yaml").read_bytes(), yaml.CSafeLoader)


class SentenceGenerator:
    """Generates the sentences of one patient, with a fixed sex and date format."""

    def __init__(self, split: str, rng: random.Random) -> None:
        self.phrasings, self.rng = load_phrasings(split), rng
        self.sex, self.day_format = rng.choice(("female", "male")), rng.choice(DAY_FORMATS)

    def choose_entry(self, key: str) -> Any:
        return self.rng.choice(self.phrasings[key])

    def choose_drug_name(self, drug: list[str]) -> str:
        return self.rng.choice((drug[0], drug[0], drug[0].capitalize(), drug[-1], drug[-1]))

    def format_date(self, date: datetime.date, precision: str = "day") -> DatePhrase:
        date_format = {"day": self.day_format, "month": self.rng.choice(_MONTH_FORMATS), "year": "{y}"}[
            precision
        ]
        quotation = date_format.format(B=f"{date:%B}", b=f"{date:%b}", d=date.day, m=date.month, y=date.year)
        return DatePhrase(truncate_date(date, precision), quotation, "on " if precision == "day" else "in ")

    def format_duration(self, count: int, unit: str) -> str:
        number = (
            _NUMBER_WORDS[count - 1] if count == 1 or (count <= 10 and self.rng.random() < 0.5) else count
        )
        return f"{number} {unit}s" if count > 1 else f"{number} {unit}"

    def sample_past_date(
        self, today: datetime.date, max_days: int, relative_format: str = "{} ago"
    ) -> DatePhrase:
        """Return a date within `max_days` before `today`, as an absolute date or in `relative_format`."""
        units = [("day", 1, 10), ("week", 7, 8), ("month", 31, 11), ("year", 366, 6)]
        unit, unit_days, max_count = self.rng.choice(
            [candidate for candidate in units if candidate[1] * 2 <= max_days]
        )
        count = self.rng.randint(2 if unit == "day" else 1, min(max_count, max_days // unit_days))
        date = today - relativedelta(**{f"{unit}s": count})
        precision = "day" if unit == "week" else unit
        if not relative_format or self.rng.random() < 0.6:
            return self.format_date(date, precision)
        return DatePhrase(
            truncate_date(date, precision), relative_format.format(self.format_duration(count, unit))
        )

    def sample_since_date(self, today: datetime.date, max_days: int) -> DatePhrase:
        phrase = self.sample_past_date(
            today, max_days, self.rng.choice(("for {}", "for the past {}", "for the last {}"))
        )
        quotation = re.sub(r"(past|last) a ", r"\1 ", phrase.quotation)
        return DatePhrase(phrase.partial_date, quotation, "since " if phrase.preposition else "")

    def _expand_template(self, template: str) -> str:
        def choose_alternative(match: re.Match[str]) -> str:
            return self.rng.choice(
                match[1].split("|") if "|" in match[1] else self.phrasings["parts"][match[1]]
            )

        while (expanded := re.sub(r"<([^<>]*)>", choose_alternative, template)) != template:
            template = expanded
        return template

    def generate_sentence(
        self, kind: str, dates: dict[str, DatePhrase] | None = None, **names: str
    ) -> GeneratedSentence:
        """Return a sentence of `kind`. `dates` and `names` fill the labelled slots; others are random."""
        template, dates = self._expand_template(self.choose_entry(kind)), dates or {}
        distractor_date = self.sample_past_date(datetime.date(self.rng.randint(2012, 2024), 6, 15), 900)
        slots = {
            "dose": self.choose_entry("doses"),
            "condition": self.choose_entry("conditions"),
            "reason": self.choose_entry("reasons"),
        }
        pronouns = ("she", "her", "her") if self.sex == "female" else ("he", "his", "him")
        slots |= dict(zip(("he", "his", "him"), pronouns, strict=True)) | names
        date_phrases = {"on": distractor_date, "date": dates.get("on", distractor_date)}
        date_phrases |= {"ahead": distractor_date._replace(quotation="next month", preposition="")} | dates
        slots |= {
            slot: phrase.quotation if slot.startswith("date") else phrase.preposition + phrase.quotation
            for slot, phrase in date_phrases.items()
        }
        reason_match = re.search(r"\[\[(.*?)\]\]", template)
        reason = slots["reason"] if "{reason}" in template else None
        if reason_match:
            reason = reason_match[1].format(**slots)
        reason = reason and re.sub(r"^an? ", "", reason)
        text = re.sub(r"\[\[|\]\]| (?=[,;])", "", template.format(**slots))
        text = re.sub(r"(?:^|(?<=[a-z]{4}\. ))[a-z]", lambda match: match[0].upper(), " ".join(text.split()))

        def build_answer(event: str, slot: str) -> dict[str, str]:
            prefix = "for " if slot == "days" else ""
            date_text = prefix + date_phrases[slot].quotation if slot else ""
            quotations = {"when": date_text, "why": reason if event in ("stop", "off") else None}
            # Take each quotation from `text`, where it may be capitalized.
            matches = {
                key: re.search(re.escape(quotation), text, re.IGNORECASE)
                for key, quotation in quotations.items()
                if quotation
            }
            return {"event": event} | {key: match[0] for key, match in matches.items() if match}

        events_by_slot = EVENTS_BY_SENTENCE_KIND.get(kind, {})
        answers = {
            names[slot]: [build_answer(*event) for event in events] for slot, events in events_by_slot.items()
        }
        return GeneratedSentence(text, answers, reason)
